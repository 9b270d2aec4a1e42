//! Thins a list of findings to those worth reading.

use std::cmp::Reverse;
use std::sync::Arc;

use crate::rules::finding::Finding;

/// Drops each finding that repeats another, or that a cause of at least its severity explains.
pub fn keep_causes(findings: &mut Vec<Finding>) {
    findings.sort_by_key(|finding| Reverse(finding.severity));
    let redundant = |(position, finding): (usize, &Finding)| {
        findings[..position].iter().any(|earlier| repeats(finding, earlier))
            || findings.iter().any(|cause| explains(cause, finding))
    };
    let mut redundant = findings.iter().enumerate().map(redundant).collect::<Vec<_>>().into_iter();
    findings.retain(|_| redundant.next() == Some(false));
}

fn repeats(finding: &Finding, other: &Finding) -> bool {
    finding.rule.is(other.rule)
        && finding.subject == other.subject
        && finding.at.pointer == other.at.pointer
        && Arc::ptr_eq(&finding.at.object, &other.at.object)
}

fn explains(cause: &Finding, symptom: &Finding) -> bool {
    symptom.rule.symptom_of.contains(&cause.rule.id)
        && cause.severity >= symptom.severity
        && (cause.owner == symptom.owner || symptom.exemptable_on.iter().any(|member| member.meta.id == cause.owner))
        && (cause.subject == symptom.subject || cause.subject.is_empty() || symptom.subject.is_empty())
}
