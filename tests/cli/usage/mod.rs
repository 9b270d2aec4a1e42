//! What is sent to Prometheus, and what happens when it fails.

pub mod mock;

use std::sync::mpsc;

use jiff::Timestamp;
use serde_json::{Value, json};

use self::mock::{Answer, Mock, Request};
use crate::support::binary::scaleguard;
use crate::support::certificates::Certificates;
use crate::support::input::{folder, list};
use crate::support::json::text;
use crate::support::objects::deployment;
use crate::support::review::create;
use crate::support::server::Server;
use crate::support::usage::{RULE, api_requesting, autoscaler, documents, usage};
use crate::support::wait::{wait_for, wait_until};

fn matrix(result: Vec<Value>) -> Value {
    json!({"status": "success", "data": {"resultType": "matrix", "result": result}})
}

/// Four settled pods of `api` at 80m, last seen `age` seconds ago.
fn busy_pods(request: &Request, age: i64) -> Value {
    let [start, end, step] =
        ["start", "end", "step"].map(|key| request.form[key].parse::<i64>().unwrap());
    let instants = (start..=end.min(Timestamp::now().as_second() - age)).step_by(step as usize);
    let values: Vec<_> = instants.map(|at| json!([at, "0.08"])).collect();
    let line = |n| json!({"metric": {"pod": format!("api-7d9f8b6c5-x2x4{n}"), "container": "app"}, "values": values});
    matrix(if request.form["query"].contains("rate(") {
        (4..8).map(line).collect()
    } else {
        Vec::new()
    })
}

fn ok(body: Value) -> Answer {
    Some((200, body.to_string()))
}

fn healthy(request: &Request) -> Answer {
    ok(busy_pods(request, 0))
}

#[test]
fn the_token_headers_and_ca_are_used() {
    let files = folder(&[("token", "a-test-token\n")]);
    let certificates = Certificates::write(files.path());
    let mock = Mock::start(Some(&certificates), healthy);
    let url = format!("{}/prefix/", mock.url);

    let untrusted = usage(&url, &["-n", "shop"]);
    assert!(
        untrusted.stdout.is_empty() && untrusted.stderr.contains("certificate"),
        "{untrusted:?}"
    );
    assert!(mock.requests().is_empty());

    let token = format!(
        "--prometheus-token-file={}",
        files.path().join("token").display()
    );
    let ca = format!("--prometheus-ca-file={}", certificates.ca.display());
    let run = usage(
        &url,
        &[
            "-n",
            "shop",
            &token,
            &ca,
            "--prometheus-header=X-Scope-OrgID: prod",
            "--prometheus-header=X-Team: a:b",
        ],
    );
    assert_eq!(documents(&run).len(), 1);
    for request in mock.requests() {
        assert_eq!(request.line, "POST /prefix/api/v1/query_range HTTP/1.1");
        let sent =
            ["authorization", "x-scope-orgid", "x-team"].map(|name| request.headers[name].as_str());
        assert_eq!(sent, ["Bearer a-test-token", "prod", "a:b"]);
    }
}

#[test]
fn plain_http_needs_no_ca_bundle() {
    let mock = Mock::start(None, healthy);
    let empty = folder(&[("none.crt", "")]);
    let mut command = scaleguard();
    command
        .env("NO_PROXY", "127.0.0.1")
        .env("SSL_CERT_FILE", empty.path().join("none.crt"))
        .env("SSL_CERT_DIR", empty.path())
        .current_dir(empty.path())
        .args([
            "serve",
            "--dev",
            "--listen=127.0.0.1:0",
            "--health-listen=127.0.0.1:0",
            "--objects=objects.json",
            "--prometheus-url",
            &mock.url,
        ]);
    std::fs::write(
        empty.path().join("objects.json"),
        list(&[deployment("shop", "api")]),
    )
    .unwrap();
    let server = Server::spawn(&mut command, &empty.path().join("certs-dev/ca.crt"));
    wait_for("the source is up", 1, || server.metric("usage_source_up"));
}

