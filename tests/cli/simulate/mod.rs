//! `scaleguard simulate`: the worked examples, the flags, the gates, the formats and CSV loads.

mod fleet;

use std::fs;
use std::process::Output;

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::support::binary::scaleguard;
use crate::support::objects::{Vary, deployment, hpa, scaled_object};
use crate::support::tools::tool;

const SWINGS: &str = "examples/swings/before --load bursts";
const WEB: &str = "examples/spike/web.yaml";

fn run(args: &str) -> Output {
    scaleguard()
        .arg("simulate")
        .args(args.split_whitespace())
        .output()
        .unwrap()
}

fn text(args: &str) -> String {
    let output = run(args);
    assert!(output.status.success(), "{args}: {output:?}");
    String::from_utf8(output.stdout).unwrap()
}

fn report(args: &str) -> Value {
    text(&format!("{args} --format json")).parse().unwrap()
}

fn first(args: &str) -> Value {
    report(args)["runs"][0].take()
}

fn refusal(args: &str) -> String {
    let output = run(args);
    assert_eq!(output.status.code(), Some(2), "{args}: {output:?}");
    String::from_utf8(output.stderr).unwrap()
}

fn number(value: &Value) -> i64 {
    value.as_i64().unwrap()
}

/// Each new value of a timeline's field, with its second.
fn changes(run: &Value, field: &str) -> Vec<(i64, i64)> {
    let mut all: Vec<_> = run["timeline"]
        .as_array()
        .unwrap()
        .iter()
        .map(|at| (number(&at["seconds"]), number(&at[field])))
        .collect();
    all.dedup_by_key(|(_, value)| *value);
    all
}

fn sizes(run: &Value) -> Vec<i64> {
    changes(run, "replicas")
        .into_iter()
        .map(|(_, replicas)| replicas)
        .collect()
}

struct Files(TempDir);

impl Files {
    fn new() -> Files {
        Files(TempDir::new().unwrap())
    }

    fn write(&self, name: &str, contents: impl AsRef<[u8]>) -> String {
        let path = self.0.path().join(name);
        fs::write(&path, contents).unwrap();
        path.display().to_string()
    }

    fn manifests(&self, objects: &[Value]) -> String {
        self.write(
            "all.json",
            json!({"apiVersion": "v1", "kind": "List", "items": objects}).to_string(),
        )
    }
}

#[test]
fn a_short_window_swings_and_a_long_one_still_overruns_the_budget() {
    let runs = &report(&format!("{SWINGS} --against examples/swings/damped"))["runs"];
    let before = &runs[0];
    let damped = &runs[1];
    let extremes: Vec<_> = sizes(before)
        .into_iter()
        .filter(|size| [4, 12].contains(size))
        .collect();
    assert_eq!(extremes[..5], [4, 12, 4, 12, 4]);
    assert_eq!(
        (number(&before["reversals"]), number(&damped["reversals"])),
        (9, 0)
    );
    assert!(number(&damped["overloadedSeconds"]) < number(&before["overloadedSeconds"]));
    for run in [before, damped] {
        assert_eq!(
            run["budgets"],
            json!([{"name": "orders-db", "peak": 240, "available": 120}])
        );
    }
    let fitting =
        first("examples/swings/within-budget --load bursts --within-budget --max-reversals 0");
    assert_eq!(fitting["budgets"][0]["peak"], 120);
    assert_eq!(fitting["overloadedSeconds"], damped["overloadedSeconds"]);
}

#[test]
fn start_up_cpu_drives_a_jvm_to_its_maximum_unless_it_is_guarded() {
    let peak = |variant: &str| {
        number(
            &first(&format!(
                "examples/jvm/{variant} --load examples/jvm/step.csv"
            ))["peakReplicas"],
        )
    };
    assert_eq!(
        [
            "before",
            "startup-probe",
            "damped",
            "before --startup-cpu 100m"
        ]
        .map(peak),
        [20, 6, 6, 6]
    );
}

#[test]
fn a_spike_counts_only_if_a_sync_sees_it() {
    let unseen = first(&format!("{WEB} --load examples/spike/between-syncs.csv"));
    assert_eq!(
        (sizes(&unseen), number(&unseen["overloadedSeconds"])),
        (vec![2], 5)
    );
    let seen = first(&format!("{WEB} --load examples/spike/at-a-sync.csv"));
    // The new pods have no sample at 150 s, so 6 is proposed once more and the 300 s window runs from there.
    assert_eq!(changes(&seen, "replicas"), [(0, 2), (135, 6), (450, 2)]);
}

