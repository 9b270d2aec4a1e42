//! Measures scaleguard beside OPA, conftest and a webhook that does nothing, and prints Markdown.
//!
//! `cargo bench --bench compare [-- SECTION...]` needs Linux, `wrk` and GNU `time`. All load stays on loopback.
//! `SCALEGUARD_BIN` names another binary to measure. `BENCH_SHRINK=50` divides every size and duration, to try the harness.

mod admission;
mod api_server;
mod fleet;
#[path = "../../tests/cluster/harness/mod.rs"]
#[expect(dead_code, reason = "the tests use the rest")]
mod harness;
mod idle;
mod linters;
mod load;
mod programs;
mod report;
mod sections;
mod servers;
mod size;
#[path = "../../tests/support/mod.rs"]
#[expect(dead_code, reason = "the tests use the rest")]
mod support;

use std::env;
use std::process::ExitCode;

/// The product's allocator, so that the do-nothing webhook has it too.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

const SECTIONS: [(&str, fn()); 11] = [
    ("reviews", sections::reviews::run),
    ("lint", sections::lint::run),
    ("repositories", sections::repositories::run),
    ("scale", sections::scale::run),
    ("shapes", sections::shapes::run),
    ("releases", sections::releases::run),
    ("cluster", sections::cluster::run),
    ("journal", sections::journal::run),
    ("soak", sections::soak::run),
    ("simulate", sections::simulate::run),
    ("fleet", sections::fleet::run),
];

fn main() -> ExitCode {
    let args: Vec<String> = env::args().skip(1).collect();
    if let [command, address, cert, key] = &args[..]
        && command == idle::COMMAND
    {
        idle::serve(address, cert, key);
    }
    // `cargo test --all-targets` runs this too, unoptimized and without the flag.
    if !args.iter().any(|arg| arg == "--bench") && size::shrink() == 1 {
        eprintln!("Nothing measured: use `cargo bench --bench compare`, or set BENCH_SHRINK.");
        return ExitCode::SUCCESS;
    }
    let chosen: Vec<&str> = args
        .iter()
        .map(String::as_str)
        .filter(|arg| *arg != "--bench")
        .collect();
    let names = SECTIONS.map(|(name, _)| name);
    if let Some(unknown) = chosen.iter().find(|name| !names.contains(name)) {
        eprintln!(
            "There is no section {unknown}. Choose from: {}.",
            names.join(", ")
        );
        return ExitCode::from(2);
    }
    report::hardware();
    for (name, run) in SECTIONS {
        if chosen.is_empty() || chosen.contains(&name) {
            run();
        }
    }
    ExitCode::SUCCESS
}
