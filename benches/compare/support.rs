//! The parts of the test suite that start and stop things.
#![allow(dead_code, reason = "the tests use the rest")]

#[path = "../../tests/suite/support/certificates.rs"]
pub mod certificates;
#[path = "../../tests/suite/support/cluster.rs"]
pub mod cluster;
#[path = "../../tests/suite/support/kubectl.rs"]
pub mod kubectl;
#[path = "../../tests/suite/support/metrics_api.rs"]
pub mod metrics_api;
#[path = "../../tests/suite/support/process.rs"]
pub mod process;
#[path = "../../tests/suite/support/tools.rs"]
pub mod tools;
#[path = "../../tests/suite/support/wait.rs"]
pub mod wait;
