//! The webhook server: HTTP, TLS, metrics and the background audit.

pub mod auditor;
pub mod listener;
pub mod metrics;
pub mod reload;
pub mod reviewer;
pub mod routes;
pub mod tls;
