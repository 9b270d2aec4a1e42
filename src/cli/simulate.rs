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
use crate::model::decode::OwnLabels;
use crate::model::id::Id;
use crate::model::quantity::{Milli, NotAQuantity, Quantity};
use crate::model::{Replicas, Seconds};
use crate::policy::Policy;
use crate::rules::context::{Context, Environment};
use crate::simulate::built_in::Shape;
use crate::simulate::load::Load;
use crate::simulate::replay::{Run, replay};
use crate::simulate::simulation::{LoadRuns, Simulation};
use crate::simulate::workload::{MOST_PODS, Options, SimulatedWorkload};
use crate::simulate::{csv, html, suggest, terminal};
use crate::text;

const DAY: Seconds = 86_400;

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
    assumptions: AssumptionArgs,
    #[command(flatten)]
    thresholds: ThresholdArgs,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Assumptions")]
struct AssumptionArgs {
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
struct ThresholdArgs {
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

#[derive(Debug, thiserror::Error)]
#[error("write a duration of at most a day, such as 0s, 90s or 5m")]
struct InvalidDuration;

fn seconds(text: &str) -> Result<Seconds, InvalidDuration> {
    if text == "0" {
        return Ok(0);
    }
    match text::parse_duration(text) {
        Some(seconds) if seconds <= DAY => Ok(seconds),
        _ => Err(InvalidDuration),
    }
}

fn milli(text: &str) -> Result<Milli, NotAQuantity> {
    text.parse().map(Quantity::milli)
}

impl AssumptionArgs {
    fn options(&self) -> Options {
        Options {
            initial_replicas: self.replicas,
            warm_up: self.warm_up,
            startup_cpu: self.startup_cpu,
            metric_lag: self.metric_lag,
            sync_period: self.sync_period.unwrap_or(SYNC).max(1),
            max_pods: self.max_pods,
        }
    }
}

impl ThresholdArgs {
    fn failures(&self, run: &Run) -> Vec<String> {
        let load = &run.load;
        let mut failures = Vec::new();
        let mut check = |value: i64, what: &str, limit: Option<i64>| {
            if let Some(limit) = limit
                && value > limit
            {
                failures.push(format!(
                    "under {load}: {value} {what}, and at most {limit} may be"
                ));
            }
        };
        check(
            run.reversals as i64,
            "direction changes",
            self.max_reversals.map(i64::from),
        );
        check(
            run.overloaded_seconds,
            "seconds overloaded",
            self.max_overloaded,
        );
        check(run.peak_replicas, "replicas", self.max_replicas);
        check(run.peak_pending, "Pending pods", self.max_pending);

        for budget in &run.budgets {
            if self.within_budget && budget.is_exceeded() {
                failures.push(format!(
                    "under {load}: {} of {}, which has {}",
                    budget.peak, budget.name, budget.available
                ));
            }
        }
        failures
    }
}

/// One version of the manifests.
struct Variant {
    /// Its paths, as reports show them.
    label: String,
    autoscaler: Id,
    workload: SimulatedWorkload,
}

impl Variant {
    fn replay(&self, load: &Load) -> Run {
        replay(&self.workload, load, &self.label)
    }
}

pub fn run(args: &Args) -> anyhow::Result<Status> {
    let simulation = args.simulate()?;
    let report = match args.format {
        Format::Text => terminal::render(&simulation),
        Format::Json => serde_json::to_string_pretty(&simulation)? + "\n",
        Format::Html => html::render(&simulation),
    };
    if let Some(path) = &args.output {
        std::fs::write(path, report).with_context(|| format!("cannot write {}", path.display()))?;
        for failure in &simulation.failures {
            note(&format!("failed: {failure}"));
        }
    } else {
        print_text(&report)?;
    }
    if simulation.failures.is_empty() {
        Ok(Status::Clean)
    } else {
        Ok(Status::Findings)
    }
}

impl Args {
    fn simulate(&self) -> anyhow::Result<Simulation> {
        let policy = self.policy.load()?;
        let main = self.read_variant(&self.paths, &policy)?;
        ensure!(
            !self.thresholds.within_budget || !main.workload.budgets.is_empty(),
            "--within-budget needs a claim and its DownstreamBudget among the manifests"
        );
        let against = if self.against.is_empty() {
            None
        } else {
            Some(self.read_variant(&self.against, &policy)?)
        };
        let loads = self.read_loads(&main.workload)?;

        let mut simulation = Simulation {
            version: 1,
            autoscaler: main.autoscaler.to_string(),
            assumptions: assumptions(&main, against.as_ref()),
            loads: Vec::new(),
            suggestion: None,
            failures: Vec::new(),
        };
        for load in &loads {
            let runs = LoadRuns {
                main: main.replay(load),
                against: against.as_ref().map(|against| against.replay(load)),
            };
            simulation
                .failures
                .extend(self.thresholds.failures(&runs.main));
            simulation.loads.push(runs);
        }
        if self.suggest {
            simulation.suggestion = Some(suggest::suggest(&main.workload, &loads));
        }
        Ok(simulation)
    }

