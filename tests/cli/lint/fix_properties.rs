//! What must hold after `--fix`, for every case file in each way that editors save it.

use std::collections::BTreeSet;

use fastrand::Rng;
use rayon::prelude::*;
use serde_json::json;
use similar::{ChangeTag, TextDiff};

use crate::repository::*;
use crate::support::objects::{Vary, deployment, hpa, scaled_object};

const FIX: &str = "case.yaml --fix --unsafe-fixes --policy policy.yaml --format json";

/// Each case file, with further faults that have fixes.
fn fixtures() -> Vec<(String, String)> {
    let entries = ignore::WalkBuilder::new("tests/cases")
        .add("tests/data")
        .max_depth(Some(2))
        .sort_by_file_name(Ord::cmp)
        .build();
    let paths = entries.map(|entry| entry.unwrap().into_path());
    let mut fixtures = Vec::new();
    for path in paths.filter(|path| {
        path.extension()
            .is_some_and(|extension| extension == "yaml")
    }) {
        let Ok(text) = fs::read_to_string(&path) else {
            continue;
        };
        let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n");
        let faulty = text
            .replace(
                "stabilizationWindowSeconds: 300",
                "stabilizationWindowSeconds: 10",
            )
            .replace("autoscaling/v2\n", "autoscaling/v2beta2\n");
        fixtures.push((path.display().to_string(), faulty));
    }
    fixtures
}

const WAYS_TO_SAVE: usize = 5;

fn saved(text: &str, way: usize) -> Vec<u8> {
    let marked = format!("\u{feff}{text}");
    match way {
        0 => text.replace('\n', "\r\n").into(),
        1 => marked.into(),
        2 => marked
            .replace('\n', "\r\n")
            .encode_utf16()
            .flat_map(u16::to_le_bytes)
            .collect(),
        3 => marked.encode_utf16().flat_map(u16::to_be_bytes).collect(),
        _ => text.trim_end().into(),
    }
}

fn with_comments(text: &str, rng: &mut Rng) -> String {
    // A comment inside a block scalar or JSON would be part of the value.
    if text.contains(": |") || text.contains(": >") || text.contains("\":") {
        return text.into();
    }
    let line = |(number, line): (usize, &str)| match rng.u8(..4) {
        0 if !line.contains('#') && line.contains(':') => format!("{line} # note-{number}\n"),
        1 => format!("# note-{number}\n{line}\n"),
        _ => format!("{line}\n"),
    };
    text.lines().enumerate().map(line).collect()
}

fn repository_of(bytes: impl AsRef<[u8]>) -> Repository {
    let policy =
        "rules: {scale-down-undrained: {severity: warning}, min-replicas-low: {severity: warning}}";
    let repository = Repository::of(&[("policy.yaml", policy)]);
    repository.write("case.yaml", bytes);
    repository
}

fn words(text: &str) -> Vec<&str> {
    text.split(|c: char| c.is_whitespace() || ":,{}[]\"'".contains(c))
        .filter(|word| !word.is_empty())
        .collect()
}

/// A line may go or change only if it holds a word of a field whose value changed. No comment may go.
fn assert_nothing_else_changed(name: &str, before: &str, after: &str) {
    let tree = |text| {
        serde_saphyr::from_multiple::<Value>(text)
            .ok()
            .map(Value::from)
    };
    let (Some(old), Some(new)) = (tree(before), tree(after)) else {
        return;
    };
    let mut changed = String::new();
    for operation in json_patch::diff(&old, &new).0 {
        let path = operation.path();
        // To add to a flow map changes the line of its key, or of its last entry.
        let around = path
            .resolve(&old)
            .or_else(|_| path.parent().unwrap().resolve(&old))
            .unwrap();
        changed += &format!(
            " {} {around}",
            path.as_str().replace('/', " ").replace("~1", "/")
        );
    }
    let changed = words(&changed);
    for change in TextDiff::from_lines(before, after)
        .iter_all_changes()
        .filter(|change| change.tag() == ChangeTag::Delete)
    {
        let line = change.value();
        let is_moved = after.lines().any(|other| other.trim() == line.trim());
        assert!(
            is_moved || words(line).iter().any(|word| changed.contains(word)),
            "{name}: changed {line:?}\n{after}"
        );
        if let Some((_, comment)) = line.split_once('#') {
            assert!(
                after.contains(&format!("#{comment}")),
                "{name}: lost {line:?}\n{after}"
            );
        }
    }
}

