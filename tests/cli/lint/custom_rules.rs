//! Rules in CEL, and the overrides that match objects.

use serde_json::{Value, json};

use crate::support::binary::{Run, scaleguard};
use crate::support::input::{folder, lint_stdin, list};
use crate::support::json::{items, text};
use crate::support::objects::{Vary, deployment, hpa, labelled_namespace, scaled_object};

fn lint_under(policy: &str, objects: &[Value], args: &[&str]) -> Run {
    let files = folder(&[("policy.yaml", policy)]);
    let policy = format!("--policy={}", files.path().join("policy.yaml").display());
    lint_stdin(list(objects), &[&[policy.as_str()], args].concat())
}

fn requiring(expression: &str) -> String {
    format!(
        "kind: Policy\ncustomRules:\n  - id: own\n    severity: error\n    message: broken\n    require: {}\n",
        json!(expression)
    )
}

/// `pass`, the finding's severity, or the reason that the rule is unchecked.
fn outcome(run: &Run, rule: &str) -> String {
    let report = run.json();
    let find = |list: &str| {
        items(&report[list])
            .iter()
            .find(|entry| entry["rule"] == rule)
    };
    match (find("findings"), find("unchecked")) {
        (Some(finding), None) => text(&finding["severity"]).into(),
        (None, Some(unchecked)) => text(&unchecked["reason"]).into(),
        (None, None) => "pass".into(),
        both => panic!("{both:?}"),
    }
}

#[test]
fn each_worked_example_passes_one_app_and_catches_another() {
    let app = |name: &str, autoscaler: Value| {
        vec![
            labelled_namespace("shop", json!({"env": "prod"})),
            deployment("shop", name),
            autoscaler,
        ]
    };
    let redis =
        json!({"type": "redis", "metadata": {"address": "redis.shop:6379", "listName": "jobs"}});
    let api = hpa("shop", "api");
    let keda = scaled_object("shop", "shop-api");
    let rows = [
        (
            "prod-needs-three",
            "api",
            api.with("/spec/minReplicas", 3),
            api.clone(),
            "/spec/minReplicas",
        ),
        (
            "allowed-triggers",
            "shop-api",
            keda.clone(),
            keda.with("/spec/triggers/-", redis),
            "/spec/triggers",
        ),
        (
            "team-label",
            "api",
            api.with("/metadata/labels/team", "pay"),
            api.clone(),
            "/metadata/labels",
        ),
        (
            "cpu-ceiling",
            "api",
            api.with("/spec/maxReplicas", 128),
            api.with("/spec/maxReplicas", 129),
            "/spec/maxReplicas",
        ),
        (
            "cpu-headroom",
            "shop-api",
            keda.clone(),
            keda.with("/spec/triggers/0/metadata/value", "71"),
            "/spec/triggers",
        ),
    ];
    assert_eq!(
        std::fs::read_dir("policies/custom").unwrap().count(),
        rows.len()
    );
    for (rule, name, good, bad, pointer) in rows {
        let policy = std::fs::read_to_string(format!("policies/custom/{rule}.yaml")).unwrap();
        assert_eq!(
            outcome(&lint_under(&policy, &app(name, good), &[]), rule),
            "pass",
            "{rule}"
        );
        let report = lint_under(&policy, &app(name, bad), &[]).json();
        assert_eq!(
            super::finding(&report, rule).expect(rule)["pointer"],
            pointer
        );
    }
}

#[test]
fn the_view_is_the_same_for_every_version_and_for_keda() {
    let view = |autoscaler: Value| {
        let limits = json!({"limits": {"cpu": "500m", "memory": "1Ki"}});
        let workload =
            deployment("shop", "api").with("/spec/template/spec/containers/0/resources", limits);
        let mut view = Run::of(
            scaleguard().args(["view", "api", "--from", "-"]),
            list(&[workload, autoscaler]),
        )
        .json();
        view["autoscaler"] = view["autoscaler"].without("/kind").without("/triggers");
        view
    };
    let v2 = hpa("shop", "api").without("/spec/behavior");
    let flat = json!({"name": "cpu", "targetAverageUtilization": 60});
    let expected = view(v2.clone());
    for other in [
        v2.with("/apiVersion", "autoscaling/v1")
            .without("/spec/metrics")
            .with("/spec/targetCPUUtilizationPercentage", 60),
        v2.with("/apiVersion", "autoscaling/v2beta1")
            .with("/spec/metrics/0/resource", flat),
        scaled_object("shop", "api"),
    ] {
        assert_eq!(view(other), expected);
    }
    assert_eq!(expected["version"], 1);
    assert_eq!(expected["autoscaler"]["metrics"], v2["spec"]["metrics"]);
    assert_eq!(
        expected["autoscaler"]["behavior"]["scaleDown"]["stabilizationWindowSeconds"],
        300
    );
    assert_eq!(
        expected["workload"]["containers"][0]["requests"],
        json!({"cpu": 0.5, "memory": 1024.0})
    );
    assert_eq!(
        expected["unknown"],
        json!({"namespaceObject.labels": "Namespace/shop was not found"})
    );
}

