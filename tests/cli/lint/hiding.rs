//! Adding a folder that is complete in itself never removes a finding.

use std::collections::BTreeSet;

use fastrand::Rng;

use super::clusters::consumer;
use super::deployers::application;
use crate::repository::*;
use crate::support::objects::{Vary, budget};

pub const LIMIT_RANGE: &str = "\
apiVersion: v1
kind: LimitRange
metadata: {name: defaults}
spec: {limits: [{type: Container, defaultRequest: {cpu: 100m}}]}
";

fn in_namespace(manifest: &str, namespace: Option<&str>) -> String {
    let object: Value = serde_saphyr::from_str(manifest).unwrap();
    namespace
        .map_or(object.clone(), |name| {
            object.with("/metadata/namespace", name)
        })
        .to_string()
}

/// A workload with its autoscaler. The names are few, so that they meet those of the other folders.
fn add_folder(repository: &Repository, folder: &str, rng: &mut Rng) {
    let name = rng.choice(["api", "web"]).unwrap();
    let namespace = rng.choice([None, Some("shop"), Some(folder)]).unwrap();
    let rename = |manifest: &str| manifest.replace(": api", &format!(": {name}"));
    let deployment = if rng.bool() {
        without_request()
    } else {
        DEPLOYMENT.into()
    };
    let hpa = hpa_up_to(rng.choice([6, 9]).unwrap()).replace(
        "  name: api\n",
        rng.choice(["  name: api\n", "  name: api-hpa\n"]).unwrap(),
    );
    let mut manifests = vec![
        in_namespace(&rename(&deployment), namespace),
        in_namespace(&rename(&hpa), namespace.filter(|_| rng.u8(..4) > 0)),
    ];
    // A LimitRange in a namespace that other folders use would rightly apply to them.
    if namespace == Some(folder) && rng.bool() {
        manifests.push(in_namespace(LIMIT_RANGE, namespace));
    }
    repository.write(&format!("{folder}/all.yaml"), manifests.join("\n---\n"));
    match rng.u8(..8) {
        0 | 1 => drop(repository.write(
            &format!("{folder}/kustomization.yaml"),
            "resources: [all.yaml]",
        )),
        2 | 3 => {
            let application = application(folder, Value::Null).with("/spec/source/path", folder);
            repository.write(&format!("{folder}.yaml"), application.to_string());
        }
        _ => {}
    }
}

fn faults(repository: &Repository) -> BTreeSet<String> {
    let report = repository.lint(". --format json").json();
    assert_eq!(items(&report["errors"]).len(), 0, "{report:#}");
    let fault = |finding: &Value| {
        format!(
            "{} {} {:?}",
            finding["severity"],
            finding["rule"],
            place(finding)
        )
    };
    items(&report["findings"]).iter().map(fault).collect()
}

#[test]
fn an_unrelated_folder_removes_no_finding() {
    let seeds = env::var("SCALEGUARD_FOLDER_SEEDS").map_or(12, |seeds| seeds.parse().unwrap());
    let mut compared = 0;
    for seed in 0..seeds {
        let Some(repository) = Repository::with_tools(&[]) else {
            return;
        };
        let mut rng = Rng::with_seed(seed);
        let mut before = BTreeSet::new();
        for folder in ["m", "a", "z", "b"] {
            add_folder(&repository, folder, &mut rng);
            let mut after = faults(&repository);
            // Which of several definitions counts as the first depends on the others.
            after.retain(|fault| !fault.contains("duplicate-object"));
            assert!(
                before.is_subset(&after),
                "seed {seed}, folder {folder}: {before:#?} became {after:#?}"
            );
            compared += before.len();
            before = after;
        }
    }
    assert!(compared > 20, "only {compared} findings were at stake");
}

/// The demo has a budget of the same name, and its own consumer.
#[test]
fn an_unrelated_budget_removes_no_finding() {
    for seed in 0..12 {
        let Some(repository) = Repository::with_tools(&[]) else {
            return;
        };
        let mut rng = Rng::with_seed(seed);
        let add = |folder: &str, manifests: &str, form: u8| {
            repository.write(&format!("{folder}/all.yaml"), manifests);
            let application = application(folder, Value::Null)
                .with("/spec/source/path", folder)
                .with("/spec/destination/name", "prod");
            match form {
                0 => repository.write(
                    &format!("{folder}/kustomization.yaml"),
                    "resources: [all.yaml]",
                ),
                1 => repository.write(&format!("{folder}.yaml"), application.to_string()),
                _ => &repository,
            };
        };
        add("platform", &budget("db", 120).to_string(), rng.u8(..3));
        add("m", &consumer("api", rng.u64(7..13)), rng.u8(..2));
        let before = faults(&repository);
        assert!(
            before
                .iter()
                .any(|fault| fault.starts_with("\"error\" \"budget-exceeded")),
            "seed {seed}"
        );

        let own = budget("db", rng.u64(300..1000)).to_string();
        add(
            rng.choice(["a", "z"]).unwrap(),
            &joined(&[&own, &consumer("demo", 2)]),
            rng.u8(..3),
        );
        let after = faults(&repository);
        assert!(
            before.is_subset(&after),
            "seed {seed}: {before:#?} became {after:#?}"
        );
    }
}

#[test]
fn a_root_neither_hides_nor_rivals_a_plain_pair_of_the_same_name() {
    let Some(repository) = Repository::with_tools(&[
        (
            "plain/api.yaml",
            &joined(&[
                &without_request(),
                &HPA.replace("  name: api\n", "  name: scaler\n"),
            ]),
        ),
        ("demo/api.yaml", &joined(&[DEPLOYMENT, HPA])),
        ("demo/kustomization.yaml", "resources: [api.yaml]"),
    ]) else {
        return;
    };
    assert_eq!(
        findings(&repository.report(".", 1)),
        ["error cpu-request-missing /api in "]
    );
}
