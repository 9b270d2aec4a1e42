//! What the background audit gives to dashboards: PolicyReports, and the metrics behind the chart's Grafana dashboard.

use std::time::{SystemTime, UNIX_EPOCH};

use reqwest::Method;
use serde_json::{Value, json};

use super::{SHORT_WINDOW, WINDOW, wait_for};
use crate::harness::cluster::CustomKind;
use crate::harness::installation::{Installation, path, unreviewed};
use crate::harness::prometheus::Prometheus;
use crate::support::binary::{Run, scaleguard};
use crate::support::helm::Helm;
use crate::support::json::{items, text};
use crate::support::objects::{Vary, budget, deployment, hpa};
use crate::support::passwords::{Passwords, RULES};

const WORKING_GROUP: CustomKind = CustomKind {
    group: "wgpolicyk8s.io",
    version: "v1alpha2",
    kind: "PolicyReport",
    plural: "policyreports",
    scalable: false,
};
const OPEN_REPORTS: CustomKind = CustomKind {
    group: "openreports.io",
    version: "v1alpha1",
    kind: "Report",
    plural: "reports",
    scalable: false,
};

fn wait_for_two_audits(installation: &Installation) {
    let last_run = || {
        installation
            .metric("audit_last_run_timestamp_seconds")
            .into_iter()
            .max()
    };
    wait_for("it has audited", true, || last_run() > Some(0));
    let seen = last_run().unwrap();
    wait_for("it audits again", true, || last_run() >= Some(seen + 3));
}

#[test]
fn each_namespace_keeps_a_report_that_is_written_only_on_change() {
    let Some(installation) = Installation::start(&["--audit-interval=1s"]) else {
        return;
    };
    installation.add_namespace("reported");
    installation.store(&unreviewed(&deployment("reported", "api")));
    let autoscaler = unreviewed(&hpa("reported", "api"));
    let cluster = installation.cluster();
    for kind in [WORKING_GROUP, OPEN_REPORTS] {
        cluster.register(&kind);
        let CustomKind {
            group,
            version,
            plural,
            ..
        } = kind;
        let report = || {
            cluster
                .request(
                    Method::GET,
                    &format!("/apis/{group}/{version}/namespaces/reported/{plural}/scaleguard"),
                    None,
                )
                .1
        };
        installation.store(&autoscaler.with(WINDOW, 0));
        wait_for("the finding is reported", json!(1), || {
            report()["summary"]["fail"].take()
        });
        let first = &report()["results"][0];
        assert_eq!(
            (text(&first["policy"]), text(&first["resources"][0]["name"])),
            (SHORT_WINDOW, "api")
        );

        // A write that changes nothing leaves no trace in the object, so the API server's own count must show it.
        let writes = || {
            let metrics = cluster
                .kubectl
                .run(&["get", "--raw=/metrics"])
                .assert_success()
                .stdout;
            let is_a_write = |line: &&str| {
                line.starts_with("apiserver_request_total")
                    && line.contains(group)
                    && line.contains("APPLY")
            };
            Vec::from_iter(metrics.lines().filter(is_a_write).map(String::from))
        };
        wait_for_two_audits(&installation);
        let before = writes();
        wait_for_two_audits(&installation);
        assert!(!before.is_empty() && writes() == before, "{before:?}");

        installation.patch(&path(&autoscaler), &autoscaler);
        wait_for("it is mended", json!(0), || {
            report()["summary"]["fail"].take()
        });
        installation.delete(&autoscaler);
        wait_for(
            "the report goes with the last autoscaler",
            json!(404),
            || report()["code"].take(),
        );
    }
    assert_eq!(installation.metric("permission_missing"), [0, 0]);
    for CustomKind { group, plural, .. } in [WORKING_GROUP, OPEN_REPORTS] {
        cluster
            .kubectl
            .run(&["delete", "crd", &format!("{plural}.{group}")])
            .assert_success();
    }
}

#[test]
fn no_password_reaches_an_event_a_report_a_log_or_the_audit() {
    let Some(installation) = Installation::start(&["--audit-interval=1s"]) else {
        return;
    };
    let cluster = installation.cluster();
    cluster.register(&WORKING_GROUP);
    let planted = [0, 1, 2].map(|seed| {
        let (namespace, mut passwords) = (format!("marked-{seed}"), Passwords::seeded(seed));
        installation.add_namespace(&namespace);
        let objects = passwords.objects(&namespace);
        for object in &objects {
            let outcome = cluster.kubectl.send(&["create"], object).assert_success();
            passwords.assert_none_in("a warning", &outcome.stderr);
        }
        (namespace, passwords, objects)
    });
    for (namespace, passwords, objects) in planted {
        for path in [
            format!("/api/v1/namespaces/{namespace}/events"),
            format!("/apis/wgpolicyk8s.io/v1alpha2/namespaces/{namespace}/policyreports"),
        ] {
            let read = || installation.get(&path).to_string();
            wait_for(&path, RULES.map(|_| true), || {
                RULES.map(|rule| read().contains(rule))
            });
            passwords.assert_none_in(&path, &read());
        }
        let mut audit = scaleguard();
        audit.args([
            "audit",
            "--all-warnings",
            "--explain-unchecked",
            "-n",
            &namespace,
            "--kubeconfig",
            cluster.kubeconfig(),
        ]);
        let run = Run::of(&mut audit, "");
        assert!(
            RULES.iter().all(|rule| run.stdout.contains(rule)),
            "{run:?}"
        );
        passwords.assert_none_in("the audit", &(run.stdout + &run.stderr));
        for replica in &installation.replicas {
            passwords.assert_none_in("a replica", &(replica.logs() + &replica.metrics()));
        }
        for object in &objects {
            cluster.kubectl.send(&["delete"], object).assert_success();
        }
    }
    cluster
        .kubectl
        .run(&["delete", "crd", "policyreports.wgpolicyk8s.io"])
        .assert_success();
}

