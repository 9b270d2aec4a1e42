//! Finds what KEDA's CRDs and webhook refuse in a ScaledObject or ScaledJob, apart from the triggers' metadata.

use super::spec_reader::{KeyAdvice, NOT_NEGATIVE, POSITIVE, SpecReader};
use crate::document::{Value, placeholders};
use crate::model::autoscaler::PAUSED_REPLICAS;
use crate::model::keda::trigger::{Formula, MetricType};
use crate::model::keda::{formula, scalers};
use crate::redact;

/// The fields that one map may have.
pub struct Fields {
    /// As advice names the map.
    pub place: &'static str,
    pub keys: &'static [&'static str],
}

#[rustfmt::skip]
pub const SCALED_OBJECT: Fields = Fields {
    place: "spec",
    keys: &[
        "scaleTargetRef", "triggers", "minReplicaCount", "maxReplicaCount", "idleReplicaCount", "pollingInterval", "cooldownPeriod",
        "initialCooldownPeriod", "fallback", "advanced",
    ],
};
#[rustfmt::skip]
const SCALED_JOB: Fields = Fields {
    place: "spec",
    keys: &[
        "jobTargetRef", "triggers", "minReplicaCount", "maxReplicaCount", "pollingInterval", "successfulJobsHistoryLimit",
        "failedJobsHistoryLimit", "envSourceContainerName", "rollout", "rolloutStrategy", "scalingStrategy",
    ],
};
#[rustfmt::skip]
const SCALING_STRATEGY: Fields = Fields {
    place: "spec.scalingStrategy",
    keys: &[
        "strategy", "customScalingQueueLengthDeduction", "customScalingRunningJobPercentage", "pendingPodConditions",
        "multipleScalersCalculation",
    ],
};
const ROLLOUT: Fields = Fields {
    place: "spec.rollout",
    keys: &["strategy", "propagationPolicy"],
};
#[rustfmt::skip]
const JOB: Fields = Fields {
    place: "spec.jobTargetRef",
    keys: &[
        "template", "parallelism", "completions", "completionMode", "activeDeadlineSeconds", "backoffLimit", "backoffLimitPerIndex",
        "maxFailedIndexes", "podFailurePolicy", "podReplacementPolicy", "successPolicy", "selector", "manualSelector", "managedBy",
        "suspend", "ttlSecondsAfterFinished",
    ],
};
/// The fields of a ScaledJob's spec that take one of a few words. The rollout `default` is that of earlier releases.
#[rustfmt::skip]
const SCALED_JOB_WORDS: [(&str, &[&str]); 6] = [
    ("scalingStrategy/strategy", &["default", "custom", "accurate", "eager"]),
    ("scalingStrategy/multipleScalersCalculation", &["min", "avg", "sum", "max"]),
    ("rolloutStrategy", &["gradual", "immediate", "default"]),
    ("rollout/strategy", &["gradual", "immediate", "default"]),
    ("rollout/propagationPolicy", &["foreground", "background"]),
    ("jobTargetRef/template/spec/restartPolicy", &["Never", "OnFailure"]),
];
const TARGET: Fields = Fields {
    place: "spec.scaleTargetRef",
    keys: &["name", "apiVersion", "kind", "envSourceContainerName"],
};
const FALLBACK: Fields = Fields {
    place: "spec.fallback",
    keys: &["failureThreshold", "replicas", "behavior"],
};
const ADVANCED: Fields = Fields {
    place: "spec.advanced",
    keys: &[
        "horizontalPodAutoscalerConfig",
        "restoreToOriginalReplicaCount",
        "scalingModifiers",
    ],
};
const HPA_CONFIG: Fields = Fields {
    place: "spec.advanced.horizontalPodAutoscalerConfig",
    keys: &["name", "behavior"],
};
/// `behavior` is read with the HPA's decoder. This only tells where its keys belong.
const BEHAVIOR: Fields = Fields {
    place: "spec.advanced.horizontalPodAutoscalerConfig.behavior",
    keys: &["scaleUp", "scaleDown"],
};
const MODIFIERS: Fields = Fields {
    place: "spec.advanced.scalingModifiers",
    keys: &["formula", "target", "activationTarget", "metricType"],
};
#[rustfmt::skip]
pub const TRIGGER: Fields = Fields {
    place: "the trigger, beside its type",
    keys: &["type", "name", "metadata", "metricType", "useCachedMetrics", "authenticationRef"],
};
const AUTHENTICATION_REF: Fields = Fields {
    place: "authenticationRef",
    keys: &["name", "kind"],
};

/// Where a misplaced field of a ScaledObject is looked for, in this order.
const SCALED_OBJECT_PLACES: &[&Fields] = &[
    &SCALED_OBJECT,
    &ADVANCED,
    &TRIGGER,
    &HPA_CONFIG,
    &BEHAVIOR,
    &MODIFIERS,
    &FALLBACK,
    &TARGET,
];
const SCALED_JOB_PLACES: &[&Fields] = &[&SCALED_JOB, &TRIGGER, &SCALING_STRATEGY, &JOB];

