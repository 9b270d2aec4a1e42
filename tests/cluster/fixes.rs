//! What `lint --fix` writes, as the real API server takes it.

use std::fs;

use serde_json::{Value, json};

use crate::harness::cluster::Cluster;
use crate::support::binary::{Run, lint_command};
use crate::support::helm::parse;
use crate::support::input::folder;
use crate::support::objects::Vary;

/// The HPAs of a file that are in an old API version, before and after `--fix`. One in `autoscaling/v1` is converted only to be given
/// a window, which is an unsafe fix. The other unsafe ones would change its metrics.
fn converted(text: &str) -> Vec<(Value, Value)> {
    let policy = "kind: Policy\nrules: {target-out-of-range: {severity: off}, target-unreachable: {severity: off}}";
    let files = folder(&[("case.yaml", text), (".scaleguard.yaml", policy)]);
    let path = files.path().join("case.yaml");
    let mut lint = lint_command(&["case.yaml", "--fix", "--unsafe-fixes"]);
    Run::of(lint.current_dir(files.path()), "");
    let fixed = fs::read_to_string(path).unwrap();
    if fixed == text {
        return Vec::new();
    }
    let pairs = parse(text).into_iter().zip(parse(&fixed));
    pairs
        .filter(|(old, new)| old["apiVersion"] != new["apiVersion"])
        .collect()
}

#[test]
fn the_api_server_accepts_each_converted_hpa_and_converts_v1_the_same_way() {
    let Some(cluster) = Cluster::shared() else {
        return;
    };
    let stored = |hpa: &Value| {
        let args = [
            "create",
            "--dry-run=server",
            "--validate=strict",
            "--output=json",
        ];
        let outcome = cluster
            .kubectl
            .send(&args, &hpa.with("/metadata/namespace", "default"))
            .assert_success();
        outcome.stdout.parse::<Value>().unwrap()
    };
    let mut versions = Vec::new();
    for entry in ignore::WalkBuilder::new("tests/cases")
        .add("tests/data")
        .max_depth(Some(2))
        .build()
    {
        let text = fs::read_to_string(entry.unwrap().path()).unwrap_or_default();
        if !text.contains("autoscaling/v1") && !text.contains("autoscaling/v2beta") {
            continue;
        }
        for (old, new) in converted(&text) {
            let accepted = stored(&new);
            // This API server no longer serves the beta versions, but v1's annotation holds metrics as v2beta1 wrote them.
            let as_v1 = match old["apiVersion"].as_str().unwrap() {
                "autoscaling/v1" => Some(old.clone()),
                "autoscaling/v2beta1" => Some(
                    old.with("/apiVersion", "autoscaling/v1")
                        .without("/spec/metrics")
                        .annotated(
                            "autoscaling.alpha.kubernetes.io/metrics",
                            &old["spec"]["metrics"].to_string(),
                        ),
                ),
                _ => None,
            };
            if let Some(as_v1) = as_v1 {
                let name = format!("converted-{}", versions.len());
                let as_v1 = as_v1
                    .with("/metadata/name", name.as_str())
                    .with("/metadata/namespace", "default");
                cluster.kubectl.send(&["create"], &as_v1).assert_success();
                let read = cluster.kubectl.run(&[
                    "get",
                    "hpa.v2.autoscaling",
                    &name,
                    "--namespace=default",
                    "--output=json",
                ]);
                let theirs: Value = read.assert_success().stdout.parse().unwrap();
                assert_eq!(
                    accepted["spec"]["metrics"], theirs["spec"]["metrics"],
                    "{old}"
                );
                cluster.kubectl.send(&["delete"], &as_v1).assert_success();
            }
            versions.push(old["apiVersion"].clone());
        }
    }
    for version in [
        "autoscaling/v1",
        "autoscaling/v2beta1",
        "autoscaling/v2beta2",
    ] {
        assert!(versions.contains(&json!(version)), "{versions:?}");
    }
}
