//! Which roots draw from one budget, and that every command gives the same answer.

use std::collections::BTreeSet;

use fastrand::Rng;
use serde_json::json;

use super::deployers::application;
use super::flux::kustomization;
use crate::repository::*;
use crate::support::objects::{Vary, budget};

/// A workload that claims 20 a replica of `db`.
pub fn consumer(name: &str, max: u64) -> String {
    let hpa = hpa_up_to(max).replace("max-replicas: '6'", "uses: db=20");
    joined(&[DEPLOYMENT, &hpa]).replace(": api", &format!(": {name}"))
}

impl Repository {
    fn root(&self, folder: &str, manifests: &str) -> &Self {
        self.write(&format!("{folder}/all.yaml"), manifests).write(
            &format!("{folder}/kustomization.yaml"),
            "resources: [all.yaml]",
        )
    }

    /// A plain folder, with an Application that sends it to `destination`.
    fn deployed(&self, folder: &str, manifests: &str, destination: &Value) -> &Self {
        let application = application(folder, Value::Null)
            .with("/spec/source/path", folder)
            .with("/spec/destination", destination.with("/namespace", "shop"));
        self.write(&format!("{folder}/all.yaml"), manifests)
            .write(&format!("{folder}.yaml"), application.to_string())
    }

    fn run(&self, args: &str) -> Run {
        Run::of(&mut self.scaleguard(&Vec::from_iter(args.split(' '))), "")
    }

    /// Each as `CLUSTER CLAIMED/CAPACITY`.
    fn totals(&self) -> Vec<String> {
        let listed = self.run("budgets --from . --format json").json();
        let line = |budget: &Value| {
            let demands = items(&budget["consumers"])
                .iter()
                .map(|each| each["demand"].as_u64().unwrap());
            assert_eq!(budget["claimed"], demands.sum::<u64>(), "{budget}");
            let cluster = budget["cluster"].as_str().unwrap_or_default();
            format!("{cluster} {}/{}", budget["claimed"], budget["capacity"])
        };
        items(&listed["budgets"]).iter().map(line).collect()
    }
}

/// Those of `budget-exceeded`, each as `SEVERITY: MESSAGE; HELP`.
fn breaches(repository: &Repository) -> Vec<String> {
    let report = repository.lint(". --format json").json();
    assert_eq!(report["errors"], json!([]));
    let all = items(&report["findings"]).iter();
    let line = |finding: &Value| {
        let [severity, message, help] =
            ["severity", "message", "help"].map(|key| text(&finding[key]));
        format!("{severity}: {message}; {help}")
    };
    all.filter(|finding| finding["rule"] == "budget-exceeded")
        .map(line)
        .collect()
}

#[track_caller]
fn assert_all_have(lines: &[String], count: usize, parts: &[&str]) {
    let has_all = |line: &String| parts.iter().all(|part| line.contains(part));
    assert!(
        lines.len() == count && lines.iter().all(has_all),
        "{parts:?} {lines:#?}"
    );
}

#[test]
fn applications_with_one_destination_are_added_up() {
    let (prod, in_cluster) = (
        json!({"name": "prod"}),
        json!({"server": "https://kubernetes.default.svc"}),
    );
    for (first, second, severity, totals) in [
        (&prod, &prod, Some("error"), &["prod 160/120"][..]),
        (
            &prod,
            &json!({"name": "staging"}),
            None,
            &["prod 80/120", "staging 80/120"],
        ),
        (
            &in_cluster,
            &json!({"name": "in-cluster"}),
            Some("warning"),
            &["in-cluster 160/120"],
        ),
        (
            &json!({}),
            &json!({}),
            None,
            &["Application/api 80/120", "Application/web 80/120"],
        ),
    ] {
        let repository = Repository::of(&[("db.yaml", &budget("db", 120).to_string())]);
        repository
            .deployed("api", &consumer("api", 4), first)
            .deployed("web", &consumer("web", 4), second);
        let parts = [
            severity.unwrap_or_default(),
            "160 in all",
            " in Application/",
        ];
        assert_all_have(&breaches(&repository), severity.map_or(0, |_| 2), &parts);
        assert_eq!(repository.totals(), totals);
        let strict = repository.lint(". --fail-on never --fail-on-unchecked=budget-exceeded");
        assert_eq!(strict.status == 1, severity.is_none(), "{strict:?}");
    }
}

