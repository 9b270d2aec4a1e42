//! The shipped install on a control plane of its own: two replicas, races, disruptions and the audit.

mod audit;
mod budgets;
mod certificates;
mod disruption;
mod end_states;
mod freshness;
mod helm_release;
mod image;
mod limit_scaling;
mod outages;
mod pools;
mod quota;
mod releases;
mod reports;
mod restores;
mod reverts;
mod roles;
mod tenants;
mod upgrade;

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;

use crate::support::reload::{SHORT_WINDOW, WINDOW, hpa_with_window, mount};
use crate::support::review::review_of;
use crate::support::wait::wait_for;

const MAX: &str = "/spec/maxReplicas";
const KEDA_MAX: &str = "/spec/maxReplicaCount";
const EXCEEDED: &str = "budget-exceeded";
const CONFLICT: &str = "autoscaler-conflict";

/// Ends the load however the test ends.
struct Finish<'a>(&'a AtomicBool);

impl Drop for Finish<'_> {
    fn drop(&mut self) {
        self.0.store(true, SeqCst);
    }
}
