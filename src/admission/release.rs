//! Reads a Helm release from the Secret that Helm creates before it touches anything.
//!
//! A release holds all of a chart's values, passwords included. Only the objects that rules read, and the name of an unused autoscaling
//! switch, leave this file, and no error quotes it.

use std::io::Read;

use flate2::read::GzDecoder;
use k8s_openapi::ByteString;
use kube::core::admission::Operation;
use serde::Deserialize;
use serde_json::Value as Json;
use serde_json::value::RawValue;

use super::request::Request;
use super::verdict::NotJudged;
use crate::document::yaml::AliasAllowance;
use crate::document::yaml_limits::count_nodes;
use crate::document::{stream, yaml};
use crate::model::chart_values;
use crate::model::decode::{self, OwnLabels, Provenance};
use crate::model::kinds;
use crate::model::object::Object;
use crate::model::release::ReleaseId;
use crate::policy::User;

const MOST_BYTES: usize = 16 << 20;
const TOO_LARGE: NotJudged =
    NotJudged::UnreadableRelease("the release is larger than 16 MiB when decompressed");
// A small Secret can unpack to a great deal, and a tree takes many times the memory of its text.
const MOST_DOCUMENTS: usize = 10_000;
const MOST_DOCUMENT_BYTES: usize = 3 << 20;
const MOST_NODES: usize = 500_000;
const MOST_VALUES_BYTES: usize = 1 << 20;
const TOO_MANY_DOCUMENTS: NotJudged =
    NotJudged::UnreadableRelease("the release has more than 10,000 documents");
const DOCUMENT_TOO_LARGE: NotJudged =
    NotJudged::UnreadableRelease("the release has a document that is larger than 3 MiB");
const TOO_MANY_NODES: NotJudged =
    NotJudged::UnreadableRelease("the release's objects have more than 500,000 YAML nodes");
const MALFORMED: NotJudged = NotJudged::UnreadableRelease("the release cannot be decoded");

pub struct Release {
    pub id: ReleaseId,
    pub is_rollback: bool,
    /// Whether its Secret is in another namespace than its objects, as Flux often has it.
    pub is_stored_elsewhere: bool,
    /// As the chart renders them. Hooks are not among them.
    pub objects: Vec<Object>,
    pub user: User,
    pub dry_run: bool,
}

/// The part of Helm's JSON that is read.
#[derive(Deserialize)]
struct Stored {
    name: String,
    namespace: String,
    #[serde(default)]
    manifest: String,
    #[serde(default)]
    chart: Option<StoredChart>,
    /// The values that the user gave.
    #[serde(default)]
    config: Option<Box<RawValue>>,
}

#[derive(Deserialize)]
struct StoredChart {
    #[serde(default)]
    values: Option<Box<RawValue>>,
}

impl Release {
    /// `None` unless the request creates the Secret of a release that Helm is about to apply.
    pub fn of(request: &Request, own_labels: OwnLabels) -> Result<Option<Release>, NotJudged> {
        let is_a_new_secret = request.operation == Operation::Create
            && request.kind.group.is_empty()
            && request.kind.kind == "Secret";
        if !is_a_new_secret {
            return Ok(None);
        }
        let secret = request.objects.new_object();
        let text_at = |path| secret.at(path).as_str().unwrap_or_default();
        let is_helms = text_at(&["type"]) == "helm.sh/release.v1"
            && text_at(&["metadata", "labels", "owner"]) == "helm";
        let is_rollback = match text_at(&["metadata", "labels", "status"]) {
            "pending-install" | "pending-upgrade" if is_helms => false,
            "pending-rollback" if is_helms => true,
            _ => return Ok(None),
        };
        let stored = unpack(text_at(&["data", "release"]))?;
        Ok(Some(Release {
            objects: objects(&stored, own_labels)?,
            is_stored_elsewhere: request.namespace.as_deref() != Some(&stored.namespace),
            id: ReleaseId {
                namespace: stored.namespace.into(),
                name: stored.name.into(),
            },
            is_rollback,
            user: request.user.clone(),
            dry_run: request.dry_run,
        }))
    }
}

