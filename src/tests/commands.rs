//! What kubectl and Helm send, one request after another, to two replicas in turn. What is admitted is stored.

use std::sync::Arc;
use std::time::Duration;

use futures::FutureExt;
use parking_lot::Mutex;
use serde_json::{Value, json};

use super::fake_cluster::{ApiServer, id_of};
use super::objects::{Vary, budget, deployment, release_secret};
use super::reviews::{Reply, create, policy, update};
use super::running::{self, Journal, Running};
use crate::admission::cluster::LiveCluster;
use crate::admission::reply::response::Response;
use crate::policy::Policy;

pub struct Commands {
    pub api: Arc<Mutex<ApiServer>>,
    pub replicas: [Running; 2],
    pub policy: Arc<Policy>,
    requests: usize,
}

/// The object as Helm writes it for this release in `shop`.
pub fn in_release(name: &str, object: &Value) -> Value {
    object
        .annotated("meta.helm.sh/release-name", name)
        .annotated("meta.helm.sh/release-namespace", "shop")
        .with("/metadata/labels/app.kubernetes.io~1managed-by", "Helm")
}

/// A workload with no autoscaler, and this much of `db`.
pub fn using(name: &str, demand: u64) -> Value {
    deployment("shop", name)
        .annotated("scaleguard.dev/uses", "db=1")
        .with("/spec/replicas", demand)
}

#[track_caller]
pub fn admitted(reply: Reply) -> Reply {
    assert!(reply.0.allowed, "{reply:?}");
    reply
}

/// The denial's text.
#[track_caller]
pub fn denied(reply: Reply) -> String {
    assert!(reply.denies("budget-exceeded"), "{reply:?}");
    reply.0.status.message
}

impl Commands {
    /// A cluster with a budget `db` of 100.
    pub fn new(policy_body: &str) -> Commands {
        let api = Arc::<Mutex<ApiServer>>::default();
        let mut commands = Commands {
            replicas: [Running::start(&api), Running::start(&api)],
            api,
            policy: policy(policy_body),
            requests: 0,
        };
        commands.store(&[budget("db", 100)]);
        commands
    }

    pub fn stored(&self, object: &Value) -> Option<Value> {
        self.api.lock().objects.get(&id_of(object)).cloned()
    }

    pub fn wait(&self, time: Duration) {
        self.api.lock().now += time;
    }

    /// Stores them past the webhook.
    pub fn store(&mut self, objects: &[Value]) {
        for object in objects {
            let request = self.request_for(object);
            self.api.lock().store(&request["object"]);
        }
    }

    pub fn request_for(&mut self, object: &Value) -> Value {
        self.requests += 1;
        match self.stored(object) {
            Some(old) => update(
                &old,
                &object.with("/metadata/uid", old["metadata"]["uid"].clone()),
            ),
            None => create(&object.with(
                "/metadata/uid",
                format!("{}-{}", id_of(object).name, self.requests),
            )),
        }
    }

    /// Lets the replicas run with no writes.
    pub fn idle_for(&mut self, time: Duration) {
        let replica = self.replicas[0].replica.clone();
        let waiting = async move {
            replica.sleep(time).await;
            Reply(Response::default())
        };
        running::finish(&self.api, &mut self.replicas, vec![waiting.boxed_local()]);
    }

    /// Has one replica review a write that is then refused, or slow to be stored.
    pub fn ask(&mut self, replica: usize, object: &Value) -> Reply {
        let request = self.request_for(object);
        self.review_on(replica, &request)
    }

    pub fn review_on(&mut self, replica: usize, request: &Value) -> Reply {
        let asked = &self.replicas[replica];
        asked.replica.deliver_all();
        asked.replica.deliver_journal();
        let review = asked.review(&self.policy, Journal::UsedUntilTheDeadline, request);
        running::finish(&self.api, &mut self.replicas, vec![review]).remove(0)
    }

    fn review(&mut self, request: &Value) -> Reply {
        self.requests += 1;
        let reply = self.review_on(self.requests / 2 % 2, request);
        assert!(
            !reply.0.audit_annotations.contains_key("not-judged"),
            "{reply:?}"
        );
        reply
    }

    fn write(&mut self, manager: &str, object: &Value) -> Reply {
        let request = self
            .request_for(object)
            .with("/options/fieldManager", manager);
        let reply = self.review(&request);
        if reply.0.allowed {
            self.api.lock().store(&request["object"]);
        }
        reply
    }

    pub fn apply(&mut self, object: &Value) -> Reply {
        self.write("kubectl", object)
    }

    pub fn delete(&mut self, object: &Value) {
        let Some(old) = self.stored(object) else {
            return;
        };
        let request = update(&old, &old)
            .with("/operation", "DELETE")
            .with("/object", Value::Null);
        assert!(self.review(&request).0.allowed);
        self.api.lock().delete(&id_of(object));
    }

    fn request_to_scale(&self, workload: &Value, replicas: u64) -> Value {
        let old = self.stored(workload).unwrap();
        let new = old.with("/spec/replicas", replicas);
        let as_scale = |object: &Value| {
            let metadata = old["metadata"].with("/annotations", Value::Null);
            let replicas = object["spec"]["replicas"].as_u64().unwrap_or(1);
            json!({"apiVersion": "autoscaling/v1", "kind": "Scale", "metadata": metadata, "spec": {"replicas": replicas}})
        };
        update(&as_scale(&old), &as_scale(&new))
            .with("/resource", create(&old)["resource"].clone())
            .with("/subResource", "scale")
    }

    /// The HPA controller's write to `/scale`, as the mutating webhook gets it.
    pub fn request_to_mutate(&self, workload: &Value, replicas: u64) -> Value {
        self.request_to_scale(workload, replicas)
            .with("/userInfo/username", "system:kube-controller-manager")
            .with("/mayBePatched", true)
    }

    pub fn scale(&mut self, workload: &Value, replicas: u64) -> Reply {
        let reply = self.review(&self.request_to_scale(workload, replicas));
        if reply.0.allowed {
            let scaled = self
                .stored(workload)
                .unwrap()
                .with("/spec/replicas", replicas);
            self.api.lock().store(&scaled);
        }
        reply
    }

    /// Creates the Secret of a revision. `action` is `install`, `upgrade` or `rollback`.
    pub fn begin_release(
        &mut self,
        name: &str,
        action: &str,
        revision: u64,
        objects: &[Value],
    ) -> Reply {
        let manifest: String = objects
            .iter()
            .map(|object| format!("---\n{object}\n"))
            .collect();
        let release =
            json!({"name": name, "namespace": "shop", "version": revision, "manifest": manifest});
        self.review(&create(&release_secret(
            &release,
            &format!("pending-{action}"),
        )))
    }

    pub fn write_as_helm(&mut self, name: &str, object: &Value) -> Reply {
        self.write("helm", &in_release(name, object))
    }

    pub fn fail_release(&mut self, name: &str, revision: u64) {
        let release = json!({"name": name, "namespace": "shop", "version": revision});
        let [old, new] =
            ["pending-upgrade", "failed"].map(|status| release_secret(&release, status));
        assert!(self.review(&update(&old, &new)).0.allowed);
    }
}
