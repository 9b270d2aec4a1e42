//! Decodes a KEDA ScaledObject. KEDA keeps its defaults in code, so the fields arrive absent.

use super::behavior;
use super::spec_reader::{NOT_NEGATIVE, POSITIVE, SpecReader};
use crate::document::{Read, Value};
use crate::model::autoscaler::{Autoscaler, AutoscalerKind, Keda, Metric, Select, Source, Target};
use crate::model::field::{self, FieldPath};
use crate::model::id::Id;
use crate::model::kinds;
use crate::model::quantity::Milli;

const WINDOW: &[&str] = &[
    "spec",
    "advanced",
    "horizontalPodAutoscalerConfig",
    "behavior",
    "scaleDown",
    "stabilizationWindowSeconds",
];

pub fn decode<'a>(root: &'a Value, id: &Id) -> Read<'a, Autoscaler> {
    let mut reader = SpecReader::new(root);
    let spec = reader.required(root, "spec");
    let annotations = root.at(&["metadata", "annotations"]);
    let target = reader.required(spec, "scaleTargetRef");
    let text = |key, default| {
        target
            .get(key)
            .as_str()
            .filter(|text| !text.is_empty())
            .unwrap_or(default)
    };
    let target = kinds::referenced(
        text("apiVersion", "apps/v1"),
        text("kind", "Deployment"),
        &id.namespace,
        &reader.required(target, "name").to_text(),
    );

    let min = reader
        .int(spec.get("minReplicaCount"), NOT_NEGATIVE)
        .unwrap_or(0);
    let max = reader.int(spec.get("maxReplicaCount"), POSITIVE).unwrap_or(
        if spec.get("maxReplicaCount").is_null() {
            100
        } else {
            0
        },
    );
    if max > 0 && min > max {
        reader.note(
            spec.get("minReplicaCount"),
            format!("is {min}, above maxReplicaCount ({max})"),
            format!("lower it to {max} or less, or raise maxReplicaCount"),
        );
    }
    if let Some(idle) = reader
        .int(spec.get("idleReplicaCount"), NOT_NEGATIVE)
        .filter(|idle| *idle >= min)
    {
        reader.note(
            spec.get("idleReplicaCount"),
            format!("is {idle}, which is not below minReplicaCount ({min})"),
            "raise minReplicaCount, or remove idleReplicaCount",
        );
    }

    let config = spec.at(&["advanced", "horizontalPodAutoscalerConfig"]);
    let transfers = annotations
        .get("scaledobject.keda.sh/transfer-hpa-ownership")
        .to_text()
        == "true";
    let keda = Keda {
        takes_over: config
            .get("name")
            .as_str()
            .filter(|_| transfers)
            .map(Into::into),
        // With `paused-replicas` KEDA goes on writing that count.
        paused: is_on(annotations.get("autoscaling.keda.sh/paused"))
            && annotations
                .get("autoscaling.keda.sh/paused-replicas")
                .is_null(),
        idles: !spec.get("idleReplicaCount").is_null(),
    };
    let mut behavior = behavior::decode(config.get("behavior"), &mut reader)?;
    if is_on(annotations.get("autoscaling.keda.sh/paused-scale-in")) {
        behavior.get_or_insert_default().down.select = Select::Disabled;
    }
    if is_on(annotations.get("autoscaling.keda.sh/paused-scale-out")) {
        behavior.get_or_insert_default().up.select = Select::Disabled;
    }
    Ok(Autoscaler {
        target,
        min,
        max,
        min_at: FieldPath::find(root, &["spec", "minReplicaCount"]),
        max_at: FieldPath::find(root, &["spec", "maxReplicaCount"]),
        metrics: triggers(spec, &mut reader),
        behavior,
        window_at: Some(FieldPath::find(root, WINDOW)),
        kind: AutoscalerKind::ScaledObject(keda),
        errors: reader.found,
    })
}

/// As KEDA reads a pause annotation: anything but a false value is true.
fn is_on(annotation: &Value) -> bool {
    annotation.present().is_some_and(|value| {
        !["false", "False", "FALSE", "f", "F", "0"].contains(&value.to_text().as_str())
    })
}

fn triggers(spec: &Value, reader: &mut SpecReader) -> Vec<Metric> {
    let list = reader.required(spec, "triggers");
    let triggers = reader.typed(list.list());
    if !list.is_null() && list.list().is_ok_and(<[_]>::is_empty) {
        reader.note(list, "is empty", "add at least one trigger");
    }
    let mut names = std::collections::HashSet::new();
    for trigger in triggers.iter().filter(|trigger| {
        trigger
            .get("name")
            .as_str()
            .is_some_and(|name| !name.is_empty() && !names.insert(name))
    }) {
        reader.note(
            trigger.get("name"),
            "repeats an earlier trigger's name",
            "give each trigger a name of its own",
        );
    }
    // With a formula, KEDA keeps only the pod-wide resource metrics beside the composite one.
    let composite = !spec
        .at(&["advanced", "scalingModifiers", "formula"])
        .is_null();
    let metrics = triggers
        .iter()
        .enumerate()
        .filter_map(|(index, item)| trigger(item, index, reader));
    metrics
        .filter(|metric| {
            !(composite
                && matches!(
                    metric.source,
                    Source::Resource {
                        container: Some(_),
                        ..
                    }
                ))
        })
        .collect()
}

fn trigger(item: &Value, index: usize, reader: &mut SpecReader) -> Option<Metric> {
    let name = reader.required(item, "type").to_text();
    if item.get("useCachedMetrics").is_true() && ["cpu", "memory", "cron"].contains(&name.as_str())
    {
        reader.note(
            item.get("useCachedMetrics"),
            format!("is not supported by the {name} scaler"),
            "remove it",
        );
    }
    let at = |path: &str| field::pointer(&format!("spec/triggers/{index}/{path}"));
    if name != "cpu" && name != "memory" {
        let query = if name == "prometheus" {
            item.at(&["metadata", "query"]).to_text()
        } else {
            Default::default()
        };
        return Some(Metric {
            source: Source::Trigger { name, query },
            target: Target::Threshold,
            at: at(""),
        });
    }
    let metadata = reader.required(item, "metadata");
    // `metadata.type` is how KEDA up to 2.17 also took the metric type.
    let kind = metadata
        .get("type")
        .present()
        .unwrap_or_else(|| reader.required(item, "metricType"));
    let kind = reader.choice(kind, &["Utilization", "AverageValue"])?;
    let value = reader.required(metadata, "value").present()?;
    if value.as_str().is_none() {
        reader.note(
            value,
            format!("must be a string, not {value}"),
            "put the value in quotes",
        );
    }
    let (target, wanted) = match kind {
        "Utilization" => (
            value
                .to_text()
                .parse()
                .ok()
                .filter(|percent| POSITIVE.contains(percent))
                .map(Target::Utilization),
            "a whole percentage without a sign, like \"60\"",
        ),
        _ => (
            Milli::read(value)
                .ok()
                .flatten()
                .filter(|amount| amount.0 > 0)
                .map(Target::AverageValue),
            "a positive quantity, like \"500m\" or \"512Mi\"",
        ),
    };
    if target.is_none() {
        reader.note(
            value,
            format!("cannot be {value} for {kind}"),
            format!("use {wanted}"),
        );
    }
    let container = metadata
        .get("containerName")
        .as_str()
        .filter(|name| !name.is_empty())
        .map(Into::into);
    Some(Metric {
        source: Source::Resource { name, container },
        target: target?,
        at: at("metadata/value"),
    })
}