#[test]
fn all_six_loads_run_unless_some_are_named() {
    let loads = |args| {
        report(args)["runs"]
            .as_array()
            .unwrap()
            .iter()
            .map(|run| run["load"].clone())
            .collect::<Vec<_>>()
    };
    assert_eq!(
        loads(WEB),
        ["ramp", "plateau", "spike", "bursts", "calm", "outage"]
    );
    assert_eq!(
        loads("examples/spike/web.yaml --load calm --load ramp"),
        ["calm", "ramp"]
    );
    assert!(refusal(&format!("{WEB} --load burst")).contains("bursts"));
}

#[test]
fn nothing_moves_while_the_metric_is_lost() {
    // Demand rises at 900 s, and the metric is back at 1500 s.
    assert_eq!(
        changes(&first(&format!("{WEB} --load outage")), "replicas")[1].0,
        1515
    );
}

#[test]
fn built_in_loads_span_the_observed_usage() {
    let path = "tests/cases/usage-exceeds-max/peak-needs-more.yaml";
    let report = report(&format!("{path} --load plateau"));
    assert!(report["assumptions"].to_string().contains("observed usage"));
    assert!(
        report["runs"][0]["timeline"][100]["demand"]
            .as_f64()
            .unwrap()
            > 20.0,
        "the observed peak is past the maximum"
    );
}

#[test]
fn each_assumption_has_a_flag() {
    let spike = |flags: &str| {
        first(&format!(
            "{WEB} --load examples/spike/at-a-sync.csv {flags}"
        ))
    };
    assert_eq!(changes(&spike("--metric-lag 45s"), "replicas")[1], (165, 6));
    assert_eq!(changes(&spike("--warm-up 90s"), "ready")[1], (225, 6));
    assert_eq!(sizes(&spike("--replicas 9")), [9, 6, 2]);
    assert_eq!(sizes(&spike("--sync-period 60s")), [2]);
    let capped = spike("--max-pods 4");
    assert_eq!(
        (
            number(&capped["peakPending"]),
            changes(&capped, "ready")[1].1
        ),
        (2, 4)
    );
}

#[test]
fn a_gate_passes_at_its_threshold_and_fails_below_it() {
    let args = format!("{SWINGS} --max-pods 10");
    let figures = first(&args);
    for (flag, field, unit) in [
        ("--max-reversals", "reversals", ""),
        ("--max-overloaded", "overloadedSeconds", "s"),
        ("--max-replicas", "peakReplicas", ""),
        ("--max-pending", "peakPending", ""),
    ] {
        let status = |limit: i64| {
            run(&format!("{args} {flag} {limit}{unit}"))
                .status
                .code()
                .unwrap()
        };
        assert_eq!(
            [
                status(number(&figures[field])),
                status(number(&figures[field]) - 1)
            ],
            [0, 1],
            "{flag}"
        );
    }
    let over = run(&format!("{SWINGS} --within-budget"));
    assert_eq!(over.status.code(), Some(1));
    assert!(
        String::from_utf8_lossy(&over.stdout).contains("failed: under bursts: 240 of orders-db")
    );
    assert!(refusal(&format!("{WEB} --within-budget")).contains("DownstreamBudget"));
    // What it is compared against is not gated.
    text("examples/swings/damped --load bursts --against examples/swings/before --max-reversals 0");
}

#[test]
fn the_suggested_behavior_stops_the_flapping_when_applied() {
    let files = Files::new();
    let with = |behavior: &Value| {
        files.manifests(&[
            deployment("shop", "api"),
            hpa("shop", "api").with("/spec/behavior", behavior.clone()),
        ])
    };
    let args = format!(
        "{} --load bursts --suggest",
        with(&json!({"scaleDown": {"stabilizationWindowSeconds": 0}}))
    );
    let before = report(&args);
    assert!(text(&args).contains("behavior:\n  scaleDown:\n"));
    with(&before["suggestion"]["behavior"]);
    let after = report(&args);
    assert!(
        number(&before["runs"][0]["reversals"]) > 1 && number(&after["runs"][0]["reversals"]) <= 1
    );
    assert!(
        number(&after["runs"][0]["overloadedSeconds"])
            <= number(&before["runs"][0]["overloadedSeconds"])
    );
    assert_eq!(after["suggestion"]["behavior"], Value::Null);
}

