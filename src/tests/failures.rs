//! What admission answers when it cannot judge a write.

use serde_json::json;

use super::objects::{Vary, deployment, hpa};
use super::reviews::{ask, create, policy, update};
use crate::admission::cluster::Cluster;
use crate::admission::state::ClusterState;

struct Panicking;

impl Cluster for Panicking {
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
