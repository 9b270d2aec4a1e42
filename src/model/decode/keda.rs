//! Decodes KEDA's ScaledObject, ScaledJob and HTTPScaledObject. KEDA keeps its defaults in code, so the fields arrive absent.

use std::collections::HashSet;

use super::common::Provenance;
use super::spec_reader::{NOT_NEGATIVE, POSITIVE, SpecReader, UnknownFields};
use super::{behavior, keda_fields, keda_metrics, keda_triggers};
use crate::document::{Read, Value};
use crate::model::autoscaler::{
    Autoscaler, AutoscalerKind, Keda, KedaStatus, Metric, PAUSED_REPLICAS, RESTORES_ORIGINAL,
    Select, Source,
};
use crate::model::failure::Failure;
use crate::model::field::FieldPath;
use crate::model::http_scaler::HttpScaler;
use crate::model::id::Id;
use crate::model::ignored_in_eq::IgnoredInEq;
use crate::model::keda::trigger::Triggers;
use crate::model::kinds;
use crate::model::spec_error::MISSING_FIELD;
use crate::model::units::{Replicas, Seconds};
use crate::text::Text;

pub const DEFAULT_MAX_REPLICAS: Replicas = 100;

const DEFAULT_POLLING_INTERVAL: Seconds = 30;
const DEFAULT_COOLDOWN: Seconds = 300;

const WINDOW: &str =
    "spec/advanced/horizontalPodAutoscalerConfig/behavior/scaleDown/stabilizationWindowSeconds";

pub fn decode<'a>(root: &'a Value, id: &Id, provenance: Provenance) -> Read<'a, Autoscaler> {
    let mut reader = SpecReader::new(root, UnknownFields::Note);
    let spec = reader.required(root, "spec");
    let annotations = root.at(&["metadata", "annotations"]);
    let hpa_config = spec.at(&["advanced", "horizontalPodAutoscalerConfig"]);

    let target = scale_target(spec, id, &mut reader);
    let min = reader
        .int(spec.get("minReplicaCount"), NOT_NEGATIVE)
        .unwrap_or(0);
    let max = max_replicas(spec, &mut reader);
    check_replica_counts(spec, min, max, &mut reader);

    let mut behavior = behavior::decode(
        hpa_config.get("behavior"),
        behavior::EmptyPolicies::Dropped,
        &mut reader,
    )?;
    let mut scale_in_paused = false;
    if is_on(annotations.get("autoscaling.keda.sh/paused-scale-in")) {
        let down = &mut behavior.get_or_insert_default().down;
        scale_in_paused = down.select != Select::Disabled;
        down.select = Select::Disabled;
    }
    let scale_out_paused = is_on(annotations.get("autoscaling.keda.sh/paused-scale-out"));
    if scale_out_paused {
        behavior.get_or_insert_default().up.select = Select::Disabled;
    }
    let metrics = keda_metrics::decode(spec, &mut reader);
    let min = if is_held_above_zero(&target, &metrics) {
        min.max(1)
    } else {
        min
    };
    let mut triggers = scaled_object_triggers(root, provenance);
    // `autoscaler-invalid` reports these.
    let invalid: HashSet<_> = reader.errors.iter().map(|error| &error.at).collect();
    triggers.faults.retain(|fault| !invalid.contains(&fault.at));
    let idles_at_zero = matches!(spec.get("idleReplicaCount").int(), Ok(Some(0)));
    triggers.reaches_zero = (min == 0 || idles_at_zero)
        && triggers.that_activate().next().is_some()
        && !is_on(annotations.get("autoscaling.keda.sh/paused-scale-in"))
        && !is_on(annotations.get("autoscaling.keda.sh/force-activation"));
    let seconds = |key| spec.get(key).int().ok().flatten();
    Ok(Autoscaler {
        failure: IgnoredInEq(Failure::read(root).map(Box::new)),
        target,
        min,
        max,
        min_at: FieldPath::find(root, "spec/minReplicaCount"),
        max_at: FieldPath::find(root, "spec/maxReplicaCount"),
        metrics,
        behavior,
        window_at: Some(FieldPath::find(root, WINDOW)),
        kind: AutoscalerKind::ScaledObject(Box::new(Keda {
            triggers,
            hpa_name: name_in(hpa_config.get("name")),
            polling_interval: seconds("pollingInterval")
                .unwrap_or(DEFAULT_POLLING_INTERVAL)
                .max(1),
            cooldown: seconds("cooldownPeriod").unwrap_or(DEFAULT_COOLDOWN).max(0),
            initial_cooldown: seconds("initialCooldownPeriod").unwrap_or(0).max(0),
            scale_out_paused,
            cooldown_at: FieldPath::find(root, "spec/cooldownPeriod"),
            takes_over: hpa_taken_over(hpa_config, annotations),
            paused: is_paused(annotations),
            idles: !spec.get("idleReplicaCount").is_null(),
            scale_in_paused,
            paused_replicas: annotations.get(PAUSED_REPLICAS).to_text().parse().ok(),
            restores_original: root.at_path(RESTORES_ORIGINAL).is_true(),
            status: KedaStatus {
                hpa_name: name_in(root.at_path("status/hpaName")),
                original_replicas: root
                    .at_path("status/originalReplicaCount")
                    .int()
                    .ok()
                    .flatten(),
            },
        })),
        errors: reader.errors,
    })
}

