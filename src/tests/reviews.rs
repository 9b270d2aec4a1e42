//! Admission requests, and their answers from a cluster that is only a list of objects.

use std::sync::Arc;
use std::time::Duration;

use futures::executor::block_on;
use serde_json::{Value, json};

use super::fake_cluster::Replica;
use super::objects::Vary;
use crate::admission::answer::{Deadline, answer};
use crate::admission::cluster::Cluster;
use crate::admission::journal::queue::Queue;
use crate::admission::reply::response::Response;
use crate::admission::request::parse::Request;
use crate::admission::state::ClusterState;
use crate::cli::policy_file;
use crate::policy::Policy;
use crate::repository::source::{Placeholders, Source};

pub fn create(object: &Value) -> Value {
    let api_version = object["apiVersion"].as_str().unwrap();
    let (group, version) = api_version.split_once('/').unwrap_or(("", api_version));
    let kind = object["kind"].as_str().unwrap();
    let resource = format!("{}s", kind.to_lowercase());
    json!({
        "uid": "1",
        "kind": {"group": group, "version": version, "kind": kind},
        "resource": {"group": group, "version": version, "resource": resource},
        "name": object["metadata"]["name"],
        "namespace": object["metadata"]["namespace"],
        "operation": "CREATE",
        "userInfo": {"username": "admin", "groups": ["system:authenticated"]},
        "object": object,
        "dryRun": false,
    })
}

pub fn update(old: &Value, new: &Value) -> Value {
    create(new)
        .with("/operation", "UPDATE")
        .with("/oldObject", old.clone())
}

/// With a key `mayBePatched`, it is one to the mutating webhook.
pub fn parse_request(request: &Value) -> Request {
    Request {
        may_be_patched: request["mayBePatched"] == true,
        ..serde_json::from_value(request.clone()).unwrap()
    }
}

/// `body` is a policy file less its apiVersion.
pub fn policy(body: &str) -> Arc<Policy> {
    let file = Source::of("policy", format!("kind: Policy\n{body}"));
    Arc::new(policy_file::read(&file).unwrap())
}

pub fn cluster_of(objects: &[Value]) -> ClusterState {
    let list = json!({"apiVersion": "v1", "kind": "List", "items": objects});
    let contents =
        Source::of("objects", list.to_string()).contents("default", Placeholders::Literal);
    assert_eq!(contents.errors, []);
    let mut state = ClusterState::default();
    state.updated_at = jiff::Timestamp::now();
    state.index = contents.objects.into_iter().collect();
    state
}

pub fn ask(cluster: &impl Cluster, policy: &Arc<Policy>, request: &Value) -> Reply {
    let deadline = Deadline {
        time_allowed: Duration::ZERO,
        passed: std::future::pending::<()>(),
    };
    let (_, response) = block_on(answer(
        &mut parse_request(request),
        policy,
        cluster,
        None::<&Queue<Replica>>,
        deadline,
    ));
    Reply(response)
}

#[derive(Debug)]
pub struct Reply(pub Response);

impl Reply {
    pub fn warnings(&self) -> &[String] {
        &self.0.warnings
    }

    /// The replicas of a write to `/scale` once the patch is applied.
    pub fn granted(&self, asked: u64) -> u64 {
        assert!(self.0.allowed, "{self:?}");
        let mut scale = json!({"spec": {"replicas": asked}});
        if let Some(patch) = &self.0.patch {
            let patch: json_patch::Patch = serde_json::from_slice(&patch.patch.0).unwrap();
            json_patch::patch(&mut scale, &patch).unwrap();
        }
        scale["spec"]["replicas"].as_u64().unwrap()
    }

    pub fn denies(&self, rule: &str) -> bool {
        let mut lines = self.0.status.message.lines();
        !self.0.allowed && lines.any(|line| line.starts_with(&format!("[{rule}] ")))
    }

    pub fn only_warns(&self, rule: &str) -> bool {
        self.0.allowed
            && self
                .warnings()
                .iter()
                .any(|line| line.starts_with(&format!("{rule}: ")))
    }
}
