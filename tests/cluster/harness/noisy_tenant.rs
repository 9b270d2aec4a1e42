//! A namespace whose large writes the webhook admits, and the API server then refuses.

use fastrand::Rng;
use serde_json::{Value, json};

use super::installation::{Installation, path};
use crate::support::objects::{Vary, deployment};

/// A Deployment with 100 variables that do not compress. A fifth of them name a host, which rules read.
pub fn with_many_variables(namespace: &str, rng: &mut Rng) -> Value {
    let name = format!("app-{}", rng.u64(..));
    let variable = |position: usize| {
        let value = match position % 5 {
            0 => format!("https://{:x}.example", rng.u128(..)),
            _ => rng.u64(..).to_string(),
        };
        json!({"name": format!("V_{:X}", rng.u128(..)), "value": value})
    };
    deployment(namespace, &name).with(
        "/spec/template/spec/containers/0/env",
        Vec::from_iter((0..100).map(variable)),
    )
}

/// The quota is checked after every webhook.
pub fn allow_no_deployments(installation: &Installation, namespace: &str) {
    let none = json!({"count/deployments.apps": "0"});
    let quota = json!({"apiVersion": "v1", "kind": "ResourceQuota", "metadata": {"name": "none", "namespace": namespace}, "spec": {"hard": none}});
    installation.store(&quota);
    installation.patch(
        &format!("{}/status", path(&quota)),
        &json!({"status": {"hard": none, "used": none}}),
    );
}
