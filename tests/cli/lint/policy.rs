//! What a policy file changes, and how a wrong one is refused.

use super::{case, finding, lint};
use crate::support::binary::Run;
use crate::support::input::{folder, lint_stdin, list};
use crate::support::json::{has_rule, text};
use crate::support::objects::{Vary, deployment, hpa};

const HEAD: &str = "apiVersion: scaleguard.dev/v1alpha1\nkind: Policy\n";

pub fn under(policy: &str, manifests: &str, args: &[&str]) -> Run {
    let files = folder(&[("policy.yaml", &format!("{HEAD}{policy}\n"))]);
    lint_stdin(
        manifests,
        &[
            &[
                "--policy",
                files.path().join("policy.yaml").to_str().unwrap(),
            ],
            args,
        ]
        .concat(),
    )
}

/// The rule's severity in the report, or else `unchecked` or `silent`.
fn outcome(run: &Run, rule: &str) -> String {
    let report = run.json();
    let otherwise = if has_rule(&report["unchecked"], rule) {
        "unchecked"
    } else {
        "silent"
    };
    finding(&report, rule)
        .map_or(otherwise, |finding| text(&finding["severity"]))
        .into()
}

#[test]
fn rule_settings_change_that_rule() {
    for (name, rule, settings, expected) in [
        (
            "request-missing",
            "cpu-request-missing",
            "severity: off",
            "silent",
        ),
        (
            "request-missing",
            "cpu-request-missing",
            "severity: 'off'",
            "silent",
        ),
        (
            "request-missing",
            "cpu-request-missing",
            "severity: warning",
            "warning",
        ),
        (
            "unscaled-workload-needs-no-request",
            "cpu-request-missing",
            "allWorkloads: true",
            "error",
        ),
        (
            "window-60",
            "scale-down-stabilization-short",
            "minSeconds: 120",
            "error",
        ),
        (
            "window-zero",
            "scale-down-stabilization-short",
            "minSeconds: 0",
            "silent",
        ),
        (
            "exempted",
            "scale-down-stabilization-short",
            "exemptable: false",
            "error",
        ),
        ("healthy", "target-out-of-range", "max: 50", "warning"),
        ("target-19", "target-out-of-range", "min: 10", "silent"),
        (
            "healthy",
            "budget-undeclared",
            "severity: warning",
            "warning",
        ),
    ] {
        let run = under(
            &format!("rules: {{{rule}: {{{settings}}}}}"),
            &case(name),
            &[],
        );
        assert_eq!(outcome(&run, rule), expected, "{name} with {settings}");
    }
}

#[test]
fn cluster_facts_change_the_arithmetic() {
    for (name, facts, rule, expected) in [
        (
            "target-91-at-limit",
            "tolerance: 0.05",
            "target-unreachable",
            "silent",
        ),
        (
            "target-90-at-limit",
            "tolerance: 0.2",
            "target-unreachable",
            "error",
        ),
        (
            "window-unset",
            "defaultWindowSeconds: 30",
            "scale-down-stabilization-short",
            "error",
        ),
        (
            "default-window-shorter-than-warm-up",
            "defaultWindowSeconds: 3600",
            "scale-down-stabilization-short",
            "silent",
        ),
        (
            "request-missing",
            "requestsInjected: true",
            "cpu-request-missing",
            "unchecked",
        ),
        (
            "memory-request-missing",
            "requestsInjected: true",
            "memory-request-missing",
            "unchecked",
        ),
    ] {
        assert_eq!(
            outcome(
                &under(&format!("cluster: {{{facts}}}"), &case(name), &[]),
                rule
            ),
            expected,
            "{name} with {facts}"
        );
    }
}

