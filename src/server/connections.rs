//! Bounds the open connections by closing the one that has been idle longest, so that idle ones never keep a new one out.

use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use tokio::task::AbortHandle;

pub const MOST_CONNECTIONS: usize = 1024;
const LOG_INTERVAL: Duration = Duration::from_secs(10);

/// When a connection was accepted, or last began a request.
#[derive(Clone)]
pub struct LastUse(Arc<Mutex<Instant>>);

impl LastUse {
    pub fn now() -> LastUse {
        LastUse(Arc::new(Mutex::new(Instant::now())))
    }

    pub fn renew(&self) {
        *self.0.lock() = Instant::now();
    }
}

#[derive(Default)]
pub struct Connections {
    /// Some of these may have ended.
    tasks: Vec<(LastUse, AbortHandle)>,
    closed: u64,
    last_logged: Option<Instant>,
}

impl Connections {
    pub fn add(&mut self, last_use: LastUse, task: AbortHandle) {
        self.forget_ended();
        if self.tasks.len() >= MOST_CONNECTIONS {
            self.close_the_idlest();
        }
        self.tasks.push((last_use, task));
    }

    fn forget_ended(&mut self) {
        self.tasks.retain(|(_, task)| !task.is_finished());
    }

    pub fn close_the_idlest(&mut self) {
        self.forget_ended();
        let open = self.tasks.len();
        let Some(idlest) = (0..open).min_by_key(|position| *self.tasks[*position].0.0.lock())
        else {
            return;
        };
        self.tasks.swap_remove(idlest).1.abort();
        self.closed += 1;
        if self
            .last_logged
            .is_none_or(|at| at.elapsed() >= LOG_INTERVAL)
        {
            self.last_logged = Some(Instant::now());
            tracing::warn!(
                open,
                closed_in_all = self.closed,
                "too many connections: closing those that have been idle longest"
            );
        }
    }
}
