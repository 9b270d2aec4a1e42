//! Observed usage, from each source to the verdict.

mod measuring;
mod metrics_api;
mod prometheus;
mod prometheus_week;
