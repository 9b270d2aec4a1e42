//! The background audit: gauges, Events, PolicyReports and the budgets' totals, kept by one replica.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use foldhash::HashMap;
use serde_json::Value;
use tokio::sync::watch;

use super::reviewer::Reviewer;
use crate::admission::cluster::Cluster;
use crate::admission::state::ClusterState;
use crate::budgets::in_clusters;
use crate::budgets::summary::Clock;
use crate::cluster::crds::BudgetStatus;
use crate::cluster::events::EventWriter;
use crate::cluster::hedged::HedgedClient;
use crate::cluster::lease::Election;
use crate::cluster::{budget_status, policy_reports};
use crate::engine::Checker;
use crate::engine::results::Results;
use crate::engine::scope::Scope;
use crate::index::View;
use crate::model::budget::Budget;
use crate::model::kinds::{self, Kind};
use crate::model::loaded::{Contents, LoadedSource};
use crate::model::object::Typed;
use crate::policy::baseline::Baseline;
use crate::policy::{Mode, Policy};
use crate::report::{Fleet, Report, policy_report};
use crate::text::Text;

const TICK: Duration = Duration::from_secs(1);
const RENEW: Duration = Duration::from_secs(3);

/// Without an Election, this replica takes itself for the only one.
pub async fn run(
    reviewer: Arc<Reviewer>,
    client: Arc<HedgedClient>,
    election: Option<Election>,
    interval: Duration,
    writes_reports: bool,
) {
    reviewer.cache.wait_until_ready().await;
    let (elected, is_leader) = watch::channel(election.is_none());
    let campaigning = async {
        if let Some(election) = election {
            campaign(election, &elected).await;
        }
    };
    let auditing = async {
        loop {
            if *is_leader.borrow() {
                reviewer.metrics.leader.set(1);
                lead(&reviewer, &client, &is_leader, interval, writes_reports).await;
                reviewer.metrics.leader.set(0);
                reviewer.metrics.record_audit(None);
                reviewer.metrics.record_budgets(std::iter::empty());
                reviewer.metrics.record_consumers(&[], &Default::default());
            }
            tokio::time::sleep(TICK).await;
        }
    };
    tokio::join!(campaigning, auditing);
}

/// Does the leader's work for as long as this replica is the leader.
async fn lead(
    reviewer: &Arc<Reviewer>,
    client: &HedgedClient,
    is_leader: &watch::Receiver<bool>,
    interval: Duration,
    writes_reports: bool,
) {
    let mut event_writer = EventWriter::default();
    let mut published = HashMap::default();
    let mut next_audit = Instant::now();
    while *is_leader.borrow() {
        publish_totals(reviewer, client, &mut published).await;
        if Instant::now() >= next_audit {
            next_audit = Instant::now() + interval;
            audit_and_publish(reviewer, client, &mut event_writer, writes_reports).await;
        }
        tokio::time::sleep(TICK).await;
    }
}

async fn audit_and_publish(
    reviewer: &Arc<Reviewer>,
    client: &HedgedClient,
    event_writer: &mut EventWriter,
    writes_reports: bool,
) {
    let report_kind = report_kind(client, writes_reports).await;
    let auditing = reviewer.clone();
    let audited =
        tokio::task::spawn_blocking(move || audit(&auditing, report_kind.is_some())).await;
    // A bug that a stored object sets off would come back after every restart, and take admission down with it.
    let Ok((results, reports)) =
        audited.inspect_err(|error| tracing::error!(%error, "the audit failed"))
    else {
        return;
    };
    let permissions = &reviewer.metrics.permissions;
    reviewer.metrics.record_audit(Some(&results));
    event_writer
        .announce(client, permissions, &results.findings)
        .await;
    if let Some(kind) = report_kind
        && let Err(error) = policy_reports::publish(client, permissions, kind, &reports).await
    {
        tracing::warn!(%error, "cannot write a PolicyReport");
    }
}

async fn campaign(mut election: Election, elected: &watch::Sender<bool>) {
    loop {
        let is_leader = match tokio::time::timeout(RENEW, election.hold()).await {
            Ok(Ok(holds)) => holds,
            Ok(Err(error)) => {
                tracing::warn!(%error, "cannot take the Lease");
                false
            }
            Err(_) => false,
        };
        elected.send_replace(is_leader);

        tokio::time::sleep(RENEW).await;
    }
}

/// `None` if no reports are to be written.
async fn report_kind(client: &HedgedClient, is_wanted: bool) -> Option<&'static Kind> {
    if !is_wanted {
        return None;
    }
    let found = policy_reports::installed_kind(client).await;
    found
        .inspect_err(|error| tracing::warn!(%error, "cannot look for the PolicyReport CRD"))
        .ok()?
}

/// Judges a copy of the cache, so that no watch or review waits. Also gives each namespace's report, if those are wanted.
fn audit(reviewer: &Reviewer, with_reports: bool) -> (Results, BTreeMap<Text, Value>) {
    let objects = reviewer
        .cache
        .with_state(ClusterState::objects_with_statuses);
    let mut environment = reviewer
        .cache
        .with_state(|state| state.environment(reviewer.cache.now()));
    environment.has_statuses = true;
    environment.measurements = reviewer.measurements.lock().clone();
    let mut policy = Policy::clone(&reviewer.policy()).with_baseline(Baseline::default());
    policy.force_mode(Mode::Enforce);
    let checker = Checker {
        policy: &policy,
        environment: &environment,
        user: None,
    };
    let results = checker.check_scope(&Scope::of(&objects));
    let budgets = in_clusters::of_objects(&objects, Clock::of(checker));
    reviewer
        .metrics
        .record_consumers(&budgets, &environment.measurements);
    if !with_reports {
        return (results, BTreeMap::new());
    }
    let report = Report::new(&results, &[], &Contents::default(), &policy.rules);
    let cluster = [LoadedSource {
        objects,
        ..LoadedSource::default()
    }];
    (
        results,
        policy_report::by_namespace(&report, &Fleet::of(&cluster, checker)),
    )
}

/// Writes the totals that changed. `published` is by uid, so a budget that is created anew is written anew.
async fn publish_totals(
    reviewer: &Reviewer,
    client: &HedgedClient,
    published: &mut HashMap<Text, BudgetStatus>,
) {
    let totals: Vec<_> = reviewer.cache.with_state(|state| {
        let view = View::of(&state.index);
        view.all::<Budget>(&kinds::BUDGET, "")
            .iter()
            .map(|budget| {
                (
                    budget.object.clone(),
                    budget_status::of(&view.budget_total(&budget.id().name)),
                )
            })
            .collect()
    });
    let claimed = totals
        .iter()
        .filter_map(|(budget, status)| Some((Typed::of(budget)?, status)));
    reviewer.metrics.record_budgets(claimed);
    let previous = std::mem::take(published);
    for (budget, status) in totals {
        let name = &budget.meta.id.name;
        let uid = &budget.meta.uid.0;
        if previous.get(uid) != Some(&status)
            && let Err(error) =
                budget_status::publish(client, &reviewer.metrics.permissions, name, &status).await
        {
            tracing::warn!(budget = %name, %error, "cannot write the budget's status");
            continue;
        }
        published.insert(uid.clone(), status);
    }
}
