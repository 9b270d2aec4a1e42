//! `scaleguard simulate`.

use std::path::{Path, PathBuf};

use anyhow::{Context as _, bail, ensure};

use super::output::{note, print_text};
use super::policy_args::{PolicyArgs, pick_autoscaler};
use super::status::Status;
use crate::engine::Checker;
use crate::hpa::rate::SYNC;
use crate::index::View;
use crate::input::repository;
use crate::model::quantity::{Milli, NotAQuantity, Quantity};
use crate::model::{Replicas, Seconds};
use crate::policy::Policy;
use crate::rules::context::{Context, Environment};
use crate::simulate::load::{BUILT_IN, Load};
use crate::simulate::replay::{Run, replay};
use crate::simulate::subject::{Knobs, MOST_PODS, Subject};
use crate::simulate::{Simulation, csv, html, suggest, terminal};
use crate::text;

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Text,
    Json,
    Html,
}

#[derive(clap::Args)]
pub struct Args {
    /// The manifests: files, folders or -
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// The autoscaler, where there are several
    #[arg(long)]
    name: Option<String>,
    /// Its namespace
    #[arg(long, short)]
    namespace: Option<String>,
    /// A CSV file of time and demand, or: ramp, plateau, spike, bursts, calm, outage. Repeatable [default: all six]
    #[arg(long, value_name = "FILE|NAME")]
    load: Vec<String>,
    /// Show another version of the manifests beside these, on the same load
    #[arg(long, value_name = "PATH")]
    against: Vec<PathBuf>,
    /// Search for the mildest behavior that stops the flapping
    #[arg(long)]
    suggest: bool,
    /// The output format
    #[arg(long, value_enum, default_value = "text")]
    format: Format,
    /// Write the report to this file
    #[arg(long, short, value_name = "FILE")]
    output: Option<PathBuf>,
    #[command(flatten)]
    policy: PolicyArgs,
    #[command(flatten)]
    assumed: Assumed,
    #[command(flatten)]
    gate: Gate,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Assumptions")]
struct Assumed {
    /// The replicas at the start [default: what the first demand asks for]
    #[arg(long, value_name = "N", value_parser = 1..=MOST_PODS)]
    replicas: Option<Replicas>,
    /// Time until a new pod serves [default: the declared warm-up, else 60s for a JVM, else 10s]
    #[arg(long, value_name = "DURATION", value_parser = seconds)]
    warm_up: Option<Seconds>,
    /// CPU used while warming up [default: the request; for a JVM, the limit or twice the request]
    #[arg(long, value_name = "QUANTITY", value_parser = milli)]
    startup_cpu: Option<Milli>,
    /// How old a metric is when the controller reads it
    #[arg(long, value_name = "DURATION", value_parser = seconds, default_value = "15s")]
    metric_lag: Seconds,
    /// The time between two syncs [default: 15s]
    #[arg(long, value_name = "DURATION", value_parser = seconds)]
    sync_period: Option<Seconds>,
    /// The most pods that can be scheduled; the rest stay Pending
    #[arg(long, value_name = "N", value_parser = 0..)]
    max_pods: Option<Replicas>,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Thresholds (past one, the exit status is 1)")]
struct Gate {
    /// The most changes of direction under any one load
    #[arg(long, value_name = "N")]
    max_reversals: Option<u32>,
    /// The longest time overloaded
    #[arg(long, value_name = "DURATION", value_parser = seconds)]
    max_overloaded: Option<Seconds>,
    /// The highest peak of replicas
    #[arg(long, value_name = "N")]
    max_replicas: Option<Replicas>,
    /// The most Pending pods
    #[arg(long, value_name = "N")]
    max_pending: Option<Replicas>,
    /// Peak downstream use must fit every budget
    #[arg(long)]
    within_budget: bool,
}

fn seconds(text: &str) -> Result<Seconds, &'static str> {
    text::parse_duration(text)
        .or((text == "0").then_some(0))
        .filter(|seconds| *seconds <= 86_400)
        .ok_or("write a duration of at most a day, such as 0s, 90s or 5m")
}

fn milli(text: &str) -> Result<Milli, NotAQuantity> {
    text.parse().map(Quantity::milli)
}

impl Gate {
    fn failures(&self, run: &Run) -> Vec<String> {
        let limits = [
            (
                "direction changes",
                run.reversals as i64,
                self.max_reversals.map(i64::from),
            ),
            (
                "seconds overloaded",
                run.overloaded_seconds,
                self.max_overloaded,
            ),
            ("replicas", run.peak_replicas, self.max_replicas),
            ("Pending pods", run.peak_pending, self.max_pending),
        ];
        let passed = limits.into_iter().filter_map(|(what, value, limit)| {
            limit
                .filter(|limit| value > *limit)
                .map(|limit| format!("{value} {what}, and at most {limit} may be"))
        });
        let over = run
            .budgets
            .iter()
            .filter(|budget| self.within_budget && budget.is_exceeded())
            .map(|budget| {
                format!(
                    "{} of {}, which has {}",
                    budget.peak, budget.name, budget.available
                )
            });
        passed
            .chain(over)
            .map(|failure| format!("under {}: {failure}", run.load))
            .collect()
    }
}

pub fn run(args: &Args) -> anyhow::Result<Status> {
    let policy = args.policy.load()?;
    let (autoscaler, subject) = args.subject(&args.paths, &policy)?;
    ensure!(
        !args.gate.within_budget || !subject.dependencies.is_empty(),
        "--within-budget needs a claim and its DownstreamBudget among the manifests"
    );
    let other = (!args.against.is_empty())
        .then(|| args.subject(&args.against, &policy))
        .transpose()?;
    let names = if args.load.is_empty() {
        BUILT_IN.map(String::from).into()
    } else {
        args.load.clone()
    };
    let loads = names
        .iter()
        .map(|name| load(name, &subject))
        .collect::<anyhow::Result<Vec<_>>>()?;

    let label = |paths: &[PathBuf]| {
        paths
            .iter()
            .map(|path| path.display().to_string())
            .collect::<Vec<_>>()
            .join(" ")
    };
    let (mut runs, mut failures) = (Vec::new(), Vec::new());
    for load in &loads {
        failures.extend(args.gate.failures(runs.push_mut(replay(
            &subject,
            load,
            &label(&args.paths),
        ))));
        runs.extend(
            other
                .as_ref()
                .map(|(_, other)| replay(other, load, &label(&args.against))),
        );
    }
    let mut assumptions = subject.assumptions();
    let differing: Vec<_> = other
        .iter()
        .flat_map(|(_, other)| other.assumptions())
        .filter(|line| !assumptions.contains(line))
        .collect();
    assumptions.extend(
        differing
            .iter()
            .map(|line| format!("In {}: {line}", label(&args.against))),
    );
    let simulation = Simulation {
        version: 1,
        autoscaler,
        assumptions,
        runs,
        suggestion: args.suggest.then(|| suggest::suggest(&subject, &loads)),
        failures,
    };

    let report = match args.format {
        Format::Text => terminal::render(&simulation),
        Format::Json => serde_json::to_string_pretty(&simulation)? + "\n",
        Format::Html => html::render(&simulation),
    };
    match &args.output {
        Some(path) => {
            std::fs::write(path, report)
                .with_context(|| format!("cannot write {}", path.display()))?;
            simulation
                .failures
                .iter()
                .for_each(|failure| note(&format!("failed: {failure}")));
        }
        None => drop(print_text(&report)?),
    }
    Ok(if simulation.failures.is_empty() {
        Status::Clean
    } else {
        Status::Findings
    })
}

fn load(name: &str, subject: &Subject) -> anyhow::Result<Load> {
    let load = match Load::built_in(name, subject) {
        Some(load) => load,
        None if !name.contains('.') && name != "-" && !Path::new(name).exists() => {
            bail!(
                "{name} is neither a file nor a built-in load; {}",
                text::suggest(name, &BUILT_IN)
            )
        }
        None => csv::read(Path::new(name))?,
    };
    let metrics: Vec<_> = subject
        .signals
        .iter()
        .map(|signal| signal.name.as_str())
        .collect();
    ensure!(
        load.columns.len() == 1 || load.column_of(metrics[0]).is_some(),
        "{name} has {} columns of demand: keep one, or name them after the metrics ({})",
        load.columns.len(),
        metrics.join(", ")
    );
    Ok(load)
}

impl Args {
    fn subject(&self, paths: &[PathBuf], policy: &Policy) -> anyhow::Result<(String, Subject)> {
        let index = repository::as_cluster(paths, self.namespace.as_deref())?;
        let (view, environment) = (View::of(&index), Environment::offline());
        let autoscaler = pick_autoscaler(&index, self.name.as_deref(), self.namespace.as_deref())?;
        if let Some(fault) = autoscaler.errors.first() {
            bail!(
                "{} is invalid: {} {}",
                autoscaler.id(),
                text::path(&fault.at),
                fault.problem
            );
        }
        ensure!(
            !autoscaler.metrics.is_empty(),
            "{} has no metric to simulate",
            autoscaler.id()
        );
        let Assumed {
            replicas,
            warm_up,
            startup_cpu,
            metric_lag,
            sync_period,
            max_pods,
        } = self.assumed;
        let knobs = Knobs {
            replicas,
            warm_up,
            startup_cpu,
            metric_lag,
            sync_period: sync_period.unwrap_or(SYNC).max(1),
            max_pods,
        };
        let effective = Checker {
            policy,
            environment: &environment,
            user: None,
        }
        .effective(&view, autoscaler.id());
        Ok((
            autoscaler.id().to_string(),
            Subject::new(
                &Context {
                    view: &view,
                    environment: &environment,
                    settings: &effective.settings,
                },
                autoscaler,
                knobs,
            ),
        ))
    }
}
