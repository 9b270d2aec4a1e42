//! The journal as it is stored, by this release and by earlier ones.

use std::time::Duration;

use flate2::read::GzDecoder;
use k8s_openapi::ByteString;
use ring::digest::{SHA256, digest};
use serde_json::Value;

use super::commands::{Commands, admitted, denied, using};
use super::fake_cluster::LEASE;
use super::objects::{Vary, hpa};
use crate::admission::journal::stored::{self, Annotations, Packed};

const VERSION_3: &str = include_str!("../../tests/data/released/journal-3.json");
const VERSION_4: &str = include_str!("../../tests/data/released/journal-4.json");

fn annotations_of(lease: &str) -> (Annotations, String) {
    let metadata = &lease.parse::<Value>().unwrap()["metadata"];
    let annotations = serde_json::from_value(metadata["annotations"].clone()).unwrap();
    (annotations, metadata["uid"].as_str().unwrap().into())
}

fn unpacked(annotations: &Annotations) -> Vec<Value> {
    let unpack = |text: &String| {
        let ByteString(gzipped) = serde_json::from_value(text.as_str().into()).unwrap();
        serde_json::from_reader(GzDecoder::new(&gzipped[..])).unwrap()
    };
    annotations.values().map(unpack).collect()
}

#[test]
fn the_format_changes_only_with_its_version() {
    let source = include_str!("../admission/journal/format.rs");
    let (_, declarations) = source.split_once("stored! {\n").unwrap();
    let code = declarations
        .lines()
        .filter(|line| !line.trim().starts_with("//"));
    let words: String = code.flat_map(str::split_whitespace).collect();
    let hash: String = digest(&SHA256, words.as_bytes()).as_ref()[..8]
        .iter()
        .map(|byte| format!("{byte:02x}"))
        .collect();
    let mut annotations = Annotations::new();
    Packed::of(Default::default()).0.write_to(&mut annotations);
    assert_eq!(
        (annotations.keys().next().unwrap().as_str(), hash.as_str()),
        ("scaleguard.dev/journal-4", "c6b74e68c2dacc20"),
        "a change to the format needs the next version, and a sample of it in tests/data/released"
    );
}

#[test]
fn the_sample_of_this_version_is_read_whole_and_written_as_it_was() {
    let (annotations, lease) = annotations_of(VERSION_4);
    let journal = stored::read(&annotations, &lease);
    assert!(!journal.has_another_version && !journal.pending.is_empty());
    let mut written = annotations.clone();
    Packed::of(journal).0.write_to(&mut written);
    assert_eq!(unpacked(&written), unpacked(&annotations));
}

#[test]
fn the_journal_of_0_1_0_is_carried_over_and_removed_with_no_write() {
    let (annotations, lease) = annotations_of(VERSION_3);
    assert_eq!(lease, LEASE);
    let old = stored::read(&annotations, &lease);
    assert_eq!(old.pending[0].id().name, "fixed");

    let mut commands = Commands::new("");
    let fixed = hpa("default", "fixed");
    // The sample names versions that this API server must have reached.
    commands.store(&vec![fixed.clone(); 232]);
    commands.api.lock().now = old.pending[0].expires;
    commands.api.lock().annotations = annotations;
    commands.idle_for(Duration::from_secs(6));
    let keys = Vec::from_iter(commands.api.lock().annotations.clone().into_keys());
    assert_eq!(keys.len(), 3);
    assert_eq!(keys[2], "scaleguard.dev/journal-4");

    let window = "/spec/behavior/scaleDown/stabilizationWindowSeconds";
    assert!(!commands.apply(&fixed.with(window, 20)).0.allowed);
    admitted(commands.apply(&fixed.with(window, 30)));
}

#[test]
fn what_a_replica_of_another_version_writes_beside_it_counts_too() {
    let mut commands = Commands::new("");
    admitted(commands.ask(0, &using("a", 40)));
    let mut other = Commands::new("");
    admitted(other.ask(0, &using("b", 40).with("/metadata/uid", "b")));
    let (_, text) = other.api.lock().annotations.pop_first().unwrap();
    commands
        .api
        .lock()
        .annotations
        .insert("scaleguard.dev/journal-5".into(), text);

    denied(commands.apply(&using("c", 21)));
    admitted(commands.apply(&using("c", 20)));
    assert_eq!(commands.api.lock().annotations.len(), 1);
}

#[test]
fn a_journal_that_a_backup_has_put_on_another_lease_is_dropped() {
    for sample in [VERSION_3, VERSION_4] {
        let journal = stored::read(&annotations_of(sample).0, "another");
        assert!(journal.pending.is_empty() && journal.stored_up_to.is_empty());
    }
}
