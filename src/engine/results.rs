//! Findings, sorted by what the policy makes of them.

use crate::model::object::Object;
use crate::rules::finding::{Downgrade, Finding, Unchecked};
use crate::text::Text;

#[derive(Debug, Default)]
pub struct Results {
    pub findings: Vec<Finding>,
    /// With the exemption's reason.
    pub exempted: Vec<(Finding, Text)>,
    /// Those that the baseline hides.
    pub baselined: Vec<Finding>,
    /// Those that repeat another finding, or that another explains.
    pub redundant: Vec<Finding>,
    pub unchecked: Vec<Unchecked>,
}

impl Results {
    /// Keeps what concerns the objects that `is_reported` picks.
    pub fn retain(&mut self, is_reported: impl Fn(&Object) -> bool) {
        self.retain_findings(|finding| {
            finding
                .exemptable_on
                .iter()
                .any(|object| is_reported(object))
        });
        self.unchecked
            .retain(|unchecked| is_reported(&unchecked.object));
    }

    pub fn retain_findings(&mut self, is_kept: impl Fn(&Finding) -> bool) {
        self.findings.retain(&is_kept);
        self.exempted.retain(|(finding, _)| is_kept(finding));
        self.baselined.retain(&is_kept);
        self.redundant.retain(&is_kept);
    }

    /// What a new baseline must hold. A redundant finding is among them, since it shows once its cause is fixed.
    pub fn to_tolerate(&self) -> impl Iterator<Item = &Finding> {
        self.findings
            .iter()
            .chain(&self.baselined)
            .chain(&self.redundant)
    }

    /// How many errors the mode turned into warnings.
    pub fn softened(&self) -> usize {
        self.findings
            .iter()
            .filter(|finding| finding.downgraded == Some(Downgrade::Mode))
            .count()
    }

    pub fn merge(mut self, other: Results) -> Results {
        self.findings.extend(other.findings);
        self.exempted.extend(other.exempted);
        self.baselined.extend(other.baselined);
        self.redundant.extend(other.redundant);
        self.unchecked.extend(other.unchecked);
        self
    }
}
