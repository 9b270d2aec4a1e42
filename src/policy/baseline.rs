//! Faults that are tolerated until they get worse: those of a baseline file, and those that a cluster had before a write.

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::release_names::Renames;
use crate::model::id::Id;
use crate::model::loaded::LoadedSource;
use crate::rules::finding::{Finding, Identity};
use crate::text::Text;

const VERSION: u32 = 1;

/// The largest magnitude that is known of each fault. This is the one comparison behind "new or worse".
#[derive(Clone, Debug, Default)]
pub struct KnownFindings(BTreeMap<Identity, i128>);

impl KnownFindings {
    pub fn add(&mut self, identity: Identity, magnitude: i128) {
        let largest = self.0.entry(identity).or_insert(magnitude);
        *largest = magnitude.max(*largest);
    }

    /// Whether `finding` is neither new nor worse.
    pub fn covers(&self, finding: &Finding) -> bool {
        self.0
            .get(&finding.identity())
            .is_some_and(|known| finding.magnitude <= *known)
    }
}

impl FromIterator<(Identity, i128)> for KnownFindings {
    fn from_iter<I: IntoIterator<Item = (Identity, i128)>>(faults: I) -> KnownFindings {
        let mut known = KnownFindings::default();
        for (identity, magnitude) in faults {
            known.add(identity, magnitude);
        }
        known
    }
}

/// The faults of a baseline file. Each has its root, so that one tolerated in staging is still new in production.
#[derive(Clone, Debug, Default)]
pub struct Baseline {
    entries: BTreeMap<Identity, Vec<BaselineEntry>>,
    unreadable: BTreeSet<Text>,
    /// By root, the other names under which its entries may have been written.
    other_root_names: BTreeMap<Text, Vec<Text>>,
}

#[derive(Debug, thiserror::Error)]
pub enum BaselineError {
    #[error("is not a baseline: {0}")]
    Malformed(#[from] serde_json::Error),
    #[error("is a baseline of version {0}, and this release reads {VERSION}")]
    UnknownVersion(u32),
}

#[derive(Deserialize, Serialize)]
struct BaselineFile {
    version: u32,
    #[serde(default)]
    findings: BTreeSet<BaselineEntry>,
    /// The files and roots whose read errors are tolerated.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    unreadable: BTreeSet<Text>,
}

#[derive(Clone, Debug, Deserialize, Serialize, PartialEq, Eq, PartialOrd, Ord)]
#[serde(rename_all = "camelCase")]
pub struct BaselineEntry {
    /// The root or cluster in which it is tolerated. Empty for all.
    #[serde(default, skip_serializing_if = "str::is_empty")]
    pub root: Text,
    namespace: Text,
    name: Text,
    kind: Text,
    api_group: Text,
    pub rule: Text,
    subject: Text,
    magnitude: i128,
}

impl BaselineEntry {
    fn of(finding: &Finding) -> BaselineEntry {
        BaselineEntry {
            root: finding.root.clone(),
            namespace: finding.owner.namespace.clone(),
            name: finding.owner.name.clone(),
            kind: finding.owner.kind.clone(),
            api_group: finding.owner.group.clone(),
            rule: finding.rule.clone(),
            subject: finding.subject.clone(),
            magnitude: finding.magnitude,
        }
    }

    pub fn owner(&self) -> Id {
        Id::new(&self.api_group, &self.kind, &self.namespace, &self.name)
    }
}

impl Baseline {
    pub fn parse(json: &str) -> Result<Baseline, BaselineError> {
        let file: BaselineFile = serde_json::from_str(json)?;
        if file.version != VERSION {
            return Err(BaselineError::UnknownVersion(file.version));
        }
        let mut baseline = Baseline {
            unreadable: file.unreadable,
            ..Baseline::default()
        };
        for entry in file.findings {
            baseline.add(entry);
        }
        Ok(baseline)
    }

    fn add(&mut self, entry: BaselineEntry) {
        let identity = Identity {
            rule: entry.rule.clone(),
            owner: entry.owner(),
            subject: entry.subject.clone(),
        };
        self.entries.entry(identity).or_default().push(entry);
    }

