//! scaleguard: an admission webhook and linter that keeps Kubernetes autoscaling safe.

#![cfg_attr(feature = "fuzz", no_main, allow(dead_code))]

mod admission;
mod budgets;
mod change;
mod cli;
mod cluster;
mod diagnose;
mod document;
mod engine;
mod fix;
#[cfg(any(test, feature = "fuzz"))]
mod fuzz;
mod hpa;
mod index;
mod lint;
mod model;
mod policy;
mod progress;
mod redact;
mod report;
mod repository;
mod rules;
mod server;
mod simulate;
#[cfg(test)]
mod tests;
mod text;
mod usage;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

#[cfg(not(feature = "fuzz"))]
fn main() -> std::process::ExitCode {
    cli::run()
}
