//! The background audit: gauges, Events and the budgets' totals, kept by one replica.

use std::sync::Arc;
use std::time::{Duration, Instant};

use foldhash::HashMap;
use kube::Client;
use tokio::sync::watch;

use super::reviewer::Reviewer;
use crate::cluster::crds::BudgetStatus;
use crate::cluster::events::EventWriter;
use crate::cluster::lease::Lease;
use crate::cluster::ledger;
use crate::engine::Checker;
use crate::engine::results::Results;
use crate::index::View;
use crate::model::budget::Budget;
use crate::model::kinds;
use crate::policy::{Mode, Policy};
use crate::text::Text;

const TICK: Duration = Duration::from_secs(1);
const RENEW: Duration = Duration::from_secs(3);

/// Without a Lease, this replica takes itself for the only one.
pub async fn run(reviewer: Arc<Reviewer>, client: Client, lease: Option<Lease>, interval: Duration) {
    reviewer.cache.wait_until_ready().await;
    let (elected, leads) = watch::channel(lease.is_none());
    if let Some(lease) = lease {
        tokio::spawn(campaign(lease, elected));
    }
    let leads = || *leads.borrow();
    loop {
        reviewer.metrics.leader.set(leads().into());
        let (mut event_writer, mut published, mut audited) = (EventWriter::default(), HashMap::default(), None::<Instant>);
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

async fn campaign(mut lease: Lease, elected: watch::Sender<bool>) {
    loop {
        let held = tokio::time::timeout(RENEW, lease.hold()).await.unwrap_or(Ok(false));
        elected.send_replace(held.inspect_err(|error| tracing::warn!(%error, "cannot take the Lease")).unwrap_or(false));
        tokio::time::sleep(RENEW).await;
    }
}

/// Judges a copy of the cache, so that no watch or review waits. Errors stay errors whatever the mode: they are what enforcing would refuse.
fn audit(reviewer: &Reviewer) -> Results {
    let (objects, environment) = {
        let state = reviewer.cache.0.read();
        (state.index.objects().cloned().collect::<Vec<_>>(), state.environment())
    };
    let mut policy = Policy::clone(&reviewer.policy()).with_baseline(Default::default());
    policy.force_mode(Mode::Enforce);
    Checker { policy: &policy, environment: &environment, user: None }.check_objects(&objects, &[])
}

/// Writes the totals that changed. `published` is by uid, so a budget that is created anew is written anew.
async fn publish_totals(reviewer: &Reviewer, client: &Client, published: &mut HashMap<Text, BudgetStatus>) {
    let totals: Vec<_> = {
        let state = reviewer.cache.0.read();
        let view = View::of(&state.index);
        view.all::<Budget>(&kinds::BUDGET, "")
            .iter()
            .map(|budget| (budget.object.clone(), ledger::totals(&view.demand(&budget.id().name))))
            .collect()
    };
    let previous = std::mem::take(published);
    for (budget, status) in totals {
        let (name, uid) = (&budget.meta.id.name, &budget.meta.uid.0);
        let written = if previous.get(uid) == Some(&status) { Ok(()) } else { ledger::publish(client, name, &status).await };
        match written {
            Ok(()) => drop(published.insert(uid.clone(), status)),
            Err(error) => tracing::warn!(budget = %name, %error, "cannot write the budget's status"),
        }
    }
}
