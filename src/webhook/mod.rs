//! The admission webhook: the verdict, and the HTTP and TLS around it.

pub mod auditor;
mod denial;
mod fresh;
mod inquiry;
pub mod metrics;
pub mod reload;
mod reply;
mod reserve;
pub mod reviewer;
pub mod routes;
pub mod server;
pub mod tls;
mod verdict;
mod write;
