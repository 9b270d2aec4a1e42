//! Reads the series of pods, autoscalers and databases through the Prometheus HTTP API.

mod answers;
mod client;
mod downstream;
mod history;
mod queries;

pub use client::{Endpoint, matcher};
pub use downstream::{MeasureError, ServerHistory};
pub use history::{Extent, History, PodsOf, Series};
pub use queries::{DEFAULT_WINDOW, Prometheus};