    fn read_variant(&self, paths: &[PathBuf], policy: &Policy) -> anyhow::Result<Variant> {
        let index = repository::as_cluster(paths, self.namespace.as_deref(), OwnLabels::Keep)?;
        let autoscaler = pick_autoscaler(&index, self.name.as_deref(), self.namespace.as_deref())?;
        let id = autoscaler.id();
        if let Some(error) = autoscaler.errors.first() {
            bail!(
                "{id} is invalid: {} {}",
                text::path(&error.at),
                error.problem
            );
        }
        ensure!(
            !autoscaler.metrics.is_empty(),
            "{id} has no metric to simulate"
        );

        let view = View::of(&index);
        let environment = Environment::offline();
        let checker = Checker {
            policy,
            environment: &environment,
            user: None,
        };
        let effective = checker.effective(&view, id);
        let cx = Context {
            view: &view,
            environment: &environment,
            settings: &effective.settings,
        };
        let paths: Vec<_> = paths
            .iter()
            .map(|path| path.display().to_string())
            .collect();
        Ok(Variant {
            label: paths.join(" "),
            autoscaler: id.clone(),
            workload: SimulatedWorkload::new(&cx, autoscaler, self.assumptions.options()),
        })
    }

    /// One for each `--load`.
    fn read_loads(&self, workload: &SimulatedWorkload) -> anyhow::Result<Vec<Load>> {
        if self.load.is_empty() {
            return Ok(Shape::ALL.map(|shape| shape.load(workload)).into());
        }
        let mut loads: Vec<Load> = Vec::new();
        for name in &self.load {
            // Standard input can be read only once, so a load that is named again is copied.
            let mut earlier = self.load.iter().zip(&loads);
            let load = match earlier.find(|(earlier_name, _)| *earlier_name == name) {
                Some((_, load)) => load.clone(),
                None => read_load(name, workload)?,
            };
            loads.push(load);
        }
        Ok(loads)
    }
}

fn read_load(name: &str, workload: &SimulatedWorkload) -> anyhow::Result<Load> {
    if let Some(shape) = Shape::named(name) {
        return Ok(shape.load(workload));
    }
    let path = Path::new(name);
    let is_file = name.contains('.') || name == "-" || path.exists();
    ensure!(
        is_file,
        "{name} is neither a file nor a built-in load; {}",
        text::suggest(name, &Shape::ALL.map(Shape::name))
    );
    let load = csv::read(path)?;
    let metrics: Vec<_> = workload
        .metrics
        .iter()
        .map(|metric| metric.name.as_str())
        .collect();
    ensure!(
        load.columns.len() == 1 || load.column_of(&workload.main_metric().name).is_some(),
        "{name} has {} columns of demand: keep one, or name them after the metrics ({})",
        load.columns.len(),
        metrics.join(", ")
    );
    Ok(load)
}

/// Those of the main variant, and then those in which the other differs.
fn assumptions(main: &Variant, against: Option<&Variant>) -> Vec<String> {
    let mut lines = main.workload.assumptions();
    if let Some(against) = against {
        for line in against.workload.assumptions() {
            if !lines.contains(&line) {
                lines.push(format!("In {}: {line}", against.label));
            }
        }
    }
    lines
}

#[cfg(test)]
mod tests {
    use clap::Parser;

    use super::*;

    #[derive(Parser)]
    struct Command {
        #[command(flatten)]
        args: Args,
    }

    fn simulate(repeats: usize, flags: &[&str]) -> Simulation {
        let mut words = vec!["simulate", "examples/stuck"];
        words.extend(flags);
        words.extend(vec!["--load=spike"; repeats]);
        Command::parse_from(words).args.simulate().unwrap()
    }

    #[test]
    fn each_load_flag_gets_its_own_chart() {
        for flags in [&[][..], &["--against=examples/stuck"]] {
            let once = terminal::render(&simulate(1, flags));
            let chart = once.split("\n\n").nth(1).unwrap();
            for repeats in [2, 6, 11, 13] {
                let simulation = simulate(repeats, flags);
                let text = terminal::render(&simulation);
                assert_eq!(text.matches(chart).count(), repeats, "{text}");

                let html = html::render(&simulation);
                assert_eq!(html.matches("<h2>spike</h2>").count(), repeats);
                assert_eq!(html.matches("<svg").count(), repeats * (1 + flags.len()));
            }
        }
    }
}