fn scaled_object_triggers(root: &Value, provenance: Provenance) -> Triggers {
    let spec = root.get("spec");
    let mut reader = fault_reader(root, provenance);
    keda_fields::check_scaled_object(root, &mut reader);
    let formula = keda_fields::formula(spec, &mut reader);
    Triggers {
        env_container: name_in(spec.at(&["scaleTargetRef", "envSourceContainerName"])),
        ..keda_triggers::decode(root, formula, reader)
    }
}

pub fn scaled_job_triggers(root: &Value, provenance: Provenance) -> Triggers {
    let spec = root.get("spec");
    let mut reader = fault_reader(root, provenance);
    keda_fields::check_scaled_job(root, &mut reader);
    // A ScaledJob has no HPA, but what is wrong with the metrics of one is wrong with its triggers too.
    keda_metrics::decode(spec, &mut reader);
    for error in &mut reader.errors {
        if error.problem == MISSING_FIELD && error.at.as_str().ends_with("/metricType") {
            error.help = "a ScaledJob's trigger cannot have that field, so replace this trigger with one that counts work".into();
        }
    }
    Triggers {
        env_container: name_in(spec.get("envSourceContainerName")),
        reaches_zero: matches!(spec.get("minReplicaCount").int(), Ok(None | Some(0))),
        ..keda_triggers::decode(root, None, reader)
    }
}

/// An API server drops the fields that the installed CRD lacks. So one that it has kept is of a later KEDA, and no fault.
fn fault_reader(root: &Value, provenance: Provenance) -> SpecReader<'_> {
    let unknown_fields = match provenance {
        Provenance::Manifest => UnknownFields::Note,
        Provenance::Cluster => UnknownFields::Ignore,
    };
    SpecReader::new(root, unknown_fields)
}

fn name_in(value: &Value) -> Option<Text> {
    value
        .as_str()
        .filter(|name| !name.is_empty())
        .map(Text::from)
}

