//! Manifests whose values are yet to be filled in.

use serde_json::json;

use crate::repository::*;

fn unchecked_for_a_placeholder(report: &Value, rule: &str) -> bool {
    let is_it = |entry: &Value| {
        entry["rule"] == rule && text(&entry["reason"]).contains("is a placeholder")
    };
    items(&report["unchecked"]).iter().any(is_it)
}

#[test]
fn a_rule_that_needs_the_value_is_unchecked_and_the_others_run() {
    for placeholder in ["${MAX}", "$MAX", "$(MAX)", "'{{ max }}'", "__MAX__"] {
        let repository = Repository::of(&[(
            "api.yaml.tpl",
            &joined(&[&without_request(), &hpa_up_to(placeholder)]),
        )]);
        let report = repository.report(". --fail-on-unjudged", 1);
        assert_eq!(
            findings(&report),
            ["error cpu-request-missing /api in "],
            "{placeholder}"
        );
        assert!(
            unchecked_for_a_placeholder(&report, "budget-exceeded"),
            "{report:#}"
        );
    }
}

#[test]
fn no_field_with_a_placeholder_draws_a_finding() {
    let metric = "  metrics: [{type: Resource, resource: {name: cpu, target: {type: Utilization, averageUtilization: 70}}}]\n";
    let healthy = joined(&[DEPLOYMENT, &format!("{HPA}{metric}")]);
    for (written, with_placeholder, rule) in [
        ("cpu: 500m", "cpu: ${CPU}", "target-unreachable"),
        ("{requests: {cpu: 500m}}", "${RESOURCES}", "quota-exceeded"),
        ("minReplicas: 2", "minReplicas: ${MIN}", "scaling-disabled"),
        (
            "Seconds: 300",
            "Seconds: ${WINDOW}",
            "scale-down-stabilization-unset",
        ),
        (
            "Utilization: 70",
            "Utilization: ${TARGET}",
            "target-out-of-range",
        ),
        (
            "max-replicas: '6'",
            "max-replicas: '${MOST}'",
            "budget-exceeded",
        ),
        (
            "kind: Deployment, name",
            "kind: ${KIND}, name",
            "target-not-found",
        ),
    ] {
        let report = Repository::of(&[("api.yaml", &healthy.replace(written, with_placeholder))])
            .report(".", 0);
        assert_eq!(findings(&report), [""; 0], "{with_placeholder}");
        assert!(
            unchecked_for_a_placeholder(&report, rule),
            "{with_placeholder}: {report:#}"
        );
    }
}

#[test]
fn a_default_is_taken_and_pointed_at() {
    let repository = Repository::of(&[
        ("deployment.yaml", DEPLOYMENT),
        ("hpa.yaml", &hpa_up_to("${MAX:=9}")),
    ]);
    assert_eq!(
        place(only(&repository.report(".", 1)["findings"])),
        ("hpa.yaml", MAX_LINE)
    );
}

#[test]
fn an_unknown_maximum_adds_nothing_to_a_budget() {
    let claiming = |name: &str, max: &str| {
        let deployment = DEPLOYMENT.replace(
            "{name: api}",
            "{name: api, annotations: {scaleguard.dev/uses: db=10}}",
        );
        joined(&[&deployment, &hpa_up_to(max)]).replace(": api", &format!(": {name}"))
    };
    let budget = json!({"apiVersion": "scaleguard.dev/v1alpha1", "kind": "DownstreamBudget", "metadata": {"name": "db"}, "spec": {"capacity": 100}});
    let repository = Repository::of(&[
        ("budget.json", &budget.to_string()),
        ("a.yaml", &claiming("a", "6")),
        ("b.yaml", &claiming("b", "${MAX}")),
    ]);
    let report = repository.report(".", 0);
    assert_eq!(findings(&report), [""; 0]);
    assert!(
        report["unchecked"]
            .to_string()
            .contains("leaves out a consumer")
    );
}

#[test]
fn an_openshift_template_takes_the_defaults_of_its_parameters() {
    let as_item = |manifest: &str| {
        format!(
            "- {}\n",
            manifest
                .trim_end()
                .replace('\n', "\n  ")
                .replace("name: api", "name: \"${NAME}\"")
        )
    };
    let objects = as_item(DEPLOYMENT) + &as_item(&hpa_up_to("${{MAX}}"));
    let template = |max: &str| {
        format!(
            "apiVersion: template.openshift.io/v1\nkind: Template\nparameters: [{{name: NAME, value: shop}}, {{name: MAX{max}}}]\nobjects:\n{objects}"
        )
    };

    let report =
        Repository::of(&[("app.yml", &template(", value: '9'"))]).report(". --fail-on-unjudged", 1);
    assert_eq!(findings(&report), ["error budget-exceeded /shop in "]);
    assert_eq!(place(&report["findings"][0]), ("app.yml", 17 + MAX_LINE));
    let report = Repository::of(&[("app.yml", &template(""))]).report(". --fail-on-unjudged", 0);
    assert!(unchecked_for_a_placeholder(&report, "budget-exceeded"));
}

#[test]
fn a_limit_on_a_workload_whose_replicas_are_unknown_is_unchecked() {
    let limited = DEPLOYMENT.replace(
        "{name: api}\nspec:",
        "{name: api, annotations: {scaleguard.dev/max-replicas: '6'}}\nspec:\n  replicas: ${COUNT}",
    );
    let report = Repository::of(&[("api.yaml", &limited)]).report(".", 0);
    assert!(unchecked_for_a_placeholder(&report, "budget-exceeded"));
}
