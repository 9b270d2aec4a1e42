//! The five promises: each is denied with its explanation, and only warned of in warn mode.

use serde_json::Value;

use super::{CONTAINER_RESOURCES, MAX_REPLICAS, TARGET, USES, WINDOW};
use crate::harness::cluster::Cluster;
use crate::harness::namespace::TestNamespace;
use crate::harness::verdict::Verdict::{self, Clean, Denied, Warned};
use crate::support::objects::{Vary, budget, deployment, hpa, scaled_object};

/// An HPA, the rule that it breaks, and what the explanation must state.
type Breach = (Value, &'static str, &'static [&'static str]);

/// Tries each HPA, and checks that it is stored exactly when it is admitted.
fn try_each(
    namespace: &TestNamespace,
    breaches: &[Breach],
    verdict: fn(&'static str, &'static [&'static str]) -> Verdict<'static>,
) {
    for (autoscaler, rule, facts) in breaches {
        let admitted = namespace
            .apply(autoscaler, verdict(rule, facts))
            .status
            .success();
        let name = autoscaler["metadata"]["name"].as_str().unwrap();
        assert_eq!(
            namespace.get(&format!("hpa/{name}")).is_some(),
            admitted,
            "{rule}"
        );
    }
}

fn break_each_promise(
    ns: &str,
    serve_args: &[&str],
    verdict: fn(&'static str, &'static [&'static str]) -> Verdict<'static>,
) {
    let Some(cluster) = Cluster::shared() else {
        return;
    };
    let existing = [
        &deployment(ns, "bare").without(CONTAINER_RESOURCES),
        &deployment(ns, "capped").with(&format!("{CONTAINER_RESOURCES}/limits/cpu"), "500m"),
        &deployment(ns, "slow").annotated("scaleguard.dev/warm-up", "90s"),
        &deployment(ns, "owned"),
        &scaled_object(ns, "owned"),
        &deployment(ns, "checkout"),
        &budget(ns, 120),
    ];
    let namespace = TestNamespace::start_in(cluster, ns, serve_args, &existing);
    let greedy = hpa(ns, "checkout")
        .with(MAX_REPLICAS, 12)
        .annotated(USES, &format!("{ns}=20"));
    let breaches: [Breach; _] = [
        (hpa(ns, "bare"), "cpu-request-missing", &["bare", "app"]),
        (
            hpa(ns, "capped").with(TARGET, 95),
            "target-unreachable",
            &["95", "100", "500m"],
        ),
        (
            hpa(ns, "slow").with(WINDOW, 30),
            "scale-down-stabilization-short",
            &["30", "90"],
        ),
        (
            hpa(ns, "owned"),
            "autoscaler-conflict",
            &["ScaledObject", "owned"],
        ),
        (greedy, "budget-exceeded", &["240", "120"]),
    ];
    try_each(&namespace, &breaches, verdict);
}

#[test]
fn each_broken_promise_is_denied_with_its_explanation() {
    break_each_promise("enforced", &[], Denied);
}

#[test]
fn warn_mode_admits_each_broken_promise_and_prints_why() {
    break_each_promise("warned", &["--mode", "warn"], Warned);
}

#[test]
fn strict_denies_what_the_default_policy_lets_through() {
    let ns = "strict";
    let Some(cluster) = Cluster::shared() else {
        return;
    };
    let namespace = TestNamespace::start_in(
        cluster,
        ns,
        &["--policy", "strict"],
        &[&deployment(ns, "api")],
    );
    let sound = hpa(ns, "api").annotated("scaleguard.dev/max-replicas", "10");
    let breaches: [Breach; _] = [
        (sound.with(TARGET, 5), "target-out-of-range", &["5", "20"]),
        (
            sound.without("/spec/behavior"),
            "scale-down-stabilization-unset",
            &["300"],
        ),
        (hpa(ns, "api"), "budget-undeclared", &["api"]),
    ];
    try_each(&namespace, &breaches, Denied);
    namespace.apply(
        &deployment(ns, "unscaled").without(CONTAINER_RESOURCES),
        Denied("cpu-request-missing", &["app"]),
    );
    namespace.apply(&sound, Clean);
}

#[test]
fn sound_objects_are_admitted_in_silence() {
    let ns = "sound";
    let Some(namespace) = TestNamespace::start(ns, &[]) else {
        return;
    };
    namespace.apply(&budget(ns, 200), Clean);
    namespace.apply(&deployment(ns, "api"), Clean);
    namespace.apply(&hpa(ns, "api").annotated(USES, &format!("{ns}=20")), Clean);
    namespace.apply(&deployment(ns, "worker"), Clean);
    namespace.apply(&scaled_object(ns, "worker"), Clean);
}

#[test]
fn a_denial_lists_every_error_and_the_values_that_pass() {
    let ns = "two-faults";
    let Some(namespace) = TestNamespace::start(ns, &[&deployment(ns, "api"), &budget(ns, 150)])
    else {
        return;
    };
    let claiming = hpa(ns, "api").annotated(USES, &format!("{ns}=20"));
    let outcome = namespace.apply(
        &claiming.with(MAX_REPLICAS, 12).with(WINDOW, 15),
        Denied("budget-exceeded", &["240", "150", "7"]),
    );
    Denied("scale-down-stabilization-short", &["15", "60"]).assert(&outcome);
    namespace.apply(
        &claiming.with(MAX_REPLICAS, 7).with(WINDOW, 60),
        Warned("budget-exceeded-in-rollout", &["180", "150"]),
    );
}

#[test]
fn a_v1_hpa_is_judged_like_any_other() {
    let ns = "version-one";
    let Some(namespace) = TestNamespace::start(
        ns,
        &[
            &deployment(ns, "bare").without(CONTAINER_RESOURCES),
            &deployment(ns, "api"),
        ],
    ) else {
        return;
    };
    let v1 = |name| {
        hpa(ns, name)
            .with("/apiVersion", "autoscaling/v1")
            .without("/spec/metrics")
            .without("/spec/behavior")
    };
    let with_target = |name| v1(name).with("/spec/targetCPUUtilizationPercentage", 60);
    namespace.apply(
        &with_target("bare"),
        Denied("cpu-request-missing", &["app"]),
    );
    // With no target at all, the controller scales on 80% CPU.
    namespace.apply(&v1("bare"), Denied("cpu-request-missing", &["app"]));
    namespace.apply(
        &with_target("api"),
        Warned("scale-down-stabilization-unset", &["300"]),
    );
}
