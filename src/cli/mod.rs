//! The command line. One file a command.

mod audit;
mod base;
mod baseline_file;
mod budgets;
mod chart_args;
mod cluster_args;
mod diagnose;
mod duration;
mod exemptions;
mod fix_args;
mod generate;
mod init;
mod lint;
mod objects_args;
mod output;
mod permitted;
mod policy_args;
pub mod policy_file;
mod prometheus_args;
mod reference;
mod report_args;
mod repository_options;
mod rules;
mod serve;
mod simulate;
mod status;
mod usage;
mod view;

use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};

use self::status::Status;
use crate::cluster::certificate;

/// Keeps Kubernetes autoscaling safe: checks HPAs, KEDA ScaledObjects and their workloads
#[derive(Parser)]
#[command(
    name = "scaleguard",
    version,
    after_help = "To right-size a cluster: scaleguard simulate --all -A --suggest --prometheus-url URL\n\nExit status: 0 clean, 1 findings, 2 bad usage or input that could not be read."
)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Check manifests in files, folders or standard input. Needs no cluster
    Lint(Box<lint::Args>),
    /// Write a commented .scaleguard.yaml for the repository in the working folder
    Init(init::Args),
    /// Run the admission webhook
    Serve(Box<serve::Args>),
    /// Check a live cluster, under the policy that is installed there unless you name one
    Audit(audit::Args),
    /// Show who uses each budget, or draft budgets with --discover
    Budgets(budgets::Args),
    /// List every exemption, with its rules, reason and expiry
    Exemptions(exemptions::Args),
    /// Export the CPU and memory that pods really used, for lint and simulate to read
    Usage(usage::Args),
    /// Explain why an autoscaler has the replicas that it has
    Diagnose(diagnose::Args),
    /// Right-size one autoscaler, or all with --all: replay load, and suggest better settings
    Simulate(Box<simulate::Args>),
    /// List the rules, or print one's page
    Rules(rules::Args),
    /// Print what custom rules see of an autoscaler
    View(view::Args),
    /// Print a completion script for a shell
    Completions {
        /// The shell
        shell: clap_complete::Shell,
    },
    /// Print a file that is generated from the source
    #[command(hide = true)]
    Generate(generate::Args),
}

pub fn run() -> ExitCode {
    let status = match Cli::parse().command {
        Command::Lint(args) => lint::run(*args),
        Command::Init(args) => init::run(&args),
        Command::Serve(args) => block_on(serve::run(*args)),
        Command::Usage(args) => block_on(usage::run(args)),
        Command::Audit(args) => block_on(audit::run(args)),
        Command::Budgets(args) => block_on(budgets::run(args)),
        Command::Exemptions(args) => block_on(exemptions::run(args)),
        Command::Completions { shell } => completions(shell),
        Command::Diagnose(args) => block_on(diagnose::run(args)),
        Command::Simulate(args) => block_on(simulate::run(*args)),
        Command::Rules(args) => rules::run(&args),
        Command::View(args) => block_on(view::run(args)),
        Command::Generate(args) => generate::run(&args),
    };
    let status = status.unwrap_or_else(|error| {
        output::note(&format!("error: {error:#}"));
        Status::Trouble
    });
    ExitCode::from(status as u8)
}

fn completions(shell: clap_complete::Shell) -> anyhow::Result<Status> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "scaleguard", &mut script);
    output::print_text(&String::from_utf8(script)?)
}

fn block_on(command: impl Future<Output = anyhow::Result<Status>>) -> anyhow::Result<Status> {
    // This fails only where a provider is already installed.
    let _ = certificate::provider().install_default();
    tokio::runtime::Runtime::new()?.block_on(command)
}