#[test]
fn one_of_several_autoscalers_must_be_named() {
    let files = Files::new();
    let keda = scaled_object("shop", "worker").with("/spec/maxReplicaCount", 9);
    let path = files.manifests(&[
        deployment("shop", "api"),
        hpa("shop", "api"),
        deployment("shop", "worker"),
        keda,
    ]);
    assert!(refusal(&path).contains("worker"));
    assert_eq!(
        ["api", "worker"].map(|name| {
            first(&format!("{path} --name {name} --load plateau"))["peakReplicas"].take()
        }),
        [6, 9]
    );
}

#[test]
fn each_metric_reads_its_own_column_and_a_lost_one_blocks_scale_down() {
    let files = Files::new();
    let queue = json!({"type": "External", "external": {"metric": {"name": "queue"}, "target": {"type": "AverageValue", "averageValue": "10"}}});
    let path = files.manifests(&[
        deployment("shop", "api"),
        hpa("shop", "api").with("/spec/metrics/-", queue),
    ]);
    let load = files.write(
        "load.csv",
        "time,queue,cpu\n0,10,0.3\n60,50,0.3\n120,,0.3\n900,10,0.3\n1200,10,0.3\n",
    );
    assert_eq!(
        changes(&first(&format!("{path} --load {load}")), "replicas"),
        [(0, 2), (75, 5), (915, 2)]
    );
}

#[test]
fn the_terminal_report_has_a_chart_figures_and_assumptions() {
    let text = text(&format!("{SWINGS} --against examples/swings/damped"));
    assert!(
        text.lines()
            .any(|line| line.contains("swings/before") && line.contains("swings/damped"))
    );
    for part in [
        "   12 │",
        "█",
        "240 of 120, over budget",
        "The controller's own",
        "serves after 90 s",
    ] {
        assert!(text.contains(part), "{part} is not in {text}");
    }
}

#[test]
fn the_html_report_is_one_file_in_which_names_stay_text() {
    let files = Files::new();
    let name = "<script>\"&";
    let autoscaler = hpa("shop", "api").with(
        "/spec/metrics/0",
        json!({"type": "Pods", "pods": {"metric": {"name": name}, "target": {"type": "AverageValue", "averageValue": "1"}}}),
    );
    let path = files.write(
        &format!("{name}.yaml"),
        format!("{}\n---\n{autoscaler}", deployment("shop", "api")),
    );
    let load = files.write(&format!("{name}.csv"), "0,1\n60,5\n600,5\n");
    let output = files.write("report.html", "");
    let gated = run(&format!(
        "{path} --load {load} --load calm --max-replicas 1 --format html --output {output}"
    ));
    assert_eq!(
        (gated.status.code(), gated.stdout.len()),
        (Some(1), 0),
        "{gated:?}"
    );
    let html = fs::read_to_string(output).unwrap();
    assert_eq!(html.matches("<svg").count(), 2);
    assert!(html.contains("&lt;script&gt;&quot;&amp;"));
    for outside in ["<script", "src=", "href=", "url("] {
        assert!(!html.contains(outside), "{outside}");
    }
}

