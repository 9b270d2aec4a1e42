//! The journal as annotations of a Lease: gzipped JSON, in base64. [`super::format`] says what the JSON holds.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, Read};
use std::sync::Arc;

use flate2::Compression;
use flate2::read::{GzDecoder, GzEncoder};
use itertools::Itertools;
use k8s_openapi::ByteString;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Value as Json, json};

use super::contents::Journal;
use super::format::VERSION;
use super::room::Entry;
use crate::text::Text;

pub type Annotations = BTreeMap<String, String>;

/// The version of the format follows.
const KEY_PREFIX: &str = "scaleguard.dev/journal-";
/// The API server allows an object 256 KiB of annotations.
const MOST_BYTES: usize = 200 << 10;
const MOST_JSON_BYTES: usize = 8 << 20;

#[derive(Deserialize, Serialize)]
struct Stored<J> {
    /// The Lease's uid. A copy that a backup restores has another, and its versions mean nothing in this cluster.
    lease: Text,
    journal: J,
}

/// A journal that fits in its Lease.
pub struct Packed {
    pub journal: Arc<Journal>,
    text: String,
}

impl Packed {
    /// Makes room if it must. Also returns the namespaces that lost a pending write to that.
    pub fn of(mut journal: Journal) -> (Packed, BTreeSet<Text>) {
        let mut losers = BTreeSet::new();
        journal.has_another_version = false;
        loop {
            let (text, json_bytes) = pack(&Stored {
                lease: journal.lease.clone(),
                journal: &journal,
            });
            if text.len() <= MOST_BYTES && json_bytes <= MOST_JSON_BYTES {
                return (
                    Packed {
                        journal: journal.into(),
                        text,
                    },
                    losers,
                );
            }
            losers.extend(halve_the_largest_part(&mut journal));
        }
    }

    pub fn bytes(&self) -> usize {
        self.text.len()
    }

    /// Puts it in the place of the journals of all versions.
    pub fn write_to(&self, annotations: &mut Annotations) {
        annotations.retain(|key, _| !key.starts_with(KEY_PREFIX));
        annotations.insert(own_key(), self.text.clone());
    }
}

fn own_key() -> String {
    format!("{KEY_PREFIX}{VERSION}")
}

/// The journal on the Lease whose uid is `lease`, with what replicas of other releases have written beside it.
pub fn read(annotations: &Annotations, lease: &str) -> Journal {
    let mut journal = Journal::default();
    let mut others = Vec::new();
    for (key, text) in annotations {
        let outcome = if *key == own_key() {
            unpack(text, lease).map(|own| journal = own)
        } else if key.starts_with(KEY_PREFIX) {
            let other = unpack(text, lease);
            others.push(other.as_ref().map(carried_over).unwrap_or_default());
            other.map(drop)
        } else {
            continue;
        };
        if let Err(error) = outcome {
            tracing::warn!(key, %error, "cannot decode the journal; starting an empty one");
        }
    }
    for other in others {
        journal.take_over(other);
    }
    journal.lease = lease.into();
    journal
}

/// The entries of another version's journal that this one can read.
fn carried_over(other: &Json) -> Journal {
    fn entries<T: DeserializeOwned>(list: &Json) -> Vec<T> {
        let entries = list.as_array().into_iter().flatten();
        entries
            .filter_map(|entry| T::deserialize(entry).ok())
            .collect()
    }
    let mut journal = Journal {
        revision: other["revision"].as_u64().unwrap_or_default(),
        pending: entries(&other["pending"]),
        stored_up_to: Deserialize::deserialize(&other["storedUpTo"]).unwrap_or_default(),
        ..Journal::default()
    };
    journal.plans.0 = entries(&other["plans"]);
    journal.revisions.0 = entries(&other["revisions"]);
    journal.recently_fixed.0 = entries(&other["mended"]);
    journal.waivers.0 = entries(&other["waivers"]);
    journal.removed_claims.0 = entries(&other["removedClaims"]);
    journal
}

pub fn to_json(value: &impl Serialize) -> Vec<u8> {
    serde_json::to_vec(value).expect("the journal holds only what its format lists")
}

/// With the length of its JSON.
fn pack(value: &impl Serialize) -> (String, usize) {
    let json = to_json(value);
    let mut gzipped = Vec::new();
    GzEncoder::new(&json[..], Compression::fast())
        .read_to_end(&mut gzipped)
        .expect("reading from memory cannot fail");
    let base64 = json!(ByteString(gzipped));
    (base64.as_str().unwrap_or_default().into(), json.len())
}

fn unpack<J: DeserializeOwned>(text: &str, lease: &str) -> io::Result<J> {
    let ByteString(gzipped) = serde_json::from_value(json!(text))?;
    let mut json = Vec::new();
    GzDecoder::new(&gzipped[..])
        .take(MOST_JSON_BYTES as u64)
        .read_to_end(&mut json)?;
    let stored: Stored<J> = serde_json::from_slice(&json)?;
    if stored.lease != lease {
        return Err(io::Error::other("it was written for another Lease"));
    }
    Ok(stored.journal)
}

/// A list of the journal, whatever its entries are.
trait List {
    /// The namespace whose entries take the most of either limit, with how much that is.
    fn largest_part(&self) -> Option<(usize, Text)>;

    fn drop_older_half(&mut self, namespace: &Text);
}

impl<T: Entry + Serialize> List for Vec<T> {
    fn largest_part(&self) -> Option<(usize, Text)> {
        let parts = self.iter().into_group_map_by(|entry| entry.namespace());
        let sized = parts.into_iter().map(|(namespace, entries)| {
            let (text, json_bytes) = pack(&entries);
            let size = text.len().max(json_bytes / (MOST_JSON_BYTES / MOST_BYTES));
            (size, namespace.clone())
        });
        sized.max()
    }

    fn drop_older_half(&mut self, namespace: &Text) {
        let count = self
            .iter()
            .filter(|entry| entry.namespace() == namespace)
            .count();
        let own = self.extract_if(.., |entry| entry.namespace() == namespace);
        own.take(count.div_ceil(2)).for_each(drop);
    }
}

/// Returns the namespace if it was its pending writes that were halved.
fn halve_the_largest_part(journal: &mut Journal) -> Option<Text> {
    let pending_before = journal.pending.len();
    let lists: [&mut dyn List; 6] = [
        &mut journal.pending,
        &mut journal.plans.0,
        &mut journal.revisions.0,
        &mut journal.recently_fixed.0,
        &mut journal.waivers.0,
        &mut journal.removed_claims.0,
    ];
    let parts = lists
        .into_iter()
        .filter_map(|list| Some((list.largest_part()?, list)));
    let Some(((_, namespace), list)) = parts.max_by_key(|((size, _), _)| *size) else {
        // Only someone who edits the Lease can make the rest so large.
        journal.stored_up_to.clear();
        return None;
    };
    list.drop_older_half(&namespace);
    (journal.pending.len() < pending_before).then_some(namespace)
}
