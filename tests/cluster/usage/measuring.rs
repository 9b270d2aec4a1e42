//! A budget beside a real PostgreSQL, its exporter and Prometheus.

use std::process::Command;

use axum::Router;
use serde_json::{Value, json};
use tokio::runtime::Runtime;

use crate::harness::cluster::free_ports;
use crate::harness::installation::{Installation, path, unreviewed};
use crate::harness::postgres::Postgres;
use crate::harness::prometheus::Prometheus;
use crate::support::binary::{Run, scaleguard};
use crate::support::json::{items, text};
use crate::support::objects::{Vary, budget, deployment, hpa};
use crate::support::process::Process;
use crate::support::tools::tool;
use crate::support::wait::{wait_for, wait_until};

const RULES: [&str; 3] = [
    "budget-capacity-wrong",
    "budget-claim-stale",
    "budget-use-unexplained",
];

/// What kube-state-metrics and three pods with a pool of 30 would export. The pool is named after its connection string.
fn pods() -> String {
    let pool = |pod| {
        format!(
            "db_client_connections_max{{namespace=\"measured\",pod=\"api-7d4b9c6f58-{pod}\",pool_name=\"Password=hunter2\"}} 30\n"
        )
    };
    let replicas = "kube_deployment_status_replicas{namespace=\"measured\",deployment=\"api\"} 3\n";
    ["bcdfg", "hjklm", "npqrs"].map(pool).concat() + replicas
}

