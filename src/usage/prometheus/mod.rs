//! Reads cAdvisor's series through the Prometheus HTTP API.

mod answers;
mod client;
mod history;
mod queries;

pub use client::{Endpoint, matcher};
pub use history::{History, PodsOf, Series};
pub use queries::{DEFAULT_WINDOW, Prometheus};
