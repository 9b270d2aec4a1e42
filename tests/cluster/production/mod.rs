//! The shipped install on a control plane of its own: two replicas, races, disruptions and the audit.

mod audit;
mod budgets;
mod chart;
mod disruption;
mod freshness;
mod installation;
mod outages;
mod pools;
mod relay;
mod releases;
mod reports;
mod reverts;
mod roles;

use crate::support::reload::{SHORT_WINDOW, WINDOW, hpa_with_window, mount, policy};
use crate::support::review::review_of;
use crate::support::wait::wait_for;

const MAX: &str = "/spec/maxReplicas";
const CONFLICT: &str = "autoscaler-conflict";
