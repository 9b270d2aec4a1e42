//! Faults that are tolerated until they get worse: those of a baseline file, and those that a cluster had before a write.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use crate::model::id::Id;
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

/// The faults of a baseline file by root, so that one tolerated in staging is still new in production.
#[derive(Clone, Debug, Default)]
pub struct Baseline(BTreeMap<Text, KnownFindings>);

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
}

#[derive(Deserialize, Serialize, PartialEq, Eq, PartialOrd, Ord)]
#[serde(rename_all = "camelCase")]
struct BaselineEntry {
    /// The root or cluster in which it is tolerated. Empty for all.
    #[serde(default, skip_serializing_if = "str::is_empty")]
    root: Text,
    namespace: Text,
    name: Text,
    kind: Text,
    api_group: Text,
    rule: Text,
    subject: Text,
    magnitude: i128,
}

impl Baseline {
    pub fn parse(json: &str) -> Result<Baseline, BaselineError> {
        let file: BaselineFile = serde_json::from_str(json)?;
        if file.version != VERSION {
            return Err(BaselineError::UnknownVersion(file.version));
        }
        let mut baseline = Baseline::default();
        for entry in file.findings {
            let owner = Id {
                namespace: entry.namespace,
                name: entry.name,
                kind: entry.kind,
                group: entry.api_group,
            };
            let identity = Identity {
                rule: entry.rule,
                owner,
                subject: entry.subject,
            };
            baseline
                .0
                .entry(entry.root)
                .or_default()
                .add(identity, entry.magnitude);
        }
        Ok(baseline)
    }

    /// The text of a baseline file that tolerates `findings`.
    pub fn text<'a>(findings: impl Iterator<Item = &'a Finding>) -> serde_json::Result<String> {
        let entries = findings.map(|finding| BaselineEntry {
            root: finding.root.clone(),
            namespace: finding.owner.namespace.clone(),
            name: finding.owner.name.clone(),
            kind: finding.owner.kind.clone(),
            api_group: finding.owner.group.clone(),
            rule: finding.rule.clone(),
            subject: finding.subject.clone(),
            magnitude: finding.magnitude,
        });
        let file = BaselineFile {
            version: VERSION,
            findings: entries.collect(),
        };
        Ok(serde_json::to_string_pretty(&file)? + "\n")
    }

    /// Whether an entry for the finding's own root, or for all roots, covers it.
    pub fn covers_in_its_root(&self, finding: &Finding) -> bool {
        let roots = [finding.root.as_str(), ""];
        roots
            .iter()
            .filter_map(|root| self.0.get(*root))
            .any(|known| known.covers(finding))
    }

    /// A cluster does not know which root an object came from.
    pub fn covers_in_any_root(&self, finding: &Finding) -> bool {
        self.0.values().any(|known| known.covers(finding))
    }
}
