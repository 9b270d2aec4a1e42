//! Runs the two linters under GNU `time`, and reads what they flag.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;
use std::process::Command;
use std::time::Instant;

use serde_json::Value;
use tempfile::NamedTempFile;

use crate::fleet::{Fault, Fleet, Manifests};
use crate::programs;
use crate::report::megabytes;
use crate::support::binary::program;

pub struct Run {
    pub seconds: f64,
    pub peak_megabytes: f64,
    /// `RULE KIND NAMESPACE/NAME`, for the core checks.
    pub flagged: BTreeSet<String>,
}

/// The run with the median time of three. Every fault must be found, and no sound application named.
pub fn scaleguard(fleet: &Fleet, manifests: &Manifests) -> Run {
    let sound: BTreeSet<String> = fleet
        .apps()
        .filter(|app| app.fault.is_none())
        .map(|app| app.name)
        .collect();
    let flagged = |report: &Value| {
        assert_eq!(report["errors"], Value::Array(Vec::new()));
        let mut flagged = BTreeSet::new();
        for finding in report["findings"].as_array().unwrap() {
            let [kind, namespace, name] =
                ["kind", "namespace", "name"].map(|key| finding["object"][key].as_str().unwrap());
            assert!(
                !sound.contains(name),
                "a sound application has a finding: {finding}"
            );
            if let Some(fault) = Fault::ALL
                .iter()
                .find(|fault| finding["rule"] == fault.rule())
            {
                flagged.insert(format!("{} {kind} {namespace}/{name}", fault.rule()));
            }
        }
        assert_eq!(flagged.len(), fleet.faults(), "{flagged:#?}");
        flagged
    };
    let mut runs =
        [(); 3].map(|()| timed(&program(), &["lint", "--format=json"], manifests, flagged));
    runs.sort_by(|a, b| a.seconds.total_cmp(&b.seconds));
    let [_, median, _] = runs;
    median
}

pub fn conftest(manifests: &Manifests) -> Run {
    let [checks, lint] = ["rego/checks.rego", "rego/lint.rego"]
        .map(|name| format!("--policy={}", programs::asset(name).display()));
    timed(
        &programs::peer("conftest"),
        &["test", "--combine", "--output=json", &checks, &lint],
        manifests,
        |report| {
            let failures = report[0]["failures"].as_array().into_iter().flatten();
            failures
                .map(|failure| failure["msg"].as_str().unwrap().to_owned())
                .collect()
        },
    )
}

fn timed(
    program: &Path,
    args: &[&str],
    manifests: &Manifests,
    flagged: impl Fn(&Value) -> BTreeSet<String>,
) -> Run {
    let peak = NamedTempFile::new().unwrap();
    let mut command = Command::new(programs::system("time"));
    command
        .args(["--quiet", "--format=%M", "--output"])
        .arg(peak.path())
        .arg(program)
        .args(args)
        .arg(&manifests.path);
    let started = Instant::now();
    let output = command.output().unwrap();
    let seconds = started.elapsed().as_secs_f64();
    let report = serde_json::from_slice(&output.stdout);
    let report = report.unwrap_or_else(|_| {
        panic!(
            "{command:?} failed:\n{}",
            String::from_utf8_lossy(&output.stderr)
        )
    });
    Run {
        seconds,
        peak_megabytes: megabytes(&fs::read_to_string(peak).unwrap()),
        flagged: flagged(&report),
    }
}