#[test]
fn every_field_that_the_view_prints_can_be_read() {
    fn paths(value: &Value, path: String, all: &mut Vec<String>) {
        match value {
            Value::Object(map) => map
                .iter()
                .for_each(|(key, child)| paths(child, format!("{path}[\"{key}\"]"), all)),
            Value::Array(list) => list
                .iter()
                .enumerate()
                .for_each(|(index, child)| paths(child, format!("{path}[{index}]"), all)),
            scalar => all.push(format!("{path} == {scalar}")),
        }
    }
    let trigger = json!({"type": "kafka", "metadata": {"bootstrapServers": "kafka.bus:9092", "consumerGroup": "g"}});
    let target = json!({"type": "AverageValue", "averageValue": "5"});
    let metrics = json!([
        {"type": "ContainerResource", "containerResource": {"name": "cpu", "container": "app", "target": target}},
        {"type": "Pods", "pods": {"metric": {"name": "a"}, "target": target}},
        {"type": "Object", "object": {"describedObject": {"kind": "Service", "name": "s"}, "metric": {"name": "b"}, "target": {"type": "Value", "value": 2}}},
    ]);
    for autoscaler in [
        scaled_object("shop", "api").with("/spec/triggers/-", trigger),
        hpa("shop", "api").with("/spec/metrics", metrics),
    ] {
        let objects = [
            labelled_namespace("shop", json!({"env": "prod"})),
            deployment("shop", "api"),
            autoscaler,
        ];
        let view = Run::of(scaleguard().args(["view", "--from", "-"]), list(&objects)).json();
        let mut comparisons = Vec::new();
        for variable in ["autoscaler", "workload", "namespaceObject"] {
            paths(&view[variable], variable.into(), &mut comparisons);
        }
        let rule = |(number, comparison)| json!({"id": format!("own-{number}"), "message": "no", "require": format!("!({comparison})")});
        let rules: Value = comparisons.iter().enumerate().map(rule).collect();
        let run = lint_under(&json!({"customRules": rules}).to_string(), &objects, &[]);
        for (number, comparison) in comparisons.iter().enumerate() {
            assert_eq!(
                outcome(&run, &format!("own-{number}")),
                "warning",
                "{comparison}"
            );
        }
    }
}

#[test]
fn a_missing_fact_or_a_failed_evaluation_is_unchecked() {
    let labels: Value = (0..600)
        .map(|number| (format!("label-{number}"), "x"))
        .chain([("tier".into(), "${TIER}")])
        .collect();
    let alone = [hpa("shop", "api")
        .with("/spec/maxReplicas", "${MAX}")
        .with("/metadata/labels", labels)];
    for (expression, expected) in [
        (
            "workload.containers.size() == 9",
            "Deployment api was not found",
        ),
        ("has(workload.labels)", "Deployment api was not found"),
        ("'labels' in workload", "Deployment api was not found"),
        (
            "namespaceObject.labels['env'] == 'prod'",
            "Namespace/shop was not found",
        ),
        (
            "autoscaler.maxReplicas < 5",
            "the maximum is a placeholder in HPA api",
        ),
        (
            "autoscaler.labels.tier == 'web'",
            "the label tier is a placeholder",
        ),
        (
            "autoscaler.labels.team == 'pay'",
            "the expression failed: No such key: team",
        ),
        (
            "autoscaler.minReplicas / 0 == 1",
            "the expression failed: Division by zero of Int(2)",
        ),
        (
            "dyn(autoscaler.name)",
            "the expression gave neither true nor false",
        ),
        (
            "autoscaler.labels.all(a, autoscaler.labels.all(b, a != b))",
            "the rule would cost too much for a list or map of 601 items",
        ),
        (
            "autoscaler.minReplicas == 2 || autoscaler.maxReplicas < 5",
            "pass",
        ),
        (
            "autoscaler.minReplicas == 3 && autoscaler.maxReplicas < 5",
            "error",
        ),
        (
            "workload.name == 'api' && autoscaler.minReplicas - 3 < 0.5",
            "pass",
        ),
    ] {
        assert_eq!(
            outcome(&lint_under(&requiring(expression), &alone, &[]), "own"),
            expected,
            "{expression}"
        );
    }
    let run = lint_under(
        &requiring("autoscaler.maxReplicas < 5"),
        &alone,
        &["--fail-on-unchecked=own"],
    );
    assert_eq!(run.status, 1, "{run:?}");
}