#[test]
fn every_selector_holds_the_escaped_namespace_and_labels() {
    let mock = Mock::start(None, healthy);
    documents(&usage(
        &mock.url,
        &[
            "-n",
            r#"sh"op"#,
            r#"--prometheus-label=cluster=a"}\"#,
            "--prometheus-label=zone=b",
        ],
    ));
    for request in mock.requests() {
        let query = &request.form["query"];
        let escaped = query
            .matches(r#"{namespace="sh\"op",cluster="a\"}\\",zone="b","#)
            .count();
        assert!(
            escaped > 0 && escaped == query.matches('{').count(),
            "{query}"
        );
    }
}

#[test]
fn queries_grow_with_namespaces_and_not_with_workloads() {
    let queries = |namespaces: &[&str], neighbours: usize| {
        let names: Vec<_> = (0..neighbours)
            .map(|n| format!("other{n}"))
            .chain(["api".into()])
            .collect();
        let objects: Vec<_> = namespaces
            .iter()
            .flat_map(|namespace| names.iter().map(|name| deployment(namespace, name)))
            .collect();
        let files = folder(&[("objects.json", &list(&objects))]);
        let mock = Mock::start(None, healthy);
        assert_eq!(
            documents(&usage(
                &mock.url,
                &["--objects", files.path().to_str().unwrap()]
            ))
            .len(),
            namespaces.len()
        );
        mock.requests().len()
    };
    assert_eq!(
        [
            queries(&["shop"], 0),
            queries(&["shop"], 200),
            queries(&["shop", "blog"], 0)
        ],
        [21, 21, 42]
    );
}

#[test]
fn no_window_passes_the_limit_on_points() {
    let mock = Mock::start(None, healthy);
    for window in ["1h", "90d"] {
        documents(&usage(&mock.url, &["-n", "shop", "--window", window]));
    }
    for request in mock.requests() {
        let [start, end, step] =
            ["start", "end", "step"].map(|key| request.form[key].parse::<i64>().unwrap());
        assert!((0..11_000).contains(&((end - start) / step)), "{request:?}");
    }
}

/// A strict webhook that knows `shop/api` with a request of 100m.
fn serve(mock: &Mock) -> Server {
    let files = folder(&[("objects.json", &list(&[api_requesting("shop", "100m")]))]);
    Server::start(&[
        "--objects",
        files.path().to_str().unwrap(),
        "--policy",
        "strict",
        "--prometheus-url",
        &mock.url,
    ])
}

/// The response to an autoscaler that evidence from [`busy_pods`] condemns.
fn admit(server: &Server) -> Value {
    let review = json!({"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "request": create(&autoscaler("shop"))});
    server.review(&review)["response"].take()
}

fn wait_for_metric(server: &Server, prefix: &str) {
    wait_until(prefix, || {
        let metrics = server.metrics();
        if metrics.lines().any(|line| line.starts_with(prefix)) {
            Ok(())
        } else {
            Err(metrics)
        }
    });
}

#[track_caller]
fn assert_fails_open(server: &Server, reason: &str) {
    wait_for_metric(
        server,
        &format!(r#"scaleguard_usage_failures_total{{source="prometheus",reason="{reason}"}} "#),
    );
    wait_for_metric(
        server,
        r#"scaleguard_usage_source_up{source="prometheus"} 0"#,
    );
    server.wait_for_log(&[
        r#""source":"prometheus""#,
        &format!(r#""reason":"{reason}""#),
    ]);
    let response = admit(server);
    assert_eq!(response["allowed"], true, "{response}");
}

#[test]
fn a_healthy_source_is_up_and_its_evidence_denies() {
    let server = serve(&Mock::start(None, healthy));
    wait_for_metric(
        &server,
        r#"scaleguard_usage_source_up{source="prometheus"} 1"#,
    );
    let response = admit(&server);
    assert!(
        response["allowed"] == false && text(&response["status"]["message"]).contains(RULE),
        "{response}"
    );
}

#[test]
fn a_source_that_is_down_or_broken_never_denies() {
    let faults: [fn(&Request) -> Answer; 5] = [
        |_| None,
        |_| Some((503, "no healthy upstream".into())),
        |_| Some((200, "<html>Sign in</html>".into())),
        |request| {
            let mut partial = busy_pods(request, 0);
            partial["warnings"] = json!(["a store did not answer"]);
            ok(partial)
        },
        |request| {
            let mut partial = busy_pods(request, 0);
            partial["isPartial"] = true.into();
            ok(partial)
        },
    ];
    for fault in faults {
        let mock = Mock::start(None, fault);
        assert_fails_open(&serve(&mock), "unavailable");
        let run = usage(&mock.url, &["-n", "shop"]);
        assert!(
            run.stdout.is_empty()
                && run
                    .stderr
                    .contains("cannot read the usage of namespace shop"),
            "{run:?}"
        );
    }
}

#[test]
fn an_empty_source_never_denies() {
    assert_fails_open(
        &serve(&Mock::start(None, |_| ok(matrix(Vec::new())))),
        "empty",
    );
}

#[test]
fn a_stale_source_never_denies() {
    assert_fails_open(
        &serve(&Mock::start(None, |request| {
            ok(busy_pods(request, 2 * 3600))
        })),
        "stale",
    );
}

#[test]
fn an_admission_is_answered_while_a_query_hangs() {
    let (release, held) = mpsc::channel::<Answer>();
    let mock = Mock::start(None, move |_| held.recv().ok().flatten());
    let server = serve(&mock);
    wait_until("a query arrives", || {
        mock.requests().pop().ok_or_else(String::new)
    });
    assert_eq!(admit(&server)["allowed"], true);
    assert!(
        !server.metrics().contains(r#"reason="unavailable""#),
        "the admission waited for the query to fail"
    );

    drop(release);
    assert_fails_open(&server, "unavailable");
}

#[test]
fn an_answer_past_the_limit_is_refused_and_an_error_is_cut_short() {
    for (status, expected) in [
        (200, "larger than the limit of 64 MiB"),
        (500, "Prometheus answered 500"),
    ] {
        let mock = Mock::start(None, move |_| Some((status, "x".repeat(65 << 20))));
        let run = usage(&mock.url, &["-n", "shop"]);
        assert!(
            run.stderr.contains(expected) && run.stderr.len() < 1000,
            "{:.500}",
            run.stderr
        );
    }
}
