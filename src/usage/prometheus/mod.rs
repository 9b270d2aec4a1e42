//! Reads cAdvisor's series through the Prometheus HTTP API.

mod answers;
mod client;
mod queries;

pub use client::{Endpoint, matcher};
pub use queries::{DEFAULT_WINDOW, Prometheus};
