//! Starts a real control plane, Prometheus or PostgreSQL, and talks to it.

pub mod cluster;
pub mod kubectl;
pub mod metrics_api;
pub mod namespace;
pub mod postgres;
pub mod prometheus;
pub mod serial;
pub mod verdict;
