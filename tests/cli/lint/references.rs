//! Rules that depend on a chart's values, or on an object of another root.

use serde_json::json;

use crate::repository::*;
use crate::support::objects::{Vary, deployment, hpa, scaled_object};

const RULE: &str = "autoscaling-values-unused";

fn messages(repository: &Repository, args: &str, rule: &str) -> Vec<String> {
    let report = repository.report(args, 0);
    let findings = report["findings"].as_array().unwrap().iter();
    findings
        .filter(|finding| finding["rule"] == rule)
        .map(|finding| finding["message"].as_str().unwrap().to_owned())
        .collect()
}

fn chart_of(templates: &[(&str, String)]) -> Option<Repository> {
    let chart = Repository::with_tools(&[("Chart.yaml", CHART)])?;
    for (name, text) in templates {
        chart.write(&format!("templates/{name}.yaml"), text);
    }
    Some(chart)
}

#[test]
fn the_examples_of_its_page_are_the_values_of_a_chart() {
    let guarded = format!(
        "{{{{ if (.Values.hpa).enabled }}}}\n{}\n{{{{ end }}}}",
        hpa("shop", "api")
    );
    let Some(chart) = chart_of(&[
        ("api", deployment("shop", "api").to_string()),
        ("hpa", guarded),
    ]) else {
        return;
    };
    let page = Run::of(scaleguard().args(["rules", RULE]), "").stdout;
    for (heading, findings) in [("Bad", 1), ("Good", 0)] {
        let (_, rest) = page.split_once(&format!("{heading}:")).unwrap();
        let values = rest.lines().find(|line| line.contains("enabled")).unwrap();
        chart.write("values.yaml", values.trim());
        assert_eq!(messages(&chart, ".", RULE).len(), findings, "{values}");
    }
}

#[test]
fn a_switch_is_unused_only_if_its_component_runs_and_nothing_takes_it_up() {
    let workloads =
        ["api", "api-mail-worker"].map(|name| (name, deployment("shop", name).to_string()));
    let Some(chart) = chart_of(&workloads) else {
        return;
    };
    for (values, expected) in [
        (
            "mailWorker: {hpa: {create: true}}",
            Some(
                "mailWorker.hpa.create to true, but it renders no autoscaler, so nothing scales Deployment api-mail-worker",
            ),
        ),
        (
            "mailWorker: {enabled: false, autoscaling: {enabled: true}}",
            None,
        ),
        ("reports: {autoscaling: {enabled: true}}", None),
        ("keda: {enabled: true}", None),
    ] {
        let found = messages(chart.write("values.yaml", values), ".", RULE);
        assert_eq!(
            found.len(),
            usize::from(expected.is_some()),
            "{values}: {found:?}"
        );
        assert!(
            found
                .iter()
                .all(|message| message.contains(expected.unwrap())),
            "{found:?}"
        );
    }
    assert_eq!(
        messages(&chart, ". --set autoscaling.enabled=true", RULE).len(),
        1
    );
    chart.write("values-prod.yaml", "autoscaling: {enabled: true}");
    assert_eq!(messages(&chart, ".", RULE).len(), 1);

    let for_an_operator = "apiVersion: search.example/v1\nkind: Index\nmetadata: {name: a}\nspec:\n  autoscaling: {max: 3}";
    chart.write("templates/index.yaml", for_an_operator);
    assert_eq!(messages(&chart, ".", RULE).len(), 0);
}

#[test]
fn a_topic_counts_from_a_root_that_has_no_autoscaler_and_the_largest_namesake_wins() {
    let trigger = json!({"type": "kafka", "metadata": {"bootstrapServers": "kafka.streams", "consumerGroup": "api", "topic": "orders"}});
    let consumer = scaled_object("shop", "api").with("/spec/triggers/0", trigger);
    let topic = |partitions: u32| {
        json!({"apiVersion": "kafka.strimzi.io/v1beta2", "kind": "KafkaTopic", "metadata": {"name": "orders", "namespace": "streams"},
            "spec": {"partitions": partitions}})
        .to_string()
    };
    let Some(repository) = Repository::with_tools(&[
        ("api/kustomization.yaml", "resources: [api.yaml]"),
        (
            "api/api.yaml",
            &format!("{}\n---\n{consumer}", deployment("shop", "api")),
        ),
        ("kafka/prod/kustomization.yaml", "resources: [topic.yaml]"),
        ("kafka/prod/topic.yaml", &topic(4)),
        ("kafka/test/kustomization.yaml", "resources: [topic.yaml]"),
        ("kafka/test/topic.yaml", &topic(1)),
    ]) else {
        return;
    };
    let found = messages(&repository, ".", "max-above-partitions");
    assert!(
        found.len() == 1 && found[0].contains("4 partitions"),
        "{found:?}"
    );
}