#[test]
fn exports_of_one_load_give_one_result() {
    let files = Files::new();
    let timeline = |csv: &[u8]| {
        first(&format!("{WEB} --load {}", files.write("load.csv", csv)))["timeline"].take()
    };
    let plain = timeline(b"0,0.5\n60,1.5\n600,0.5\n");
    assert_eq!(plain[4]["demand"], 5.0);
    for csv in [
        "\u{feff}\"Time\",\"sum(rate(cpu{a=\"\"b\"\",c=\"\"d\"\"}[1m]))\"\r\n2026-03-02 09:00:00,0.5\r\n2026-03-02 09:01:00,1.5\r\n2026-03-02 09:10:00,0.5",
        "sep=,\nTime,cpu\n1772442000000,0.5\n1772442060000,1.5\n1772442600000,0.5\n",
        "Time,cpu\n1772442600,500m\n1772442060,1500m\n1772442000,500m\n",
        "Time,cpu\n2026-03-02T09:00:00Z,0.5\n2026-03-02T10:01:00+01:00,1.5\n2026-03-02T09:10:00.000Z,5E-01\n",
        "Load test;\n;\nZeit;Kerne\n09:00;0,5\n09:01;1,5\n;\n09:10;0,5\n",
        "time\tcpu\t\n0s\t0.5\t\n1m\t1.5\t\n10m\t0.5\t\n",
        "Zeit;Kerne\n02.03.2026 09:00;0,5\n02.03.2026 09:01;1,5\n02.03.2026 09:10;0,5\n",
        "Time,cpu\n3/2/2026 12:59:00 PM,0.5\n3/2/2026 1:00:00 PM,1.5\n3/2/2026 1:09:00 PM,0.5\n",
        "Time,cpu\n31/03/2026 23:59,0.5\n01/04/2026 00:00,1.5\n01/04/2026 00:09,0.5\n",
        "time,cpu,note\n0,0.5,\n60,1.5,sale starts\n600,0.5,\n",
    ] {
        assert_eq!(timeline(csv.as_bytes()), plain, "{csv}");
    }
    let utf16: Vec<_> = "\u{feff}0\t0.5\r\n60\t1.5\r\n600\t0.5\r\n"
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect();
    assert_eq!(timeline(&utf16), plain);
}

#[test]
fn a_load_that_could_be_misread_is_refused() {
    let files = Files::new();
    for (csv, why) in [
        ("time,cpu\n0,1\n60,lots\n", ":3"),
        ("time,cpu\n0,1\n60,-1\n", "not a demand"),
        ("time,cpu\n0,1\nsoon,2\n", "not a time"),
        ("time,cpu\n0,1,5\n60,2,5\n", "more cells than the header"),
        ("time,cpu\n0,\"1,500\"\n60,2\n", "thousands"),
        ("time,cpu\n0,1\n", "two or more rows"),
        ("", "two or more rows"),
        ("time\tcpu\n0\t1,500\n60\t2\n", "thousands"),
        (
            "time,cpu\n01/02/2026 09:00,1\n02/02/2026 09:00,2\n",
            "day or the month",
        ),
        ("time,pod-a,pod-b\n0,1,1\n60,2,2\n", "2 columns"),
        ("time,cpu\n0,1\n60,2\n60,3\n", "same time"),
        (
            "time,cpu\n46083.375,1\n46084.375,2\n46084.5,2\n",
            "day number",
        ),
    ] {
        let message = refusal(&format!("{WEB} --load {}", files.write("load.csv", csv)));
        assert!(message.contains(why), "{csv}: {message}");
    }
}

/// A ScaledObject of up to 10 pods, on a Redis list with `metadata`.
fn on_a_list(files: &Files, min: u32, metadata: Value) -> String {
    let queue = scaled_object("shop", "api")
        .with("/spec/minReplicaCount", min)
        .with("/spec/maxReplicaCount", 10)
        .with("/spec/cooldownPeriod", 120)
        .with(
            "/spec/triggers/0",
            json!({"type": "redis", "metadata": metadata}),
        );
    files.write(
        "api.yaml",
        format!("{}\n---\n{queue}", deployment("shop", "api")),
    )
}

#[test]
fn a_triggers_demand_is_in_the_units_of_its_threshold() {
    let files = Files::new();
    let load = files.write("load.csv", "seconds,jobs\n0,40\n600,40\n");
    for (metadata, replicas) in [
        (json!({"listLength": "10"}), 4),
        (json!({}), 8),
        (json!({"listLength": "many"}), 10),
    ] {
        let run = first(&format!("{} --load {load}", on_a_list(&files, 1, metadata)));
        assert_eq!(sizes(&run), [replicas]);
    }
    let unknown = text(&format!(
        "{} --load {load}",
        on_a_list(&files, 1, json!({"listLength": "many"}))
    ));
    assert!(unknown.contains("counts as 1"), "{unknown}");
}

