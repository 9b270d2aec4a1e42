//! The faults that were mended lately. They stay tolerated for the policy's `revertWindow`, so that a revert passes.

use std::collections::BTreeSet;
use std::sync::Arc;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::engine::Checker;
use crate::engine::pipeline::Baselined;
use crate::index::View;
use crate::model::Seconds;
use crate::model::object::Object;
use crate::policy::baseline::KnownFindings;
use crate::rules::finding::{Finding, Identity, Severity};

/// The oldest makes room.
const MOST_FAULTS: usize = 500;

#[derive(Clone, Debug, Default, Deserialize, Serialize)]
pub struct MendedFaults(Vec<MendedFault>);

#[derive(Clone, Debug, Deserialize, Serialize)]
struct MendedFault {
    identity: Identity,
    magnitude: i128,
    at: Timestamp,
}

impl MendedFault {
    fn is_within(&self, window: Seconds, now: Timestamp) -> bool {
        now.duration_since(self.at).as_secs() < window
    }
}

impl MendedFaults {
    /// Says whether there was anything to add.
    pub fn add(&mut self, findings: &[Finding], window: Seconds, now: Timestamp) -> bool {
        for finding in findings {
            let (identity, magnitude) = finding.fault();
            self.0
                .retain(|other| other.identity != identity || other.magnitude > magnitude);
            self.0.push(MendedFault {
                identity,
                magnitude,
                at: now,
            });
        }
        self.0.retain(|fault| fault.is_within(window, now));
        self.0.drain(..self.0.len().saturating_sub(MOST_FAULTS));
        !findings.is_empty()
    }

    pub fn tolerated(&self, window: Seconds, now: Timestamp) -> KnownFindings {
        let recent = self.0.iter().filter(|fault| fault.is_within(window, now));
        recent
            .map(|fault| (fault.identity.clone(), fault.magnitude))
            .collect()
    }
}

/// The errors around the `replaced` objects that `before` has, and that `after` lacks or has less of.
/// An exempted one is not among them, or a four-hour exemption would last a day longer.
pub fn between(
    checker: Checker,
    before: &View,
    after: &View,
    replaced: &[&Arc<Object>],
) -> Vec<Finding> {
    let Some(first) = replaced.first() else {
        return Vec::new();
    };
    if checker.policy.revert_window == 0 {
        return Vec::new();
    }
    let effective = checker.effective(before, &first.meta.id);
    let targets: BTreeSet<_> = replaced
        .iter()
        .flat_map(|object| before.targets_near(object))
        .collect();
    let reported = checker.check_all(before, &targets, &effective.settings);
    let results = checker.apply_policy(reported, &effective, Baselined::Warn);
    let mut errors = results.findings;
    errors.extend(results.redundant);
    errors.retain(|finding| finding.severity_when_enforcing() == Severity::Error);
    if !errors.is_empty() {
        let remaining = checker
            .check_all(after, &targets, &effective.settings)
            .findings;
        let remaining: KnownFindings = remaining.iter().map(Finding::fault).collect();
        errors.retain(|finding| !remaining.covers(finding));
    }
    errors
}
