//! Runs the bad and the good example on every rule's page.

use serde_json::{Value, json};

use crate::cli::policy_file;
use crate::engine::Checker;
use crate::engine::scope::Scope;
use crate::model::budget::Budget;
use crate::model::kinds;
use crate::model::measure::{Measured, Measurement, Measurements};
use crate::model::object::Spec;
use crate::model::object::{Object, Typed};
use crate::model::version::MinorVersion;
use crate::repository::source::{Placeholders, Source};
use crate::rules::context::Environment;
use crate::rules::{Rule, RuleSet};
use std::sync::Arc;

fn sound_pair() -> Vec<Value> {
    let metadata = json!({"name": "api", "namespace": "shop"});
    let labels = json!({"app": "api"});
    let container = json!({"name": "app", "resources": {"requests": {"cpu": "500m"}}, "readinessProbe": {"tcpSocket": {"port": 80}}});
    vec![
        json!({"apiVersion": "apps/v1", "kind": "Deployment", "metadata": metadata, "spec": {
            "selector": {"matchLabels": labels}, "template": {"metadata": {"labels": labels}, "spec": {"containers": [container]}}}}),
        json!({"apiVersion": "autoscaling/v2", "kind": "HorizontalPodAutoscaler", "metadata": metadata, "spec": {
            "scaleTargetRef": {"apiVersion": "apps/v1", "kind": "Deployment", "name": "api"}, "minReplicas": 2, "maxReplicas": 6,
            "metrics": [{"type": "Resource", "resource": {"name": "cpu", "target": {"type": "Utilization", "averageUtilization": 60}}}],
            "behavior": {"scaleDown": {"stabilizationWindowSeconds": 300}}}}),
    ]
}

/// The manifests that an example stands for: a fragment without a name is merged into the sound pair.
fn manifests(rule: &Rule, heading: &str) -> String {
    let (_, rest) = rule
        .page
        .split_once(&format!("{heading}:\n```yaml\n"))
        .unwrap_or_else(|| panic!("{} has no {heading} example", rule.id));
    let fragments: Vec<Value> =
        serde_saphyr::from_multiple(rest.split_once("```").unwrap().0).unwrap();
    let changes = |fragment: &Value, base: &Value| {
        fragment["kind"] == base["kind"] && fragment["metadata"]["name"].is_null()
    };
    let untouched = sound_pair()
        .into_iter()
        .filter(|base| !fragments.iter().any(|fragment| changes(fragment, base)));
    let merged = fragments.iter().map(|fragment| {
        let mut object = sound_pair()
            .into_iter()
            .find(|base| changes(fragment, base))
            .unwrap_or(json!({}));
        json_patch::merge(&mut object, fragment);
        object
    });
    untouched
        .chain(merged)
        .map(|object| format!("{object}\n"))
        .collect()
}

/// A server that allows 400 connections, of which a client with no claim holds 60.
fn measurements(objects: &[Arc<Object>]) -> Measurements {
    let budgets = objects.iter().filter_map(Typed::<Budget>::of);
    let measure = |budget: Typed<Budget>| {
        let measured = Measured {
            limit: 397,
            limit_with_reserve: 400,
            peak_used: 60,
            peak_explained: budget.reserved,
            unexplained: (60 - budget.reserved).max(0),
            safe_overcommit: None,
        };
        (
            budget.id().name.clone(),
            Measurement {
                server: Ok(measured),
                pools: Default::default(),
            },
        )
    };
    budgets.map(measure).collect()
}

fn fires(rule: &Rule, heading: &str) -> bool {
    let contents =
        Source::of("example", manifests(rule, heading)).contents("shop", Placeholders::Literal);
    assert_eq!(contents.errors, [], "{}", rule.id);
    let policy = policy_file::read(&Source::of(
        "policy",
        format!("rules: {{{}: {{severity: error}}}}", rule.id),
    ))
    .unwrap();
    let manually_scaled = contents
        .objects
        .iter()
        .find(|object| matches!(&object.spec, Spec::Workload(workload) if workload.pinned));
    let environment = Environment {
        live_kinds: Some(kinds::ALL.into()),
        has_statuses: true,
        measurements: measurements(&contents.objects).into(),
        kubernetes_version: Some(MinorVersion(34)),
        manually_scaled: manually_scaled.map(|object| object.meta.id.clone()),
        ..Environment::offline(jiff::Timestamp::now())
    };
    let results = Checker {
        policy: &policy,
        environment: &environment,
        user: None,
    }
    .check_scope(&Scope::of(&contents.objects));
    assert!(
        results
            .findings
            .iter()
            .all(|finding| !finding.help.is_empty()),
        "{} gives no help",
        rule.id
    );
    results
        .findings
        .iter()
        .any(|finding| finding.rule == rule.id)
}

#[test]
fn each_rule_fires_on_its_bad_example_and_not_on_its_good_one() {
    // The examples of this one are a chart's values, and run with Helm in tests/cli.
    let has_manifests = |rule: &&Rule| rule.id != "autoscaling-values-unused";
    for rule in RuleSet::built_in().iter().filter(has_manifests) {
        assert_eq!(
            (fires(rule, "Bad"), fires(rule, "Good")),
            (true, false),
            "{}",
            rule.id
        );
    }
}
