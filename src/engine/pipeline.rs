//! The one place where exemptions, the baseline, de-duplication and the mode are applied to what the rules reported.

use super::checker::Checker;
use super::dedup;
use super::results::Results;
use crate::policy::{EffectivePolicy, Mode, exemption};
use crate::rules::finding::Downgrade;
use crate::rules::reporter::Reported;

/// What becomes of a finding that the baseline tolerates.
#[derive(Clone, Copy)]
pub enum Baselined {
    /// `lint` and `audit` list it apart.
    Hide,
    /// Admission returns it as a warning.
    Warn,
}

impl Checker<'_> {
    pub fn apply_policy(
        &self,
        mut reported: Reported,
        effective: &EffectivePolicy,
        baselined: Baselined,
    ) -> Results {
        dedup::drop_copies(&mut reported);
        let mut results = Results {
            unchecked: reported.unchecked,
            ..Results::default()
        };

        let baseline = &self.policy.baseline;
        for mut finding in reported.findings {
            if let Some(reason) =
                exemption::apply(&mut finding, &effective.settings, self.environment.now)
            {
                results.exempted.push((finding, reason));
                continue;
            }
            match baselined {
                Baselined::Hide if baseline.covers_in_its_root(&finding) => {
                    results.baselined.push(finding)
                }
                Baselined::Warn if baseline.covers_in_any_root(&finding) => {
                    finding.downgrade(Downgrade::Baseline);
                    results.findings.push(finding);
                }
                _ => results.findings.push(finding),
            }
        }

        for findings in [&mut results.findings, &mut results.baselined] {
            results
                .redundant
                .extend(dedup::take_redundant(findings, &self.policy.rules));
        }
        if effective.mode != Mode::Enforce {
            for finding in &mut results.findings {
                finding.downgrade(Downgrade::Mode);
            }
        }
        results
    }
}
