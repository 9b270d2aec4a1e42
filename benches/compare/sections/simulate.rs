//! The time that `simulate --suggest` takes on long loads.

use std::f64::consts::TAU;
use std::fmt::Write;
use std::fs;
use std::process::Command;
use std::time::Instant;

use fastrand::Rng;
use tempfile::TempDir;

use crate::support::binary::program;
use crate::{programs, report, size};

/// Cores for every minute: a daily wave with noise, and a burst of three minutes in every twelve.
fn load(minutes: usize) -> String {
    let mut rng = Rng::with_seed(1);
    let mut csv = String::from("seconds,cores\n");
    for minute in 0..minutes {
        let wave = 1.6 + 0.6 * (TAU * minute as f64 / 1440.0).sin();
        let burst = if minute % 12 < 3 { 1.8 } else { 0.0 };
        writeln!(csv, "{},{:.3}", minute * 60, wave + burst + 0.3 * rng.f64()).unwrap();
    }
    csv
}

pub fn run() {
    report::section(
        "Simulate",
        "`simulate examples/swings/before --suggest` on a load with one row a minute. The median of three runs.",
    );
    report::table(&["Load", "Time (s)"]);
    let folder = TempDir::new().unwrap();
    let csv = folder.path().join("load.csv");
    for (name, days) in [("A week", 7), ("A month", 30)] {
        fs::write(&csv, load(size::count(days * 1440))).unwrap();
        let time = |_| {
            let mut command = Command::new(program());
            command
                .arg("simulate")
                .arg(programs::asset("../examples/swings/before"))
                .args(["--suggest", "--load"])
                .arg(&csv);
            let started = Instant::now();
            let output = command.output().unwrap();
            assert!(
                String::from_utf8_lossy(&output.stdout).contains("\nsuggested "),
                "{output:?}"
            );
            started.elapsed().as_secs_f64()
        };
        report::row(name, &[report::median((0..3).map(time).collect())]);
    }
}
