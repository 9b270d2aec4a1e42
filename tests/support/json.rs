//! Reads JSON reports, in which an absent field counts as empty.

use serde_json::Value;

pub fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// Whether a list in a report, such as `findings`, has an entry for this rule.
pub fn has_rule(list: &Value, rule: &str) -> bool {
    items(list).iter().any(|entry| entry["rule"] == rule)
}
