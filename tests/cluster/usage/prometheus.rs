//! Usage from a real Prometheus that holds a generated week.

use std::sync::OnceLock;

use jiff::Timestamp;
use serde_json::{Value, json};

use super::prometheus_week::{FLAT_NAMESPACE, LONG_NAME, Week};
use crate::harness::cluster::Cluster;
use crate::harness::namespace::TestNamespace;
use crate::harness::prometheus::Prometheus;
use crate::harness::verdict::Verdict;
use crate::support::input::list;
use crate::support::input::{folder, lint_stdin};
use crate::support::json::{has_rule, items, text};
use crate::support::objects::{Vary, deployment, hpa};
use crate::support::usage::{RULE, api_requesting, autoscaler, documents, usage};
use crate::support::wait::{wait_for, wait_until};

const PROD: &str = "--prometheus-label=cluster=prod";

/// `None` is a skip.
fn shared() -> Option<&'static (Prometheus, Week)> {
    static SHARED: OnceLock<(Prometheus, Week)> = OnceLock::new();
    Prometheus::is_available().then(|| {
        SHARED.get_or_init(|| {
            let mut week = Week::ending_at(Timestamp::now().as_second());
            (Prometheus::start(&std::mem::take(&mut week.samples)), week)
        })
    })
}

fn names(documents: &[Value]) -> Vec<&str> {
    documents
        .iter()
        .map(|document| text(&document["metadata"]["name"]))
        .collect()
}

/// In cores or bytes.
fn amount(quantity: &Value) -> f64 {
    let units = [("m", 0.001), ("Ki", 1024.0), ("Mi", 1024.0 * 1024.0)];
    let parsed = units.iter().find_map(|(suffix, unit)| {
        Some(text(quantity).strip_suffix(suffix)?.parse::<f64>().ok()? * unit)
    });
    parsed.unwrap_or_else(|| panic!("{quantity} is no quantity"))
}

#[test]
fn every_percentile_is_within_five_percent_of_the_truth() {
    let Some((prometheus, week)) = shared() else {
        return;
    };
    let found = documents(&usage(&prometheus.url, &["-n", "shop", PROD]));
    assert_eq!(
        names(&found),
        ["deployment-api", "deployment-api-worker", "statefulset-db"]
    );

    let mut errors = Vec::new();
    for (document, containers) in found.iter().zip([&["app", "proxy"][..], &["app"], &["db"]]) {
        let name = text(&document["metadata"]["name"]);
        let spec = &document["spec"];
        assert!(
            (2000..=2016).contains(&spec["samples"].as_i64().unwrap()),
            "{document}"
        );
        for resource in ["cpu", "memory"] {
            let listed = items(&spec[resource]["containers"]);
            assert_eq!(
                Vec::from_iter(listed.iter().map(|container| text(&container["name"]))),
                containers
            );
            for observed in listed.iter().chain([&spec[resource]]) {
                let container = text(&observed["name"]);
                for (series, percent) in ["perPod", "total"]
                    .into_iter()
                    .flat_map(|series| [5, 50, 95, 99].map(|p| (series, p)))
                {
                    let printed = amount(&observed[series][format!("p{percent}")]);
                    let truth = week.percentile(name, container, resource, series, percent);
                    let place = format!(
                        "{name} {container} {resource} {series} p{percent}: {printed} for {truth}"
                    );
                    errors.push(((printed / truth - 1.0).abs(), place));
                }
            }
        }
    }
    errors.sort_by(|a, b| b.0.total_cmp(&a.0));
    println!(
        "the worst of {} percentiles is off by {:.2}%: {}",
        errors.len(),
        errors[0].0 * 100.0,
        errors[0].1
    );
    assert!(errors[0].0 <= 0.05, "{:#?}", &errors[..10]);
}

#[test]
fn the_output_is_the_same_twice_and_lint_judges_by_it() {
    let Some((prometheus, _)) = shared() else {
        return;
    };
    let step = || Timestamp::now().as_second() / 300;
    let (first, second) = wait_until("two runs read the same week", || {
        let began = step();
        let read = || usage(&prometheus.url, &["-n", FLAT_NAMESPACE, PROD]);
        let runs = (read(), read());
        if began == step() {
            Ok(runs)
        } else {
            Err("the week moved on by a step".into())
        }
    });
    assert_eq!(first.stdout, second.stdout);
    let cpu = &documents(&first)[0]["spec"]["cpu"];
    assert_eq!(
        (text(&cpu["perPod"]["p5"]), text(&cpu["total"]["p99"])),
        ("80m", "320m")
    );

    for (request, fires) in [("100m", true), ("200m", false)] {
        let manifests = list(&[
            api_requesting(FLAT_NAMESPACE, request),
            autoscaler(FLAT_NAMESPACE),
        ]);
        let report = lint_stdin(format!("{}---\n{manifests}", first.stdout), &[]).json();
        assert_eq!(
            (
                has_rule(&report["findings"], RULE),
                has_rule(&report["unchecked"], RULE),
                items(&report["errors"]).len()
            ),
            (fires, false, 0),
            "{report:#}"
        );
    }
}

