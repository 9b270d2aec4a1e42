//! Load from `wrk`.

use std::fs;
use std::process::Command;

use serde::Deserialize;
use tempfile::NamedTempFile;

use crate::admission::Review;
use crate::servers::Webhook;
use crate::{programs, size};

#[derive(Deserialize)]
pub struct Load {
    pub per_second: f64,
    pub median_ms: f64,
    pub p99_ms: f64,
    errors: u64,
}

/// Posts the reviews over and over. Not one may fail.
pub fn apply(webhook: &Webhook, reviews: &[Review], connections: usize, seconds: u64) -> Load {
    let bodies = NamedTempFile::new().unwrap();
    fs::write(
        &bodies,
        reviews
            .iter()
            .map(|review| review.body.as_str())
            .collect::<Vec<_>>()
            .join("\n"),
    )
    .unwrap();
    let mut wrk = Command::new(programs::system("wrk"));
    wrk.args([
        "--threads=1",
        "--timeout=10s",
        &format!("--connections={connections}"),
    ]);
    wrk.arg(format!("--duration={}s", size::seconds(seconds)))
        .arg("--script")
        .arg(programs::asset("compare/load.lua"));
    let output = wrk
        .args([&webhook.url, "--"])
        .arg(bodies.path())
        .output()
        .unwrap();
    let text = String::from_utf8_lossy(&output.stdout);
    let load = text
        .lines()
        .last()
        .and_then(|line| serde_json::from_str::<Load>(line).ok());
    let load = load.filter(|load| load.errors == 0 && load.per_second > 0.0);
    load.unwrap_or_else(|| {
        panic!(
            "wrk failed:\n{text}{}",
            String::from_utf8_lossy(&output.stderr)
        )
    })
}
