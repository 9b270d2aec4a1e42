//! `scaleguard simulate`.

mod all;
mod args;
mod loads;
mod manifests;

use anyhow::{anyhow, ensure};

pub use self::args::Args;
use self::args::Format;
use self::manifests::Manifests;
use super::output::{note, print_text, write_file};
use super::status::Status;
use crate::engine::Checker;
use crate::index::View;
use crate::model::autoscaler::Autoscaler;
use crate::model::object::Typed;
use crate::policy::Policy;
use crate::progress::progress;
use crate::report;
use crate::rules::context::Context;
use crate::simulate::real_load::ModelError;
use crate::simulate::replay::replay;
use crate::simulate::simulation::{LoadRuns, Simulation};
use crate::simulate::subject::Subject;
use crate::simulate::tuning::Tuning;
use crate::simulate::workload::SimulatedWorkload;
use crate::simulate::{html, suggest, terminal};

pub async fn run(args: Args) -> anyhow::Result<Status> {
    let policy = args.policy.load()?;
    let main = Manifests::read(&args, &args.paths, &policy).await?;
    ensure!(
        !args.write || main.files.is_some(),
        "--write edits files: give it the manifests' path in place of {}",
        if args.paths.is_empty() {
            "the cluster"
        } else {
            &main.label
        }
    );
    if args.all {
        return all::run(&args, &main, &policy).await;
    }
    let (simulation, suggested) = simulate(&args, &main, &policy).await?;
    let report = match args.format {
        Format::Text => terminal::render(&simulation),
        Format::Json => report::json(&simulation)?,
        Format::Html => html::render(&simulation),
    };
    if let Some(path) = &args.output {
        write_file(path, report)?;
        for failure in &simulation.failures {
            note(&format!("failed: {failure}"));
        }
    } else {
        print_text(&report)?;
    }

    if let Some(suggestion) = simulation
        .suggestion
        .as_ref()
        .filter(|own| args.write && !own.patches.is_empty())
    {
        let is_as_planned = |edited: &Manifests| {
            edited
                .autoscaler()
                .is_ok_and(|it| workload_of(&args, edited, it, &policy).scales_as(&suggested))
        };
        main.write(&args, &policy, &suggestion.patches, is_as_planned)
            .await?;
        return Ok(Status::Clean);
    }
    Ok(if simulation.failures.is_empty() {
        Status::Clean
    } else {
        Status::Findings
    })
}

/// Also gives the workload as the suggestion would leave it.
async fn simulate(
    args: &Args,
    main: &Manifests,
    policy: &Policy,
) -> anyhow::Result<(Simulation, SimulatedWorkload)> {
    let autoscaler = main.autoscaler()?;
    let view = View::of(&main.index);
    let checker = Checker {
        policy,
        environment: &main.environment,
        user: None,
    };
    let effective = checker.effective(&view, autoscaler.id());
    let subject = Subject::new(
        checker,
        &view,
        autoscaler,
        &effective.settings,
        args.assumptions.options(),
    );
    let gates = args.thresholds.gates();
    ensure!(
        !gates.within_budget || !subject.workload.budgets.is_empty(),
        "--within-budget needs a claim and its DownstreamBudget among the manifests"
    );
    let tuning = subject
        .tunable
        .tuning(&args.set)
        .map_err(|problem| anyhow!("cannot apply --set: {problem}"))?;
    let can_patch = (tuning.target.is_none() || subject.tunable.can_patch_target())
        && (tuning.behavior.is_none() || subject.tunable.can_patch_behavior());
    ensure!(
        !args.suggest || can_patch,
        "--suggest cannot put that --set into a patch: make it in the manifest"
    );
    let workload = subject.tuned(&tuning);
    let mut label = main.label.clone();
    if tuning != Tuning::default() {
        label += &format!(" with {}", subject.tunable.in_words(&tuning));
    }

    let mut against = None;
    if !args.against.is_empty() {
        let other = Manifests::read(args, &args.against, policy).await?;
        against = Some((
            workload_of(args, &other, other.autoscaler()?, policy),
            other.label,
        ));
    }
    let loads = loads::read(args, &subject, &view).await?;
    let mut assumptions = workload.assumptions(loads.has_built_in);
    if let Some((other, label)) = &against {
        let different: Vec<_> = other
            .assumptions(loads.has_built_in)
            .into_iter()
            .filter(|line| !assumptions.contains(line))
            .collect();
        assumptions.extend(different.iter().map(|line| format!("In {label}: {line}")));
    }
    assumptions.extend(loads.assumptions);
    if main.environment.lacks_other_namespaces && !workload.budgets.is_empty() {
        assumptions.push(
            "You may not read the other namespaces, so their use of the budgets is left out."
                .into(),
        );
    }

    let runs = loads.all.iter().map(|load| LoadRuns {
        main: replay(&workload, load, &label),
        against: against
            .as_ref()
            .map(|(other, label)| replay(other, load, label)),
    });
    let runs: Vec<_> = runs.collect();
    let real = loads.all.iter().find(|load| !load.real_replicas.is_empty());
    let suggestion = args.suggest.then(|| {
        let progress = progress(0, "changes tried");
        let suggestion = suggest::suggest(&subject, &tuning, &loads.all, gates, &progress);
        progress.finish_and_clear();
        suggestion
    });
    let suggested = suggestion
        .as_ref()
        .map_or(workload, |suggestion| subject.tuned(&suggestion.tuning));
    let simulation = Simulation {
        version: 1,
        autoscaler: autoscaler.id().to_string(),
        assumptions,
        failures: runs
            .iter()
            .flat_map(|runs| gates.failures(&runs.main))
            .collect(),
        loads: runs,
        model_error: real.and_then(|load| ModelError::of(&replay(&subject.workload, load, ""))),
        suggestion,
        is_live: main.files.is_none(),
    };
    Ok((simulation, suggested))
}

fn workload_of(
    args: &Args,
    manifests: &Manifests,
    autoscaler: Typed<Autoscaler>,
    policy: &Policy,
) -> SimulatedWorkload {
    let view = View::of(&manifests.index);
    let environment = &manifests.environment;
    let effective = Checker {
        policy,
        environment,
        user: None,
    }
    .effective(&view, autoscaler.id());
    let cx = Context {
        view: &view,
        environment,
        settings: &effective.settings,
    };
    SimulatedWorkload::new(&cx, autoscaler, args.assumptions.options())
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
        let args = Command::parse_from(words).args;
        let policy = args.policy.load().unwrap();
        futures::executor::block_on(async {
            let main = Manifests::read(&args, &args.paths, &policy).await.unwrap();
            super::simulate(&args, &main, &policy).await.unwrap().0
        })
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