#[test]
fn a_wrong_expression_is_refused_with_its_line() {
    let three_loops = "autoscaler.labels.all(a, autoscaler.labels.all(b, autoscaler.labels.all(c, a != b || b != c)))";
    let doubling = format!("['x']{}.size() > 0", ".map(s, s + s + s + s)".repeat(20));
    let nested = format!("{}true{}", "(".repeat(900), ")".repeat(900));
    for (expression, problem) in [
        ("autoscaler.minReplicas >=", "is not valid CEL"),
        ("autoscaler.minReplica >= 3", "did you mean \"minReplicas\""),
        ("autoscalr.minReplicas >= 3", "did you mean \"autoscaler\""),
        (
            "autoscaler.triggers.filter(t, true).all(t, t.tipe == 'cpu')",
            "did you mean \"type\"",
        ),
        (
            "autoscaler.name.startWith('a')",
            "did you mean \"startsWith\"",
        ),
        (
            "autoscaler.minReplicas >= '3'",
            "compares a number with a string",
        ),
        ("autoscaler.minReplicas", "has a number as its result"),
        ("autoscaler.name.matches('(')", "has the bad pattern"),
        (
            "autoscaler.name.matches(workload.name)",
            "as a string in quotes",
        ),
        ("quantity('1 core') > 0", "has a quantity that"),
        (three_loops, "the limit is 1000000"),
        (&doubling, "the limit is 1000000"),
        (&nested, "is not valid CEL"),
        (&"true && ".repeat(300), "limit of 2000 characters"),
    ] {
        let run = lint_under(&requiring(expression), &[hpa("shop", "api")], &[]);
        assert!(
            run.status == 2 && run.stderr.contains("policy.yaml:6") && run.stderr.contains(problem),
            "{expression}: {run:?}"
        );
    }
    for (id, problem) in [
        ("budget-exceeded", "another rule has"),
        ("Own Rule", "lower-case"),
    ] {
        let run = lint_under(
            &requiring("true").replace("own", id),
            &[hpa("shop", "api")],
            &[],
        );
        assert!(
            run.status == 2 && run.stderr.contains("policy.yaml:3") && run.stderr.contains(problem),
            "{run:?}"
        );
    }
}

#[test]
fn the_longest_chains_that_are_accepted_also_run() {
    for expression in [
        format!("{}1 > 0", "1+".repeat(990)),
        format!("{}true", "!".repeat(1990)),
        format!("{}true", "true&&".repeat(330)),
        format!("dyn(1){} == 1", ".a".repeat(990)),
    ] {
        let run = lint_under(&requiring(&expression), &[hpa("shop", "api")], &[]);
        assert!(
            run.status == 0 || run.stderr.contains("policy.yaml:6"),
            "{run:?}"
        );
    }
}

#[test]
fn a_custom_rule_is_listed_set_and_exempted_like_any_other() {
    let policy = requiring("autoscaler.minReplicas >= 3");
    let files = folder(&[(".scaleguard.yaml", &policy)]);
    let rules = |args: &[&str]| {
        Run::of(
            scaleguard()
                .current_dir(files.path())
                .arg("rules")
                .args(args),
            "",
        )
        .stdout
    };
    assert_eq!(
        Vec::from_iter(rules(&[]).lines().last().unwrap().split_whitespace()),
        ["own", "error", "broken"]
    );
    assert!(rules(&["own"]).contains("    autoscaler.minReplicas >= 3"));

    let exempted = deployment("shop", "api")
        .annotated("scaleguard.dev/ignore", "own")
        .annotated("scaleguard.dev/ignore-reason", "a trial");
    let objects = [exempted, hpa("shop", "api")];
    let report = lint_under(&policy, &objects, &[]).json();
    assert_eq!(
        (&report["findings"], &report["exempted"][0]["rule"]),
        (&json!([]), &json!("own"))
    );
    let firm = format!("{policy}rules: {{own: {{exemptable: false, severity: warning}}}}");
    assert_eq!(outcome(&lint_under(&firm, &objects, &[]), "own"), "warning");
}

#[test]
fn an_override_matches_kinds_and_the_labels_of_a_workload_with_its_autoscaler() {
    let tier = |object: Value, tier: &str| object.with("/metadata/labels/tier", tier);
    let (workload, autoscaler) = (deployment("shop", "api"), hpa("shop", "api"));
    let batch = "objectSelector: {matchLabels: {tier: batch}}";
    let not_web =
        "objectSelector: {matchExpressions: [{key: tier, operator: NotIn, values: [web]}]}";
    for (matches, objects, expected) in [
        (
            "kinds: [ScaledObject]",
            [workload.clone(), scaled_object("shop", "api")],
            "pass",
        ),
        (
            "kinds: [ScaledObject]",
            [workload.clone(), autoscaler.clone()],
            "error",
        ),
        (
            "kinds: [Deployment]",
            [workload.clone(), autoscaler.clone()],
            "pass",
        ),
        (
            batch,
            [tier(workload.clone(), "batch"), autoscaler.clone()],
            "pass",
        ),
        (
            batch,
            [workload.clone(), tier(autoscaler.clone(), "batch")],
            "pass",
        ),
        (
            batch,
            [
                tier(workload.clone(), "batch"),
                tier(autoscaler.clone(), "web"),
            ],
            "error",
        ),
        (
            not_web,
            [tier(workload.clone(), "web"), autoscaler.clone()],
            "error",
        ),
    ] {
        let policy = format!(
            "{}overrides: [{{match: {{{matches}}}, rules: {{own: {{severity: off}}}}}}]",
            requiring("false")
        );
        assert_eq!(
            outcome(&lint_under(&policy, &objects, &[]), "own"),
            expected,
            "{matches}"
        );
    }
}
