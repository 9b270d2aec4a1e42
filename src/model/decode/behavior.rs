//! Decodes `behavior`, filling its gaps as the API server does.

use super::spec_reader::{POSITIVE, SpecReader};
use crate::document::{Read, Value};
use crate::model::autoscaler::{Behavior, LONGEST_WINDOW, RatePolicy, Scaling, Select, Step};
use crate::model::quantity::Quantity;

const SELECT_POLICIES: &[(&str, Select)] = &[
    ("Max", Select::Max),
    ("Min", Select::Min),
    ("Disabled", Select::Disabled),
];

#[derive(Clone, Copy)]
enum PolicyType {
    Pods,
    Percent,
}

const POLICY_TYPES: &[(&str, PolicyType)] =
    &[("Pods", PolicyType::Pods), ("Percent", PolicyType::Percent)];

/// What becomes of `policies: []`.
#[derive(Clone, Copy, PartialEq)]
pub enum EmptyPolicies {
    /// The API server refuses it in an HPA.
    Refused,
    /// KEDA leaves it out of the HPA that it writes, so the defaults apply.
    Dropped,
}

pub fn decode<'a>(
    behavior: &'a Value,
    empty: EmptyPolicies,
    reader: &mut SpecReader,
) -> Read<'a, Option<Box<Behavior>>> {
    if behavior.is_null() {
        return Ok(None);
    }
    reader.check_keys(behavior, &["scaleUp", "scaleDown"]);
    let default = Behavior::default();
    Ok(Some(Box::new(Behavior {
        up: scaling(behavior.get("scaleUp"), default.up, empty, reader)?,
        down: scaling(behavior.get("scaleDown"), default.down, empty, reader)?,
    })))
}

fn scaling<'a>(
    rules: &'a Value,
    default: Scaling,
    empty: EmptyPolicies,
    reader: &mut SpecReader,
) -> Read<'a, Scaling> {
    reader.check_keys(
        rules,
        &[
            "stabilizationWindowSeconds",
            "selectPolicy",
            "policies",
            "tolerance",
        ],
    );
    let select = reader.choice(rules.get("selectPolicy"), SELECT_POLICIES);

    let help = "list at least one policy, or remove the field to get the defaults";
    let items = match empty {
        EmptyPolicies::Refused => reader.non_empty_list(rules.get("policies"), help),
        EmptyPolicies::Dropped => reader.or_default(rules.get("policies").list()),
    };
    let mut policies = Vec::with_capacity(items.len());
    for item in items {
        if let Some(policy) = policy(item, reader) {
            policies.push(policy);
        }
    }
    if policies.is_empty() {
        policies = default.policies;
    }

    let tolerance = Quantity::read(rules.get("tolerance"))?.map(Quantity::as_f64);
    if tolerance.is_some_and(|tolerance| tolerance < 0.0) {
        reader.note(rules.get("tolerance"), "is negative", "use 0 or more");
    }
    let window = reader.int(rules.get("stabilizationWindowSeconds"), 0..=LONGEST_WINDOW);
    Ok(Scaling {
        window: window.or(default.window),
        select: select.unwrap_or(Select::Max),
        policies,
        tolerance,
    })
}

fn policy(item: &Value, reader: &mut SpecReader) -> Option<RatePolicy> {
    reader.check_keys(item, &["type", "value", "periodSeconds"]);
    let policy_type = reader.required(item, "type");
    let value = reader.required(item, "value");
    let period = reader.required(item, "periodSeconds");

    // All three are read before any `?`, so that every error is noted.
    let policy_type = reader.choice(policy_type, POLICY_TYPES);
    let value = reader.int(value, POSITIVE);
    let period = reader.int(period, 1..=1800);
    let step = match policy_type? {
        PolicyType::Pods => Step::Pods(value?),
        PolicyType::Percent => Step::Percent(value?),
    };
    Some(RatePolicy {
        step,
        period: period?,
    })
}
