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

use super::verdict::NotJudged;
use super::write::{Request, user_of};
use crate::document::yaml::AliasAllowance;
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
    config: Json,
}

#[derive(Deserialize)]
struct StoredChart {
    #[serde(default)]
    values: Json,
}

impl Release {
    /// `None` unless the request creates the Secret of a release that Helm is about to apply.
    pub fn of(request: &Request, own_labels: OwnLabels) -> Result<Option<Release>, NotJudged> {
        let is_a_new_secret = request.operation == Operation::Create
            && request.kind.group.is_empty()
            && request.kind.kind == "Secret";
        let Some(secret) = request.object.as_ref().filter(|_| is_a_new_secret) else {
            return Ok(None);
        };
        let text_at = |path| secret.document.at(path).as_str().unwrap_or_default();
        let is_helms = text_at(&["type"]) == "helm.sh/release.v1"
            && text_at(&["metadata", "labels", "owner"]) == "helm";
        let is_rollback = match text_at(&["metadata", "labels", "status"]) {
            "pending-install" | "pending-upgrade" if is_helms => false,
            "pending-rollback" if is_helms => true,
            _ => return Ok(None),
        };
        let stored = unpack(text_at(&["data", "release"]))?;
        Ok(Some(Release {
            objects: objects(&stored, own_labels).ok_or(MALFORMED)?,
            is_stored_elsewhere: request.namespace.as_ref() != Some(&stored.namespace),
            id: ReleaseId {
                namespace: stored.namespace.into(),
                name: stored.name.into(),
            },
            is_rollback,
            user: user_of(request),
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

fn objects(stored: &Stored, own_labels: OwnLabels) -> Option<Vec<Object>> {
    let mut objects = Vec::new();
    let mut allowance = AliasAllowance::default();
    for document in stream::split(&stored.manifest) {
        let text = &stored.manifest[document.range];
        let values = yaml::parse(text).ok()?;
        allowance.spend(&values, text.len()).ok()?;
        for value in stream::items(&values) {
            objects.extend(
                decode::object(value, &stored.namespace, Provenance::Manifest, own_labels).ok()?,
            );
        }
    }
    let switches = || chart_values::switches_that_are_on(&values(stored));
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
    Some(objects)
}

fn values(stored: &Stored) -> Json {
    let defaults = stored.chart.as_ref().map(|chart| chart.values.clone());
    let mut values = defaults.unwrap_or_default();
    if stored.config.is_object() {
        json_patch::merge(&mut values, &stored.config);
    }
    values
}
