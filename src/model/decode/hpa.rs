//! Decodes a HorizontalPodAutoscaler of any API version.

use jsonptr::PointerBuf;

use super::faults::{Faults, NOT_NEGATIVE, POSITIVE};
use super::{Provenance, behavior, reference};
use crate::model::Text;
use crate::model::autoscaler::{Autoscaler, BEHAVIOR_ANNOTATION, Behavior, Fault, Flavor, Metric, Source, Target};
use crate::model::id::Id;
use crate::model::node::{Node, Read, Value};
use crate::model::quantity::Milli;
use crate::model::slot::{self, Slot};
use crate::model::words;

const METRICS_ANNOTATION: &str = "autoscaling.alpha.kubernetes.io/metrics";
const VERSIONS: [&str; 4] = ["autoscaling/v2", "autoscaling/v1", "autoscaling/v2beta2", "autoscaling/v2beta1"];
const V1_TARGET: &str = "targetCPUUtilizationPercentage";

/// Each metric type with the key of its block.
const BLOCKS: [(&str, &str); 5] = [
    ("Resource", "resource"),
    ("ContainerResource", "containerResource"),
    ("Pods", "pods"),
    ("Object", "object"),
    ("External", "external"),
];

/// v1's annotation and v2beta1 write a metric's name and target flat; v2 nests them.
#[derive(Clone, Copy, PartialEq)]
enum Layout {
    Flat,
    Nested,
}

pub fn decode<'a>(root: &'a Node, api_version: &str, id: &Id, provenance: Provenance) -> Read<'a, Autoscaler> {
    let mut faults = Faults::new(root);
    faults.choice(root.get("apiVersion"), &VERSIONS);
    let is_v1 = api_version == "autoscaling/v1";
    let layout = if is_v1 || api_version == "autoscaling/v2beta1" { Layout::Flat } else { Layout::Nested };
    let own_keys: &[&str] = match layout {
        Layout::Flat if is_v1 => &[V1_TARGET],
        Layout::Flat => &["metrics"],
        Layout::Nested => &["metrics", "behavior"],
    };
    let spec = faults.required(root, "spec");
    faults.keys(spec, &[&["scaleTargetRef", "minReplicas", "maxReplicas"], own_keys].concat());
    let annotations = root.at(&["metadata", "annotations"]);

    let target = faults.required(spec, "scaleTargetRef");
    faults.keys(target, &["apiVersion", "kind", "name"]);
    for key in ["kind", "name"] {
        let value = faults.required(target, key);
        faults.typed(value.text());
    }

    let min = faults.int(spec.get("minReplicas"), NOT_NEGATIVE).unwrap_or(1);
    let max = faults.required(spec, "maxReplicas");
    let max = faults.int(max, POSITIVE);
    if let Some(max) = max.filter(|max| *max < min) {
        faults.note(
            spec.get("maxReplicas"),
            format!("is {max}, below minReplicas ({min})"),
            format!("raise it to {min} or more, or lower minReplicas"),
        );
    }

    let mut metrics =
        if is_v1 { v1_metrics(spec, annotations, &mut faults) } else { metric_list(spec.get("metrics"), layout, &mut faults)? };
    if metrics.is_empty() && spec.get("metrics").items().is_empty() {
        metrics.push(cpu(80, slot::pointer(if is_v1 { "spec/targetCPUUtilizationPercentage" } else { "spec/metrics" })));
    }
    let behavior = match layout {
        Layout::Flat => annotated_behavior(annotations, &mut faults),
        Layout::Nested => behavior::decode(spec.get("behavior"), &mut faults)?,
    };
    let has = |wanted: fn(&Source) -> bool| metrics.iter().any(|metric| wanted(&metric.source));
    if min == 0
        && has(|source| matches!(source, Source::Pods { .. }))
        && !has(|source| matches!(source, Source::Object { .. } | Source::External { .. }))
    {
        faults.note(spec.get("minReplicas"), "is 0, which needs an Object or External metric", "set it to 1 or more");
    }
    // The cluster that it comes from may know fields that we do not.
    let validated = provenance == Provenance::Cluster || super::is_exported(root);
    Ok(Autoscaler {
        target: reference(target, &id.namespace),
        min,
        max: max.unwrap_or(0),
        min_at: Slot::find(root, &["spec", "minReplicas"]),
        max_at: Slot::find(root, &["spec", "maxReplicas"]),
        metrics,
        behavior,
        window_at: (layout == Layout::Nested)
            .then(|| Slot::find(root, &["spec", "behavior", "scaleDown", "stabilizationWindowSeconds"])),
        flavor: Flavor::Hpa { shared_with_keda: annotations.get("validations.keda.sh/hpa-ownership").to_text() == "false" },
        faults: if validated { Vec::new() } else { faults.found },
    })
}