/// The rules whose findings were fixed.
fn check(seed: usize, name: &str, text: &str) -> Vec<String> {
    let mut rng = Rng::with_seed(seed as u64);
    let text = with_comments(text, &mut rng);
    let repository = repository_of(&text);
    let before = repository
        .lint("case.yaml --policy policy.yaml --format json")
        .json();
    let has_fix = |finding: &&Value| finding["fixSafety"].is_string();
    let run = repository.lint(FIX);
    let (after, fixed) = (run.json(), repository.read("case.yaml"));
    if !items(&before["findings"])
        .iter()
        .any(|finding| has_fix(&finding))
    {
        assert_eq!(fixed, text, "{name}");
        return Vec::new();
    }

    assert!(
        !run.stderr.contains("something else in the file"),
        "{name}: {}",
        run.stderr
    );
    assert_eq!(
        after["errors"].as_array().unwrap().len(),
        before["errors"].as_array().unwrap().len(),
        "{name}"
    );
    for left in items(&after["findings"]) {
        let is_refused = run.stderr.contains(&format!(
            "not fixed: {} ",
            crate::repository::text(&left["rule"])
        ));
        assert!(!has_fix(&left) || is_refused, "{name}: {left} is left");
        let was_an_error = |old: &Value| {
            old["severity"] == "error"
                && old["rule"] == left["rule"]
                && old["object"]["name"] == left["object"]["name"]
        };
        assert!(
            left["severity"] != "error" || items(&before["findings"]).iter().any(was_an_error),
            "{name}: {left} is new"
        );
    }
    assert_nothing_else_changed(name, &text, &fixed);
    repository.lint(FIX);
    assert_eq!(
        repository.read("case.yaml"),
        fixed,
        "{name}: a second run changed it"
    );

    // Each run takes a twentieth of a second, so only the file with the most edits is saved in every way.
    let chosen = rng.usize(..WAYS_TO_SAVE);
    for way in (0..WAYS_TO_SAVE).filter(|way| *way == chosen || name.ends_with("old-versions.yaml"))
    {
        let variant = repository_of(saved(&text, way));
        variant.lint(FIX);
        let bytes = fs::read(variant.path("case.yaml")).unwrap();
        assert!(
            bytes == saved(&fixed, way),
            "{name}, saved in way {way}:\n{}",
            String::from_utf8_lossy(&bytes)
        );
    }
    let is_gone = |old: &&Value| {
        items(&after["findings"])
            .iter()
            .all(|left| left["fingerprint"] != old["fingerprint"])
    };
    items(&before["findings"])
        .iter()
        .filter(has_fix)
        .filter(is_gone)
        .map(|old| crate::repository::text(&old["rule"]).into())
        .collect()
}

#[test]
fn fixes_converge_cause_no_error_and_keep_every_other_byte() {
    let fixtures = fixtures();
    let each = fixtures.par_iter().enumerate();
    let rules: BTreeSet<_> = each
        .flat_map_iter(|(seed, (name, text))| check(seed, name, text))
        .collect();
    assert!(rules.len() >= 17, "too few rules were fixed: {rules:?}");
}

/// An autoscaler in any version, with any of the forms of `behavior` that have no scale-down window.
fn random_autoscaler(rng: &mut Rng) -> Value {
    let rate = json!({"policies": [{"type": "Pods", "value": rng.u8(1..9), "periodSeconds": rng.u8(15..90)}]});
    let behaviors = [
        Value::Null,
        json!({}),
        json!({"scaleUp": rate}),
        json!({"scaleDown": rate}),
        json!({"scaleUp": rate.with("/stabilizationWindowSeconds", 30), "scaleDown": rate}),
    ];
    let behavior = rng.choice(behaviors).unwrap();
    let (max, target) = (rng.u8(4..40), rng.u8(30..90));
    let nested = hpa("shop", "api").with("/spec/maxReplicas", max);
    let flat = nested.without("/spec/behavior").annotated(
        "autoscaling.alpha.kubernetes.io/behavior",
        &behavior.to_string(),
    );
    let metrics = [
        json!({"type": "Resource", "resource": {"name": "cpu", "targetAverageUtilization": target}}),
        json!({"type": "Resource", "resource": {"name": "cpu", "targetAverageValue": "300m"}}),
        json!({"type": "Pods", "pods": {"metricName": "rps", "targetAverageValue": target, "selector": {"matchLabels": {"a": "b"}}}}),
        json!({"type": "External", "external": {"metricName": "queue", "targetValue": target}}),
        json!({"type": "External", "external": {"metricName": "queue", "targetAverageValue": target}}),
        json!({"type": "Object", "object": {"target": {"kind": "Service", "name": "api"}, "metricName": "rps", "targetValue": 1, "averageValue": target}}),
    ];
    match rng.u8(..6) {
        0 => nested.with("/spec/behavior", behavior),
        1 => nested
            .with("/spec/behavior", behavior)
            .with("/apiVersion", "autoscaling/v2beta2"),
        2 => flat
            .without("/spec/metrics")
            .with("/spec/targetCPUUtilizationPercentage", target)
            .with("/apiVersion", "autoscaling/v1"),
        3 => scaled_object("shop", "api")
            .with("/spec/maxReplicaCount", max)
            .with(
                "/spec/advanced/horizontalPodAutoscalerConfig/behavior",
                behavior,
            ),
        _ => flat
            .with("/spec/metrics/0", rng.choice(metrics).unwrap())
            .with("/apiVersion", "autoscaling/v2beta1"),
    }
}

