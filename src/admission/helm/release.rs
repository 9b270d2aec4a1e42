//! Reads a Helm release from the Secret that Helm creates before it touches anything.
//!
//! A release holds all of a chart's values, passwords included. Those are never read, and no error quotes it.

use std::io::Read;

use flate2::read::GzDecoder;
use k8s_openapi::ByteString;
use kube::core::admission::Operation;
use serde::Deserialize;

use crate::admission::decide::verdict::NotJudged;
use crate::admission::request::parse::Request;
use crate::admission::request::write::is_job_without_claim;
use crate::document::yaml::AliasAllowance;
use crate::document::yaml_limits::count_nodes;
use crate::document::{stream, yaml};
use crate::model::decode::{self, Provenance};
use crate::model::id::Id;
use crate::model::kinds;
use crate::model::object::Object;
use crate::model::release::{ReleaseId, RevisionId};
use crate::policy::User;

const MOST_BYTES: usize = 16 << 20;
const TOO_LARGE: NotJudged =
    NotJudged::UnreadableRelease("the release is larger than 16 MiB when decompressed");
// A small Secret can unpack to a great deal, and a tree takes many times the memory of its text.
const MOST_DOCUMENTS: usize = 10_000;
const MOST_DOCUMENT_BYTES: usize = 3 << 20;
const MOST_NODES: usize = 500_000;
const TOO_MANY_DOCUMENTS: NotJudged =
    NotJudged::UnreadableRelease("the release has more than 10,000 documents");
const DOCUMENT_TOO_LARGE: NotJudged =
    NotJudged::UnreadableRelease("the release has a document that is larger than 3 MiB");
const TOO_MANY_NODES: NotJudged =
    NotJudged::UnreadableRelease("the release's objects have more than 500,000 YAML nodes");
const MALFORMED: NotJudged = NotJudged::UnreadableRelease("the release cannot be decoded");

pub struct Release {
    pub id: ReleaseId,
    pub revision: u64,
    pub action: Action,
    /// Whether Helm applies it server-side. If not, the Secret does not tell whether it patches or, with `--force`, replaces.
    pub is_server_side: bool,
    /// Whether its Secret is in another namespace than its objects, as Flux often has it.
    pub is_stored_elsewhere: bool,
    /// As the chart renders them. Hooks are not among them.
    pub objects: Vec<Object>,
    pub user: User,
    pub dry_run: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Action {
    Install,
    Upgrade,
    Rollback,
}

/// The part of Helm's JSON that is read.
#[derive(Deserialize)]
struct Stored {
    name: String,
    namespace: String,
    #[serde(default)]
    version: u64,
    #[serde(default)]
    apply_method: String,
    #[serde(default)]
    manifest: String,
}

impl Release {
    /// `None` unless the request creates the Secret of a release that Helm is about to apply.
    pub fn of(request: &Request) -> Result<Option<Release>, NotJudged> {
        let action = match status_of(request, Operation::Create) {
            Some("pending-install") => Action::Install,
            Some("pending-upgrade") => Action::Upgrade,
            Some("pending-rollback") => Action::Rollback,
            _ => return Ok(None),
        };
        let stored = unpack(request)?;
        Ok(Some(Release {
            id: stored.id(),
            revision: stored.version,
            action,
            is_server_side: stored.apply_method == "ssa",
            is_stored_elsewhere: request.namespace.as_deref() != Some(&stored.namespace),
            objects: objects(&stored)?,
            user: request.user.clone(),
            dry_run: request.dry_run,
        }))
    }

    pub fn renders(&self, id: &Id) -> bool {
        self.objects.iter().any(|object| object.meta.id == *id)
    }
}

impl Stored {
    fn id(&self) -> ReleaseId {
        ReleaseId {
            namespace: self.namespace.as_str().into(),
            name: self.name.as_str().into(),
        }
    }
}

/// The revision that the request marks as failed.
pub fn failed_revision(request: &Request) -> Option<RevisionId> {
    if status_of(request, Operation::Update) != Some("failed") || request.dry_run {
        return None;
    }
    let stored = unpack(request).ok()?;
    Some(RevisionId {
        release: stored.id(),
        number: stored.version,
    })
}

/// `None` unless the request does this to a Secret in which Helm stores a release.
fn status_of(request: &Request, operation: Operation) -> Option<&str> {
    if request.operation != operation
        || !request.kind.group.is_empty()
        || request.kind.kind != "Secret"
    {
        return None;
    }
    let secret = &request.object;
    let label = |key| secret.at(&["metadata", "labels", key]).as_str();
    let is_helms =
        secret.get("type").as_str() == Some("helm.sh/release.v1") && label("owner") == Some("helm");
    if is_helms { label("status") } else { None }
}

/// Helm encodes gzipped JSON in base64, and the Secret does so once more.
fn unpack(request: &Request) -> Result<Stored, NotJudged> {
    let data = request.object.at(&["data", "release"]);
    let gzipped = from_base64(data.as_str().unwrap_or_default().as_bytes())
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

fn decode_manifest(stored: &Stored) -> Result<Vec<Object>, NotJudged> {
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
        let roots = yaml::parse(text).map_err(|_| MALFORMED)?;
        allowance.spend(&roots, text.len()).map_err(|_| MALFORMED)?;
        for root in stream::items(&roots) {
            let decoded = decode::object(root, &stored.namespace, Provenance::Manifest);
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

fn objects(stored: &Stored) -> Result<Vec<Object>, NotJudged> {
    let mut objects = decode_manifest(stored)?;
    // The webhook never denies a ReplicaSet or a Job with no claim, and cannot know what is stored of an unknown kind.
    objects.retain(|object| {
        kinds::of(&object.meta.id).is_some_and(|kind| *kind != kinds::REPLICA_SET)
            && !is_job_without_claim(object)
    });
    Ok(objects)
}
