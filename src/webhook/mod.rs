//! The admission webhook: the verdict, and the HTTP and TLS around it.

pub mod certificate;
mod denial;
pub mod metrics;
mod reply;
pub mod reviewer;
pub mod routes;
pub mod server;
pub mod tls;
mod verdict;
mod write;
