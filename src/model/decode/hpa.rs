//! Decodes a HorizontalPodAutoscaler of any API version.

use super::behavior::EmptyPolicies;
use super::common::{LAST_APPLIED, Provenance, is_exported, reference};
use super::hpa_metrics::{self, Layout};
use super::spec_reader::{NOT_NEGATIVE, POSITIVE, SpecReader, UnknownFields};
use super::{behavior, hpa_annotations, hpa_conversion};
use crate::document::{Read, Value};
use crate::model::autoscaler::{Autoscaler, AutoscalerKind, Conversion, Metric, Source, Target};
use crate::model::edit::Edit;
use crate::model::failure::Failure;
use crate::model::field::{self, FieldPath};
use crate::model::id::Id;
use crate::model::ignored_in_eq::IgnoredInEq;
use crate::model::units::Replicas;

const V1_TARGET: &str = "targetCPUUtilizationPercentage";
const WINDOW: &str = "spec/behavior/scaleDown/stabilizationWindowSeconds";

/// The CPU utilization that an HPA with no metrics aims at.
const DEFAULT_CPU_TARGET: i64 = 80;

#[derive(Clone, Copy, PartialEq)]
enum Version {
    V1,
    V2Beta1,
    /// v2beta2 has the same fields.
    V2,
}

const VERSIONS: &[(&str, Version)] = &[
    ("autoscaling/v2", Version::V2),
    ("autoscaling/v1", Version::V1),
    ("autoscaling/v2beta2", Version::V2),
    ("autoscaling/v2beta1", Version::V2Beta1),
];

impl Version {
    /// An unknown version is read as v2.
    fn of(api_version: &str) -> Version {
        match VERSIONS.iter().find(|(name, _)| *name == api_version) {
            Some((_, version)) => *version,
            None => Version::V2,
        }
    }

    fn spec_keys(self) -> &'static [&'static str] {
        match self {
            Version::V1 => &["scaleTargetRef", "minReplicas", "maxReplicas", V1_TARGET],
            Version::V2Beta1 => &["scaleTargetRef", "minReplicas", "maxReplicas", "metrics"],
            Version::V2 => &[
                "scaleTargetRef",
                "minReplicas",
                "maxReplicas",
                "metrics",
                "behavior",
            ],
        }
    }
}

pub fn decode<'a>(
    root: &'a Value,
    api_version: &str,
    id: &Id,
    provenance: Provenance,
) -> Read<'a, Autoscaler> {
    let mut reader = SpecReader::new(root, UnknownFields::Note);
    // An item of a list has no `apiVersion` of its own, so this only notes a wrong one.
    reader.choice(root.get("apiVersion"), VERSIONS);
    let version = Version::of(api_version);
    let spec = reader.required(root, "spec");
    reader.check_keys(spec, version.spec_keys());
    let annotations = root.at(&["metadata", "annotations"]);

    let target = scale_target(spec, id, &mut reader);
    let min = reader
        .int(spec.get("minReplicas"), NOT_NEGATIVE)
        .unwrap_or(1);
    let max = max_replicas(spec, min, &mut reader);
    let mut metrics = metrics(spec, annotations, version, &mut reader)?;
    metrics.shrink_to_fit();
    let behavior = match version {
        Version::V1 | Version::V2Beta1 => hpa_annotations::behavior(annotations, &mut reader),
        Version::V2 => behavior::decode(spec.get("behavior"), EmptyPolicies::Refused, &mut reader)?,
    };
    let window_at = match version {
        Version::V1 | Version::V2Beta1 => None,
        Version::V2 => Some(FieldPath::find(root, WINDOW)),
    };
    if min == 0 {
        check_scaling_to_zero(spec, &metrics, &mut reader);
    }

    // The cluster that it comes from has validated it, and may know fields that we do not.
    let validated = provenance == Provenance::Cluster || is_exported(root);
    let conversion = conversion(root, api_version);
    let ownership = annotations.get("validations.keda.sh/hpa-ownership");
    Ok(Autoscaler {
        failure: IgnoredInEq(Failure::read(root).map(Box::new)),
        target,
        min,
        max,
        min_at: FieldPath::find(root, "spec/minReplicas"),
        max_at: FieldPath::find(root, "spec/maxReplicas"),
        metrics,
        behavior,
        window_at,
        kind: AutoscalerKind::Hpa {
            tolerance_was_dropped: tolerance_was_dropped(root),
            shared_with_keda: ownership.to_text() == "false",
            conversion: IgnoredInEq(conversion),
        },
        errors: if validated { Vec::new() } else { reader.errors },
    })
}

