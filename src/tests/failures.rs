//! What admission answers when it cannot judge a write.

use std::sync::Arc;
use std::time::Duration;

use futures::executor::block_on;
use serde_json::{Value, json};

use super::fake_cluster::Replica;
use super::objects::{Vary, deployment, hpa};
use super::reviews::{Reply, ask, cluster_of, create, parse_request, policy, update};
use crate::admission::answer::{Deadline, answer};
use crate::admission::cluster::Cluster;
use crate::admission::journal::queue::Queue;
use crate::admission::state::ClusterState;

struct Panicking;

impl Cluster for Panicking {
    fn now(&self) -> jiff::Timestamp {
        jiff::Timestamp::UNIX_EPOCH
    }

    fn with_state<T>(&self, _: impl FnOnce(&ClusterState) -> T) -> T {
        panic!("a bug");
    }
}

#[test]
fn a_panic_while_decoding_or_judging_admits_with_a_warning() {
    // Decoding a write to `/scale` reads the workload from the cluster, so there the panic comes before any rule runs.
    let scale = json!({"apiVersion": "autoscaling/v1", "kind": "Scale", "metadata": {"name": "api", "namespace": "shop"}});
    let deployments = create(&deployment("shop", "api"))["resource"].clone();
    let while_decoding = update(&scale, &scale)
        .with("/resource", deployments)
        .with("/subResource", "scale");
    let while_judging = create(&hpa("shop", "api"));
    for request in [while_decoding, while_judging] {
        let reply = ask(&Panicking, &policy(""), &request);
        assert!(reply.0.allowed);
        assert_eq!(
            reply.warnings(),
            ["scaleguard: admitted without a full check: an internal error"]
        );
    }
}

/// Asks with a queue that nothing serves, and a deadline that has passed.
fn ask_too_late(objects: &[Value], policy_body: &str, request: &Value) -> Reply {
    let (queue, _never_run) = Queue::new(Replica::start(&Arc::default()));
    let deadline = Deadline {
        time_allowed: Duration::ZERO,
        passed: std::future::ready(()),
    };
    let (_, response) = block_on(answer(
        &mut parse_request(request),
        &policy(policy_body),
        &cluster_of(objects),
        Some(&queue),
        deadline,
    ));
    Reply(response)
}

#[test]
fn without_the_journal_only_an_error_of_the_object_alone_denies() {
    const SHORT: &str = "scale-down-stabilization-short";
    const WINDOW: &str = "/spec/behavior/scaleDown/stabilizationWindowSeconds";
    let api = deployment("shop", "api");
    let slow = [api.annotated("scaleguard.dev/warm-up", "2m")];
    let bare = api.without("/spec/template/spec/containers/0/resources");
    let no_window = hpa("shop", "api").with(WINDOW, 0);

    let reply = ask_too_late(&slow, "", &create(&no_window));
    assert!(reply.denies(SHORT), "{reply:?}");
    assert!(!reply.0.audit_annotations.contains_key("not-judged"));

    let owner = json!([{"apiVersion": "keda.sh/v1alpha1", "kind": "ScaledObject", "name": "api", "controller": true}]);
    let all_workloads = "rules: {cpu-request-missing: {allWorkloads: true}}";
    for (rule, objects, policy_body, object) in [
        (SHORT, &slow[..], "", hpa("shop", "api").with(WINDOW, 90)),
        (
            SHORT,
            &[],
            "",
            no_window.with("/metadata/ownerReferences", owner),
        ),
        (
            "cpu-request-missing",
            std::slice::from_ref(&bare),
            "",
            hpa("shop", "api"),
        ),
        ("cpu-request-missing", &[], all_workloads, bare.clone()),
    ] {
        let reply = ask_too_late(objects, policy_body, &create(&object));
        assert!(reply.only_warns(rule), "{reply:?}");
        assert!(
            reply.warnings()[0].contains("without a full check"),
            "{reply:?}"
        );
    }
}
