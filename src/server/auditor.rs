//! The background audit: gauges, Events and the budgets' totals, kept by one replica.

use std::sync::Arc;
use std::time::{Duration, Instant};

use foldhash::HashMap;
use kube::Client;
use tokio::sync::watch;

use super::reviewer::Reviewer;
use crate::admission::cluster::Cluster;
use crate::admission::state::ClusterState;
use crate::cluster::crds::BudgetStatus;
use crate::cluster::events::EventWriter;
use crate::cluster::lease::Election;
use crate::cluster::ledger;
use crate::engine::Checker;
use crate::engine::results::Results;
use crate::engine::scope::Scope;
use crate::index::View;
use crate::model::budget::Budget;
use crate::model::kinds;
use crate::policy::Policy;
use crate::policy::baseline::Baseline;
use crate::text::Text;

const TICK: Duration = Duration::from_secs(1);
const RENEW: Duration = Duration::from_secs(3);

/// Without a Election, this replica takes itself for the only one.
pub async fn run(
    reviewer: Arc<Reviewer>,
    client: Client,
    lease: Option<Election>,
    interval: Duration,
) {
    reviewer.cache.wait_until_ready().await;
    let (elected, leads) = watch::channel(lease.is_none());
    if let Some(lease) = lease {
        tokio::spawn(campaign(lease, elected));
    }
    let leads = || *leads.borrow();
    loop {
        reviewer.metrics.leader.set(leads().into());
        let (mut event_writer, mut published, mut audited) =
            (EventWriter::default(), HashMap::default(), None::<Instant>);
        while leads() {
            publish_totals(&reviewer, &client, &mut published).await;
            if audited.is_none_or(|at| at.elapsed() >= interval) {
                audited = Some(Instant::now());
                let auditing = reviewer.clone();
                if let Ok(results) = tokio::task::spawn_blocking(move || audit(&auditing)).await {
                    reviewer.metrics.record_audit(Some(&results));
                    event_writer.announce(&client, &results.findings).await;
                }
            }
            reviewer.metrics.leader.set(1);
            tokio::time::sleep(TICK).await;
        }
        reviewer.metrics.record_audit(None);
        tokio::time::sleep(TICK).await;
    }
}

async fn campaign(mut lease: Election, elected: watch::Sender<bool>) {
    loop {
        let held = tokio::time::timeout(RENEW, lease.hold())
            .await
            .unwrap_or(Ok(false));
        elected.send_replace(
            held.inspect_err(|error| tracing::warn!(%error, "cannot take the Lease"))
                .unwrap_or(false),
        );
        tokio::time::sleep(RENEW).await;
    }
}

/// Judges a copy of the cache, so that no watch or review waits.
fn audit(reviewer: &Reviewer) -> Results {
    let objects: Vec<_> = reviewer
        .cache
        .with_state(|state| state.index.objects().cloned().collect());
    let environment = reviewer.cache.with_state(ClusterState::environment);
    let policy = Policy::clone(&reviewer.policy()).with_baseline(Baseline::default());
    Checker {
        policy: &policy,
        environment: &environment,
        user: None,
    }
    .check_scope(&Scope::of(&objects))
}

/// Writes the totals that changed. `published` is by uid, so a budget that is created anew is written anew.
async fn publish_totals(
    reviewer: &Reviewer,
    client: &Client,
    published: &mut HashMap<Text, BudgetStatus>,
) {
    let totals: Vec<_> = reviewer.cache.with_state(|state| {
        let view = View::of(&state.index);
        view.all::<Budget>(&kinds::BUDGET, "")
            .iter()
            .map(|budget| {
                (
                    budget.object.clone(),
                    ledger::totals(&view.budget_total(&budget.id().name)),
                )
            })
            .collect()
    });
    let previous = std::mem::take(published);
    for (budget, status) in totals {
        let (name, uid) = (&budget.meta.id.name, &budget.meta.uid.0);
        let written = if previous.get(uid) == Some(&status) {
            Ok(())
        } else {
            ledger::publish(client, name, &status).await
        };
        match written {
            Ok(()) => drop(published.insert(uid.clone(), status)),
            Err(error) => {
                tracing::warn!(budget = %name, %error, "cannot write the budget's status")
            }
        }
    }
}
