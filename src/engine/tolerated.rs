//! The faults that were already there: the one comparison behind "new or worse".

use std::collections::BTreeMap;

use crate::rules::finding::{Finding, Identity};

#[derive(Clone, Debug, Default)]
pub struct Tolerated(pub BTreeMap<Identity, i128>);

impl Tolerated {
    pub fn add(&mut self, identity: Identity, magnitude: i128) {
        let largest = self.0.entry(identity).or_insert(magnitude);
        *largest = magnitude.max(*largest);
    }

    pub fn of<'a>(findings: impl IntoIterator<Item = &'a Finding>) -> Tolerated {
        let mut tolerated = Tolerated::default();
        findings.into_iter().for_each(|finding| tolerated.add(finding.identity(), finding.magnitude));
        tolerated
    }

    /// Whether `finding` is neither new nor worse.
    pub fn covers(&self, finding: &Finding) -> bool {
        !self.0.is_empty() && self.0.get(&finding.identity()).is_some_and(|known| finding.magnitude <= *known)
    }
}