fn conversion(root: &Value, api_version: &str) -> Option<Box<Conversion>> {
    if api_version == "autoscaling/v2" {
        return None;
    }
    let edits = hpa_conversion::to_v2(root, api_version);
    if edits.is_empty() {
        return None;
    }
    let converted: Value = serde_json::from_value(Edit::applied(&edits, &root.to_json())?).ok()?;
    let window_at = FieldPath::find(&converted, WINDOW);
    Some(Box::new(Conversion { edits, window_at }))
}

fn scale_target(spec: &Value, id: &Id, reader: &mut SpecReader) -> Id {
    let target = reader.required(spec, "scaleTargetRef");
    reader.check_keys(target, &["apiVersion", "kind", "name"]);
    for key in ["kind", "name"] {
        let value = reader.required(target, key);
        reader.or_default(value.text());
    }
    reference(target, &id.namespace)
}

/// Zero if the field is missing or cannot be read.
fn max_replicas(spec: &Value, min: Replicas, reader: &mut SpecReader) -> Replicas {
    let written = reader.required(spec, "maxReplicas");
    let Some(max) = reader.int(written, POSITIVE) else {
        return 0;
    };
    if max < min {
        reader.note(
            written,
            format!("is {max}, below minReplicas ({min})"),
            format!("raise it to {min} or more, or lower minReplicas"),
        );
    }
    max
}

fn metrics<'a>(
    spec: &'a Value,
    annotations: &Value,
    version: Version,
    reader: &mut SpecReader,
) -> Read<'a, Vec<Metric>> {
    let list = spec.get("metrics");
    let mut metrics = match version {
        Version::V1 => v1_metrics(spec, annotations, reader),
        Version::V2Beta1 => hpa_metrics::decode(list, Layout::Flat, reader)?,
        Version::V2 => hpa_metrics::decode(list, Layout::Nested, reader)?,
    };
    if metrics.is_empty() && list.items().is_empty() {
        let key = if version == Version::V1 {
            V1_TARGET
        } else {
            "metrics"
        };
        metrics.push(cpu_metric(DEFAULT_CPU_TARGET, key));
    }
    Ok(metrics)
}

fn v1_metrics(spec: &Value, annotations: &Value, reader: &mut SpecReader) -> Vec<Metric> {
    let mut metrics = hpa_annotations::metrics(annotations, reader);
    if let Some(percent) = reader.int(spec.get(V1_TARGET), POSITIVE) {
        metrics.push(cpu_metric(percent, V1_TARGET));
    }
    metrics
}

/// `key` is the field of the spec that findings about the metric point at.
fn cpu_metric(percent: i64, key: &str) -> Metric {
    Metric {
        contrary_type: None,
        source: Source::Resource {
            name: "cpu".into(),
            container: None,
        },
        target: Target::Utilization(percent),
        at: field::pointer(&format!("spec/{key}")),
    }
}

fn check_scaling_to_zero(spec: &Value, metrics: &[Metric], reader: &mut SpecReader) {
    let has_pods_metric = metrics
        .iter()
        .any(|metric| matches!(metric.source, Source::Pods { .. }));
    let works_without_pods = metrics.iter().any(|metric| {
        matches!(
            metric.source,
            Source::Object { .. } | Source::External { .. }
        )
    });
    if has_pods_metric && !works_without_pods {
        reader.note(
            spec.get("minReplicas"),
            "is 0, which needs an Object or External metric",
            "set it to 1 or more",
        );
    }
}

/// Where the feature is off, the API server drops the field in silence. The record of what was applied still has it.
fn tolerance_was_dropped(root: &Value) -> bool {
    let metadata = root.get("metadata");
    let last_applied = metadata.at(&["annotations", LAST_APPLIED]).as_str();
    let is_owned = |direction| {
        let path = ["fieldsV1", "f:spec", "f:behavior", direction, "f:tolerance"];
        let mut entries = metadata.get("managedFields").items().iter();
        // An update would keep the field in its entry for good, since it never sees it go.
        entries.any(|entry| {
            entry.get("operation").as_str() == Some("Apply") && entry.at(&path).is_map()
        })
    };
    let was_applied = last_applied.is_some_and(|json| json.contains("\"tolerance\":"))
        || is_owned("f:scaleUp")
        || is_owned("f:scaleDown");
    let is_stored = |direction| {
        !root
            .at(&["spec", "behavior", direction, "tolerance"])
            .is_null()
    };
    was_applied && !is_stored("scaleUp") && !is_stored("scaleDown")
}
