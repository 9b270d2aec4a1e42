//! Gathers observed usage from Prometheus or the metrics API.

pub mod export;
pub mod histogram;
pub mod metrics_api;
mod object;
mod pods;
pub mod prometheus;
pub mod refresh;
mod sample;
pub mod sampler;
mod summary;

pub use object::as_object;
