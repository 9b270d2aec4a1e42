//! Decodes the list of an HPA's metrics.

use super::spec_reader::{POSITIVE, SpecReader};
use crate::document::{Read, Value};
use crate::model::autoscaler::{Metric, Source, Target, TargetType};
use crate::model::field;
use crate::model::quantity::Milli;
use crate::text::Text;

/// v1's annotation and v2beta1 write a metric's name and target flat; v2 nests them.
#[derive(Clone, Copy, PartialEq)]
pub enum Layout {
    Flat,
    Nested,
}

#[derive(Clone, Copy, PartialEq)]
enum MetricType {
    Resource,
    ContainerResource,
    Pods,
    Object,
    External,
}

impl MetricType {
    const ALL: [MetricType; 5] = [
        Self::Resource,
        Self::ContainerResource,
        Self::Pods,
        Self::Object,
        Self::External,
    ];

    fn name(self) -> &'static str {
        match self {
            Self::Resource => "Resource",
            Self::ContainerResource => "ContainerResource",
            Self::Pods => "Pods",
            Self::Object => "Object",
            Self::External => "External",
        }
    }

    /// The key of the metric source, which is the map that describes a metric of this type.
    fn source_key(self) -> &'static str {
        match self {
            Self::Resource => "resource",
            Self::ContainerResource => "containerResource",
            Self::Pods => "pods",
            Self::Object => "object",
            Self::External => "external",
        }
    }

    fn keys_in_source(self, layout: Layout) -> &'static [&'static str] {
        match (layout, self) {
            (Layout::Nested, Self::Resource) => &["name", "target"],
            (Layout::Nested, Self::ContainerResource) => &["name", "container", "target"],
            (Layout::Nested, Self::Object) => &["describedObject", "metric", "target"],
            (Layout::Nested, Self::Pods | Self::External) => &["metric", "target"],
            (Layout::Flat, Self::Resource | Self::ContainerResource) => &[
                "name",
                "container",
                "targetAverageUtilization",
                "targetAverageValue",
            ],
            (Layout::Flat, Self::Pods | Self::Object | Self::External) => &[
                "metricName",
                "selector",
                "metricSelector",
                "target",
                "targetValue",
                "targetAverageValue",
                "averageValue",
            ],
        }
    }
}

const TARGET_TYPES: &[(&str, TargetType)] = &[
    ("Utilization", TargetType::Utilization),
    ("AverageValue", TargetType::AverageValue),
    ("Value", TargetType::Value),
];

/// Where a metric's target is written.
struct TargetFields<'a> {
    /// The map that has the three keys.
    parent: &'a Value,
    /// The path from the metric source to `parent`.
    path: &'static str,
    utilization_key: &'static str,
    average_key: &'static str,
    value_key: &'static str,
    /// Only the nested layout has a `type`.
    target_type: Option<TargetType>,
}

/// Leaves out the metrics whose type or target is invalid.
pub fn decode<'a>(
    list: &'a Value,
    layout: Layout,
    reader: &mut SpecReader,
) -> Read<'a, Vec<Metric>> {
    let mut metrics = Vec::new();
    for (index, item) in reader.or_default(list.list()).iter().enumerate() {
        if let Some(metric) = metric(item, index, layout, reader)? {
            metrics.push(metric);
        }
    }
    Ok(metrics)
}

fn metric<'a>(
    item: &'a Value,
    index: usize,
    layout: Layout,
    reader: &mut SpecReader,
) -> Read<'a, Option<Metric>> {
    let Some(metric_type) = metric_type(item, reader) else {
        return Ok(None);
    };
    let source_key = metric_type.source_key();
    let written = reader.required(item, source_key);
    let source = source(written, metric_type, layout, reader);
    let fields = match layout {
        Layout::Flat => flat_target_fields(written, metric_type),
        Layout::Nested => nested_target_fields(written, reader),
    };
    let target = target(&fields, metric_type, reader)?;
    check_one_target_is_set(&fields, metric_type, reader);
    let Some((target, key)) = target else {
        return Ok(None);
    };
    let path = format!("spec/metrics/{index}/{source_key}/{}/{key}", fields.path);
    Ok(Some(Metric {
        source,
        target,
        contrary_type: fields
            .target_type
            .filter(|written| Some(*written) != target.target_type()),
        at: field::pointer(&path),
    }))
}