    /// Gives the objects of charts the names that they have in `sources`.
    pub fn migrate_release_names(&mut self, sources: &[LoadedSource]) {
        if self.entries.is_empty() {
            return;
        }
        let renames = Renames::of(sources);
        for mut entry in std::mem::take(&mut self.entries).into_values().flatten() {
            entry.name = renames.current(&entry.name, &entry.root);
            // A subject may hold another object's name, as in `KIND/NAME` or `NAME/METRIC`.
            let parts = entry.subject.split('/');
            entry.subject = parts
                .map(|part| renames.current(part, &entry.root))
                .join("/")
                .into();
            self.add(entry);
        }
    }

    /// The text of a baseline file that tolerates `findings`, the `kept` entries, and that some files and roots cannot be read.
    pub fn text<'a>(
        findings: impl Iterator<Item = &'a Finding>,
        kept: Vec<BaselineEntry>,
        unreadable: BTreeSet<Text>,
    ) -> serde_json::Result<String> {
        let file = BaselineFile {
            version: VERSION,
            findings: findings.map(BaselineEntry::of).chain(kept).collect(),
            unreadable,
        };
        Ok(serde_json::to_string_pretty(&file)? + "\n")
    }

    /// Lets an entry that was written for a folder cover every root that is rendered from it.
    pub fn learn_root_names(&mut self, sources: &[LoadedSource]) {
        for source in sources {
            if let Some(root) = source.cluster.clone().or(source.root_name()) {
                let names = self.other_root_names.entry(root).or_default();
                names.extend(source.other_root_names.iter().cloned());
            }
        }
    }

    /// The entries for this fault in the finding's own root or in all roots, whatever their magnitudes.
    fn entries_for<'a>(&'a self, finding: &Finding) -> Vec<&'a BaselineEntry> {
        if self.entries.is_empty() {
            return Vec::new();
        }
        let other_names = self.other_root_names.get(&finding.root);
        let other_names = other_names.map_or(&[][..], Vec::as_slice);
        let is_for_all_or_other = |root: &Text| root.is_empty() || other_names.contains(root);
        let under = |identity: &Identity| self.entries.get(identity).into_iter().flatten();

        let mut identities = vec![finding.identity()];
        identities.extend(finding.former.as_deref().cloned());
        let mut found = Vec::new();
        for mut identity in identities {
            let in_root = |entry: &&BaselineEntry| entry.root == finding.root;
            found.extend(
                under(&identity).filter(|entry| in_root(entry) || is_for_all_or_other(&entry.root)),
            );
            // The folder alone did not say in which namespace it is deployed.
            if !other_names.is_empty() {
                identity.owner.namespace = Text::default();
                found.extend(under(&identity).filter(|entry| is_for_all_or_other(&entry.root)));
            }
        }
        found
    }

    pub fn covers_in_its_root(&self, finding: &Finding) -> bool {
        let entries = self.entries_for(finding);
        entries
            .iter()
            .any(|entry| finding.magnitude <= entry.magnitude)
    }

    /// A cluster does not know which root an object came from.
    pub fn covers_in_any_root(&self, finding: &Finding) -> bool {
        let identities = [finding.identity(), finding.stored_identity()];
        let mut entries = identities
            .iter()
            .flat_map(|identity| self.entries.get(identity).into_iter().flatten());
        entries.any(|entry| finding.magnitude <= entry.magnitude)
            && finding
                .budget_total()
                .is_none_or(|total| total <= self.total_of_budget(finding))
    }

    /// Every consumer of an overspent budget has an entry, so together they give the total that was tolerated.
    fn total_of_budget(&self, finding: &Finding) -> i128 {
        let of_budget = self.entries.iter().filter(|(identity, _)| {
            identity.rule == finding.rule && identity.subject == finding.subject
        });
        of_budget
            .filter_map(|(_, entries)| entries.iter().map(|entry| entry.magnitude).max())
            .fold(0, i128::saturating_add)
    }

    pub fn tolerates_unreadable(&self, file_or_root: &str) -> bool {
        self.unreadable.contains(file_or_root)
    }

    pub fn unreadable(&self) -> impl Iterator<Item = &Text> {
        self.unreadable.iter()
    }

    /// The entries whose fault is not among `findings`.
    pub fn unmatched<'a>(&self, findings: impl Iterator<Item = &'a Finding>) -> Vec<BaselineEntry> {
        let matched: BTreeSet<_> = findings
            .flat_map(|finding| self.entries_for(finding))
            .collect();
        let entries = self.entries.values().flatten();
        entries
            .filter(|entry| !matched.contains(entry))
            .cloned()
            .collect()
    }
}
