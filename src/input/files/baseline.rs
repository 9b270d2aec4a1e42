//! The baseline file: the faults that are tolerated for now.

use std::path::Path;

use serde::{Deserialize, Serialize};

use super::source::Source;
use crate::document::ReadError;
use crate::model::id::Id;
use crate::policy::baseline::{Baseline, BaselineEntry};
use crate::rules;
use crate::rules::finding::Identity;
use crate::text::Text;

const VERSION: u32 = 1;

#[derive(Deserialize, Serialize)]
struct File {
    version: u32,
    #[serde(default)]
    findings: Vec<Entry>,
}

#[derive(Deserialize, Serialize, PartialEq, Eq, PartialOrd, Ord)]
#[serde(rename_all = "camelCase")]
struct Entry {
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

pub fn load(path: &Path) -> Result<Baseline, ReadError> {
    let file: File = serde_json::from_str(&Source::open(path)?.text)
        .map_err(|error| ReadError::in_file(path.display(), format!("is not a baseline: {error}")))?;
    if file.version != VERSION {
        return Err(ReadError::in_file(
            path.display(),
            format!("is a baseline of version {}, and this release reads {VERSION}", file.version),
        ));
    }
    // A rule that this release lacks has no findings to tolerate.
    let faults = file.findings.into_iter().filter_map(|entry| {
        let owner = Id { namespace: entry.namespace, name: entry.name, kind: entry.kind, group: entry.api_group };
        Some(BaselineEntry {
            root: entry.root,
            identity: Identity { rule: rules::find(&entry.rule).ok()?.id, owner, subject: entry.subject },
            magnitude: entry.magnitude,
        })
    });
    Ok(faults.collect())
}

pub fn text(faults: &[BaselineEntry]) -> serde_json::Result<String> {
    let entry = |BaselineEntry { root, identity: Identity { rule, owner, subject }, magnitude }| Entry {
        root,
        namespace: owner.namespace,
        name: owner.name,
        kind: owner.kind,
        api_group: owner.group,
        rule: rule.into(),
        subject,
        magnitude,
    };
    let findings: std::collections::BTreeSet<_> = faults.iter().cloned().map(entry).collect();
    serde_json::to_string_pretty(&File { version: VERSION, findings: findings.into_iter().collect() }).map(|text| text + "\n")
}
