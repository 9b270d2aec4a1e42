//! Holds the rules to what the real KEDA did with the objects in `tests/data/keda.jsonl`.

use serde_json::Value;

use super::objects::{Vary, deployment};
use crate::cli::policy_file;
use crate::engine::Checker;
use crate::engine::scope::Scope;
use crate::repository::source::{Placeholders, Source};
use crate::rules::context::Environment;
use crate::rules::finding::Severity;

/// The first needs a Secret, the next two KEDA's own check of requests, and the rest a sum over two keys.
const NOT_SEEN: [&str; 6] = [
    "prometheus-bearer-whose-secret-lacks-the-key",
    "cpu-averagevalue-with-no-request",
    "cpu-with-only-pod-level-requests",
    "redis-cluster-with-no-addresses-hosts-cache-0-shop-cache-1-shop-ports-6379",
    "aws-cloudwatch-with-metricstatperiod-120-metriccollectiontime-300",
    "aws-cloudwatch-with-dimensionname-queuename-stage",
];

/// These only warn, since what they miss may be defined where the rules cannot see it.
const WARNINGS: [&str; 4] = [
    "autoscaler-conflict",
    "target-not-found",
    "trigger-unknown",
    "trigger-unreachable",
];

#[test]
fn what_keda_refuses_is_reported_and_what_it_runs_is_no_error() {
    let policy = "{extends: recommended, rules: {scale-down-stabilization-unset: {severity: 'off'}, warm-up-unguarded: {severity: 'off'}}}";
    let checker = Checker {
        policy: &policy_file::read(&Source::of("policy.yaml", policy.to_owned())).unwrap(),
        environment: &Environment::offline(jiff::Timestamp::now()),
        user: None,
    };
    let worker = deployment("shop", "worker").with(
        "/spec/template/spec/containers/0/resources/requests/memory",
        "256Mi",
    );
    let (mut silent, mut falsely_reported) = (Vec::new(), Vec::new());
    for line in include_str!("../../tests/data/keda.jsonl").lines() {
        let record: Value = line.parse().unwrap();
        let mut text = record["manifests"].as_str().unwrap().to_owned();
        if record["withWorker"] == true {
            text += &format!("\n---\n{}", worker);
        }
        let contents = Source::of("keda.yaml", text).contents("shop", Placeholders::Literal);
        let findings = checker.check_scope(&Scope::of(&contents.objects)).findings;
        let name = record["name"].as_str().unwrap().to_owned();
        let is_reported = findings
            .iter()
            .any(|it| it.rule == "keda-invalid" || it.severity_when_enforcing() == Severity::Error);
        if record["keda"] == "refuses" {
            let is_warned_of = findings
                .iter()
                .any(|it| WARNINGS.contains(&it.rule.as_str()));
            silent.extend(
                (!is_reported && !is_warned_of && contents.errors.is_empty()).then_some(name),
            );
        } else if record["harmful"] != true && is_reported {
            falsely_reported.push(name);
        }
    }
    assert_eq!(silent, NOT_SEEN);
    assert!(falsely_reported.is_empty(), "{falsely_reported:?}");
}
