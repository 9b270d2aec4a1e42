//! `simulate --all` on a week of 20 services, behind a proxy that behaves as Thanos does.

use std::collections::BTreeMap;
use std::fs;
use std::sync::Arc;

use axum::extract::State;
use axum::{Json, Router};
use parking_lot::Mutex;
use serde_json::Value;
use tokio::runtime::Runtime;

use super::report;
use crate::harness::cluster::Cluster;
use crate::harness::prometheus::Prometheus;
use crate::harness::services;
use crate::support::binary::{Run, scaleguard};
use crate::support::json::{items, text};
use crate::support::objects::{deployment, hpa};
use crate::support::process::Scratch;

type Queries = Arc<Mutex<Vec<String>>>;

/// Moves each range onto multiples of its step, and adds a harmless note.
async fn as_thanos(State((url, queries)): State<(String, Queries)>, body: String) -> Json<Value> {
    let parsed = reqwest::Url::parse(&format!("{url}/?{body}")).unwrap();
    let mut form: BTreeMap<String, String> = parsed.query_pairs().into_owned().collect();
    let step: i64 = form["step"].parse().unwrap();
    for key in ["start", "end"] {
        form.insert(
            key.into(),
            (form[key].parse::<i64>().unwrap() / step * step).to_string(),
        );
    }
    queries.lock().push(form["query"].clone());
    let sent = reqwest::Client::builder()
        .no_proxy()
        .build()
        .unwrap()
        .post(format!("{url}/api/v1/query_range"))
        .form(&form)
        .send();
    let mut answer: Value = sent.await.unwrap().json().await.unwrap();
    answer["warnings"] = ["PromQL info: metric might not be a counter"].into();
    Json(answer)
}

#[test]
fn the_fleet_is_ranked_and_its_suggestions_fit_together_and_settle() {
    if !Prometheus::is_available() {
        return;
    }
    crate::support::certificates::install_crypto();
    let week = services::week(1);
    let prometheus = Prometheus::start(&week.samples);
    let runtime = Runtime::new().unwrap();
    let listener = runtime
        .block_on(tokio::net::TcpListener::bind("127.0.0.1:0"))
        .unwrap();
    let url = format!("--prometheus-url=http://{}", listener.local_addr().unwrap());
    let queries = Queries::default();
    let proxy = Router::new()
        .fallback(as_thanos)
        .with_state((prometheus.url.clone(), queries.clone()));
    runtime.spawn(axum::serve(listener, proxy).into_future());

    let folder = Scratch::create();
    let objects = week
        .objects
        .iter()
        .cloned()
        .chain([deployment("team-0", "unseen"), hpa("team-0", "unseen")]);
    for (number, object) in objects.enumerate() {
        fs::write(
            folder.path().join(format!("{number}.yaml")),
            serde_saphyr::to_string(&object).unwrap(),
        )
        .unwrap();
    }
    let command = |args: &[&str]| {
        let mut command = scaleguard();
        command.current_dir(folder.path()).args(args);
        command
    };
    let all = |flags: &[&str]| {
        report(command(&["simulate", ".", "--all", &url]).args(flags))["autoscalers"].take()
    };
    let name = |row: &Value| text(&row["object"]["name"]).to_owned();

    // Before any edit, one autoscaler alone gets the same numbers, and so does the usage rule.
    let alone = report(&mut command(&[
        "simulate",
        ".",
        "--name=pinned-2",
        "--since=7d",
        "--suggest",
        &url,
    ]));
    let needed = alone["suggestion"]["summary"].to_string();
    let usage = Run::of(&mut command(&["usage", "--objects=.", &url]), "").stdout;
    let findings = Run::of(&mut command(&["lint", ".", "-"]), &usage).stdout;
    assert!(
        needed.contains("needs 11 replicas") && findings.contains("needs 11 replicas"),
        "{needed}\n{findings}"
    );
    assert!(findings.contains("set minReplicas to 2"), "{findings}");

    queries.lock().clear();
    let before = all(&["--suggest", "--write"]);
    assert!(
        !queries.lock().iter().any(|query| query.contains("sound")),
        "a query names a workload"
    );
    let kinds: Vec<_> = items(&before)
        .iter()
        .map(|row| name(row).split('-').next().unwrap().to_owned())
        .collect();
    assert_eq!(
        kinds[..7],
        [
            "pinned", "pinned", "flapping", "flapping", "idle", "idle", "sound"
        ],
        "{before:#}"
    );
    for row in items(&before) {
        let (name, suggested) = (name(row), &row["suggested"]);
        match name.split('-').next().unwrap() {
            "pinned" => assert!(
                row["shareAtMaximum"] == 1.0 && suggested["maxReplicas"] == 11,
                "{row:#}"
            ),
            "idle" => assert!(
                row["shareAtMinimum"] == 1.0 && suggested["minReplicas"] == 2,
                "{row:#}"
            ),
            "flapping" => assert!(
                suggested["directionChanges"].as_u64().unwrap() < 10,
                "{row:#}"
            ),
            "unseen" => assert!(
                row["cpuHours"].is_null() && text(&row["note"]).contains("has no cpu"),
                "{row:#}"
            ),
            _ => assert!(
                suggested.is_null() && items(&row["troubles"]).is_empty(),
                "{row:#}"
            ),
        }
    }

    let after = all(&["--suggest"]);
    assert_eq!([items(&before).len(), items(&after).len()], [21, 21]);
    assert!(
        items(&after).iter().all(|row| row["suggested"].is_null()),
        "{after:#}"
    );
    let cost = |rows: &Value| {
        items(rows)
            .iter()
            .filter_map(|row| row["cpuHours"].as_f64())
            .sum::<f64>()
    };
    assert!(
        cost(&after) < cost(&before),
        "{} from {}",
        cost(&after),
        cost(&before)
    );
    for row in items(&after) {
        let earlier = items(&before)
            .iter()
            .find(|it| name(it) == name(row))
            .unwrap();
        assert!(
            row["overloadedSeconds"].as_u64() <= earlier["overloadedSeconds"].as_u64(),
            "{row:#}"
        );
    }
    let budget = &report(&mut command(&["budgets", "--from=."]))["budgets"][0];
    assert!(
        budget["claimed"].as_u64().unwrap() <= budget["capacity"].as_u64().unwrap(),
        "{budget:#}"
    );

    let page = Run::of(
        &mut command(&[
            "simulate",
            ".",
            "--all",
            "--since=1d",
            "--format=html",
            &url,
        ]),
        "",
    )
    .stdout;
    assert_eq!(page.matches("<svg").count(), 20);

    let Some(cluster) = Cluster::start() else {
        return;
    };
    for (namespace, name) in [("team-0", "sound-6"), ("other", "api")] {
        cluster
            .kubectl
            .run(&["create", "namespace", namespace])
            .assert_success();
        for object in [deployment(namespace, name), hpa(namespace, name)] {
            cluster.kubectl.send(&["create"], &object).assert_success();
        }
    }
    for (scope, expected) in [("-A", &["sound-6", "api"][..]), ("-nteam-0", &["sound-6"])] {
        let flags = [
            "simulate",
            "--all",
            scope,
            "--since=1d",
            &url,
            "--kubeconfig",
            cluster.kubeconfig(),
        ];
        let rows = report(&mut command(&flags))["autoscalers"].take();
        assert_eq!(Vec::from_iter(items(&rows).iter().map(name)), expected);
    }
}