#[test]
fn keda_wakes_a_workload_above_the_activation_value_and_stops_it_after_the_cooldown() {
    let files = Files::new();
    let manifests = on_a_list(
        &files,
        0,
        json!({"listLength": "10", "activationListLength": "2"}),
    );
    let load = files.write(
        "load.csv",
        "seconds,jobs\n0,0\n30,2\n100,40\n400,0\n900,0\n",
    );
    let run = first(&format!("{manifests} --load {load}"));
    // The polls are at every 30 s. The last active one is at 390 s, and the window of 300 s does not hold the step to zero.
    assert_eq!(changes(&run, "replicas"), [(0, 0), (120, 4), (510, 0)]);

    let lost = files.write("lost.csv", "seconds,jobs\n0,40\n60,\n900,\n");
    assert_eq!(sizes(&first(&format!("{manifests} --load {lost}"))), [4]);
    let spike = sizes(&first(&format!("{manifests} --load spike")));
    assert!(matches!(spike[..], [0, 1, .., 0]), "{spike:?}");
}

#[test]
fn keda_follows_its_pauses_and_its_initial_cooldown() {
    let files = Files::new();
    let replicas = |pointer: &str, value: Value, load: &str, flags: &str| {
        let queue = scaled_object("shop", "api")
            .with("/spec/minReplicaCount", 0)
            .with(
                "/spec/triggers/0",
                json!({"type": "redis", "metadata": {"listLength": "10"}}),
            )
            .with(pointer, value);
        let manifests = files.write(
            "api.yaml",
            format!("{}\n---\n{queue}", deployment("shop", "api")),
        );
        let load = files.write("load.csv", format!("seconds,jobs\n{load}"));
        changes(
            &first(&format!("{manifests} --load {load} {flags}")),
            "replicas",
        )
    };
    let (burst, quiet) = ("0,0\n100,40\n900,40\n", "0,0\n900,0\n");
    let paused = |how: &str, value: &str, flags| {
        replicas(
            "/metadata/annotations",
            json!({format!("autoscaling.keda.sh/{how}"): value}),
            burst,
            flags,
        )
    };
    assert_eq!(paused("paused-scale-out", "true", ""), [(0, 0)]);
    assert_eq!(paused("paused-replicas", "2", ""), [(0, 2)]);
    assert_eq!(paused("paused", "true", "--replicas 3"), [(0, 3)]);
    assert_eq!(paused("paused", "false", ""), [(0, 0), (120, 4)]);
    // One that was never active does not wait for its cooldown.
    assert_eq!(
        replicas("/spec/cooldownPeriod", json!(600), quiet, "--replicas 1"),
        [(0, 0)]
    );
    assert_eq!(
        replicas("/spec/initialCooldownPeriod", json!(600), quiet, ""),
        [(0, 1), (600, 0)]
    );
}

#[test]
fn a_formulas_target_takes_the_place_of_the_thresholds() {
    let files = Files::new();
    let trigger = |name| json!({"type": "redis", "name": name, "metadata": {"listLength": "1"}});
    let queue = scaled_object("shop", "api")
        .with("/spec/triggers", json!([trigger("a"), trigger("b")]))
        .with(
            "/spec/advanced/scalingModifiers",
            json!({"formula": "a + b", "target": "8"}),
        );
    let manifests = files.write(
        "api.yaml",
        format!("{}\n---\n{queue}", deployment("shop", "api")),
    );
    let load = files.write("load.csv", "seconds,jobs\n0,40\n600,40\n");
    assert_eq!(sizes(&first(&format!("{manifests} --load {load}"))), [5]);
}

const INCIDENT: &str = include_str!("../../../examples/swings/before/api.yaml");

fn suggestion(args: &str) -> Value {
    let output = run(&format!("{args} --suggest --format json"));
    serde_json::from_slice::<Value>(&output.stdout).unwrap_or_else(|_| panic!("{output:?}"))["suggestion"].take()
}

/// Runs `--suggest --write` on `path`, and checks that what it wrote is what it promised, and breaks no rule.
#[track_caller]
fn write_the_suggestion(path: &str, flags: &str) -> Value {
    let args = format!("{path} --load examples/swings/bursts.csv {flags}");
    let promised = suggestion(&args)["tradeOffs"][1].take();
    text(&format!("{args} --suggest --write"));
    let after = first(&args);
    for figure in ["reversals", "overloadedSeconds", "peakReplicas", "podHours"] {
        assert_eq!(after[figure], promised[figure], "{figure} of {promised}");
    }
    let lint = scaleguard().args(["lint", path]).output().unwrap();
    assert!(lint.status.success(), "{lint:?}");
    assert_eq!(suggestion(&args)["patches"], json!([]));
    after
}