#[test]
fn one_destination_runs_a_workload_once_and_takes_its_own_definition_of_a_budget() {
    let (prod, staging) = (json!({"name": "prod"}), json!({"name": "staging"}));
    let repository = Repository::of(&[]);
    repository
        .deployed("small", &budget("db", 120).to_string(), &prod)
        .deployed("large", &budget("db", 1000).to_string(), &staging)
        .deployed("api", &consumer("api", 4), &prod)
        .deployed("again", &consumer("api", 4), &prod)
        .deployed("test", &consumer("api", 40), &staging);
    assert_eq!(breaches(&repository), [""; 0]);
    assert_eq!(repository.totals(), ["prod 80/120", "staging 800/1000"]);
    repository.deployed("web", &consumer("web", 4), &prod);
    assert_all_have(&breaches(&repository), 3, &["error", "160 in all"]);
}

#[test]
fn the_roots_of_a_flux_cluster_folder_are_added_up() {
    let Some(repository) = Repository::with_tools(&[("db.yaml", &budget("db", 120).to_string())])
    else {
        return;
    };
    repository
        .root("api", &consumer("api", 4))
        .root("web", &consumer("web", 4));
    let of = |folder: &str| kustomization(json!({"path": folder})).with("/metadata/name", folder);
    for cluster in ["dev", "prod"] {
        repository.write(
            &format!("clusters/{cluster}/api.yaml"),
            of("api").to_string(),
        );
    }
    repository.write("clusters/prod/web.yaml", of("web").to_string());
    assert_all_have(&breaches(&repository), 2, &["error", "160 in all"]);
    assert_eq!(
        repository.totals(),
        ["clusters/dev 80/120", "clusters/prod 160/120"]
    );

    let remote = of("web").with("/spec/kubeConfig", json!({"secretRef": {"name": "edge"}}));
    repository.write("clusters/prod/web.yaml", remote.to_string());
    assert_eq!(breaches(&repository), [""; 0]);
}

#[test]
fn two_regions_of_a_group_both_count_and_what_they_share_counts_once() {
    let policy = format!("{POLICY}clusters: {{prod: [eu, us, mail]}}");
    let Some(repository) = Repository::with_tools(&[
        ("db.yaml", &budget("db", 200).to_string()),
        (".scaleguard.yaml", &policy),
    ]) else {
        return;
    };
    repository
        .root("eu", &consumer("api", 4))
        .root("us", &consumer("api", 5))
        .root("mail", &consumer("mail", 3));
    assert_all_have(&breaches(&repository), 3, &["error", "240 in all"]);
    let all = findings(&repository.report(".", 1));
    assert!(
        all.iter()
            .all(|finding| finding.contains("budget-exceeded")),
        "{all:#?}"
    );
    assert_eq!(repository.totals(), ["prod 240/200"]);
}

#[test]
fn a_breach_of_only_the_smaller_of_two_definitions_warns_and_names_both() {
    let Some(repository) = Repository::with_tools(&[]) else {
        return;
    };
    repository
        .root("platform/prod", &budget("db", 400).to_string())
        .root("platform/staging", &budget("db", 120).to_string());
    for (max, parts) in [
        (
            12,
            &["warning", "allows 120", "platform/prod", "platform/staging"][..],
        ),
        (21, &["error", "allows 400"]),
    ] {
        assert_all_have(
            &breaches(repository.root("apps", &consumer("api", max))),
            1,
            parts,
        );
    }
    assert_eq!(
        breaches(repository.root("apps", &consumer("api", 6))),
        [""; 0]
    );
}

