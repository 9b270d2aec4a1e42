//! Markdown on standard output.

use std::{fs, thread};

use crate::size;

/// The value of a `name: value` line in a file under `/proc`.
pub fn proc_field(file: &str, name: &str) -> Option<String> {
    let text = fs::read_to_string(file).ok()?;
    let (_, value) = text
        .lines()
        .filter_map(|line| line.split_once(':'))
        .find(|(key, _)| key.trim() == name)?;
    Some(value.trim().to_owned())
}

/// Converts KiB, as the kernel and `time` print them.
pub fn megabytes(kibibytes: &str) -> f64 {
    kibibytes
        .trim_end_matches("kB")
        .trim()
        .parse::<f64>()
        .expect("a size in KiB")
        * 1024.0
        / 1e6
}

pub fn median(mut samples: Vec<f64>) -> f64 {
    samples.sort_by(f64::total_cmp);
    samples[samples.len() / 2]
}

pub fn hardware() {
    let model = proc_field("/proc/cpuinfo", "model name")
        .unwrap_or_else(|| std::env::consts::ARCH.to_owned());
    let memory = megabytes(&proc_field("/proc/meminfo", "MemTotal").expect("this is Linux")) / 1e3;
    let kernel = fs::read_to_string("/proc/sys/kernel/osrelease").unwrap();
    let cores = thread::available_parallelism().unwrap();
    println!(
        "Hardware: {cores} cores of {model}, {memory:.1} GB, Linux {}. The load shares these cores.",
        kernel.trim()
    );
    if size::shrink() > 1 || cfg!(debug_assertions) {
        println!(
            "\n**A shrunken or unoptimized run: these figures only show that the harness works.**"
        );
    }
}

pub fn section(title: &str, method: &str) {
    println!("\n## {title}\n\n{method}");
}

pub fn table(columns: &[&str]) {
    println!(
        "\n| {} |\n|{}",
        columns.join(" | "),
        "---|".repeat(columns.len())
    );
}

pub fn row(label: &str, figures: &[f64]) {
    cells(label, figures.iter().map(|value| figure(*value)));
}

pub fn ratios(label: &str, these: &[f64], those: &[f64]) {
    cells(
        label,
        these
            .iter()
            .zip(those)
            .map(|(this, that)| format!("{}x", figure(this / that))),
    );
}

fn cells(label: &str, cells: impl Iterator<Item = String>) {
    println!("| {label} | {} |", cells.collect::<Vec<_>>().join(" | "));
}

/// At least three significant digits, down to a thousandth.
fn figure(value: f64) -> String {
    let decimals = [100.0, 10.0, 1.0]
        .iter()
        .filter(|bound| value < **bound)
        .count();
    format!("{value:.decimals$}")
}
