//! Says why an autoscaler does what it does.

pub mod bundle;
mod calculation;
mod contradiction;
mod decision;
mod diagnosis;
mod doubts;
mod event;
pub mod fetch;
mod fetch_metrics;
mod flapping;
mod gaps;
mod held_back;
mod keda;
mod messages;
mod metric;
mod pod_health;
mod pods;
mod proposal;
mod raise;
mod rescales;
mod rollout;
mod samples;
pub mod share;
mod state;
mod status;
mod symptoms;
pub mod terminal;
mod writers;

pub use diagnosis::diagnose;
pub use state::acting_hpa;