#[test]
fn a_wrong_capacity_a_low_claim_and_an_undeclared_client_are_each_reported() {
    let (Some(postgres), Some(exporter), true) = (
        Postgres::start(&["-c", "max_connections=400"]),
        tool("prometheus-postgres-exporter"),
        Prometheus::is_available(),
    ) else {
        return;
    };
    // The service holds 90, and a client with no claim 60.
    let _sessions: Vec<_> = (0..150).map(|_| postgres.connect().unwrap()).collect();
    let [exporter_port] = free_ports();
    let _exporter = Process::spawn(
        Command::new(exporter)
            .arg(format!("--web.listen-address=127.0.0.1:{exporter_port}"))
            .env(
                "DATA_SOURCE_NAME",
                format!(
                    "postgresql://postgres@127.0.0.1:{}/postgres?sslmode=disable",
                    postgres.port
                ),
            ),
    );
    let runtime = Runtime::new().unwrap();
    let listener = runtime
        .block_on(tokio::net::TcpListener::bind("127.0.0.1:0"))
        .unwrap();
    let pods_port = listener.local_addr().unwrap().port();
    let others = "pg_settings_max_connections{job=\"two\",instance=\"a\"} 1\npg_settings_max_connections{job=\"two\",instance=\"b\"} 1\n";
    runtime.spawn(
        axum::serve(
            listener,
            Router::new().fallback(move || async move { pods() + others }),
        )
        .into_future(),
    );
    let prometheus =
        Prometheus::scraping(&[("orders-db", &[exporter_port]), ("pods", &[pods_port])]);

    let url: &str = format!("--prometheus-url={}", prometheus.url).leak();
    let Some(installation) =
        Installation::start(vec![url, "--audit-interval=1s", "--usage-interval=2s"].leak())
    else {
        return;
    };
    let measure = json!({"preset": "postgres", "labels": {"job": "orders-db"}});
    let declared = budget("measured-db", 450).with("/spec/measure", measure);
    let autoscaler = |claim: u32| {
        hpa("measured", "api").annotated("scaleguard.dev/uses", &format!("measured-db={claim}"))
    };
    installation.add_namespace("measured");
    for object in [&declared, &deployment("measured", "api"), &autoscaler(10)] {
        installation.store(&unreviewed(object));
    }
    let run = |args: &[&str]| {
        let run = Run::of(
            scaleguard().args(args).args([
                url,
                "--kubeconfig",
                installation.cluster().kubeconfig(),
            ]),
            "",
        );
        assert!(!format!("{run:?}").contains("hunter2"), "{run:?}");
        run
    };
    let summary = || run(&["budgets", "measured-db", "--format=json"]).json()["budgets"][0].take();
    let in_audit = |list: &str| -> Vec<Value> {
        let audit = run(&["audit", "-A", "--format=json"]).json();
        let own = items(&audit[list])
            .iter()
            .filter(|it| RULES.contains(&text(&it["rule"])) && it.to_string().contains("measured"));
        own.cloned().collect()
    };

    let wrong = wait_until("Prometheus has scraped for a while", || {
        let summary = summary();
        let is_there = summary["measured"]["unexplained"].as_u64() >= Some(120)
            && summary["consumers"][0]["measuredPerReplica"] == 30;
        if is_there {
            Ok(summary)
        } else {
            Err(summary.to_string())
        }
    });
    let measured = &wrong["measured"];
    assert_eq!([&measured["limit"], &measured["peakExplained"]], [397, 30]);
    assert!(
        (150..155).contains(&measured["peakUsed"].as_u64().unwrap()),
        "{measured}"
    );
    let mut rules: Vec<_> = in_audit("findings")
        .iter()
        .map(|it| text(&it["rule"]).to_owned())
        .collect();
    rules.sort();
    assert_eq!(rules, RULES);
    assert!(
        run(&["audit", "-A", "--format=html"])
            .stdout
            .contains("the server allows 397")
    );
    let gauge_is = |name: &str, value: i64| {
        wait_for(name, value, || installation.metric(name).iter().sum());
    };
    gauge_is(r#"budget_measured_limit{budget="measured-db"}"#, 397);
    gauge_is(r#"budget_consumer_claimed{budget="measured-db""#, 60);
    gauge_is(r#"audit_findings{rule="budget-use-unexplained""#, 1);

    let change = |spec: Value| installation.patch(&path(&declared), &json!({"spec": spec}));
    change(json!({"capacity": 400, "reserved": 63}));
    installation.patch(&path(&autoscaler(30)), &autoscaler(30));
    assert_eq!(
        [in_audit("findings"), in_audit("unchecked")].concat(),
        [Value::Null; 0]
    );
    assert!(
        run(&["budgets", "measured-db"])
            .stdout
            .contains("an overcommit of 1.1 would have been safe")
    );
    gauge_is(r#"audit_findings{rule="budget-use-unexplained""#, 0);

    for (job, why) in [
        ("two", "finds 2 servers"),
        ("x\"} or vector(1) #", "has no series"),
    ] {
        change(json!({"measure": {"labels": {"job": job}}}));
        let said = summary()["notMeasured"].to_string();
        assert!(
            said.contains(why) && said.contains("pg_settings_max_connections"),
            "{said}"
        );
        assert_eq!(in_audit("unchecked").len(), 2);
    }
    let used = "sum(pg_stat_database_numbackends)";
    change(json!({"measure": {"preset": null, "labels": null, "limit": "500", "used": used}}));
    assert_eq!(summary()["measured"]["limit"], 500);
    installation.delete(&autoscaler(30));
    installation.delete(&declared);
}

/// Each preset on the series that its exporter has, with a second copy from another Prometheus.
#[test]
fn every_preset_reads_its_exporters_series() {
    if !Prometheus::is_available() {
        return;
    }
    let series = [
        (r#"cnpg_pg_settings_setting{name="max_connections","#, 103),
        (
            r#"cnpg_pg_settings_setting{name="superuser_reserved_connections","#,
            3,
        ),
        (r#"cnpg_backends_total{state="idle","#, 30),
        (r#"cnpg_backends_total{state="active","#, 12),
        ("pgbouncer_config_max_client_connections{", 100),
        ("pgbouncer_used_clients{", 42),
        ("mysql_global_variables_max_connections{", 100),
        ("mysql_global_status_threads_connected{", 42),
        ("redis_config_maxclients{", 100),
        ("redis_connected_clients{", 42),
    ];
    let now = jiff::Timestamp::now().as_second();
    let mut samples = String::new();
    for ((start, value), replica) in series.iter().flat_map(|it| [(it, "a"), (it, "b")]) {
        for at in (now - 7200..now).step_by(60) {
            samples += &format!(
                "{start}job=\"db\",instance=\"db\",replica=\"{replica}\"}} {value} {at}\n"
            );
        }
    }
    let prometheus = Prometheus::start(&samples);
    for preset in ["cloudnativepg", "pgbouncer", "mysql", "redis"] {
        let declared = budget("db", 100).with(
            "/spec/measure",
            json!({"preset": preset, "labels": {"job": "db"}}),
        );
        let mut command = scaleguard();
        command.args([
            "budgets",
            "--from=-",
            "--format=json",
            "--prometheus-url",
            &prometheus.url,
        ]);
        let report = Run::of(&mut command, declared.to_string()).json();
        let measured = &report["budgets"][0]["measured"];
        assert_eq!(
            [
                &measured["limit"],
                &measured["peakUsed"],
                &measured["unexplained"]
            ],
            [100, 42, 42],
            "{report:#}"
        );
    }
}