fn cpu(percent: i64, at: PointerBuf) -> Metric {
    Metric { source: Source::Resource { name: "cpu".into(), container: None }, target: Target::Utilization(percent), at }
}

/// Decodes the JSON in an annotation. As in Kubernetes, JSON that does not parse or fit is ignored.
fn in_annotation<T>(
    annotations: &Node,
    key: &str,
    faults: &mut Faults,
    decode: impl FnOnce(&Node, &mut Faults) -> Option<T>,
) -> Option<T> {
    let mut json: Node = serde_json::from_str(annotations.get(key).as_str()?).ok()?;
    normalise_keys(&mut json);
    let mut inner = Faults::new(&json);
    let decoded = decode(&json, &mut inner)?;
    let refused = inner.found.into_iter().filter(|fault| fault.problem != "is not a known field");
    faults.found.extend(refused.map(|fault| Fault {
        at: slot::annotation(key),
        problem: format!("holds {}, which {}", words::path(&fault.at), fault.problem),
        ..fault
    }));
    Some(decoded)
}

/// Go reads these annotations without regard to the case of their keys.
fn normalise_keys(node: &mut Node) {
    let two_words = [
        "scaleUp",
        "scaleDown",
        "stabilizationWindowSeconds",
        "selectPolicy",
        "periodSeconds",
        "containerResource",
        "metricName",
        "metricSelector",
        "targetAverageUtilization",
        "targetAverageValue",
        "targetValue",
        "averageValue",
        "apiVersion",
        "matchLabels",
        "matchExpressions",
    ];
    match &mut node.value {
        Value::List(items) => items.iter_mut().for_each(normalise_keys),
        Value::Map(entries) => {
            for (key, value) in entries {
                *key = two_words
                    .iter()
                    .find(|known| known.eq_ignore_ascii_case(key))
                    .map_or_else(|| key.to_lowercase().into(), |known| Text::from(*known));
                if key != "matchLabels" {
                    normalise_keys(value);
                }
            }
        }
        _ => {}
    }
}

fn annotated_behavior(annotations: &Node, faults: &mut Faults) -> Option<Box<Behavior>> {
    in_annotation(annotations, BEHAVIOR_ANNOTATION, faults, |json, faults| {
        let directions: Vec<_> = ["scaleUp", "scaleDown"].iter().filter_map(|key| json.get(key).present()).collect();
        // The annotation gets no defaults, so the API server refuses a direction without policies.
        for direction in &directions {
            faults.required(direction, "policies");
        }
        behavior::decode(json, faults).ok().flatten().filter(|_| !directions.is_empty())
    })
}

fn v1_metrics(spec: &Node, annotations: &Node, faults: &mut Faults) -> Vec<Metric> {
    let annotated = in_annotation(annotations, METRICS_ANNOTATION, faults, |json, faults| {
        metric_list(json.list().ok().map(|_| json)?, Layout::Flat, faults).ok()
    });
    let annotated = annotated.into_iter().flatten().map(|metric| Metric { at: slot::annotation(METRICS_ANNOTATION), ..metric });
    annotated
        .chain(
            faults
                .int(spec.get(V1_TARGET), POSITIVE)
                .map(|percent| cpu(percent, slot::pointer("spec/targetCPUUtilizationPercentage"))),
        )
        .collect()
}

fn metric_list<'a>(list: &'a Node, layout: Layout, faults: &mut Faults) -> Read<'a, Vec<Metric>> {
    let items = faults.typed(list.list());
    items.iter().enumerate().filter_map(|(index, item)| metric(item, index, layout, faults).transpose()).collect()
}

