//! Polling, in place of fixed sleeps.

use std::fmt::Debug;
use std::thread::sleep;
use std::time::{Duration, Instant};

/// Long enough for a control plane to start on a busy machine. Only a failing test waits it out.
const PATIENCE: Duration = Duration::from_secs(60);

/// Repeats `attempt` until it succeeds. Panics with its last error if it never does.
#[track_caller]
pub fn wait_until<T>(what: &str, mut attempt: impl FnMut() -> Result<T, String>) -> T {
    let deadline = Instant::now() + PATIENCE;
    let mut pause = Duration::from_millis(10);
    loop {
        match attempt() {
            Ok(value) => return value,
            Err(last) => assert!(
                Instant::now() < deadline,
                "gave up waiting until {what}:\n{last}"
            ),
        }
        sleep(pause);
        pause = (pause * 2).min(Duration::from_millis(250));
    }
}

/// Waits until `read` returns `expected`.
#[track_caller]
pub fn wait_for<T: PartialEq + Debug>(what: &str, expected: T, mut read: impl FnMut() -> T) {
    wait_until(what, || match read() {
        found if found == expected => Ok(()),
        found => Err(format!("expected {expected:?}, found {found:?}")),
    });
}
