//! Keeps anyone but the policy's `exemptions.grantedBy` from adding or extending an exemption.

use super::blame::Rollback;
use crate::admission::request::write::Write;
use crate::engine::Checker;
use crate::index::{Index, View};
use crate::model::declarations::{IGNORE, Ignore};
use crate::model::field;
use crate::model::object::Object;
use crate::policy::{EffectivePolicy, Mode};
use crate::rules::checks::{annotation_invalid, budget_exceeded};
use crate::rules::finding::{Basis, Downgrade, FieldRef, Finding, Severity};
use crate::rules::reporter::{Reported, Reporter};
use crate::rules::settings::RuleSettings;

/// The error of a write that grants what its user may not. No exemption, baseline or severity in the policy waives it.
pub fn refusal(
    checker: Checker,
    effective: &EffectivePolicy,
    cluster: &View,
    write: &Write,
    rollback: Option<Rollback>,
) -> Option<Finding> {
    let grantors = checker.policy.exemptions.refusing(&write.user)?;
    let new = &write.new;
    let ignore = new.meta.declared.ignore.as_deref()?;
    if ignore.has_lapsed(checker.environment.now)
        || new.is_context_only()
        || is_a_copy(cluster, write, ignore)
    {
        return None;
    }
    // No rollback gets past a budget, so none brings back an exemption from one.
    let is_from_a_budget = ignore.rules.contains(&budget_exceeded::RULE.id);
    let is_brought_back = match rollback {
        Some(Rollback::ToTemplate(replica_set)) => holds(replica_set, ignore),
        Some(Rollback::OfRelease) => true,
        None => false,
    };
    if write.old.as_ref().is_some_and(|old| holds(old, ignore))
        || (is_brought_back && !is_from_a_budget)
    {
        return None;
    }

    let mut reported = Reported::default();
    let mut reporter = Reporter {
        rule: &annotation_invalid::RULE.id,
        rule_settings: &RuleSettings::with_severity(Severity::Error),
        object: new,
        owner: write.id(),
        exemptable_on: &[],
        reported: &mut reported,
    };
    let at = FieldRef::new(new, field::annotation(IGNORE), "needs approval");
    let message = format!(
        "{} may not add or extend an exemption on {}",
        write.user.name,
        write.id()
    );
    let finding = reporter
        .report(at, message, format!("ask {grantors}"))
        .subject(IGNORE);
    if is_from_a_budget {
        finding.basis(Basis::SharedLimit);
    }
    if effective.mode != Mode::Enforce {
        finding.downgrade(Downgrade::Mode);
    }
    reported.findings.pop()
}

fn holds(object: &Object, ignore: &Ignore) -> bool {
    object
        .meta
        .declared
        .ignore
        .as_deref()
        .is_some_and(|own| own.includes(ignore))
}

/// Controllers copy annotations to what they generate. On Flagger's primary copy an exemption does nothing, and on anything
/// else it adds nothing if the owner has it for the same target.
fn is_a_copy(cluster: &View, write: &Write, ignore: &Ignore) -> bool {
    let Some(owner) = write.new.meta.owner.as_deref() else {
        return false;
    };
    let written = Index::with_only(write.id(), Some(&write.new));
    let after = cluster.with(&written);
    let target = after.scale_target(write.new.checked_under());
    let mut members = target.members();
    target.members().next().is_none()
        || members.any(|member| {
            member.meta.id == *owner && member.meta.id != *write.id() && holds(member, ignore)
        })
}