#[test]
fn flags_choose_the_namespaces_workloads_and_cluster() {
    let Some((prometheus, _)) = shared() else {
        return;
    };
    let read = |args: &[&str]| {
        documents(&usage(
            &prometheus.url,
            &[&["--window", "6h"], args].concat(),
        ))
    };
    assert_eq!(names(&read(&["-A", PROD])).len(), 4);

    let files = folder(&[("worker.json", &deployment("shop", "api-worker").to_string())]);
    assert_eq!(
        names(&read(&["--objects", files.path().to_str().unwrap(), PROD])),
        ["deployment-api-worker"]
    );

    let staging = read(&["-A", "--prometheus-label=cluster=staging"]);
    assert_eq!(names(&staging), ["deployment-api"]);
    assert!(
        (4.75..=5.25).contains(&amount(&staging[0]["spec"]["cpu"]["total"]["p50"])),
        "{}",
        staging[0]
    );
}

#[test]
fn prometheus_reads_a_quote_as_part_of_the_name() {
    let Some((prometheus, _)) = shared() else {
        return;
    };
    // Unescaped, the first two would match series and the last would not parse.
    for argument in [
        r#"--namespace=shop",job="kubelet"#,
        r#"--prometheus-label=cluster=prod",job="kubelet"#,
        r"--namespace=shop\",
    ] {
        let run = usage(&prometheus.url, &["--window", "1h", argument]);
        assert!(
            run.stdout.is_empty() && run.stderr.contains("no usage for any workload"),
            "{run:?}"
        );
    }
}

#[test]
fn strict_denies_a_target_that_pods_exceed_at_rest() {
    let Some((prometheus, _)) = shared() else {
        return;
    };
    let Some(cluster) = Cluster::shared() else {
        return;
    };
    let args = [
        "--policy",
        "strict",
        "--prometheus-url",
        &prometheus.url,
        PROD,
    ];
    let namespace = TestNamespace::start_in(
        cluster,
        FLAT_NAMESPACE,
        &args,
        &[&api_requesting(FLAT_NAMESPACE, "100m")],
    );
    wait_for("the server has read Prometheus", 1, || {
        namespace
            .server
            .metric(r#"usage_source_up{source="prometheus"}"#)
    });
    namespace.apply(
        &autoscaler(FLAT_NAMESPACE),
        Verdict::Denied(RULE, &["100m", "80m", "60", "Prometheus"]),
    );
    assert_eq!(namespace.get("hpa/api"), None);

    namespace.apply(&api_requesting(FLAT_NAMESPACE, "200m"), Verdict::Admitted);
    namespace.apply(&autoscaler(FLAT_NAMESPACE), Verdict::Admitted);
    namespace.apply(
        &api_requesting(FLAT_NAMESPACE, "100m"),
        Verdict::Denied(RULE, &["100m", "80m"]),
    );
}

#[test]
fn the_pods_of_flaggers_primary_and_of_a_long_name_are_found() {
    let Some((prometheus, _)) = shared() else {
        return;
    };
    let canary = json!({"apiVersion": "flagger.app/v1beta1", "kind": "Canary", "metadata": {"name": "api", "namespace": "shop"},
        "spec": {"targetRef": {"apiVersion": "apps/v1", "kind": "Deployment", "name": "api"}}});
    let mut objects = vec![canary];
    for name in ["api", LONG_NAME] {
        objects.extend([
            deployment("shop", name),
            hpa("shop", name).with("/spec/minReplicas", 1),
        ]);
    }
    let manifests = list(&objects);
    let files = folder(&[("all.json", &manifests)]);
    let args = [
        "--objects",
        files.path().to_str().unwrap(),
        "--prometheus-label=cluster=edge",
        "--window=6h",
    ];
    let exported = usage(&prometheus.url, &args).stdout;
    let report = lint_stdin(format!("{exported}---\n{manifests}"), &[]).json();
    let findings = items(&report["findings"]).iter();
    let above_target = findings.filter(|finding| finding["rule"] == RULE);
    let mut names = Vec::from_iter(above_target.map(|finding| text(&finding["object"]["name"])));
    names.sort_unstable();
    assert_eq!(names, ["api", LONG_NAME], "{report:#}");
}
