//! scaleguard: an admission webhook and linter that keeps Kubernetes autoscaling safe.

mod certificate;
mod cli;
mod cluster;
mod diagnose;
mod engine;
mod hpa;
mod index;
mod manifest;
mod model;
mod policy;
mod report;
mod repository;
mod rules;
mod simulate;
mod usage;
mod webhook;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    cli::run()
}