/// The add-on's own CRD validates it, so a field that cannot be read is absent.
pub fn decode_http(root: &Value, id: &Id) -> HttpScaler {
    let reference = root.at(&["spec", "scaleTargetRef"]);
    let text = |key| reference.get(key).as_str().filter(|text| !text.is_empty());
    let skips = root.at(&[
        "metadata",
        "annotations",
        "httpscaledobject.keda.sh/skip-scaledobject-creation",
    ]);
    let (min_path, max_path) = ("spec/replicas/min", "spec/replicas/max");
    let count = |path, default| {
        root.at_path(path)
            .int()
            .ok()
            .flatten()
            .unwrap_or(default)
            .max(0)
    };
    HttpScaler {
        target: kinds::referenced(
            text("apiVersion").unwrap_or("apps/v1"),
            text("kind").unwrap_or("Deployment"),
            &id.namespace,
            // Early versions of the add-on called it `deployment`.
            text("name").or(text("deployment")).unwrap_or_default(),
        ),
        min: count(min_path, 0),
        min_at: FieldPath::find(root, min_path),
        max: count(max_path, DEFAULT_MAX_REPLICAS),
        max_at: FieldPath::find(root, max_path),
        scales: skips.to_text() != "true",
    }
}

fn scale_target(spec: &Value, id: &Id, reader: &mut SpecReader) -> Id {
    let target = reader.required(spec, "scaleTargetRef");
    let text_or = |key, default| match target.get(key).as_str() {
        None | Some("") => default,
        Some(text) => text,
    };
    kinds::referenced(
        text_or("apiVersion", "apps/v1"),
        text_or("kind", "Deployment"),
        &id.namespace,
        &reader.required(target, "name").to_text(),
    )
}

/// KEDA never goes to zero on CPU and memory alone. Its webhook refuses such a minimum, but only for a Deployment or StatefulSet.
fn is_held_above_zero(target: &Id, metrics: &[Metric]) -> bool {
    let has_only_resources = !metrics.is_empty()
        && metrics
            .iter()
            .all(|metric| matches!(metric.source, Source::Resource { .. }));
    has_only_resources && !kinds::DEPLOYMENT.is(target) && !kinds::STATEFUL_SET.is(target)
}

/// Zero if the field cannot be read.
fn max_replicas(spec: &Value, reader: &mut SpecReader) -> Replicas {
    match spec.get("maxReplicaCount").present() {
        Some(written) => reader.int(written, POSITIVE).unwrap_or(0),
        None => DEFAULT_MAX_REPLICAS,
    }
}

fn check_replica_counts(spec: &Value, min: Replicas, max: Replicas, reader: &mut SpecReader) {
    if max > 0 && min > max {
        reader.note(
            spec.get("minReplicaCount"),
            format!("is {min}, above maxReplicaCount ({max})"),
            format!("lower it to {max} or less, or raise maxReplicaCount"),
        );
    }
    // KEDA compares with the minimum of its HPA, which is at least 1, but only if a minimum is written.
    let above_idle = if spec.get("minReplicaCount").is_null() {
        0
    } else {
        min.max(1)
    };
    if let Some(idle) = reader.int(spec.get("idleReplicaCount"), NOT_NEGATIVE)
        && idle >= above_idle
    {
        reader.note(
            spec.get("idleReplicaCount"),
            format!("is {idle}, which is not below minReplicaCount ({min})"),
            "raise minReplicaCount, or remove idleReplicaCount",
        );
    }
}

fn hpa_taken_over(hpa_config: &Value, annotations: &Value) -> Option<Text> {
    let transfer = annotations.get("scaledobject.keda.sh/transfer-hpa-ownership");
    if transfer.to_text() != "true" {
        return None;
    }
    hpa_config.get("name").as_str().map(Text::from)
}

fn is_paused(annotations: &Value) -> bool {
    // With `paused-replicas` KEDA goes on writing that count.
    let paused_replicas = annotations.get(PAUSED_REPLICAS);
    is_on(annotations.get("autoscaling.keda.sh/paused")) && paused_replicas.is_null()
}

/// As KEDA reads a pause annotation: anything but a false value is true.
fn is_on(annotation: &Value) -> bool {
    let false_values = ["false", "False", "FALSE", "f", "F", "0"];
    !annotation.is_null() && !false_values.contains(&annotation.to_text().as_str())
}
