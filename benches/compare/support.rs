//! The parts of the tests' support code that start and stop things.

#[path = "../../tests/support/certificates.rs"]
pub mod certificates;
#[path = "../../tests/cluster/harness/cluster.rs"]
#[expect(
    dead_code,
    reason = "only the tests restart the API server or run controllers"
)]
pub mod cluster;
#[path = "../../tests/cluster/harness/kubectl.rs"]
#[expect(dead_code, reason = "only the tests write through kubectl")]
pub mod kubectl;
#[path = "../../tests/cluster/harness/metrics_api.rs"]
#[expect(dead_code, reason = "only the tests serve samples")]
pub mod metrics_api;
#[path = "../../tests/support/process.rs"]
#[expect(dead_code, reason = "only the tests stop a process gracefully")]
pub mod process;
#[path = "../../tests/cluster/harness/serial.rs"]
pub mod serial;
#[path = "../../tests/support/tools.rs"]
pub mod tools;
#[path = "../../tests/support/wait.rs"]
#[expect(dead_code, reason = "only the tests wait for a value")]
pub mod wait;
