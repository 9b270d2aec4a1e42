//! Decodes a ScaledObject's triggers into metrics.

use std::collections::HashSet;

use super::spec_reader::{POSITIVE, SpecReader};
use crate::document::Value;
use crate::model::autoscaler::{Metric, Source, Target};
use crate::model::field;
use crate::model::keda::scalers;
use crate::model::quantity::Milli;
use crate::text::Text;

/// The `metricType` of a CPU or memory trigger.
#[derive(Clone, Copy)]
enum MetricType {
    Utilization,
    AverageValue,
}

const METRIC_TYPES: &[(&str, MetricType)] = &[
    ("Utilization", MetricType::Utilization),
    ("AverageValue", MetricType::AverageValue),
];

pub fn decode(spec: &Value, reader: &mut SpecReader) -> Vec<Metric> {
    let list = reader.required(spec, "triggers");
    let triggers = reader.non_empty_list(list, "add at least one trigger");
    check_names_are_distinct(triggers, reader);

    let mut metrics = Vec::new();
    for (index, trigger) in triggers.iter().enumerate() {
        if let Some(metric) = metric(trigger, index, reader) {
            metrics.push(metric);
        }
    }
    // With a formula, KEDA keeps only the pod-wide resource metrics beside the composite one.
    let formula = spec.at(&["advanced", "scalingModifiers", "formula"]);
    if !formula.is_null() {
        metrics.retain(|metric| !is_of_one_container(metric));
    }
    metrics
}

fn is_of_one_container(metric: &Metric) -> bool {
    matches!(&metric.source, Source::Resource { container, .. } if container.is_some())
}

fn check_names_are_distinct(triggers: &[Value], reader: &mut SpecReader) {
    let mut seen = HashSet::new();
    for trigger in triggers {
        let name = trigger.get("name").as_str().unwrap_or_default();
        if !name.is_empty() && !seen.insert(name) {
            reader.note(
                trigger.get("name"),
                "repeats an earlier trigger's name",
                "give each trigger a name of its own",
            );
        }
    }
}

fn metric(trigger: &Value, index: usize, reader: &mut SpecReader) -> Option<Metric> {
    let scaler = reader.required(trigger, "type").to_text();
    let use_cached = trigger.get("useCachedMetrics");
    if use_cached.is_true() && ["cpu", "memory", "cron"].contains(&scaler.as_str()) {
        reader.note(
            use_cached,
            format!("is not supported by the {scaler} scaler"),
            "remove it",
        );
    }
    if scalers::is_cpu_or_memory(&scaler) {
        return resource_metric(trigger, scaler, index, reader);
    }
    Some(Metric {
        source: Source::Trigger {
            name: scaler,
            index,
        },
        target: Target::Threshold,
        contrary_type: None,
        at: field::pointer(&format!("spec/triggers/{index}")),
    })
}

fn resource_metric(
    trigger: &Value,
    resource: Text,
    index: usize,
    reader: &mut SpecReader,
) -> Option<Metric> {
    let metadata = reader.required(trigger, "metadata");
    // `metadata.type` is how KEDA up to 2.17 also took the metric type.
    let metric_type = match metadata.get("type").present() {
        Some(written) => written,
        None => reader.required(trigger, "metricType"),
    };
    let metric_type = reader.choice(metric_type, METRIC_TYPES)?;
    let value = reader.required(metadata, "value").present()?;
    if value.as_str().is_none() {
        reader.note(
            value,
            format!("must be a string, not {value}"),
            "put the value in quotes",
        );
    }
    let target = match metric_type {
        MetricType::Utilization => utilization(value, reader)?,
        MetricType::AverageValue => average_value(value, reader)?,
    };
    let container = match metadata.get("containerName").as_str() {
        None | Some("") => None,
        Some(name) => Some(name.into()),
    };
    Some(Metric {
        source: Source::Resource {
            name: resource,
            container,
        },
        target,
        contrary_type: None,
        at: field::pointer(&format!("spec/triggers/{index}/metadata/value")),
    })
}

fn utilization(value: &Value, reader: &mut SpecReader) -> Option<Target> {
    if let Ok(percent) = value.to_text().trim().parse()
        && POSITIVE.contains(&percent)
    {
        return Some(Target::Utilization(percent));
    }
    reader.note(
        value,
        format!("cannot be {value} for Utilization"),
        "use a whole percentage without a sign, like \"60\"",
    );
    None
}

fn average_value(value: &Value, reader: &mut SpecReader) -> Option<Target> {
    if let Ok(Some(amount)) = Milli::read(value)
        && amount.0 > 0
    {
        return Some(Target::AverageValue(amount));
    }
    reader.note(
        value,
        format!("cannot be {value} for AverageValue"),
        "use a positive quantity, like \"500m\" or \"512Mi\"",
    );
    None
}
