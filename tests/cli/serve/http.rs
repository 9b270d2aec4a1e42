//! Start-up, and requests that are not reviews.

use std::fs;

use super::*;
use crate::support::binary::{Run, scaleguard};

const JSON: &str = "application/json";
const MIB: usize = 1 << 20;
const FREE_PORTS: [&str; 4] = ["--listen", "127.0.0.1:0", "--health-listen", "127.0.0.1:0"];

fn post(Webhook(server): &Webhook, content_type: &str, body: String) -> (u16, String) {
    let response = server
        .client
        .post(format!("{}/validate", server.url))
        .header("content-type", content_type)
        .body(body)
        .send()
        .unwrap();
    (response.status().as_u16(), response.text().unwrap())
}

#[test]
fn bad_requests_get_a_reason_and_the_server_lives() {
    let webhook = Webhook::start(&[bare_api()], "", &[]);
    let good = review(&create(&api_hpa()));
    for (name, content_type, body, expected) in [
        ("empty", JSON, String::new(), 400),
        ("cut short", JSON, good.to_string()[..100].into(), 400),
        ("a list", JSON, "[]".into(), 400),
        (
            "no request",
            JSON,
            good.without("/request").to_string(),
            400,
        ),
        (
            "no uid",
            JSON,
            good.without("/request/uid").to_string(),
            400,
        ),
        ("deep nesting", JSON, "[".repeat(100_000), 400),
        ("wrong content type", "text/plain", good.to_string(), 415),
        ("oversized", JSON, " ".repeat(8 * MIB + 1), 413),
    ] {
        let (status, reason) = post(&webhook, content_type, body);
        assert!(
            status == expected && !reason.is_empty(),
            "{name}: {status} {reason}"
        );
        assert!(
            webhook.ask(&good["request"]).denies("cpu-request-missing"),
            "after {name}"
        );
    }
}

#[test]
fn a_review_of_two_very_large_objects_is_judged() {
    let webhook = Webhook::start(&[api(), api_hpa()], "", &[]);
    let large = api().with("/spec/template/spec/containers/0/args", json!(["PADDING"]));
    // A debug build takes a second to serialize this much, so the padding goes in afterwards.
    let body = review(&update(&large, &large.without(RESOURCES)))
        .to_string()
        .replace("PADDING", &"x".repeat(13 * MIB / 4));
    let (status, answer) = post(&webhook, "application/json; charset=utf-8", body);
    assert!(
        status == 200 && answer.contains("[cpu-request-missing]"),
        "{status} {answer}"
    );
}

#[test]
fn an_object_that_cannot_be_judged_is_admitted_with_a_warning() {
    let webhook = Webhook::start(&[api(), api_hpa()], "", &[]);
    let reply = webhook.ask(&update(
        &api(),
        &api().with(RESOURCES, json!({"requests": {"cpu": "lots"}})),
    ));
    assert!(
        reply.allowed() && !items(&reply.0["warnings"]).is_empty(),
        "{reply:?}"
    );
}

#[test]
fn dev_writes_its_certificates_and_denies_the_example_review() {
    let cwd = folder(&[]);
    let examples = concat!(env!("CARGO_MANIFEST_DIR"), "/examples");
    let certs = cwd.path().join("certs-dev");
    let example = fs::read_to_string(format!("{examples}/review.json"))
        .unwrap()
        .parse::<Value>()
        .unwrap();
    let fixed = format!("{examples}/shop/fixed");
    for objects in [&["--objects", &fixed][..], &[]] {
        let mut command = scaleguard();
        command
            .current_dir(&cwd)
            .args(["serve", "--dev"])
            .args(FREE_PORTS)
            .args(objects);
        let server = Server::spawn(&mut command, &certs.join("ca.crt"));
        server.wait_until_ready();
        assert!(certs.join("tls.crt").is_file() && certs.join("tls.key").is_file());
        let reply = Webhook(server).ask(&example["request"]);
        assert!(reply.denies("scale-down-stabilization-short"), "{reply:?}");
        assert_eq!(
            reply.denies("budget-exceeded"),
            !objects.is_empty(),
            "{reply:?}"
        );
    }
}

#[test]
fn a_wrong_file_stops_start_up_and_is_named() {
    let cwd = folder(&[
        ("policy.yaml", "rules: {budget-exceded: {severity: off}}\n"),
        ("objects.yaml", "kind: [\n"),
        (
            "powerless.yaml",
            "overrides: [{match: {users: [a]}, rules: {pool-exceeds-database: {severity: error}}}]\n",
        ),
    ]);
    for (args, named) in [
        (["--policy", "policy.yaml"], "budget-exceded"),
        (["--objects", "objects.yaml"], "objects.yaml"),
        (
            ["--policy", "powerless.yaml"],
            "pool-exceeds-database an error",
        ),
    ] {
        let run = Run::of(
            scaleguard()
                .current_dir(&cwd)
                .args(["serve", "--dev"])
                .args(FREE_PORTS)
                .args(args),
            "",
        );
        assert!(run.status == 2 && run.stderr.contains(named), "{run:?}");
    }
}