#[test]
fn overrides_and_modes_set_the_severity() {
    let manifests = case("request-missing")
        + "---\n{apiVersion: v1, kind: Namespace, metadata: {name: shop, labels: {tier: dev}}}\n";
    let enforced_in_shop = "mode: warn\noverrides: [{match: {namespaces: [shop]}, mode: enforce}]";
    for (policy, args, expected) in [
        (
            "rules: {budget-exceeded: {severity: off}}",
            &[][..],
            "error",
        ),
        (
            "overrides: [{match: {namespaces: ['sh*']}, mode: warn}]",
            &[],
            "warning",
        ),
        (
            "overrides: [{match: {namespaces: [sh]}, mode: warn}]",
            &[],
            "error",
        ),
        (
            "overrides: [{match: {namespaceSelector: {matchLabels: {tier: dev}}}, mode: warn}]",
            &[],
            "warning",
        ),
        (
            "overrides: [{match: {namespaces: [shop], namespaceSelector: {matchLabels: {tier: prod}}}, mode: warn}]",
            &[],
            "error",
        ),
        (
            "overrides: [{match: {users: ['*']}, mode: warn}, {match: {groups: ['*']}, mode: warn}]",
            &[],
            "error",
        ),
        (
            "overrides: [{match: {namespaces: [shop]}, mode: warn}, {match: {namespaces: ['*']}, mode: enforce}]",
            &[],
            "error",
        ),
        (
            "overrides: [{match: {namespaces: [shop]}, rules: {cpu-request-missing: {severity: off}}}]",
            &[],
            "silent",
        ),
        (
            "overrides: [{match: {namespaces: [shop]}, mode: warn}]",
            &["--mode", "enforce"],
            "error",
        ),
        (enforced_in_shop, &[], "error"),
        (enforced_in_shop, &["--mode", "warn"], "warning"),
        (enforced_in_shop, &["--mode", "audit"], "warning"),
    ] {
        assert_eq!(
            outcome(&under(policy, &manifests, args), "cpu-request-missing"),
            expected,
            "{policy} with {args:?}"
        );
    }
}

#[test]
fn a_wrong_policy_is_refused_with_its_key_and_the_nearest_match() {
    for (policy, named) in [
        ("mod: warn", ["mod", "mode"]),
        ("mode: wran", ["wran", "warn"]),
        (
            "rules: {budget-exceded: {severity: off}}",
            ["budget-exceded", "budget-exceeded"],
        ),
        (
            "rules: {scale-down-stabilization-short: {minSecnds: 1}}",
            ["minSecnds", "minSeconds"],
        ),
        (
            "rules: {memory-request-missing: {allWorkloads: true}}",
            ["memory-request-missing", "allWorkloads"],
        ),
        ("rules: {target-out-of-range: {min: low}}", ["min", "low"]),
        ("cluster: {tolerance: 10}", ["tolerance", "0.1"]),
        (
            "overrides: [{match: {namespacs: [a]}, mode: warn}]",
            ["namespacs", "namespaces"],
        ),
    ] {
        let run = under(policy, &case("healthy"), &[]);
        assert_eq!(run.status, 2, "{policy}");
        assert!(
            named
                .iter()
                .chain(&["policy.yaml:3"])
                .all(|part| run.stderr.contains(part)),
            "{policy}: {}",
            run.stderr
        );
    }
}

#[test]
fn a_misspelt_built_in_policy_gets_the_nearest_match() {
    let run = lint(&["examples/shop/fixed", "--policy", "strcit"]);
    assert!(run.status == 2 && run.stderr.contains("strict"), "{run:?}");
}

#[test]
fn a_file_starts_from_the_policy_that_it_extends() {
    let pair = [
        deployment("shop", "api").with("/spec/replicas", 0),
        hpa("shop", "api").without("/spec/behavior"),
    ];
    let manifests = list(&pair);
    for (policy, at_zero, window_unset) in [
        ("extends: default", "warning", "warning"),
        ("extends: recommended", "error", "warning"),
        ("extends: strict", "warning", "error"),
        (
            "extends: recommended\nrules: {target-at-zero: {severity: warning}}",
            "warning",
            "warning",
        ),
        (
            "extends: recommended\nrules: {target-at-zero: {exemptable: false}}",
            "error",
            "warning",
        ),
        (
            "extends: warn-only\nrules: {target-at-zero: {severity: error}}",
            "warning",
            "warning",
        ),
        (
            "extends: warn-only\nmode: enforce\nrules: {target-at-zero: {severity: error}}",
            "error",
            "warning",
        ),
    ] {
        let run = under(policy, &manifests, &[]);
        assert_eq!(outcome(&run, "target-at-zero"), at_zero, "{policy}");
        assert_eq!(
            outcome(&run, "scale-down-stabilization-unset"),
            window_unset,
            "{policy}"
        );
    }
    let run = under("extends: recomended", &manifests, &[]);
    assert!(
        run.status == 2 && run.stderr.contains("did you mean \"recommended\""),
        "{run:?}"
    );
}
