//! Decodes `behavior`, filling its gaps as the API server does.

use super::faults::{Faults, POSITIVE};
use crate::model::autoscaler::{Behavior, LONGEST_WINDOW, RatePolicy, Scaling, Select, Step};
use crate::model::node::{Node, Read};
use crate::model::quantity::Quantity;

pub fn decode<'a>(node: &'a Node, faults: &mut Faults) -> Read<'a, Option<Box<Behavior>>> {
    if node.is_null() {
        return Ok(None);
    }
    faults.keys(node, &["scaleUp", "scaleDown"]);
    let Behavior { up, down } = Behavior::default();
    Ok(Some(Box::new(Behavior {
        up: scaling(node.get("scaleUp"), up, faults)?,
        down: scaling(node.get("scaleDown"), down, faults)?,
    })))
}

fn scaling<'a>(node: &'a Node, default: Scaling, faults: &mut Faults) -> Read<'a, Scaling> {
    faults.keys(node, &["stabilizationWindowSeconds", "selectPolicy", "policies", "tolerance"]);
    let select = match faults.choice(node.get("selectPolicy"), &["Max", "Min", "Disabled"]) {
        Some("Min") => Select::Min,
        Some("Disabled") => Select::Disabled,
        _ => Select::Max,
    };
    let written = node.get("policies");
    if written.list().is_ok_and(<[_]>::is_empty) && !written.is_null() {
        faults.note(written, "is empty", "list at least one policy, or remove the field to get the defaults");
    }
    let policies: Vec<_> = faults.typed(written.list()).iter().filter_map(|item| policy(item, faults)).collect();
    let tolerance = Quantity::read(node.get("tolerance"))?.map(Quantity::as_f64);
    if tolerance.is_some_and(|tolerance| tolerance < 0.0) {
        faults.note(node.get("tolerance"), "is negative", "use 0 or more");
    }
    Ok(Scaling {
        window: faults.int(node.get("stabilizationWindowSeconds"), 0..=LONGEST_WINDOW).or(default.window),
        select,
        policies: if policies.is_empty() { default.policies } else { policies },
        tolerance,
    })
}

fn policy(node: &Node, faults: &mut Faults) -> Option<RatePolicy> {
    faults.keys(node, &["type", "value", "periodSeconds"]);
    let [kind, value, period] = ["type", "value", "periodSeconds"].map(|key| faults.required(node, key));
    let (kind, value, period) =
        (faults.choice(kind, &["Pods", "Percent"]), faults.int(value, POSITIVE), faults.int(period, 1..=1800));
    Some(RatePolicy { step: if kind? == "Pods" { Step::Pods(value?) } else { Step::Percent(value?) }, period: period? })
}