#[test]
fn every_query_of_the_dashboard_finds_the_webhooks_own_metrics_in_prometheus() {
    let Some(helm) = Helm::find().filter(|_| Prometheus::is_available()) else {
        return;
    };
    let source = Prometheus::scraping(&[]);
    let url: &str = format!("--prometheus-url={}", source.url).leak();
    let Some(installation) = Installation::start(vec![url, "--audit-interval=1s"].leak()) else {
        return;
    };
    let name = "dashboard";
    installation.add_namespace(name);
    let claiming = deployment(name, "api").annotated("scaleguard.dev/uses", "dashboard=10");
    for object in [
        budget(name, 120).with(
            "/spec/measure",
            json!({"limit": "vector(120)", "used": "vector(30)"}),
        ),
        claiming,
        hpa(name, "api").with(WINDOW, 0),
    ] {
        installation.store(&unreviewed(&object));
    }
    for (gauge, value) in [
        (format!(r#"budget_claimed{{budget="{name}"}}"#), 60),
        (
            format!(r#"budget_measured_peak_used{{budget="{name}"}}"#),
            30,
        ),
        (
            format!(
                r#"audit_findings{{rule="{SHORT_WINDOW}",severity="error",namespace="{name}"}}"#
            ),
            1,
        ),
    ] {
        wait_for(&gauge, value, || installation.metric(&gauge).iter().sum());
    }

    // Two scrapes of each replica, a minute apart, with a review between them.
    let now = SystemTime::now()
        .duration_since(UNIX_EPOCH)
        .unwrap()
        .as_secs();
    let mut samples = String::new();
    for time in [now - 60, now] {
        installation.dry_run(&hpa(name, "other"));
        for (instance, replica) in installation.replicas.iter().enumerate() {
            for line in replica
                .metrics()
                .lines()
                .filter(|line| !line.starts_with('#'))
            {
                let (series, value) = line.rsplit_once(' ').unwrap();
                let (metric, labels) = series
                    .split_once('{')
                    .map_or((series, "}".into()), |(metric, rest)| {
                        (metric, format!(",{rest}"))
                    });
                samples += &format!(
                    "{metric}{{job=\"scaleguard\",instance=\"{instance}\"{labels} {value} {time}\n"
                );
            }
        }
    }
    let prometheus = Prometheus::start(&samples);
    let ask = |query: &str| {
        let query = query
            .replace("$job", "scaleguard")
            .replace("$__rate_interval", "5m");
        let request =
            reqwest::blocking::Client::new().post(format!("{}/api/v1/query", prometheus.url));
        let answer: Value = request
            .form(&[("query", query), ("time", now.to_string())])
            .send()
            .unwrap()
            .json()
            .unwrap();
        items(&answer["data"]["result"]).to_vec()
    };

    let objects = helm.render(&json!({"monitoring": {"dashboard": true}}));
    let config_map = objects
        .iter()
        .find(|object| object["metadata"]["labels"]["grafana_dashboard"] == "1")
        .unwrap();
    let dashboard: Value = text(&config_map["data"]["scaleguard.json"])
        .parse()
        .unwrap();
    assert_eq!(items(&dashboard["panels"]).len(), 14);
    for panel in items(&dashboard["panels"]) {
        let series = ask(text(&panel["targets"][0]["expr"]));
        let is_a_number =
            |series: &Value| text(&series["value"][1]).parse().is_ok_and(f64::is_finite);
        assert!(
            series.iter().any(is_a_number),
            "{}: {series:?}",
            panel["title"]
        );
        if text(&panel["title"]).starts_with("Share of each budget") {
            let own = series
                .iter()
                .find(|series| series["metric"]["budget"] == name)
                .unwrap();
            assert_eq!(own["value"][1], "0.5");
        }
        if text(&panel["title"]).contains("measured") {
            let values = items(&panel["targets"])
                .iter()
                .map(|target| ask(text(&target["expr"]))[0]["value"][1].clone());
            assert_eq!(Vec::from_iter(values), ["120", "120", "30", "60"]);
        }
    }
}
