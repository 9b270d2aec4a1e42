//! Each file or folder in `tests/cases/RULE/` is a test, which lints it and expects the verdict in its header comments.
//! `cargo test --test cases budget_exceeded::` runs those of one rule. A case that names no rule is in `every-rule/`.
//!
//! | Key | Meaning |
//! |---|---|
//! | `expect` | Rules that must fire; no other rule may fire as an error |
//! | `forbid` | Rules that must not fire (`*` for all but the expected) |
//! | `unchecked`, `exempted` | Rules that must be listed as such |
//! | `severity` | Of the expected findings, if not the rule's default |
//! | `points` | Text on the line that an expected finding points at |
//! | `says` | Words, split by `;`, in the message or help of the expected findings |
//! | `omits` | Words that must not be there |
//! | `flags` | More arguments for `lint` |
//! | `exit` | The exit status, if not 1 for an expected error and 0 otherwise |
//!
//! A folder keeps its header in the file `verdict`.

#[path = "../support"]
mod support {
    pub mod binary;
    pub mod json;
    pub mod tools;
}

use std::collections::{BTreeSet, HashMap};
use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::LazyLock;

use libtest_mimic::{Arguments, Completion, Failed, Trial};
use serde_json::Value;

use crate::support::binary::{Run, lint_command, scaleguard};
use crate::support::json::{has_rule, items, text};
use crate::support::tools::tool;

const KEYS: [&str; 10] = [
    "expect",
    "forbid",
    "unchecked",
    "exempted",
    "severity",
    "points",
    "says",
    "omits",
    "flags",
    "exit",
];

/// Each rule's default severity, by its id.
static DEFAULT_SEVERITIES: LazyLock<HashMap<String, String>> = LazyLock::new(|| {
    let rules = Run::of(scaleguard().args(["rules", "--format", "json"]), "").json();
    items(&rules)
        .iter()
        .map(|rule| (text(&rule["id"]).into(), text(&rule["severity"]).into()))
        .collect()
});

fn main() -> ExitCode {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/cases");
    let mut tests = Vec::new();
    for group in children(&root).iter().filter(|path| path.is_dir()) {
        let rule = group.file_name().unwrap().to_str().unwrap();
        assert!(
            rule == "every-rule" || DEFAULT_SEVERITIES.contains_key(rule),
            "{rule} is no rule"
        );
        for case in children(group) {
            let name = format!("{}::{}", test_name(group), test_name(&case));
            tests.push(Trial::ignorable_test(name, move || check(&case)));
        }
    }
    assert!(!tests.is_empty(), "{} holds no case", root.display());
    libtest_mimic::run(&Arguments::from_args(), tests).exit_code()
}

fn test_name(path: &Path) -> String {
    path.file_stem()
        .unwrap()
        .to_string_lossy()
        .replace('-', "_")
}

fn check(case: &Path) -> Result<Completion, Failed> {
    let mut programs = PathBuf::new();
    let mut files = ignore::Walk::new(case).flatten();
    if files.any(|file| file.file_name() == "kustomization.yaml") {
        let Some(kustomize) = tool("kustomize") else {
            return Ok(Completion::ignored_with("kustomize is not installed"));
        };
        programs = kustomize.parent().unwrap().to_owned();
    }
    let mismatches = mismatches(case, programs.as_os_str());
    if mismatches.is_empty() {
        Ok(Completion::Completed)
    } else {
        Err(format!("{}:\n{}", case.display(), mismatches.join("\n")).into())
    }
}

fn children(folder: &Path) -> Vec<PathBuf> {
    let mut paths: Vec<_> = fs::read_dir(folder)
        .unwrap()
        .map(|entry| entry.unwrap().path())
        .collect();
    paths.sort();
    paths
}

