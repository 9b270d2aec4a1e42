//! `simulate --all` on steady loads from a stand-in for Prometheus.

use serde_json::json;

use crate::repository::*;
use crate::support::objects::{Vary, budget, deployment, hpa, scaled_object};
use crate::usage::mock::Mock;

/// Each Deployment has used these cores for so many seconds.
fn prometheus(loads: &'static [(&'static str, f64, i64)]) -> Mock {
    Mock::start(None, move |request| {
        let [start, end, step] =
            ["start", "end", "step"].map(|key| request.form[key].parse::<i64>().unwrap());
        let now = jiff::Timestamp::now().as_second();
        let series = |(name, cores, seconds): &(&str, f64, i64)| {
            let times = (start..=end)
                .step_by(step as usize)
                .filter(|at| now - at <= *seconds);
            let values = Vec::from_iter(times.map(|at| json!([at, cores.to_string()])));
            json!({"metric": {"pod": format!("{name}-5d8f7c9b6d-x2x9z")}, "values": values})
        };
        let asks_for_cpu = request.form["query"].contains("rate(");
        let result = Vec::from_iter(loads.iter().filter(|_| asks_for_cpu).map(series));
        Some((
            200,
            json!({"status": "success", "data": {"resultType": "matrix", "result": result}})
                .to_string(),
        ))
    })
}

const DAY: i64 = 86_400;

fn claiming(name: &str) -> Value {
    deployment("shop", name).annotated("scaleguard.dev/uses", "db=10")
}

fn between(name: &str, min: u64, max: u64) -> Value {
    hpa("shop", name)
        .with("/spec/minReplicas", min)
        .with("/spec/maxReplicas", max)
}

fn holding(objects: &[Value]) -> Repository {
    let repository = Repository::of(&[]);
    for (number, object) in objects.iter().enumerate() {
        repository.write(&format!("{number}.yaml"), object.to_string());
    }
    repository
}

/// The exit status, and each autoscaler's row by its name.
fn all(repository: &Repository, prometheus: &Mock, flags: &str) -> (i32, Value) {
    let mut command = repository.scaleguard(&[
        "simulate",
        ".",
        "--all",
        "--since=1d",
        "--format=json",
        "--prometheus-url",
        &prometheus.url,
    ]);
    let run = Run::of(command.args(flags.split(' ')), "");
    let report = run.json();
    let rows = items(&report["autoscalers"]).iter();
    (
        run.status,
        rows.map(|row| (text(&row["object"]["name"]), row.clone()))
            .collect(),
    )
}

#[test]
fn minutes_of_history_do_not_cut_a_maximum_to_their_peak() {
    let repository = holding(&[budget("db", 400), claiming("api"), between("api", 2, 50)]);
    let (_, rows) = all(&repository, &prometheus(&[("api", 0.5, 1200)]), "--suggest");
    assert_eq!(rows["api"]["suggested"]["maxReplicas"], 32, "{rows:#}");
}

#[test]
fn an_overspent_budget_settles_in_one_run() {
    let repository = holding(&[
        budget("db", 200),
        claiming("busy"),
        between("busy", 2, 4),
        claiming("idle"),
        between("idle", 8, 30),
    ]);
    let prometheus = prometheus(&[("busy", 3.0, DAY), ("idle", 0.3, DAY)]);
    let (_, first) = all(&repository, &prometheus, "--suggest --write");
    assert!(
        first["busy"]["suggested"]["maxReplicas"].as_u64() >= Some(10),
        "{first:#}"
    );
    repository.report(".", 0);
    let (_, second) = all(&repository, &prometheus, "--suggest");
    for name in ["busy", "idle"] {
        assert_eq!(second[name]["suggested"], Value::Null, "{second:#}");
    }
}

#[test]
fn a_threshold_still_fails_after_another_autoscaler_was_edited() {
    let repository = holding(&[
        deployment("shop", "busy"),
        between("busy", 2, 4),
        deployment("shop", "idle"),
        between("idle", 3, 30),
    ]);
    let prometheus = prometheus(&[("busy", 90.0, DAY), ("idle", 0.1, DAY)]);
    let (status, rows) = all(
        &repository,
        &prometheus,
        "--suggest --write --max-overloaded=0s --max-pods=3",
    );
    assert_eq!(rows["idle"]["suggested"]["minReplicas"], 2, "{rows:#}");
    assert_eq!(status, 1);
}

#[test]
fn a_paused_scaled_object_is_not_replayed() {
    let paused =
        scaled_object("shop", "worker").annotated("autoscaling.keda.sh/paused-replicas", "2");
    let repository = holding(&[
        deployment("shop", "worker"),
        paused,
        deployment("shop", "api"),
        hpa("shop", "api"),
    ]);
    let (_, rows) = all(
        &repository,
        &prometheus(&[("worker", 9.0, DAY), ("api", 1.0, DAY)]),
        "--suggest",
    );
    assert_eq!(
        [&rows["worker"]["note"], &rows["worker"]["suggested"]],
        [&json!("it is paused"), &Value::Null]
    );
}

#[test]
fn a_suggestion_for_a_chart_goes_into_its_values() {
    let Some(repository) = Repository::chart() else {
        return;
    };
    let template = hpa_up_to("{{ .Values.max }}").replace("'6'", "'30'");
    repository
        .write("charts/api/templates/hpa.yaml", template)
        .write(
            ".scaleguard.yaml",
            "lint: {charts: [{path: charts/api, namespace: shop}]}",
        );
    let (_, rows) = all(
        &repository,
        &prometheus(&[("api", 4.0, DAY)]),
        "--suggest --write",
    );
    let max = &rows["api"]["suggested"]["maxReplicas"];
    assert!(max.as_u64() > Some(6), "{rows:#}");
    assert_eq!(
        repository.read("charts/api/values.yaml"),
        format!("max: {max}\n")
    );
}

#[test]
fn the_manual_shows_what_a_fleet_prints() {
    let repository = holding(&[
        budget("db", 300),
        claiming("checkout"),
        between("checkout", 2, 6),
        claiming("reports"),
        between("reports", 10, 12),
        claiming("web"),
        between("web", 3, 10),
    ]);
    let prometheus = prometheus(&[
        ("checkout", 3.2, 7 * DAY),
        ("reports", 0.3, 7 * DAY),
        ("web", 1.4, 7 * DAY),
    ]);
    let mut command = repository.scaleguard(&[
        "simulate",
        ".",
        "--all",
        "--suggest",
        "--prometheus-url",
        &prometheus.url,
    ]);
    let printed = Run::of(&mut command, "").stdout;
    assert!(
        crate::docs::page_shows("docs/right-size.md", &printed),
        "{printed}"
    );
}
