//! Starts a real control plane, Prometheus or PostgreSQL, and talks to it. The benchmarks use this too.

pub mod cluster;
pub mod installation;
pub mod kubectl;
pub mod metrics_api;
pub mod namespace;
pub mod noisy_tenant;
pub mod postgres;
pub mod prometheus;
pub mod relay;
pub mod release;
pub mod serial;
pub mod services;
pub mod verdict;
