//! Decodes a HorizontalPodAutoscaler of any API version.

use jsonptr::PointerBuf;

use super::behavior;
use super::common::{Provenance, is_exported, reference};
use super::spec_reader::{NOT_NEGATIVE, POSITIVE, SpecReader};
use crate::document::{Data, Read, Value};
use crate::model::autoscaler::{
    Autoscaler, AutoscalerKind, BEHAVIOR_ANNOTATION, Behavior, Metric, Source, SpecError, Target,
};
use crate::model::field::{self, FieldPath};
use crate::model::id::Id;
use crate::model::quantity::Milli;
use crate::text::{self, Text};

const METRICS_ANNOTATION: &str = "autoscaling.alpha.kubernetes.io/metrics";
const VERSIONS: [&str; 4] = [
    "autoscaling/v2",
    "autoscaling/v1",
    "autoscaling/v2beta2",
    "autoscaling/v2beta1",
];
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

pub fn decode<'a>(
    root: &'a Value,
    api_version: &str,
    id: &Id,
    provenance: Provenance,
) -> Read<'a, Autoscaler> {
    let mut reader = SpecReader::new(root);
    reader.choice(root.get("apiVersion"), &VERSIONS);
    let is_v1 = api_version == "autoscaling/v1";
    let layout = if is_v1 || api_version == "autoscaling/v2beta1" {
        Layout::Flat
    } else {
        Layout::Nested
    };
    let own_keys: &[&str] = match layout {
        Layout::Flat if is_v1 => &[V1_TARGET],
        Layout::Flat => &["metrics"],
        Layout::Nested => &["metrics", "behavior"],
    };
    let spec = reader.required(root, "spec");
    reader.keys(
        spec,
        &[&["scaleTargetRef", "minReplicas", "maxReplicas"], own_keys].concat(),
    );
    let annotations = root.at(&["metadata", "annotations"]);

    let target = reader.required(spec, "scaleTargetRef");
    reader.keys(target, &["apiVersion", "kind", "name"]);
    for key in ["kind", "name"] {
        let value = reader.required(target, key);
        reader.typed(value.text());
    }

    let min = reader
        .int(spec.get("minReplicas"), NOT_NEGATIVE)
        .unwrap_or(1);
    let max = reader.required(spec, "maxReplicas");
    let max = reader.int(max, POSITIVE);
    if let Some(max) = max.filter(|max| *max < min) {
        reader.note(
            spec.get("maxReplicas"),
            format!("is {max}, below minReplicas ({min})"),
            format!("raise it to {min} or more, or lower minReplicas"),
        );
    }

    let mut metrics = if is_v1 {
        v1_metrics(spec, annotations, &mut reader)
    } else {
        metric_list(spec.get("metrics"), layout, &mut reader)?
    };
    if metrics.is_empty() && spec.get("metrics").items().is_empty() {
        metrics.push(cpu(
            80,
            field::pointer(if is_v1 {
                "spec/targetCPUUtilizationPercentage"
            } else {
                "spec/metrics"
            }),
        ));
    }
    let behavior = match layout {
        Layout::Flat => annotated_behavior(annotations, &mut reader),
        Layout::Nested => behavior::decode(spec.get("behavior"), &mut reader)?,
    };
    let has = |wanted: fn(&Source) -> bool| metrics.iter().any(|metric| wanted(&metric.source));
    if min == 0
        && has(|source| matches!(source, Source::Pods { .. }))
        && !has(|source| matches!(source, Source::Object { .. } | Source::External { .. }))
    {
        reader.note(
            spec.get("minReplicas"),
            "is 0, which needs an Object or External metric",
            "set it to 1 or more",
        );
    }
    // The cluster that it comes from may know fields that we do not.
    let validated = provenance == Provenance::Cluster || is_exported(root);
    Ok(Autoscaler {
        target: reference(target, &id.namespace),
        min,
        max: max.unwrap_or(0),
        min_at: FieldPath::find(root, &["spec", "minReplicas"]),
        max_at: FieldPath::find(root, &["spec", "maxReplicas"]),
        metrics,
        behavior,
        window_at: (layout == Layout::Nested).then(|| {
            FieldPath::find(
                root,
                &[
                    "spec",
                    "behavior",
                    "scaleDown",
                    "stabilizationWindowSeconds",
                ],
            )
        }),
        kind: AutoscalerKind::Hpa {
            shared_with_keda: annotations
                .get("validations.keda.sh/hpa-ownership")
                .to_text()
                == "false",
        },
        errors: if validated { Vec::new() } else { reader.found },
    })
}

