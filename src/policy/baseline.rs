//! The faults that were already there: the one comparison behind "new or worse".

use std::collections::BTreeMap;

use crate::rules::finding::{Finding, Identity};
use crate::text::Text;

#[derive(Clone, Debug, Default)]
pub struct KnownFindings(pub BTreeMap<Identity, i128>);

impl KnownFindings {
    pub fn add(&mut self, identity: Identity, magnitude: i128) {
        let largest = self.0.entry(identity).or_insert(magnitude);
        *largest = magnitude.max(*largest);
    }

    pub fn of<'a>(findings: impl IntoIterator<Item = &'a Finding>) -> KnownFindings {
        let mut tolerated = KnownFindings::default();
        findings.into_iter().for_each(|finding| tolerated.add(finding.identity(), finding.magnitude));
        tolerated
    }

    /// Whether `finding` is neither new nor worse.
    pub fn covers(&self, finding: &Finding) -> bool {
        !self.0.is_empty() && self.0.get(&finding.identity()).is_some_and(|known| finding.magnitude <= *known)
    }
}

/// A finding as a baseline keeps it.
#[derive(Clone, Debug)]
pub struct BaselineEntry {
    /// The root or cluster that has it. Empty for plain files and for a live cluster.
    pub root: Text,
    pub identity: Identity,
    pub magnitude: i128,
}

/// Tolerated faults by root, so that one tolerated in staging is still new in production.
#[derive(Clone, Debug, Default)]
pub struct Baseline(BTreeMap<Text, KnownFindings>);

impl FromIterator<BaselineEntry> for Baseline {
    fn from_iter<I: IntoIterator<Item = BaselineEntry>>(faults: I) -> Baseline {
        let mut roots = BTreeMap::<_, KnownFindings>::new();
        faults.into_iter().for_each(|fault| roots.entry(fault.root).or_default().add(fault.identity, fault.magnitude));
        Baseline(roots)
    }
}

impl Baseline {
    pub fn covers_in(&self, root: &str, finding: &Finding) -> bool {
        [root, ""].iter().any(|root| self.0.get(*root).is_some_and(|tolerated| tolerated.covers(finding)))
    }

    /// A cluster does not know which root an object came from.
    pub fn covers_anywhere(&self, finding: &Finding) -> bool {
        self.0.values().any(|tolerated| tolerated.covers(finding))
    }
}