/// What an HPA or KEDA 1 calls a field, and what KEDA 2 does.
const OTHER_NAMES: [(&str, &str); 4] = [
    ("minReplicas", "minReplicaCount"),
    ("maxReplicas", "maxReplicaCount"),
    ("metrics", "triggers"),
    ("deploymentName", "name"),
];

pub const METRIC_TYPES: &[(&str, MetricType)] = &[
    ("AverageValue", MetricType::AverageValue),
    ("Value", MetricType::Value),
];
const FALLBACK_BEHAVIORS: &[&str] = &[
    "static",
    "currentReplicas",
    "currentReplicasIfHigher",
    "currentReplicasIfLower",
    "scalingModifiers",
];

fn check_fields(map: &Value, fields: &Fields, places: &[&Fields], reader: &mut SpecReader) {
    reader.check_keys_advising(map, fields.keys, |key| {
        let is_meant =
            |(written, right): &&(&str, &str)| *written == key && fields.keys.contains(right);
        if let Some((_, right)) = OTHER_NAMES.iter().find(is_meant) {
            return KeyAdvice {
                help: format!("KEDA calls it \"{right}\""),
                // Metrics and triggers are written differently.
                meant: (key != "metrics").then(|| right.to_string()),
            };
        }
        match places.iter().find(|other| other.keys.contains(&key)) {
            Some(other) if key != "name" => KeyAdvice {
                help: format!("move it to {}", other.place),
                meant: None,
            },
            _ => KeyAdvice::nearest(key, fields.keys),
        }
    });
}

fn check_word(value: &Value, words: &[&str], reader: &mut SpecReader) {
    let choices: Vec<_> = words.iter().map(|word| (*word, ())).collect();
    reader.choice(value, &choices);
}

pub fn check_scaled_object(root: &Value, reader: &mut SpecReader) {
    let spec = root.get("spec");
    let advanced = spec.get("advanced");
    for (map, fields) in [
        (spec, &SCALED_OBJECT),
        (spec.get("scaleTargetRef"), &TARGET),
        (spec.get("fallback"), &FALLBACK),
        (advanced, &ADVANCED),
        (advanced.get("horizontalPodAutoscalerConfig"), &HPA_CONFIG),
        (advanced.get("scalingModifiers"), &MODIFIERS),
    ] {
        check_fields(map, fields, SCALED_OBJECT_PLACES, reader);
    }
    check_triggers(spec, SCALED_OBJECT_PLACES, reader);
    reader.int(spec.get("pollingInterval"), POSITIVE);
    reader.int(spec.get("cooldownPeriod"), NOT_NEGATIVE);
    reader.int(spec.get("initialCooldownPeriod"), NOT_NEGATIVE);
    reader.or_default(advanced.get("restoreToOriginalReplicaCount").bool());
    check_fallback(spec, reader);
    check_annotations(root, reader);
    let hpa_name = advanced.at(&["horizontalPodAutoscalerConfig", "name"]);
    let is_allowed = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit() || "-.".contains(c);
    if reader
        .string(hpa_name)
        .is_some_and(|name| !name.chars().all(is_allowed))
    {
        let help = "use only lower-case letters, digits, dashes and dots";
        reader.note(
            hpa_name,
            "is not a valid name, so the API server refuses KEDA's HPA",
            help,
        );
    }

    let idle = spec.get("idleReplicaCount");
    if let Ok(Some(count @ 1..)) = idle.int() {
        reader.note(
            idle,
            format!("is {count}, but only 0 works: the HPA would raise any other count to its minimum again"),
            "set idleReplicaCount to 0, or remove it",
        );
    }
    let paused_replicas = root.at(&["metadata", "annotations", PAUSED_REPLICAS]);
    if !paused_replicas.is_null() && paused_replicas.to_text().parse::<u32>().is_err() {
        reader.note(
            paused_replicas,
            format!("must be a number of replicas, not {paused_replicas}"),
            "write a count such as \"0\", or remove the annotation",
        );
    }
}

/// KEDA's annotations hold numbers and booleans, which people leave unquoted.
fn check_annotations(root: &Value, reader: &mut SpecReader) {
    for (key, value) in root.at(&["metadata", "annotations"]).entries() {
        if key.contains("keda.sh/") {
            reader.string(value);
        }
    }
}