#[test]
fn a_suggestion_fits_the_budget_whether_or_not_that_gate_is_asked_for() {
    for flags in ["", "--within-budget --max-reversals 0"] {
        let files = Files::new();
        let path = files.write(
            "api.yaml",
            INCIDENT.replace("maxReplicas: 12", "maxReplicas: 12 # the sale"),
        );
        let after = write_the_suggestion(&path, flags);
        assert!(number(&after["budgets"][0]["peak"]) <= 120);
        assert_eq!(after["reversals"], 0);
        let written = fs::read_to_string(path).unwrap();
        assert!(written.contains("maxReplicas: 4 # the sale"), "{written}");
        assert_eq!(written.lines().count(), INCIDENT.lines().count());
    }
}

#[test]
fn a_suggestion_is_written_into_an_old_hpa_a_scaled_object_and_a_kustomize_base() {
    let (workload, rest) = INCIDENT.split_once("---\n").unwrap();
    let (_, database) = rest.split_once("---\n").unwrap();
    let metadata = "metadata:\n  name: api\n  namespace: shop\n  annotations: {scaleguard.dev/uses: orders-db=20}\n";
    let target = "spec:\n  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: api}\n";
    let old = format!(
        "apiVersion: autoscaling/v1\nkind: HorizontalPodAutoscaler\n{metadata}{target}  minReplicas: 4\n  maxReplicas: 12\n  targetCPUUtilizationPercentage: 70\n"
    );
    let keda = format!(
        "apiVersion: keda.sh/v1alpha1\nkind: ScaledObject\n{metadata}{target}  minReplicaCount: 4\n  maxReplicaCount: 12\n  triggers:\n    - {{type: cpu, metricType: Utilization, metadata: {{value: '70'}}}}\n"
    );
    for autoscaler in [old, keda] {
        let files = Files::new();
        write_the_suggestion(
            &files.write(
                "api.yaml",
                format!("{workload}---\n{autoscaler}---\n{database}"),
            ),
            "--within-budget",
        );
    }

    if tool("kustomize").is_some() {
        let files = Files::new();
        files.write("api.yaml", INCIDENT);
        files.write(
            "kustomization.yaml",
            "resources: [api.yaml]\nnamespace: prod\n",
        );
        write_the_suggestion(&files.0.path().display().to_string(), "--within-budget");
    }
}

#[test]
fn a_suggestion_stays_within_a_quota() {
    let files = Files::new();
    let quota = json!({"apiVersion": "v1", "kind": "ResourceQuota", "metadata": {"name": "cpu", "namespace": "shop"}, "spec": {"hard": {"requests.cpu": "4"}}});
    let path = files.write("api.yaml", format!("{INCIDENT}---\n{quota}"));
    let after = write_the_suggestion(&path, "");
    let cores = after["cpuHours"].as_f64().unwrap() / after["podHours"].as_f64().unwrap();
    assert!(
        cores * number(&after["peakReplicas"]) as f64 <= 4.01,
        "{after}"
    );
}

#[test]
fn when_nothing_fits_it_says_what_would_have_to_give_and_writes_nothing() {
    let files = Files::new();
    let path = files.write("api.yaml", INCIDENT);
    let args = format!("{path} --load bursts --max-replicas 1 --max-overloaded 0s");
    let found = suggestion(&args);
    assert_eq!(
        (&found["fits"], &found["patches"]),
        (&json!(false), &json!([]))
    );
    assert!(
        found["summary"].to_string().contains("Nothing fits"),
        "{found}"
    );
    assert_eq!(
        run(&format!("{args} --suggest --write")).status.code(),
        Some(1)
    );
    assert_eq!(fs::read_to_string(path).unwrap(), INCIDENT);
}