/// Also notes the sources of other types that the item has.
fn metric_type(item: &Value, reader: &mut SpecReader) -> Option<MetricType> {
    reader.check_keys(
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
    let written = reader.required(item, "type");
    let choices = MetricType::ALL.map(|choice| (choice.name(), choice));
    let metric_type = reader.choice(written, &choices)?;
    for other in MetricType::ALL {
        let source = item.get(other.source_key());
        if other != metric_type && !source.is_null() {
            reader.note(
                source,
                format!("does not belong in a {} metric", metric_type.name()),
                "give each metric an item of its own",
            );
        }
    }
    Some(metric_type)
}

fn source(
    written: &Value,
    metric_type: MetricType,
    layout: Layout,
    reader: &mut SpecReader,
) -> Source {
    reader.check_keys(written, metric_type.keys_in_source(layout));
    match metric_type {
        MetricType::Resource => Source::Resource {
            container: None,
            name: reader.required(written, "name").to_text(),
        },
        MetricType::ContainerResource => Source::Resource {
            container: Some(reader.required(written, "container").to_text()),
            name: reader.required(written, "name").to_text(),
        },
        MetricType::Pods => Source::Pods {
            name: metric_name(written, layout, reader),
        },
        MetricType::External => Source::External {
            name: metric_name(written, layout, reader),
        },
        MetricType::Object => {
            let name = metric_name(written, layout, reader);
            let described_object = match layout {
                Layout::Flat => "target",
                Layout::Nested => "describedObject",
            };
            reader.required(written, described_object);
            Source::Object { name }
        }
    }
}

fn metric_name(source: &Value, layout: Layout, reader: &mut SpecReader) -> Text {
    match layout {
        Layout::Flat => reader.required(source, "metricName").to_text(),
        Layout::Nested => {
            let metric = reader.required(source, "metric");
            reader.check_keys(metric, &["name", "selector"]);
            reader.required(metric, "name").to_text()
        }
    }
}

fn flat_target_fields(source: &Value, metric_type: MetricType) -> TargetFields<'_> {
    let mut fields = TargetFields {
        parent: source,
        path: "",
        utilization_key: "targetAverageUtilization",
        average_key: "targetAverageValue",
        value_key: "targetValue",
        target_type: None,
    };
    if metric_type == MetricType::Object {
        // It has no key for a utilization.
        fields.utilization_key = "";
        fields.average_key = "averageValue";
    }
    fields
}

fn nested_target_fields<'a>(source: &'a Value, reader: &mut SpecReader) -> TargetFields<'a> {
    let target = reader.required(source, "target");
    reader.check_keys(
        target,
        &["type", "averageUtilization", "averageValue", "value"],
    );
    let target_type = reader.required(target, "type");
    TargetFields {
        parent: target,
        path: "target",
        utilization_key: "averageUtilization",
        average_key: "averageValue",
        value_key: "value",
        target_type: reader.choice(target_type, TARGET_TYPES),
    }
}

/// The target with the key that holds it.
/// Except for an Object metric, the populated field picks the formula, whatever the target's type says.
fn target<'a>(
    fields: &TargetFields<'a>,
    metric_type: MetricType,
    reader: &mut SpecReader,
) -> Read<'a, Option<(Target, &'static str)>> {
    let average = positive_quantity(fields.parent.get(fields.average_key), reader)?
        .map(|amount| (Target::AverageValue(amount), fields.average_key));
    let value = positive_quantity(fields.parent.get(fields.value_key), reader)?
        .map(|amount| (Target::Value(amount), fields.value_key));
    let utilization = reader
        .int(fields.parent.get(fields.utilization_key), POSITIVE)
        .map(|percent| (Target::Utilization(percent), fields.utilization_key));
    Ok(match metric_type {
        MetricType::Resource | MetricType::ContainerResource => average.or(utilization),
        MetricType::Pods => average,
        MetricType::Object if fields.target_type == Some(TargetType::Value) => value.or(average),
        MetricType::Object | MetricType::External => average.or(value),
    })
}

fn positive_quantity<'a>(value: &'a Value, reader: &mut SpecReader) -> Read<'a, Option<Milli>> {
    let amount = Milli::read(value)?;
    if amount.is_some_and(|amount| amount.0 <= 0) {
        reader.note(value, "is not above zero", "use a positive amount");
        return Ok(None);
    }
    Ok(amount)
}

/// Only an Object metric may set more than one.
fn check_one_target_is_set(
    fields: &TargetFields,
    metric_type: MetricType,
    reader: &mut SpecReader,
) {
    let allowed: &[&str] = match metric_type {
        MetricType::Resource | MetricType::ContainerResource => {
            &[fields.utilization_key, fields.average_key]
        }
        MetricType::Pods => &[fields.average_key],
        MetricType::Object | MetricType::External => &[fields.value_key, fields.average_key],
    };
    let set = allowed
        .iter()
        .filter(|key| !fields.parent.get(key).is_null())
        .count();
    let too_many = set > 1 && metric_type != MetricType::Object;
    if fields.parent.is_map() && (set == 0 || too_many) {
        reader.note(
            fields.parent,
            format!("must set exactly one of: {}", allowed.join(", ")),
            format!("a {} metric takes one target value", metric_type.name()),
        );
    }
}
