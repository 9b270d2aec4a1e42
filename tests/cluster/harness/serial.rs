//! Runs cluster tests one at a time, whatever the number of test threads.
//!
//! They start control planes, and some race requests against the webhook's deadline. Side by side
//! they would starve each other of CPU.

use std::cell::OnceCell;

use parking_lot::{Mutex, MutexGuard};

static RUNNING: Mutex<()> = Mutex::new(());

thread_local! {
    static HELD: OnceCell<MutexGuard<'static, ()>> = const { OnceCell::new() };
}

/// Waits until no other test runs, and keeps the others waiting until this one ends.
///
/// Every way to get a cluster or a Prometheus calls this, so no test has to. The lock is released
/// when the test's thread ends, so get the cluster on that thread and not on one that it spawns.
pub fn run_alone() {
    HELD.with(|held| {
        held.get_or_init(|| RUNNING.lock());
    });
}
