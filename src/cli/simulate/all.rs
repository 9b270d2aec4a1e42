//! `scaleguard simulate --all`.

use anyhow::{Context, anyhow, bail, ensure};

use super::args::{Args, Format};
use super::manifests::{Manifests, check_can_be_replayed};
use super::{loads, workload_of};
use crate::cli::output::{print_text, write_file};
use crate::cli::status::Status;
use crate::engine::Checker;
use crate::index::View;
use crate::model::autoscaler::Autoscaler;
use crate::model::object::Typed;
use crate::policy::Policy;
use crate::progress::progress;
use crate::report;
use crate::simulate::fleet::{Fleet, Member, Row};
use crate::simulate::fleet_report::FleetReport;
use crate::usage::prometheus::{DEFAULT_WINDOW, Extent, History};

pub async fn run(args: &Args, manifests: &Manifests, policy: &Policy) -> anyhow::Result<Status> {
    let view = View::of(&manifests.index);
    let members = members(args, manifests, policy).await?;
    ensure!(!members.is_empty(), "found no autoscaler");
    if let Err(reason) = &members[0].load
        && members.iter().all(|member| member.load.is_err())
    {
        bail!("no autoscaler can be replayed: {reason}");
    }
    let fleet = Fleet {
        checker: Checker {
            policy,
            environment: &manifests.environment,
            user: None,
        },
        view: &view,
        options: args.assumptions.options(),
        gates: args.thresholds.gates(),
    };
    let bar = progress(0, "replays");
    let rows = fleet.rows(&members, args.suggest, &bar);
    bar.finish_and_clear();

    let failures = rows.iter().flat_map(|row| {
        row.failures
            .iter()
            .map(|failure| format!("{} {failure}", row.id.path()))
    });
    let report = FleetReport {
        version: 1,
        load: loads::name_of(args.since.unwrap_or(DEFAULT_WINDOW)),
        failures: failures.collect(),
        autoscalers: rows,
        suggests: args.suggest,
    };
    let text = match args.format {
        Format::Text => report.text(),
        Format::Json => report::json(&report)?,
        Format::Html => report.html(),
    };
    match &args.output {
        Some(path) => write_file(path, text)?,
        None => drop(print_text(&text)?),
    }
    let suggested = report
        .autoscalers
        .iter()
        .filter_map(|row| row.suggested.as_ref());
    let patches: Vec<_> = suggested.flat_map(|it| it.patches.clone()).collect();
    if args.write && !patches.is_empty() {
        let is_as_planned = |edited: &Manifests| {
            report
                .autoscalers
                .iter()
                .all(|row| scales_as_planned(args, policy, row, manifests, edited))
        };
        manifests
            .write(args, policy, &patches, is_as_planned)
            .await?;
    }
    let still_fails = |row: &Row| {
        let was_edited = args.write && row.suggested.is_some();
        !row.failures.is_empty() && !was_edited
    };
    Ok(if report.autoscalers.iter().any(still_fails) {
        Status::Findings
    } else {
        Status::Clean
    })
}

/// A value that several autoscalers share must not carry one's change over to another.
fn scales_as_planned(
    args: &Args,
    policy: &Policy,
    row: &Row,
    before: &Manifests,
    after: &Manifests,
) -> bool {
    let workload_in = |manifests: &Manifests| {
        let autoscaler = Typed::of(manifests.index.get(&row.id)?)
            .filter(|it| check_can_be_replayed(*it).is_ok())?;
        Some(workload_of(args, manifests, autoscaler, policy))
    };
    let planned = row
        .suggested
        .as_ref()
        .map(|it| it.workload.clone())
        .or_else(|| workload_in(before));
    planned
        .is_none_or(|planned| workload_in(after).is_some_and(|edited| edited.scales_as(&planned)))
}

/// Prometheus is asked about one namespace at a time.
async fn members<'a>(
    args: &Args,
    manifests: &'a Manifests,
    policy: &Policy,
) -> anyhow::Result<Vec<Member<'a>>> {
    let prometheus = args
        .prometheus
        .connect()?
        .context("--all needs --prometheus-url")?;
    let view = View::of(&manifests.index);
    let mut autoscalers: Vec<_> = manifests
        .index
        .objects()
        .filter_map(Typed::<Autoscaler>::of)
        .collect();
    autoscalers.retain(|it| manifests.is_in_scope(it.id()) && view.generator(*it).is_none());
    autoscalers.sort_by_key(|it| (&it.id().namespace, it.id()));

    let since = args.since.unwrap_or(DEFAULT_WINDOW);
    let now = jiff::Timestamp::now().as_second();
    let bar = progress(autoscalers.len(), "histories");
    let mut members = Vec::new();
    for in_namespace in autoscalers.chunk_by(|a, b| a.id().namespace == b.id().namespace) {
        let history = History::of_last(
            &prometheus,
            since,
            args.assumptions.options().sync_period,
            now,
            Extent::Namespace,
        );
        let neighbours = loads::workloads_in(&view, &in_namespace[0].id().namespace);
        for autoscaler in in_namespace.iter().copied() {
            let source = loads::Recorded {
                history: &history,
                since,
                query: None,
                neighbours: &neighbours,
            };
            let workload = check_can_be_replayed(autoscaler)
                .map(|()| workload_of(args, manifests, autoscaler, policy));
            let load = match workload {
                Err(error) => Err(error),
                Ok(workload) if workload.is_paused() => Err(anyhow!("it is paused")),
                Ok(workload) => source
                    .load(autoscaler, &workload, &view)
                    .await?
                    .ok_or_else(|| source.lack(&workload)),
            };
            members.push(Member {
                autoscaler,
                load: load.map_err(|error| error.to_string()),
            });
            bar.inc(1);
        }
    }
    bar.finish_and_clear();
    Ok(members)
}
