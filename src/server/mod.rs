//! The webhook server: HTTP, TLS, metrics and the background audit.

pub mod auditor;
mod body;
mod connections;
pub mod listener;
pub mod measurer;
pub mod metrics;
pub mod reload;
pub mod reviewer;
pub mod routes;
pub mod tls;
