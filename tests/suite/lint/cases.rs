//! Checks each file or folder in `tests/cases/GROUP/` against the verdict in its header comments.
//!
//! | Key | Meaning |
//! |---|---|
//! | `expect` | Rules that must fire; no other rule may fire as an error |
//! | `forbid` | Rules that must not fire (`*` for all but the expected) |
//! | `unchecked`, `exempted` | Rules that must be listed as such |
//! | `severity` | Of the expected findings, if not the rule's default |
//! | `points` | Text on the line that an expected finding points at |
//! | `says` | Words, split by `;`, in the message or help of the expected findings |
//! | `flags` | More arguments for `lint` |
//! | `exit` | The exit status, if not 1 for an expected error and 0 otherwise |
//!
//! A folder keeps its header in the file `verdict`.

use std::collections::{BTreeSet, HashMap};
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::{env, fs};

use rayon::prelude::*;
use serde_json::Value;

use super::{Run, command, has, items, text};
use crate::support::binary::scaleguard;
use crate::support::tools::tool;

const KEYS: [&str; 9] = [
    "expect",
    "forbid",
    "unchecked",
    "exempted",
    "severity",
    "points",
    "says",
    "flags",
    "exit",
];

#[test]
fn every_case_gets_its_verdict() {
    let rules = Run::of(scaleguard().args(["rules", "--format", "json"]), "").json();
    let defaults = items(&rules)
        .iter()
        .map(|rule| (text(&rule["id"]), text(&rule["severity"])))
        .collect();
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/cases");
    // Only the group `gitops` runs another program.
    let kustomize = tool("kustomize");
    let programs = env::join_paths(kustomize.as_deref().and_then(Path::parent)).unwrap();
    let can_run =
        |group: &&PathBuf| group.is_dir() && (kustomize.is_some() || !group.ends_with("gitops"));
    let cases: Vec<_> = children(&root)
        .iter()
        .filter(can_run)
        .flat_map(|group| children(group))
        .collect();
    assert!(!cases.is_empty());
    let failures: Vec<_> = cases
        .par_iter()
        .map(|path| {
            (
                path.strip_prefix(&root).unwrap(),
                faults(path, &defaults, &programs),
            )
        })
        .filter(|(_, faults)| !faults.is_empty())
        .map(|(name, faults)| format!("{}: {}", name.display(), faults.join("; ")))
        .collect();
    assert!(
        failures.is_empty(),
        "{} of {} cases failed:\n{}",
        failures.len(),
        cases.len(),
        failures.join("\n")
    );
}

fn children(folder: &Path) -> Vec<PathBuf> {
    let mut paths: Vec<_> = fs::read_dir(folder)
        .unwrap()
        .map(|entry| entry.unwrap().path())
        .collect();
    paths.sort();
    paths
}

fn faults(path: &Path, defaults: &HashMap<&str, &str>, programs: &OsStr) -> Vec<String> {
    let source = fs::read_to_string(if path.is_dir() {
        path.join("verdict")
    } else {
        path.into()
    })
    .unwrap();
    let comments = source
        .lines()
        .filter_map(|line| line.strip_prefix("# ")?.split_once(':'));
    let header: HashMap<_, _> = comments
        .filter(|(key, _)| KEYS.contains(key))
        .map(|(key, value)| (key, value.trim()))
        .collect();
    if !header.contains_key("expect") {
        return vec!["the header has no `expect`".into()];
    }
    let words = |key| {
        header
            .get(key)
            .copied()
            .unwrap_or_default()
            .split_whitespace()
    };
    let (expect, forbid): (BTreeSet<_>, BTreeSet<_>) =
        (words("expect").collect(), words("forbid").collect());
    let severity = |rule: &str| {
        header
            .get("severity")
            .or(defaults.get(rule))
            .copied()
            .unwrap_or_default()
    };

    let run = Run::of(
        command(&["--format", "json"])
            .env("PATH", programs)
            .arg(path)
            .args(words("flags")),
        "",
    );
    let Ok(report) = serde_json::from_str::<Value>(&run.stdout) else {
        return vec![format!("no JSON: {run:?}")];
    };
    let mut faults = Vec::new();
    for (key, list) in [
        ("expect", "findings"),
        ("unchecked", "unchecked"),
        ("exempted", "exempted"),
    ] {
        faults.extend(
            words(key)
                .filter(|rule| !has(&report[list], rule))
                .map(|rule| format!("{rule} is not in {list}")),
        );
    }

    let (mut said, mut lines) = (String::new(), Vec::new());
    for finding in items(&report["findings"]) {
        let (rule, message) = (text(&finding["rule"]), text(&finding["message"]));
        if text(&finding["location"]["file"]).is_empty() {
            faults.push(format!("{rule} has no location"));
        }
        if expect.contains(rule) {
            said += &format!("{message} {} ", text(&finding["help"]));
            lines.extend(line_at(&finding["location"]));
            if finding["severity"] != severity(rule) {
                faults.push(format!("{rule} has severity {}", finding["severity"]));
            }
        } else if finding["severity"] == "error" || forbid.contains(rule) || forbid.contains("*") {
            faults.push(format!("false {rule} ({message})"));
        }
    }
    if let Some(points) = header
        .get("points")
        .filter(|points| !lines.iter().any(|line| line.contains(**points)))
    {
        faults.push(format!("points at {lines:?}, not {points:?}"));
    }
    let says = header
        .get("says")
        .into_iter()
        .flat_map(|says| says.split(';'))
        .map(str::trim);
    faults.extend(
        says.filter(|word| !word.is_empty() && !holds_word(&said, word))
            .map(|word| format!("no {word:?} in {said:?}")),
    );

    let fails = expect.iter().any(|rule| severity(rule) == "error");
    if run.status
        != header
            .get("exit")
            .map_or(i32::from(fails), |status| status.parse().unwrap())
    {
        faults.push(format!(
            "exit {} with errors {}",
            run.status, report["errors"]
        ));
    }
    if run.status == 2 && items(&report["errors"]).is_empty() {
        faults.push("exit 2 names no error".into());
    }
    faults
}

fn line_at(location: &Value) -> Option<String> {
    let source =
        fs::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join(text(&location["file"])))
            .ok()?;
    source
        .lines()
        .nth(location["line"].as_u64()?.checked_sub(1)? as usize)
        .map(String::from)
}

/// Whether `word` stands alone: 6 is not found in 60, 1.6 or 6.5, but is in 6s.
fn holds_word(text: &str, word: &str) -> bool {
    let in_word = |c: char| c.is_alphanumeric() || c == '_';
    let is_number = word.bytes().all(|byte| byte.is_ascii_digit());
    text.match_indices(word).any(|(start, _)| {
        let (before, after) = (&text[..start], &text[start + word.len()..]);
        let runs_on = if is_number {
            before.ends_with('.')
                || after
                    .strip_prefix('.')
                    .unwrap_or(after)
                    .starts_with(|c: char| c.is_ascii_digit())
        } else {
            after.starts_with(in_word)
        };
        !before.ends_with(in_word) && !runs_on
    })
}