fn cpu(percent: i64, at: PointerBuf) -> Metric {
    Metric {
        source: Source::Resource {
            name: "cpu".into(),
            container: None,
        },
        target: Target::Utilization(percent),
        at,
    }
}

/// Decodes the JSON in an annotation. As in Kubernetes, JSON that does not parse or fit is ignored.
fn in_annotation<T>(
    annotations: &Value,
    key: &str,
    reader: &mut SpecReader,
    decode: impl FnOnce(&Value, &mut SpecReader) -> Option<T>,
) -> Option<T> {
    let mut json: Value = serde_json::from_str(annotations.get(key).as_str()?).ok()?;
    normalise_keys(&mut json);
    let mut inner = SpecReader::new(&json);
    let decoded = decode(&json, &mut inner)?;
    let refused = inner
        .found
        .into_iter()
        .filter(|fault| fault.problem != "is not a known field");
    reader.found.extend(refused.map(|fault| SpecError {
        at: field::annotation(key),
        problem: format!("holds {}, which {}", text::path(&fault.at), fault.problem),
        ..fault
    }));
    Some(decoded)
}

/// Go reads these annotations without regard to the case of their keys.
fn normalise_keys(node: &mut Value) {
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
        Data::List(items) => items.iter_mut().for_each(normalise_keys),
        Data::Map(entries) => {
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

fn annotated_behavior(annotations: &Value, reader: &mut SpecReader) -> Option<Box<Behavior>> {
    in_annotation(annotations, BEHAVIOR_ANNOTATION, reader, |json, reader| {
        let directions: Vec<_> = ["scaleUp", "scaleDown"]
            .iter()
            .filter_map(|key| json.get(key).present())
            .collect();
        // The annotation gets no defaults, so the API server refuses a direction without policies.
        for direction in &directions {
            reader.required(direction, "policies");
        }
        behavior::decode(json, reader)
            .ok()
            .flatten()
            .filter(|_| !directions.is_empty())
    })
}

fn v1_metrics(spec: &Value, annotations: &Value, reader: &mut SpecReader) -> Vec<Metric> {
    let annotated = in_annotation(annotations, METRICS_ANNOTATION, reader, |json, reader| {
        metric_list(json.list().ok().map(|_| json)?, Layout::Flat, reader).ok()
    });
    let annotated = annotated.into_iter().flatten().map(|metric| Metric {
        at: field::annotation(METRICS_ANNOTATION),
        ..metric
    });
    annotated
        .chain(reader.int(spec.get(V1_TARGET), POSITIVE).map(|percent| {
            cpu(
                percent,
                field::pointer("spec/targetCPUUtilizationPercentage"),
            )
        }))
        .collect()
}

fn metric_list<'a>(
    list: &'a Value,
    layout: Layout,
    reader: &mut SpecReader,
) -> Read<'a, Vec<Metric>> {
    let items = reader.typed(list.list());
    items
        .iter()
        .enumerate()
        .filter_map(|(index, item)| metric(item, index, layout, reader).transpose())
        .collect()
}

fn metric<'a>(
    item: &'a Value,
    index: usize,
    layout: Layout,
    reader: &mut SpecReader,
) -> Read<'a, Option<Metric>> {
    reader.keys(
        item,
        &[
            "type",
            "resource",
            "containerResource",
            "pods",
            "object",
            "external",
        ],
    );
    let kind = reader.required(item, "type");
    let kind = reader.choice(kind, &BLOCKS.map(|(kind, _)| kind));
    let Some((kind, key)) = BLOCKS.into_iter().find(|(name, _)| Some(*name) == kind) else {
        return Ok(None);
    };
    for (_, other) in BLOCKS
        .iter()
        .filter(|(_, other)| *other != key && !item.get(other).is_null())
    {
        reader.note(
            item.get(other),
            format!("does not belong in a {kind} metric"),
            "give each metric an item of its own",
        );
    }
    let block = reader.required(item, key);
    let source = source(kind, block, layout, reader);

    let (holder, nesting, keys) = match layout {
        Layout::Flat if kind == "Object" => (block, "", ["", "averageValue", "targetValue"]),
        Layout::Flat => (
            block,
            "",
            [
                "targetAverageUtilization",
                "targetAverageValue",
                "targetValue",
            ],
        ),
        Layout::Nested => (
            reader.required(block, "target"),
            "target",
            ["averageUtilization", "averageValue", "value"],
        ),
    };
    let mut declared = None;
    if layout == Layout::Nested {
        reader.keys(
            holder,
            &["type", "averageUtilization", "averageValue", "value"],
        );
        let written = reader.required(holder, "type");
        declared = reader.choice(written, &["Utilization", "AverageValue", "Value"]);
    }
    let target = target(kind, holder, keys, declared, reader)?;
    Ok(target.map(|(target, field)| Metric {
        source,
        target,
        at: field::pointer(&format!("spec/metrics/{index}/{key}/{nesting}/{field}")),
    }))
}

