//! Fingerprints, by which GitHub and GitLab recognise a finding from one run to the next.
//! They are stored there, so the fingerprint of a finding must stay the same in every release.

use std::collections::BTreeSet;

use super::types::Entry;
use crate::document::ReadError;
use crate::repository::locate::location::Location;
use crate::rules::finding::Finding;
use crate::text::Text;

const FNV_OFFSET_BASIS: u64 = 0xcbf2_9ce4_8422_2325;
const FNV_PRIME: u64 = 0x0100_0000_01b3;

/// Of the location only the file counts, so that moving lines changes nothing. For a chart it is the template,
/// so that moving a value to another file changes nothing either.
pub fn of_finding(finding: &Finding, location: Option<&Location>) -> String {
    let identity = finding.stored_identity();
    let owner = &identity.owner;
    let file = location.map_or("", |it| it.rendered_by.as_ref().unwrap_or(&it.file));
    hash(&[
        &finding.rule,
        &owner.kind,
        &owner.namespace,
        &owner.name,
        &identity.subject,
        file,
    ])
}

pub fn of_error(error: &ReadError) -> String {
    hash(&[&error.to_string()])
}

pub fn of_unjudged(file: &str, position_in_file: usize) -> String {
    hash(&["unjudged", file, &position_in_file.to_string()])
}

/// Roots can give one field different findings, and GitLab drops all but one entry of a fingerprint.
pub fn make_distinct(entries: &mut [Entry]) {
    let mut taken = BTreeSet::new();
    for entry in entries {
        while !taken.insert(entry.fingerprint.clone()) {
            let root = entry.roots.first().map_or("", Text::as_str);
            entry.fingerprint = hash(&[&entry.fingerprint, root]);
        }
    }
}

/// FNV-1a, which unlike the standard hasher is the same in every release. A zero byte ends each part.
fn hash(parts: &[&str]) -> String {
    let mut hash = FNV_OFFSET_BASIS;
    for part in parts {
        for byte in part.bytes().chain([0]) {
            hash = (hash ^ u64::from(byte)).wrapping_mul(FNV_PRIME);
        }
    }
    format!("{hash:016x}")
}
