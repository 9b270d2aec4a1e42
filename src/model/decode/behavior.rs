//! Decodes `behavior`, filling its gaps as the API server does.

use super::spec_reader::{POSITIVE, SpecReader};
use crate::document::{Read, Value};
use crate::model::autoscaler::{Behavior, LONGEST_WINDOW, RatePolicy, Scaling, Select, Step};
use crate::model::quantity::Quantity;

pub fn decode<'a>(node: &'a Value, reader: &mut SpecReader) -> Read<'a, Option<Box<Behavior>>> {
    if node.is_null() {
        return Ok(None);
    }
    reader.keys(node, &["scaleUp", "scaleDown"]);
    let Behavior { up, down } = Behavior::default();
    Ok(Some(Box::new(Behavior {
        up: scaling(node.get("scaleUp"), up, reader)?,
        down: scaling(node.get("scaleDown"), down, reader)?,
    })))
}

fn scaling<'a>(node: &'a Value, default: Scaling, reader: &mut SpecReader) -> Read<'a, Scaling> {
    reader.keys(
        node,
        &[
            "stabilizationWindowSeconds",
            "selectPolicy",
            "policies",
            "tolerance",
        ],
    );
    let select = match reader.choice(node.get("selectPolicy"), &["Max", "Min", "Disabled"]) {
        Some("Min") => Select::Min,
        Some("Disabled") => Select::Disabled,
        _ => Select::Max,
    };
    let written = node.get("policies");
    if written.list().is_ok_and(<[_]>::is_empty) && !written.is_null() {
        reader.note(
            written,
            "is empty",
            "list at least one policy, or remove the field to get the defaults",
        );
    }
    let policies: Vec<_> = reader
        .typed(written.list())
        .iter()
        .filter_map(|item| policy(item, reader))
        .collect();
    let tolerance = Quantity::read(node.get("tolerance"))?.map(Quantity::as_f64);
    if tolerance.is_some_and(|tolerance| tolerance < 0.0) {
        reader.note(node.get("tolerance"), "is negative", "use 0 or more");
    }
    Ok(Scaling {
        window: reader
            .int(node.get("stabilizationWindowSeconds"), 0..=LONGEST_WINDOW)
            .or(default.window),
        select,
        policies: if policies.is_empty() {
            default.policies
        } else {
            policies
        },
        tolerance,
    })
}

fn policy(node: &Value, reader: &mut SpecReader) -> Option<RatePolicy> {
    reader.keys(node, &["type", "value", "periodSeconds"]);
    let [kind, value, period] =
        ["type", "value", "periodSeconds"].map(|key| reader.required(node, key));
    let (kind, value, period) = (
        reader.choice(kind, &["Pods", "Percent"]),
        reader.int(value, POSITIVE),
        reader.int(period, 1..=1800),
    );
    Some(RatePolicy {
        step: if kind? == "Pods" {
            Step::Pods(value?)
        } else {
            Step::Percent(value?)
        },
        period: period?,
    })
}
