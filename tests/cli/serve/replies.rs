//! What a reply says, and how modes change it.

use jiff::{SignedDuration, Timestamp};

use super::*;
use crate::support::objects::{budget, job, release_secret};

const SHORT: &str = "scale-down-stabilization-short";

#[test]
fn a_denial_lists_every_error_and_ends_with_an_override_that_works() {
    let webhook = Webhook::start(&[bare_api(), budget("db", 100)], "", &[]);
    let broken = api_hpa().with(WINDOW, 0).annotated(USES, "db=20");
    let sent = Timestamp::now();
    let reply = webhook.ask(&create(&broken));
    assert_eq!(reply.0["status"]["code"], 403);
    assert!(
        ["cpu-request-missing", SHORT, "budget-exceeded"]
            .iter()
            .all(|rule| reply.denies(rule)),
        "{reply:?}"
    );
    assert!(
        reply.denial().contains("Deployment") && reply.denial().contains("commit"),
        "{reply:?}"
    );

    let command = reply.denial().lines().last().unwrap().trim();
    assert!(command.starts_with("kubectl annotate "), "{command}");
    let value = |key: &str| {
        let rest = command
            .split_once(&format!("{key}="))
            .unwrap_or_else(|| panic!("no {key} in {command}"))
            .1;
        rest.trim_start_matches(['\'', '"'])
            .split(['\'', '"', ' '])
            .next()
            .unwrap()
    };
    let lasts = value("scaleguard.dev/ignore-until")
        .parse::<Timestamp>()
        .unwrap()
        .duration_since(sent);
    assert_eq!((lasts + SignedDuration::from_mins(30)).as_hours(), 4);
    let keys = [
        "scaleguard.dev/ignore",
        "scaleguard.dev/ignore-reason",
        "scaleguard.dev/ignore-until",
    ];
    let overridden = webhook.ask(&create(
        &keys
            .iter()
            .fold(broken, |object, key| object.annotated(key, value(key))),
    ));
    assert!(overridden.allowed(), "{overridden:?}");
}

#[test]
fn warnings_keep_within_the_limits_of_the_api_server() {
    let name = "a".repeat(250);
    let containers: Vec<_> = (0..60)
        .map(|n| json!({"name": format!("{n:0>60}"), "image": "app:1"}))
        .collect();
    let workload = deployment("shop", &name).with("/spec/template/spec/containers", containers);
    let webhook = Webhook::start(&[workload], "mode: warn", &[]);
    let reply = webhook.ask(&create(
        &hpa("shop", &name).annotated("scaleguard.dev/warm-up", "très\tlong\ntemps"),
    ));
    assert!(reply.only_warns("cpu-request-missing"), "{reply:?}");
    let warnings: Vec<_> = items(&reply.0["warnings"]).iter().map(text).collect();
    assert!(
        warnings
            .iter()
            .all(|line| line.chars().count() <= 256 && !line.contains(char::is_control)),
        "{warnings:#?}"
    );
    assert!(warnings.concat().chars().count() <= 4096);
}

#[test]
fn an_exempted_finding_stays_visible() {
    let webhook = Webhook::start(&[api()], "", &[]);
    let reply = webhook.ask(&create(&exempt(&api_hpa().with(WINDOW, 0), SHORT)));
    assert!(
        reply.allowed() && reply.0["auditAnnotations"].to_string().contains(SHORT),
        "{reply:?}"
    );
    webhook.0.wait_for_log(&[SHORT]);
    for key in reply.0["auditAnnotations"].as_object().unwrap().keys() {
        assert!(
            key.len() <= 63
                && key
                    .chars()
                    .all(|c| c.is_ascii_alphanumeric() || "._-".contains(c)),
            "{key} would be dropped"
        );
    }
}

#[test]
fn audit_mode_only_logs_and_counts() {
    let webhook = Webhook::start(&[bare_api()], "mode: audit", &[]);
    let reply = webhook.ask(&create(&api_hpa()));
    assert!(reply.allowed() && reply.warnings().is_empty(), "{reply:?}");
    webhook.0.wait_for_log(&["cpu-request-missing"]);
    assert!(webhook.0.metrics().contains("cpu-request-missing"));
}

#[test]
fn the_mode_flag_is_a_ceiling_over_every_override() {
    let policy = "overrides: [{match: {namespaces: [shop]}, mode: enforce}]";
    for (mode, warns) in [("warn", true), ("audit", false)] {
        let reply =
            Webhook::start(&[bare_api()], policy, &["--mode", mode]).ask(&create(&api_hpa()));
        assert!(
            reply.allowed() && reply.only_warns("cpu-request-missing") == warns,
            "{mode}: {reply:?}"
        );
    }
}

#[test]
fn a_break_glass_override_needs_all_of_its_keys() {
    let policy = "overrides: [{match: {groups: [on-call], namespaces: [shop]}, mode: warn}, {match: {users: [root]}, mode: warn}]";
    let webhook = Webhook::start(&[], policy, &[]);
    for (namespace, user, group, allowed) in [
        ("shop", "dana", "on-call", true),
        ("billing", "dana", "on-call", false),
        ("shop", "dana", "developers", false),
        ("billing", "root", "developers", true),
    ] {
        let request = create(&hpa(namespace, "api").with(WINDOW, 0))
            .with("/userInfo", json!({"username": user, "groups": [group]}));
        let reply = webhook.ask(&request);
        assert!(
            if allowed {
                reply.only_warns(SHORT)
            } else {
                reply.denies(SHORT)
            },
            "{user} of {group} in {namespace}: {reply:?}"
        );
    }
}

#[test]
fn a_dry_run_leaves_no_trace() {
    let webhook = Webhook::start(&[api()], "", &[]);
    assert!(
        webhook
            .ask(&create(&api_hpa()).with("/dryRun", true))
            .allowed()
    );
    let rival = webhook.ask(&create(&api_hpa().with("/metadata/name", "rival")));
    assert!(rival.allowed() && rival.warnings().is_empty(), "{rival:?}");
}

#[test]
fn a_refused_release_ends_with_a_command_for_each_stored_workload_or_else_with_annotations() {
    let claiming = |name, claim| deployment("shop", name).annotated(USES, claim);
    let webhook = Webhook::start(
        &[
            claiming("a", "db=1"),
            claiming("b", "db=1"),
            budget("db", 100),
        ],
        "",
        &[],
    );
    let last_line = |objects: &[Value]| {
        let release = json!({"name": "shop", "namespace": "shop", "manifest": list(objects)});
        let reply = webhook.ask(&create(&release_secret(&release, "pending-rollback")));
        reply.denial().lines().last().unwrap().to_owned()
    };
    let stored = last_line(&[claiming("a", "db=60"), claiming("b", "db=60")]);
    let annotated: Vec<_> = stored
        .split(" && ")
        .map(|command| command.split(' ').nth(5).unwrap())
        .collect();
    assert_eq!(
        annotated,
        ["deployments.apps/a", "deployments.apps/b"],
        "{stored}"
    );
    let new = last_line(&[job("shop", "load", 50).annotated(USES, "db=10")]);
    assert!(
        new.starts_with("scaleguard.dev/ignore=budget-exceeded "),
        "{new}"
    );
}