/// Helm encodes gzipped JSON in base64, and the Secret does so once more.
fn unpack(data: &str) -> Result<Stored, NotJudged> {
    let gzipped = from_base64(data.as_bytes())
        .and_then(|once| from_base64(&once))
        .ok_or(MALFORMED)?;
    let mut json = Vec::new();
    let mut limited = GzDecoder::new(&gzipped[..]).take(MOST_BYTES as u64 + 1);
    limited.read_to_end(&mut json).map_err(|_| MALFORMED)?;
    if json.len() > MOST_BYTES {
        return Err(TOO_LARGE);
    }
    serde_json::from_slice(&json).map_err(|_| MALFORMED)
}

fn from_base64(text: &[u8]) -> Option<Vec<u8>> {
    let text = std::str::from_utf8(text).ok()?;
    let ByteString(bytes) = serde_json::from_value(text.into()).ok()?;
    Some(bytes)
}

fn decode_manifest(stored: &Stored, own_labels: OwnLabels) -> Result<Vec<Object>, NotJudged> {
    // Helm splits a manifest in the same way.
    let documents = stored.manifest.split("\n---");
    if documents.clone().nth(MOST_DOCUMENTS).is_some() {
        return Err(TOO_MANY_DOCUMENTS);
    }
    let mut objects = Vec::new();
    let mut allowance = AliasAllowance::default();
    let mut nodes = 0;
    for text in documents {
        if text.len() > MOST_DOCUMENT_BYTES {
            return Err(DOCUMENT_TOO_LARGE);
        }
        let roots =
            yaml::parse_skipping(text, decode::is_of_an_unread_kind).map_err(|_| MALFORMED)?;
        allowance.spend(&roots, text.len()).map_err(|_| MALFORMED)?;
        for root in stream::items(&roots) {
            let decoded = decode::object(root, &stored.namespace, Provenance::Manifest, own_labels);
            let Some(object) = decoded.map_err(|_| MALFORMED)? else {
                continue;
            };
            nodes += count_nodes(root, 0).map_err(|_| MALFORMED)?;
            if nodes > MOST_NODES {
                return Err(TOO_MANY_NODES);
            }
            objects.push(object);
        }
    }
    Ok(objects)
}

fn objects(stored: &Stored, own_labels: OwnLabels) -> Result<Vec<Object>, NotJudged> {
    let mut objects = decode_manifest(stored, own_labels)?;
    let switches = || chart_values::switches_that_are_on(&values(stored).unwrap_or_default());
    if let Some((position, switch)) =
        chart_values::unused_switch(switches, &stored.manifest, objects.iter())
    {
        chart_values::mark(&mut objects[position], switch);
    }
    // The webhook never denies a Job or a ReplicaSet, and cannot know what is stored of an unknown kind.
    objects.retain(|object| {
        kinds::of(&object.meta.id)
            .is_some_and(|kind| *kind != kinds::JOB && *kind != kinds::REPLICA_SET)
    });
    Ok(objects)
}

/// The chart's values under the user's. `None` if either is too large to read.
fn values(stored: &Stored) -> Option<Json> {
    let parse = |json: Option<&RawValue>| match json.map(RawValue::get) {
        None => Some(Json::Null),
        Some(json) if json.len() > MOST_VALUES_BYTES => None,
        Some(json) => serde_json::from_str(json).ok(),
    };
    let defaults = stored
        .chart
        .as_ref()
        .and_then(|chart| chart.values.as_deref());
    let mut values = parse(defaults)?;
    let given = parse(stored.config.as_deref())?;
    if given.is_object() {
        json_patch::merge(&mut values, &given);
    }
    Some(values)
}