fn metric<'a>(item: &'a Node, index: usize, layout: Layout, faults: &mut Faults) -> Read<'a, Option<Metric>> {
    faults.keys(item, &["type", "resource", "containerResource", "pods", "object", "external"]);
    let kind = faults.required(item, "type");
    let kind = faults.choice(kind, &BLOCKS.map(|(kind, _)| kind));
    let Some((kind, key)) = BLOCKS.into_iter().find(|(name, _)| Some(*name) == kind) else { return Ok(None) };
    for (_, other) in BLOCKS.iter().filter(|(_, other)| *other != key && !item.get(other).is_null()) {
        faults.note(item.get(other), format!("does not belong in a {kind} metric"), "give each metric an item of its own");
    }
    let block = faults.required(item, key);
    let source = source(kind, block, layout, faults);

    let (holder, nesting, keys) = match layout {
        Layout::Flat if kind == "Object" => (block, "", ["", "averageValue", "targetValue"]),
        Layout::Flat => (block, "", ["targetAverageUtilization", "targetAverageValue", "targetValue"]),
        Layout::Nested => (faults.required(block, "target"), "target", ["averageUtilization", "averageValue", "value"]),
    };
    let mut declared = None;
    if layout == Layout::Nested {
        faults.keys(holder, &["type", "averageUtilization", "averageValue", "value"]);
        let written = faults.required(holder, "type");
        declared = faults.choice(written, &["Utilization", "AverageValue", "Value"]);
    }
    let target = target(kind, holder, keys, declared, faults)?;
    Ok(target.map(|(target, field)| Metric {
        source,
        target,
        at: slot::pointer(&format!("spec/metrics/{index}/{key}/{nesting}/{field}")),
    }))
}

fn source(kind: &str, block: &Node, layout: Layout, faults: &mut Faults) -> Source {
    let known: &[&str] = match (kind, layout) {
        ("Resource", Layout::Nested) => &["name", "target"],
        ("ContainerResource", Layout::Nested) => &["name", "container", "target"],
        ("Object", Layout::Nested) => &["describedObject", "metric", "target"],
        (_, Layout::Nested) => &["metric", "target"],
        ("Resource" | "ContainerResource", Layout::Flat) => {
            &["name", "container", "targetAverageUtilization", "targetAverageValue"]
        }
        (_, Layout::Flat) => {
            &["metricName", "selector", "metricSelector", "target", "targetValue", "targetAverageValue", "averageValue"]
        }
    };
    faults.keys(block, known);
    if kind.ends_with("Resource") {
        let container = (kind == "ContainerResource").then(|| faults.required(block, "container").to_text());
        return Source::Resource { name: faults.required(block, "name").to_text(), container };
    }
    let name = match layout {
        Layout::Flat => faults.required(block, "metricName").to_text(),
        Layout::Nested => {
            let metric = faults.required(block, "metric");
            faults.keys(metric, &["name", "selector"]);
            faults.required(metric, "name").to_text()
        }
    };
    match kind {
        "Pods" => Source::Pods { name },
        "External" => Source::External { name },
        _ => {
            faults.required(block, if layout == Layout::Flat { "target" } else { "describedObject" });
            Source::Object { name }
        }
    }
}

/// The target with the key that holds it. Except for an Object metric, the populated field picks the formula, whatever the type says.
fn target<'a>(
    kind: &str,
    holder: &'a Node,
    keys: [&'static str; 3],
    declared: Option<&str>,
    faults: &mut Faults,
) -> Read<'a, Option<(Target, &'static str)>> {
    let [percent_key, average_key, value_key] = keys;
    let mut amount = |key: &'static str| -> Read<'a, Option<Milli>> {
        let amount = Milli::read(holder.get(key))?;
        if amount.is_some_and(|amount| amount.0 <= 0) {
            faults.note(holder.get(key), "is not above zero", "use a positive amount");
        }
        Ok(amount.filter(|amount| amount.0 > 0))
    };
    let average = amount(average_key)?.map(|amount| (Target::AverageValue(amount), average_key));
    let value = amount(value_key)?.map(|amount| (Target::Value(amount), value_key));
    let percent = faults.int(holder.get(percent_key), POSITIVE).map(|percent| (Target::Utilization(percent), percent_key));
    let (allowed, target): (&[&str], _) = match kind {
        "Pods" => (&[average_key], average),
        "Object" if declared == Some("Value") => (&[value_key, average_key], value.or(average)),
        "Object" | "External" => (&[value_key, average_key], average.or(value)),
        _ => (&[percent_key, average_key], average.or(percent)),
    };
    let written = allowed.iter().filter(|key| !holder.get(key).is_null()).count();
    if holder.is_map() && (written == 0 || (written > 1 && kind != "Object")) {
        faults.note(
            holder,
            format!("must set exactly one of: {}", allowed.join(", ")),
            format!("a {kind} metric takes one target value"),
        );
    }
    Ok(target)
}
