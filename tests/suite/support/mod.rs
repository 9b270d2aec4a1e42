//! What the tests share: the program, sample objects, a running webhook and a real control plane.

pub mod binary;
pub mod certificates;
pub mod cluster;
pub mod kubectl;
pub mod metrics_api;
pub mod objects;
pub mod process;
pub mod prometheus;
pub mod server;
pub mod tools;
pub mod wait;