#[test]
fn every_command_keeps_two_overlays_apart() {
    let Some(repository) = Repository::with_tools(&[]) else {
        return;
    };
    let exempted = consumer("api", 50).replace(
        "uses: db=20",
        "uses: db=20, scaleguard.dev/ignore: replicas-pinned, scaleguard.dev/ignore-reason: moving",
    );
    repository
        .root("platform", &budget("db", 120).to_string())
        .root("prod", &exempted)
        .root("staging", &consumer("api", 2));
    assert_eq!(repository.totals(), ["prod 1000/120", "staging 40/120"]);
    let exemptions = repository.run("exemptions --from . --format json").json();
    assert_eq!(only(&exemptions["exemptions"])["cluster"], "prod");

    for command in [
        "view --from .",
        "simulate . --load=calm",
        "serve --dev --objects .",
    ] {
        let run = repository.run(command);
        assert!(
            run.status == 2 && run.stderr.contains("both prod and staging"),
            "{run:?}"
        );
        let run = repository.run(&format!("{command} --cluster test"));
        assert!(
            run.status == 2 && run.stderr.contains("platform, prod, staging"),
            "{run:?}"
        );
    }
    for (cluster, max) in [("prod", 50), ("staging", 2)] {
        let view = repository
            .run(&format!("view --from . --cluster {cluster}"))
            .json();
        assert_eq!(view["autoscaler"]["maxReplicas"], max);
    }

    repository.write(
        ".scaleguard.yaml",
        format!("{POLICY}lint: {{exclude: [prod]}}"),
    );
    assert_eq!(repository.totals(), ["staging 40/120"]);
    assert_eq!(repository.run("simulate . --load=calm").status, 0);
}

/// The budget is too small for any consumer, so that `lint` has to say each total.
#[test]
fn lint_budgets_and_the_page_give_the_totals_that_were_deployed() {
    for seed in 0..20 {
        let mut rng = Rng::with_seed(seed);
        let repository = Repository::of(&[("db.yaml", &budget("db", 1).to_string())]);
        let is_one_group = rng.bool();
        if is_one_group {
            repository.write(
                ".scaleguard.yaml",
                format!("{POLICY}clusters: {{all: ['Application/*']}}"),
            );
        }
        let mut by_destination = [0; 3];
        let mut taken = BTreeSet::new();
        for number in 0..rng.usize(2..8) {
            let (name, destination) = (rng.choice(["api", "web", "mail"]).unwrap(), rng.usize(..3));
            if taken.insert((name, destination)) {
                let max = rng.u64(2..30);
                let sent_to = json!({"name": format!("region-{destination}")});
                repository.deployed(&format!("app-{number}"), &consumer(name, max), &sent_to);
                by_destination[if is_one_group { 0 } else { destination }] += 20 * max;
            }
        }
        let expected: BTreeSet<_> = by_destination
            .into_iter()
            .filter(|total| *total > 0)
            .collect();

        let numbers = |pattern: &str, text: &str| -> BTreeSet<u64> {
            let pattern = regex::Regex::new(pattern).unwrap();
            pattern
                .captures_iter(text)
                .map(|found| found[1].parse().unwrap())
                .collect()
        };
        let by_lint = breaches(&repository).join("\n");
        let page = repository.lint(". --format html").stdout;
        assert_eq!(
            numbers(r"(\d+) (?:in all|connections), but", &by_lint),
            expected,
            "seed {seed}"
        );
        assert_eq!(
            numbers(r"(\d+)/1\b", &repository.totals().join("\n")),
            expected,
            "seed {seed}"
        );
        assert_eq!(numbers(r"db: (\d+) of 1 ", &page), expected, "seed {seed}");
    }
}
