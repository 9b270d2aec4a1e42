//! What several rules share. No rule imports another.

pub mod autoscaler_fields;
pub mod consumer;
pub mod evidence;
pub mod measured;
pub mod metric_source;
pub mod own_pods;
pub mod pinned;
pub mod references;
pub mod replica_limits;
pub mod requests;
pub mod sizing;
pub mod target_range;
pub mod usage_advice;
mod usage_containers;
pub mod usage_history;
pub mod vpa_requests;
pub mod window;
