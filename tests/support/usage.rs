//! `scaleguard usage` against a Prometheus, and objects for its evidence to judge.

use serde_json::Value;

use super::binary::{Run, scaleguard};
use super::objects::{Vary, deployment, hpa};

pub const RULE: &str = "usage-above-target";

pub fn usage(url: &str, args: &[&str]) -> Run {
    Run::of(
        scaleguard()
            .env("NO_PROXY", "127.0.0.1")
            .args(["usage", "--prometheus-url", url])
            .args(args),
        "",
    )
}

#[track_caller]
pub fn documents(run: &Run) -> Vec<Value> {
    assert!(!run.stdout.is_empty(), "{run:?}");
    run.stdout
        .split("---\n")
        .skip(1)
        .map(|document| serde_saphyr::from_str(document).unwrap())
        .collect()
}

pub fn api_requesting(namespace: &str, cpu: &str) -> Value {
    deployment(namespace, "api").with(
        "/spec/template/spec/containers/0/resources/requests/cpu",
        cpu,
    )
}

/// A 60% target, with nothing else that `strict` denies.
pub fn autoscaler(namespace: &str) -> Value {
    hpa(namespace, "api").annotated("scaleguard.dev/max-replicas", "10")
}