pub fn check_scaled_job(root: &Value, reader: &mut SpecReader) {
    let spec = root.get("spec");
    for (map, fields) in [
        (spec, &SCALED_JOB),
        (spec.get("scalingStrategy"), &SCALING_STRATEGY),
        (spec.get("rollout"), &ROLLOUT),
        (spec.get("jobTargetRef"), &JOB),
    ] {
        check_fields(map, fields, SCALED_JOB_PLACES, reader);
    }
    check_triggers(spec, SCALED_JOB_PLACES, reader);
    check_annotations(root, reader);
    let job = reader.required(spec, "jobTargetRef");
    if job.get("spec").is_null() {
        reader.required(job, "template");
    }
    reader.int(spec.get("pollingInterval"), POSITIVE);
    for key in [
        "minReplicaCount",
        "successfulJobsHistoryLimit",
        "failedJobsHistoryLimit",
    ] {
        reader.int(spec.get(key), NOT_NEGATIVE);
    }
    reader.or_default(
        spec.at_path("scalingStrategy/customScalingQueueLengthDeduction")
            .int(),
    );
    reader.string(spec.at_path("scalingStrategy/customScalingRunningJobPercentage"));
    for (path, words) in SCALED_JOB_WORDS {
        check_word(spec.at_path(path), words, reader);
    }
    for trigger in spec.get("triggers").items() {
        // Any other unknown key has been noted already, and a field has one fault at most.
        let known: Vec<_> = TRIGGER
            .keys
            .iter()
            .copied()
            .filter(|key| *key != "metricType")
            .collect();
        reader.check_keys_advising(trigger, &known, |_| KeyAdvice {
            help: "delete it: a ScaledJob has no HPA".into(),
            meant: None,
        });
    }
}

fn check_triggers(spec: &Value, places: &[&Fields], reader: &mut SpecReader) {
    for trigger in spec.get("triggers").items() {
        check_fields(trigger, &TRIGGER, places, reader);
        reader.or_default(trigger.get("useCachedMetrics").bool());
        let authentication = trigger.get("authenticationRef");
        check_fields(authentication, &AUTHENTICATION_REF, places, reader);
        // KEDA takes an empty name for no reference.
        if authentication.get("name").is_null() {
            reader.required(authentication, "name");
        }
        let kinds = ["TriggerAuthentication", "ClusterTriggerAuthentication"];
        check_word(authentication.get("kind"), &kinds, reader);
    }
}

fn is_cpu_or_memory(trigger: &Value) -> bool {
    scalers::is_cpu_or_memory(&trigger.get("type").to_text())
}

fn check_fallback(spec: &Value, reader: &mut SpecReader) {
    let Some(fallback) = spec.get("fallback").present() else {
        return;
    };
    for key in ["failureThreshold", "replicas"] {
        let count = reader.required(fallback, key);
        reader.int(count, NOT_NEGATIVE);
    }
    let behavior = fallback.get("behavior");
    check_word(behavior, FALLBACK_BEHAVIORS, reader);
    if !spec
        .at(&["advanced", "scalingModifiers", "formula"])
        .is_null()
    {
        return;
    }
    if behavior.as_str() == Some("scalingModifiers") {
        reader.note(
            behavior,
            "is scalingModifiers, but there is no formula",
            "add spec.advanced.scalingModifiers.formula, or choose another behavior",
        );
    }
    let triggers = spec.get("triggers").items();
    if !triggers.is_empty() && triggers.iter().all(is_cpu_or_memory) {
        reader.note(
            fallback,
            "needs a trigger that is neither cpu nor memory",
            "remove fallback",
        );
    }
}

/// `None` without `scalingModifiers`.
pub fn formula(spec: &Value, reader: &mut SpecReader) -> Option<Formula> {
    let modifiers = spec.at(&["advanced", "scalingModifiers"]);
    let mut values = modifiers.entries().iter();
    if values.all(|(_, value)| value.to_text().is_empty()) {
        return None;
    }
    let written = reader.required(modifiers, "formula");
    if let Some(text) = reader.string(written) {
        check_formula(text, written, spec.get("triggers").items(), reader);
    }
    let written = reader.required(modifiers, "target");
    let target = reader.number_in_string(written);
    if target.is_some_and(|target| target <= 0.0) {
        reader.note(written, "is not above zero", "use a positive number");
    }
    let activation = reader.number_in_string(modifiers.get("activationTarget"));
    let metric_type = reader.choice(modifiers.get("metricType"), METRIC_TYPES);
    Some(Formula {
        target: target.filter(|target| *target > 0.0),
        activation: activation.unwrap_or(0.0),
        metric_type: metric_type.unwrap_or(MetricType::AverageValue),
    })
}

fn check_formula(text: &str, written: &Value, triggers: &[Value], reader: &mut SpecReader) {
    let usable = triggers.iter().filter(|trigger| !is_cpu_or_memory(trigger));
    let names: Vec<_> = usable
        .filter_map(|trigger| trigger.get("name").as_str())
        .collect();
    if let Some((problem, help)) = formula::mistake(text) {
        reader.note(written, problem, help);
    } else if !names.iter().any(|name| placeholders::is_in(name))
        && let Some(name) = formula::unknown_name(text, &names)
    {
        let has_a_dash = |trigger: &&&str| trigger.contains('-') && text.contains(**trigger);
        let help = match names.iter().find(has_a_dash) {
            Some(trigger) => format!(
                "a dash subtracts, so rename the trigger {trigger} to {}",
                trigger.replace('-', "_")
            ),
            None => {
                "give that name to a trigger; cpu and memory triggers cannot be in a formula".into()
            }
        };
        let problem = format!("uses {}, which names no trigger", redact::quoted(name));
        reader.note(written, problem, help);
    }
}
