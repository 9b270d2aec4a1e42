//! scaleguard: an admission webhook and linter that keeps Kubernetes autoscaling safe.

mod admission;
mod budgets;
mod change;
mod cli;
mod cluster;
mod diagnose;
mod document;
mod engine;
mod fix;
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

fn main() -> std::process::ExitCode {
    cli::run()
}
