//! For generated objects, `lint` and the webhook report the same findings.

use std::collections::BTreeSet;

use fastrand::Rng;
use serde_json::{Value, json};

use crate::serve::Webhook;
use crate::support::input::{lint_stdin, list};
use crate::support::json::{items, text};
use crate::support::objects::{Vary, budget, deployment, hpa, scaled_object};
use crate::support::review::create;

const SEED: u64 = 20_261_225;
const NAMESPACES: usize = 300;

/// One namespace: what the cluster holds, and the autoscaler that is then created.
struct Case {
    namespace: String,
    existing: Vec<Value>,
    autoscaler: Value,
    /// Whether the autoscaler's maximum is above what ran before it.
    grows: bool,
}

#[test]
fn lint_and_the_webhook_agree() {
    let mut rng = Rng::with_seed(SEED);
    let cases: Vec<_> = (0..NAMESPACES)
        .map(|n| case(&mut rng, format!("team-{n}")))
        .collect();
    let existing: Vec<_> = cases
        .iter()
        .flat_map(|case| case.existing.clone())
        .collect();
    let before = lint_stdin(list(&existing), &[]).json();
    let after = lint_stdin(
        list(
            existing
                .iter()
                .chain(cases.iter().map(|case| &case.autoscaler)),
        ),
        &[],
    )
    .json();
    assert_eq!(after["errors"], json!([]));
    let webhook = Webhook::start(&existing, "", &[]);

    let (mut reached, mut denials, mut old_faults) = (BTreeSet::new(), 0, 0);
    for case in &cases {
        let reply = webhook.ask(&create(&case.autoscaler));
        let context = format!("{reply:?}\n{}\n{}", case.autoscaler, json!(case.existing));
        let (found, old) = (findings(&after, case), findings(&before, case));
        let (mut errors, mut warnings) = (reply.errors(), reply.warnings());
        assert_eq!(reply.allowed(), errors.is_empty(), "{context}");
        for finding in found {
            let (rule, message) = (text(&finding["rule"]), text(&finding["message"]));
            let is_old = !case.grows && old.iter().any(|old| identity(old) == identity(finding));
            let is_error = finding["severity"] == "error";
            let lines = if is_error && !is_old {
                &mut errors
            } else {
                &mut warnings
            };
            let line = lines
                .iter()
                .position(|(id, line)| *id == rule && tells(line, message));
            lines.remove(line.unwrap_or_else(|| panic!("only lint reports {finding}\n{context}")));
            reached.insert(rule);
            old_faults += usize::from(is_error && is_old);
        }
        assert!(
            errors.is_empty() && warnings.is_empty(),
            "only the webhook reports {errors:?} {warnings:?}\n{context}"
        );
        denials += usize::from(!reply.allowed());
    }
    assert!(
        reached.len() >= 15,
        "the generator reaches only {reached:?}"
    );
    assert!(
        (NAMESPACES / 5..NAMESPACES * 4 / 5).contains(&denials) && old_faults > 0,
        "{denials} denials, {old_faults} old faults"
    );
}

fn findings<'a>(report: &'a Value, case: &Case) -> Vec<&'a Value> {
    let in_case = |finding: &&Value| finding["object"]["namespace"] == case.namespace;
    items(&report["findings"]).iter().filter(in_case).collect()
}

/// Only a budget can be broken before the autoscaler exists, so the rule and the kind of budget tell findings apart.
fn identity(finding: &Value) -> (&Value, bool) {
    (
        &finding["rule"],
        items(&finding["related"])
            .iter()
            .any(|place| place["object"]["kind"] == "DownstreamBudget"),
    )
}

fn pick<T: Copy>(rng: &mut Rng, choices: &[T]) -> T {
    choices[rng.usize(..choices.len())]
}

fn one_in(rng: &mut Rng, n: u8) -> bool {
    rng.u8(..n) == 0
}

