//! Whether an `ignore` annotation waives a finding.

use jiff::Timestamp;

use crate::model::Seconds;
use crate::model::declarations::{IGNORE_UNTIL, Ignore};
use crate::rules::finding::{Basis, Finding};
use crate::rules::settings::Settings;
use crate::text::{self, Text};

/// Why an annotation that names the rule does not waive it.
#[derive(Debug, thiserror::Error)]
enum Refusal {
    #[error("the policy allows no exemption from this rule")]
    NotExemptable,
    #[error("the exemption lapsed at {}", .0.strftime("%Y-%m-%d %H:%M UTC"))]
    Lapsed(Timestamp),
    #[error("an exemption from this limit needs {IGNORE_UNTIL}")]
    NeedsExpiry,
    #[error("the exemption is void: the policy allows none that lasts more than {}", text::duration(*.0))]
    TooLong(Seconds),
}

/// The reason given by an exemption that holds. One that does not hold adds why to the finding's help.
pub fn apply(finding: &mut Finding, settings: &Settings, now: Timestamp) -> Option<Text> {
    let mut last_refusal = None;
    for object in &finding.exemptable_on {
        let Some(ignore) = &object.meta.declared.ignore else {
            continue;
        };
        if !ignore.rules.contains(&finding.rule) {
            continue;
        }
        match check(ignore, finding, settings, now) {
            Ok(()) => return Some(ignore.reason.clone()),
            Err(refusal) => last_refusal = Some(refusal),
        }
    }
    if let Some(refusal) = last_refusal {
        finding.help += &format!(" ({refusal})");
    }
    None
}

fn check(
    ignore: &Ignore,
    finding: &Finding,
    settings: &Settings,
    now: Timestamp,
) -> Result<(), Refusal> {
    if !settings.rule(&finding.rule).exemptable {
        return Err(Refusal::NotExemptable);
    }
    let longest = match finding.basis {
        Basis::SharedLimit => settings.longest_exemptions.from_shared_limits,
        Basis::Fields | Basis::MissingObject => settings.longest_exemptions.from_anything,
    };
    if let Some(longest) = longest
        && ignore.lasts_longer_than(Some(longest), now)
    {
        return Err(Refusal::TooLong(longest));
    }
    match ignore.until {
        Some(until) if ignore.has_lapsed(now) => Err(Refusal::Lapsed(until)),
        None if finding.basis == Basis::SharedLimit => Err(Refusal::NeedsExpiry),
        _ => Ok(()),
    }
}