/// How the report differs from the header. `programs` is the whole of `PATH`.
fn mismatches(path: &Path, programs: &OsStr) -> Vec<String> {
    let source = fs::read_to_string(if path.is_dir() {
        path.join("verdict")
    } else {
        path.into()
    })
    .unwrap();
    let comments = source
        .lines()
        .filter_map(|line| line.strip_prefix("# ")?.split_once(':'));
    // A sentence in a comment starts with a capital, or has more than a word before its colon.
    let header: HashMap<_, _> = comments
        .filter(|(key, _)| key.chars().all(|c| c.is_ascii_lowercase()))
        .map(|(key, value)| (key, value.trim()))
        .collect();
    if let Some(key) = header.keys().find(|key| !KEYS.contains(key)) {
        return vec![format!("the header has the unknown key `{key}`")];
    }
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
    let mut named = ["expect", "forbid", "unchecked", "exempted"]
        .into_iter()
        .flat_map(words);
    if let Some(rule) = named.find(|rule| *rule != "*" && !DEFAULT_SEVERITIES.contains_key(*rule)) {
        return vec![format!("the header names the unknown rule `{rule}`")];
    }
    let expect: BTreeSet<_> = words("expect").collect();
    let forbid: BTreeSet<_> = words("forbid").collect();
    let severity = |rule: &str| {
        header
            .get("severity")
            .copied()
            .or(DEFAULT_SEVERITIES.get(rule).map(String::as_str))
            .unwrap_or_default()
    };

    let run = Run::of(
        lint_command(&["--format", "json"])
            .env("PATH", programs)
            .arg(path)
            .args(words("flags")),
        "",
    );
    let Ok(report) = serde_json::from_str::<Value>(&run.stdout) else {
        return vec![format!(
            "no JSON, and exit {}:\n{}{}",
            run.status, run.stdout, run.stderr
        )];
    };
    let mut mismatches = Vec::new();
    for (key, list) in [
        ("expect", "findings"),
        ("unchecked", "unchecked"),
        ("exempted", "exempted"),
    ] {
        mismatches.extend(
            words(key)
                .filter(|rule| !has_rule(&report[list], rule))
                .map(|rule| format!("{rule} is not in {list}")),
        );
    }

    let mut said = String::new();
    let mut lines = Vec::new();
    for finding in items(&report["findings"]) {
        let rule = text(&finding["rule"]);
        let message = text(&finding["message"]);
        if text(&finding["location"]["file"]).is_empty() {
            mismatches.push(format!("{rule} has no location"));
        }
        if expect.contains(rule) {
            said += &format!("{message} {} ", text(&finding["help"]));
            lines.extend(line_at(&finding["location"]));
            if finding["severity"] != severity(rule) {
                mismatches.push(format!("{rule} has severity {}", finding["severity"]));
            }
        } else if finding["severity"] == "error" || forbid.contains(rule) || forbid.contains("*") {
            mismatches.push(format!("false {rule} ({message})"));
        }
    }
    if let Some(points) = header.get("points")
        && !lines.iter().any(|line| line.contains(points))
    {
        mismatches.push(format!("points at {lines:?}, not {points:?}"));
    }
    let says = header
        .get("says")
        .into_iter()
        .flat_map(|says| says.split(';'))
        .map(str::trim);
    mismatches.extend(
        says.filter(|word| !word.is_empty() && !holds_word(&said, word))
            .map(|word| format!("no {word:?} in {said:?}")),
    );

    if let Some(omits) = header.get("omits") {
        let present = omits
            .split(';')
            .filter(|word| holds_word(&said, word.trim()));
        mismatches.extend(present.map(|word| format!("{word:?} in {said:?}")));
    }

    let fails = expect.iter().any(|rule| severity(rule) == "error");
    if run.status
        != header
            .get("exit")
            .map_or(i32::from(fails), |status| status.parse().unwrap())
    {
        mismatches.push(format!(
            "exit {} with errors {}",
            run.status, report["errors"]
        ));
    }
    if run.status == 2 && items(&report["errors"]).is_empty() {
        mismatches.push("exit 2 names no error".into());
    }
    mismatches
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
        let before = &text[..start];
        let after = &text[start + word.len()..];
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