fn random_manifests(rng: &mut Rng) -> String {
    let objects = [deployment("shop", "api"), random_autoscaler(rng)];
    objects
        .map(|object| serde_saphyr::to_string(&object).unwrap())
        .join("---\n")
}

/// The controller's model replays every built-in load, before the fixes and after them.
#[test]
fn safe_fixes_leave_the_controllers_timeline_as_it_was() {
    let timelines = |repository: &Repository| {
        let run = Run::of(
            &mut repository.scaleguard(&["simulate", "case.yaml", "--format=json"]),
            "",
        );
        let timeline = |run: &Value| items(&run["timeline"]).to_vec();
        (run.status == 0).then(|| {
            items(&run.json()["runs"])
                .iter()
                .flat_map(timeline)
                .collect::<Vec<_>>()
        })
    };
    let compare = |text: String| {
        let repository = repository_of(&text);
        let report = repository.lint("case.yaml --format json").json();
        let safe = items(&report["findings"])
            .iter()
            .filter(|finding| finding["fixSafety"] == "safe");
        let rules: Vec<_> = safe
            .map(|finding| crate::repository::text(&finding["rule"]).to_owned())
            .collect();
        if rules.is_empty() {
            return None;
        }
        let before = timelines(&repository)?;
        repository.lint("case.yaml --fix");
        let fixed = repository.read("case.yaml");
        assert!(
            !before.is_empty() && timelines(&repository) == Some(before),
            "{text}\n{fixed}"
        );
        (fixed != text).then_some(rules)
    };
    let generated = seeds(48).map(|seed| random_manifests(&mut Rng::with_seed(seed)));
    let written = fixtures().into_par_iter().step_by(12).map(|(_, text)| text);
    let compared: Vec<_> = generated.chain(written).filter_map(compare).collect();
    assert!(
        compared.len() >= 40,
        "only {} were compared",
        compared.len()
    );

    // A rule that gains a safe fix must be among those that were compared.
    let sources = fs::read_dir("src/rules/checks")
        .unwrap()
        .map(|entry| entry.unwrap().path());
    let with_a_safe_fix = sources
        .filter(|path| fs::read_to_string(path).unwrap().contains("fix_is_safe_if"))
        .map(|path| {
            path.file_stem()
                .unwrap()
                .to_str()
                .unwrap()
                .replace('_', "-")
        });
    assert_eq!(
        BTreeSet::from_iter(compared.concat()),
        with_a_safe_fix.collect()
    );
}

#[test]
fn a_conversion_keeps_every_comment() {
    seeds(60).for_each(|seed| {
        let mut rng = Rng::with_seed(seed);
        let mut commented = String::new();
        for (number, line) in random_manifests(&mut rng).lines().enumerate() {
            let margin = " ".repeat(rng.usize(..=line.len() - line.trim_start().len()));
            commented += &match rng.u8(..3) {
                // A long annotation is folded, and a comment would be a part of it.
                _ if !line.contains(": ") && !line.ends_with(':') => format!("{line}\n"),
                0 => format!("{line} # note-{number}.\n"),
                1 => format!("{margin}# note-{number}.\n{line}\n"),
                _ => format!("{line}\n"),
            };
        }
        let repository = repository_of(&commented);
        let run = repository.lint(FIX);
        let fixed = repository.read("case.yaml");
        assert!(
            run.status == 0 && fixed != commented && !run.stderr.contains("not fixed"),
            "{commented}\n{}",
            run.stderr
        );
        for (_, comment) in commented.lines().filter_map(|line| line.split_once('#')) {
            assert_eq!(
                fixed.matches(comment).count(),
                1,
                "{comment}\n{commented}\n{fixed}"
            );
        }
    });
}