#[test]
fn a_budget_that_limits_scaling_cuts_the_scale_ups() {
    let flags = "--name search --load plateau";
    let uncut = first(&format!("examples/overcommit {flags}"));
    let files = TempDir::new().unwrap();
    let running = fs::read_to_string("examples/overcommit/reports.yaml")
        .unwrap()
        .replacen("spec:\n", "spec:\n  replicas: 12\n", 1);
    fs::write(files.path().join("reports.yaml"), running).unwrap();
    let others = ["budget", "checkout", "search"]
        .map(|name| format!("examples/overcommit/{name}.yaml"))
        .join(" ");
    let crowded = format!("{others} {} {flags}", files.path().display());

    let cut = first(&crowded);
    assert!(number(&uncut["peakReplicas"]) > 6);
    assert_eq!(cut["peakReplicas"], 6);
    assert!(number(&cut["overloadedSeconds"]) > number(&uncut["overloadedSeconds"]));
    assert!(text(&crowded).contains("orders-db cuts a scale-up at 6 replicas"));
}

#[test]
fn a_budget_that_others_overspend_is_said_so() {
    let files = Files::new();
    let other = deployment("shop", "batch")
        .with("/spec/replicas", 8)
        .annotated("scaleguard.dev/uses", "orders-db=106");
    let path = files.write("api.yaml", format!("{INCIDENT}---\n{other}"));
    for format in ["text", "html"] {
        let output = run(&format!(
            "{path} --load bursts --within-budget --suggest --format {format}"
        ));
        let shown = String::from_utf8(output.stdout).unwrap();
        assert!(!shown.contains("-728"), "{shown}");
        assert!(
            shown.contains(
                "Nothing fits. The other consumers of orders-db already overspend it by 728"
            ) || shown.contains(
                "Nothing fits.\nThe other consumers of orders-db already overspend it by 728"
            ),
            "{shown}"
        );
    }
}

#[test]
fn set_gives_what_editing_the_manifest_would() {
    let files = Files::new();
    for (setting, old, new) in [
        ("maxReplicas=6", "maxReplicas: 12", "maxReplicas: 6"),
        ("minReplicas=8", "minReplicas: 4", "minReplicas: 8"),
        ("target=50%", "Utilization: 70", "Utilization: 50"),
        ("window=10m", "Seconds: 30", "Seconds: 600"),
        ("request=1", "cpu: 500m", "cpu: 1"),
    ] {
        let replicas = |path: &str, flag: &str| {
            changes(
                &first(&format!("{path} --load examples/swings/bursts.csv{flag}")),
                "replicas",
            )
        };
        let edited = replicas(&files.write("api.yaml", INCIDENT.replace(old, new)), "");
        assert_eq!(
            replicas("examples/swings/before", &format!(" --set {setting}")),
            edited,
            "{setting}"
        );
        assert_ne!(replicas("examples/swings/before", ""), edited, "{setting}");
    }
    for (setting, why) in [
        ("maxReplica=6", "maxReplicas"),
        ("maxReplicas=2", "set both"),
        ("window=2h", "at most an hour"),
        ("target=0", "above 0"),
    ] {
        assert!(
            refusal(&format!("{SWINGS} --set {setting}")).contains(why),
            "{setting}"
        );
    }
}

#[test]
fn the_html_chart_marks_overload_and_the_budget_below_a_table_of_the_loads() {
    let html = text(&format!("{SWINGS} --load calm --format html"));
    let (top, charts) = html.split_once("<svg").unwrap();
    let table = top.split_once("</table>").unwrap().0;
    assert!(
        table.contains("<td>bursts") && table.contains("<td>calm"),
        "{table}"
    );
    assert!(charts.contains("class=\"overload\"") && charts.contains("class=\"ceiling\""));
    let unbounded = text(&format!(
        "{WEB} --load calm --set minReplicas=10,maxReplicas=20 --format html"
    ));
    assert!(!unbounded.contains("class=\"ceiling\""));
}

#[test]
fn a_very_wide_load_is_refused_unless_its_cells_are_empty() {
    let files = Files::new();
    let load = |cells: &str, rows: usize| {
        let later: String = (1..rows).map(|second| format!("{second},1\n")).collect();
        format!(
            "{WEB} --load {}",
            files.write("load.csv", format!("0,1{cells}\n{later}"))
        )
    };
    assert!(refusal(&load(&",1".repeat(10_000), 100)).contains("limit of 1000 columns"));
    assert!(refusal(&load(&",1".repeat(900), 30_000)).contains("limit of 20000000"));
    assert_eq!(
        first(&load(&",".repeat(10_000), 100))["timeline"],
        first(&load("", 100))["timeline"]
    );
}
