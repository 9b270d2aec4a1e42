//! The bounds that keep large inputs quick lose no finding.

use serde_json::Value;

use super::lint;
use crate::support::input::{folder, lint_stdin, list};
use crate::support::json::items;
use crate::support::objects::{Vary, deployment, hpa};

fn of_rule<'a>(report: &'a Value, rule: &str) -> Vec<&'a Value> {
    items(&report["findings"])
        .iter()
        .filter(|finding| finding["rule"] == rule)
        .collect()
}

#[test]
fn each_of_many_folders_pairs_its_own_workload_and_autoscaler() {
    let mut files = Vec::new();
    for number in 0..100 {
        let mut workload = deployment("shop", "x").with(
            "/spec/template/spec/containers/0/name",
            format!("app-{number}"),
        );
        if number % 10 == 3 {
            workload = workload.without("/spec/template/spec/containers/0/resources");
        }
        files.push((format!("f{number}/workload.json"), workload.to_string()));
        files.push((
            format!("f{number}/scaling/hpa.json"),
            hpa("shop", "x").to_string(),
        ));
    }
    let files: Vec<_> = files
        .iter()
        .map(|(name, text)| (name.as_str(), text.as_str()))
        .collect();
    let report = lint(&[folder(&files).path().to_str().unwrap(), "--format=json"]).json();
    let missing = of_rule(&report, "cpu-request-missing");
    assert_eq!(missing.len(), 10);
    for finding in missing {
        let place = finding["location"]["file"]
            .as_str()
            .unwrap()
            .trim_end_matches("workload.json");
        assert!(
            place.ends_with("3/") && finding["related"].to_string().contains(place),
            "{finding}"
        );
    }
}

#[test]
fn a_misspelt_target_is_found_among_hundreds() {
    let mut objects: Vec<_> = (0..300)
        .flat_map(|number| {
            ["a", "z"].map(|letter| deployment("shop", &format!("{letter}-{number}")))
        })
        .collect();
    objects.extend([deployment("shop", "checkout"), hpa("shop", "chekout")]);
    let report = lint_stdin(list(&objects), &[]).json();
    assert!(
        report["findings"]
            .to_string()
            .contains(r#"did you mean \"checkout\""#),
        "{}",
        report["findings"]
    );
}

#[test]
fn every_autoscaler_on_one_shared_selector_is_in_a_conflict() {
    let shared = |name: &str| {
        deployment("shop", name)
            .with("/spec/selector/matchLabels/app", "same")
            .with("/spec/template/metadata/labels/app", "same")
    };
    let names: Vec<_> = (0..60).map(|number| format!("api-{number:02}")).collect();
    let objects: Vec<_> = names
        .iter()
        .flat_map(|name| [shared(name), hpa("shop", name)])
        .collect();
    let report = lint_stdin(list(&objects), &[]).json();
    let conflicts = of_rule(&report, "autoscaler-conflict");
    // Each pair is reported at the later of the two.
    for name in &names[1..] {
        assert!(
            conflicts
                .iter()
                .any(|finding| finding["object"]["name"] == *name),
            "{name}"
        );
    }
}

#[test]
fn rivals_on_a_workload_that_is_defined_twice_are_reported_as_if_it_were_defined_once() {
    let conflicts = |definitions: usize| {
        let mut objects = vec![deployment("shop", "api"); definitions];
        objects
            .extend((0..300).map(|number| {
                hpa("shop", "api").with("/metadata/name", format!("rival-{number}"))
            }));
        of_rule(
            &lint_stdin(list(&objects), &[]).json(),
            "autoscaler-conflict",
        )
        .len()
    };
    assert!(conflicts(1) >= 299);
    assert_eq!(conflicts(2), conflicts(1));
}
