//! Whether an `ignore` annotation waives a finding.

use jiff::Timestamp;

use crate::model::declarations::{IGNORE_UNTIL, Ignore};
use crate::rules::finding::Finding;
use crate::rules::settings::Settings;
use crate::text::Text;

/// The reason given by an exemption that holds. One that does not hold adds why to the finding's help.
pub fn apply(finding: &mut Finding, settings: &Settings, now: Timestamp) -> Option<Text> {
    let refusal = |ignore: &Ignore| match ignore.until {
        _ if !settings.rule(finding.rule).exemptable => Some("the policy allows no exemption from this rule".to_string()),
        Some(until) if ignore.has_lapsed(now) => {
            Some(format!("the exemption lapsed at {}", until.strftime("%Y-%m-%d %H:%M UTC")))
        }
        None if finding.guarded => Some(format!("an exemption from this limit needs {IGNORE_UNTIL}")),
        _ => None,
    };
    let mut refused = None;
    for ignore in finding.exemptable_on.iter().filter_map(|object| object.meta.declared.ignore.as_deref()) {
        if ignore.rules.iter().any(|rule| rule == finding.rule.id) {
            let Some(why) = refusal(ignore) else { return Some(ignore.reason.clone()) };
            refused = Some(why);
        }
    }
    finding.help.extend(refused.map(|why| format!(" ({why})")));
    None
}
