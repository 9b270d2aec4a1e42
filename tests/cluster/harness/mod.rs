//! Starts a real control plane or Prometheus, and talks to it.

pub mod cluster;
pub mod kubectl;
pub mod metrics_api;
pub mod namespace;
pub mod prometheus;
pub mod serial;
pub mod verdict;