fn case(rng: &mut Rng, namespace: String) -> Case {
    let (replicas, max) = (pick(rng, &[1, 2, 12]), rng.u32(3..=12));
    let mut existing = vec![budget(&namespace, pick(rng, &[100, 200, 1000]))];
    let mut autoscaler = autoscaler(rng, &namespace, max);

    let mut space =
        json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": namespace}});
    if one_in(rng, 8) {
        space = space.annotated("scaleguard.dev/max-replicas", "8");
    }
    existing.push(space);
    if one_in(rng, 3) {
        let key = pick(rng, &["default", "defaultRequest", "max"]);
        let spec =
            json!({"limits": [{"type": "Container", key: {"cpu": "500m", "memory": "1Gi"}}]});
        existing.push(json!({"apiVersion": "v1", "kind": "LimitRange", "metadata": {"name": "defaults", "namespace": namespace}, "spec": spec}));
    }

    let claim = format!("{namespace}=10");
    let mut workload = workload(rng, &namespace).with("/spec/replicas", replicas);
    match rng.u8(..12) {
        0..4 => workload = workload.annotated("scaleguard.dev/uses", &claim),
        4..7 => autoscaler = autoscaler.annotated("scaleguard.dev/uses", &claim),
        7 => autoscaler = autoscaler.annotated("scaleguard.dev/uses", "nowhere=1"),
        8 => {
            autoscaler = autoscaler.annotated(
                "scaleguard.dev/max-replicas",
                pick(rng, &["5", "10", "few"]),
            )
        }
        9 => existing.push(
            hpa(&namespace, "api")
                .with("/metadata/name", "rival")
                .with("/spec/metrics/0", queue_metric()),
        ),
        _ => {}
    }
    // A rival keeps to a case with no other fault, since its own findings are not the new autoscaler's.
    if existing
        .last()
        .is_some_and(|last| last["metadata"]["name"] == "rival")
    {
        existing.push(deployment(&namespace, "api"));
        autoscaler = scaled_object(&namespace, "api");
    } else if one_in(rng, 15) {
        autoscaler = autoscaler.with(
            "/spec/scaleTargetRef/apiVersion",
            pick(rng, &["apps/v1", "extensions/v1beta1"]),
        );
    } else {
        existing.push(workload);
    }
    Case {
        namespace,
        existing,
        autoscaler,
        grows: max > replicas,
    }
}

fn workload(rng: &mut Rng, namespace: &str) -> Value {
    let mut workload = deployment(namespace, "api")
        .with("/spec/template/spec/containers/0/resources", resources(rng));
    let mut extra = json!({"name": "extra", "image": "extra:1", "resources": resources(rng)});
    match rng.u8(..8) {
        0 => workload = workload.with("/spec/template/spec/containers/-", extra),
        kind @ 1..3 => {
            if kind == 1 {
                extra["restartPolicy"] = "Always".into();
            }
            workload = workload.with("/spec/template/spec/initContainers", json!([extra]));
        }
        3 => workload = workload.annotated("scaleguard.dev/warm-up", pick(rng, &["90s", "10m"])),
        4 => workload = workload.with("/spec/strategy/type", "Recreate"),
        _ => {}
    }
    workload
}

fn resources(rng: &mut Rng) -> Value {
    let both = json!({"cpu": "500m", "memory": "256Mi"});
    match rng.u8(..7) {
        0 => json!({}),
        1 => json!({"limits": both}),
        2 => json!({"requests": {"cpu": pick(rng, &["0", "250m"])}}),
        3 => json!({"requests": both, "limits": {"cpu": "1"}}),
        _ => json!({"requests": both}),
    }
}

fn queue_metric() -> Value {
    json!({"type": "External", "external": {"metric": {"name": "queue_depth"}, "target": {"type": "AverageValue", "averageValue": "30"}}})
}

fn autoscaler(rng: &mut Rng, namespace: &str, max: u32) -> Value {
    let (resource, target) = (
        pick(rng, &["cpu", "cpu", "memory"]),
        pick(rng, &[10, 60, 60, 80, 90, 91, 150]),
    );
    let window = pick(
        rng,
        &[None, Some(30), Some(60), Some(300), Some(300), Some(900)],
    );
    let behavior =
        window.map(|seconds| json!({"scaleDown": {"stabilizationWindowSeconds": seconds}}));
    let hpa = hpa(namespace, "api").with("/spec/maxReplicas", max);
    match rng.u8(..5) {
        0 => {
            let v1 = hpa
                .without("/spec/metrics")
                .without("/spec/behavior")
                .with("/apiVersion", "autoscaling/v1");
            let v1 = v1.with("/spec/targetCPUUtilizationPercentage", target);
            let Some(seconds) = window else { return v1 };
            let policies = json!([{"Type": "Percent", "Value": 100, "PeriodSeconds": 15}]);
            let rules = json!({"ScaleDown": {"StabilizationWindowSeconds": seconds, "SelectPolicy": "Max", "Policies": policies}});
            v1.annotated(
                "autoscaling.alpha.kubernetes.io/behavior",
                &rules.to_string(),
            )
        }
        1 | 2 => scaled_object(namespace, "api")
            .with("/spec/minReplicaCount", pick(rng, &[1, 2, 2, 2, 2, 2, 20]))
            .with("/spec/maxReplicaCount", max)
            .with("/spec/triggers/0/type", resource)
            .with("/spec/triggers/0/metadata/value", target.to_string())
            .with(
                "/spec/advanced/horizontalPodAutoscalerConfig/behavior",
                behavior,
            ),
        _ => {
            let hpa = hpa
                .with("/spec/behavior", behavior)
                .with("/spec/metrics/0/resource/name", resource);
            let hpa = hpa.with("/spec/metrics/0/resource/target/averageUtilization", target);
            if one_in(rng, 3) {
                hpa.with("/spec/metrics/-", queue_metric())
            } else {
                hpa
            }
        }
    }
}

/// A warning that is too long holds only the start of its message.
fn tells(line: &str, message: &str) -> bool {
    line.contains(message)
        || line.split_once("…; ").is_some_and(|(start, _)| {
            message.starts_with(start.trim_start_matches("(would be denied) "))
        })
}