fn source(kind: &str, block: &Value, layout: Layout, reader: &mut SpecReader) -> Source {
    let known: &[&str] = match (kind, layout) {
        ("Resource", Layout::Nested) => &["name", "target"],
        ("ContainerResource", Layout::Nested) => &["name", "container", "target"],
        ("Object", Layout::Nested) => &["describedObject", "metric", "target"],
        (_, Layout::Nested) => &["metric", "target"],
        ("Resource" | "ContainerResource", Layout::Flat) => &[
            "name",
            "container",
            "targetAverageUtilization",
            "targetAverageValue",
        ],
        (_, Layout::Flat) => &[
            "metricName",
            "selector",
            "metricSelector",
            "target",
            "targetValue",
            "targetAverageValue",
            "averageValue",
        ],
    };
    reader.keys(block, known);
    if kind.ends_with("Resource") {
        let container =
            (kind == "ContainerResource").then(|| reader.required(block, "container").to_text());
        return Source::Resource {
            name: reader.required(block, "name").to_text(),
            container,
        };
    }
    let name = match layout {
        Layout::Flat => reader.required(block, "metricName").to_text(),
        Layout::Nested => {
            let metric = reader.required(block, "metric");
            reader.keys(metric, &["name", "selector"]);
            reader.required(metric, "name").to_text()
        }
    };
    match kind {
        "Pods" => Source::Pods { name },
        "External" => Source::External { name },
        _ => {
            reader.required(
                block,
                if layout == Layout::Flat {
                    "target"
                } else {
                    "describedObject"
                },
            );
            Source::Object { name }
        }
    }
}

/// The target with the key that holds it. Except for an Object metric, the populated field picks the formula, whatever the type says.
fn target<'a>(
    kind: &str,
    holder: &'a Value,
    keys: [&'static str; 3],
    declared: Option<&str>,
    reader: &mut SpecReader,
) -> Read<'a, Option<(Target, &'static str)>> {
    let [percent_key, average_key, value_key] = keys;
    let mut amount = |key: &'static str| -> Read<'a, Option<Milli>> {
        let amount = Milli::read(holder.get(key))?;
        if amount.is_some_and(|amount| amount.0 <= 0) {
            reader.note(
                holder.get(key),
                "is not above zero",
                "use a positive amount",
            );
        }
        Ok(amount.filter(|amount| amount.0 > 0))
    };
    let average = amount(average_key)?.map(|amount| (Target::AverageValue(amount), average_key));
    let value = amount(value_key)?.map(|amount| (Target::Value(amount), value_key));
    let percent = reader
        .int(holder.get(percent_key), POSITIVE)
        .map(|percent| (Target::Utilization(percent), percent_key));
    let (allowed, target): (&[&str], _) = match kind {
        "Pods" => (&[average_key], average),
        "Object" if declared == Some("Value") => (&[value_key, average_key], value.or(average)),
        "Object" | "External" => (&[value_key, average_key], average.or(value)),
        _ => (&[percent_key, average_key], average.or(percent)),
    };
    let written = allowed
        .iter()
        .filter(|key| !holder.get(key).is_null())
        .count();
    if holder.is_map() && (written == 0 || (written > 1 && kind != "Object")) {
        reader.note(
            holder,
            format!("must set exactly one of: {}", allowed.join(", ")),
            format!("a {kind} metric takes one target value"),
        );
    }
    Ok(target)
}
