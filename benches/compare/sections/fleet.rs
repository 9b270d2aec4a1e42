//! The time that `simulate --all --suggest` takes on a week in a real Prometheus.

use std::fs;
use std::process::Command;
use std::time::Instant;

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::harness::prometheus::Prometheus;
use crate::harness::services;
use crate::support::binary::program;
use crate::{report, size};

pub fn run() {
    report::section(
        "Fleet",
        "`simulate --all --suggest` on a week. Each service has three pods, and three in ten need a change. It is run once.",
    );
    assert!(Prometheus::is_available());
    let namespaces = size::count(200).div_ceil(20);
    let week = services::week(namespaces);
    let prometheus = Prometheus::start(&week.samples);
    let folder = TempDir::new().unwrap();
    let list = json!({"apiVersion": "v1", "kind": "List", "items": week.objects});
    fs::write(folder.path().join("all.json"), list.to_string()).unwrap();

    let mut command = Command::new(program());
    command.args([
        "simulate",
        "--all",
        "--suggest",
        "--format=json",
        "--prometheus-url",
        &prometheus.url,
    ]);
    let started = Instant::now();
    let output = command.arg(folder.path()).output().unwrap();
    let seconds = started.elapsed().as_secs_f64();
    assert!(output.status.success(), "{output:?}");
    let rows = serde_json::from_slice::<Value>(&output.stdout).unwrap()["autoscalers"].take();
    let changes = rows
        .as_array()
        .unwrap()
        .iter()
        .filter(|row| !row["suggested"].is_null());
    assert_eq!(changes.count(), 6 * namespaces);
    report::table(&["Autoscalers", "Time (s)"]);
    report::row(&(20 * namespaces).to_string(), &[seconds]);
}
