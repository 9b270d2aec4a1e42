//! Observed usage, from each source to the verdict.

mod metrics_api;
mod prometheus;
mod prometheus_week;
