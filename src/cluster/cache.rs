//! Holds the cluster's state for many readers, and how well each watch keeps it current.

use std::time::{Duration, Instant};

use foldhash::HashMap;
use jiff::Timestamp;
use parking_lot::{Mutex, RwLock};
use tokio::sync::watch;

use crate::admission::cluster::Cluster;
use crate::admission::state::{ClusterState, Watch, WatchStatus};
use crate::model::kinds::{Kind, Watched};
use crate::model::raw::Version;

/// The API server is asked to end each watch after this, so that even a watch with nothing to report shows that it is alive.
pub const WATCH_LASTS: Duration = Duration::from_secs(15);
/// A watch that has said nothing for this long has missed its end.
const OVERDUE_AFTER: Duration = Duration::from_secs(18);
/// An API server that is starting answers 403 for some seconds, so a kind that could be read is given up only after this.
pub const FORBIDDEN_AFTER: Duration = Duration::from_secs(60);

#[derive(Default)]
pub struct Cache {
    state: RwLock<ClusterState>,
    health: Mutex<HashMap<&'static Kind, Health>>,
    /// Tells every watch to list its kind again.
    list_again: watch::Sender<()>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Trouble {
    Broken,
    Refused,
}

struct Health {
    /// When the API server last showed that the cache was current.
    last_heard: Instant,
    trouble: Option<Trouble>,
    /// A version that a review expects the watch to reach soon.
    expected: watch::Sender<Version>,
}

impl Cluster for Cache {
    fn now(&self) -> Timestamp {
        Timestamp::now()
    }

    fn with_state<T>(&self, read: impl FnOnce(&ClusterState) -> T) -> T {
        read(&self.state.read())
    }
}

impl Cache {
    pub fn update<T>(&self, update: impl FnOnce(&mut ClusterState) -> T) -> T {
        let mut state = self.state.write();
        state.updated_at = self.now();
        update(&mut state)
    }

    pub fn is_ready(&self) -> bool {
        self.state.read().is_ready()
    }

    pub async fn wait_until_ready(&self) {
        while !self.is_ready() {
            tokio::time::sleep(Duration::from_millis(100)).await;
        }
    }

    /// How long the cache may have been behind: zero while every watch is healthy.
    pub fn age(&self) -> Duration {
        let mut age = Duration::ZERO;
        for health in self.health.lock().values() {
            let silence = health.last_heard.elapsed();
            if health.trouble.is_some() || silence > OVERDUE_AFTER {
                age = age.max(silence);
            }
        }
        age
    }

    /// Whether the watches of workloads, autoscalers and budgets work, or have only been refused for a moment.
    pub fn is_fresh(&self) -> bool {
        let all = self.health.lock();
        let mut needed = all
            .iter()
            .filter(|(kind, _)| kind.watched == Watched::Always);
        needed.all(|(_, health)| match health.trouble {
            None => health.last_heard.elapsed() <= OVERDUE_AFTER,
            Some(Trouble::Refused) => {
                health.last_heard.elapsed() <= OVERDUE_AFTER + FORBIDDEN_AFTER
            }
            Some(Trouble::Broken) => false,
        })
    }

    /// Reviews go on meanwhile, with what is known.
    pub fn list_again(&self) {
        self.list_again.send_replace(());
    }

    pub fn requests_to_list_again(&self) -> watch::Receiver<()> {
        self.list_again.subscribe()
    }

    /// Returns the versions that reviews will expect of this kind's watch.
    pub fn start_watch(
        &self,
        kind: &'static Kind,
        status: WatchStatus,
    ) -> watch::Receiver<Version> {
        self.update(|state| {
            state.set_watch(
                kind,
                Some(Watch {
                    status,
                    position: 0,
                }),
            )
        });
        let (expected, receiver) = watch::channel(0);
        self.health.lock().insert(
            kind,
            Health {
                last_heard: Instant::now(),
                trouble: None,
                expected,
            },
        );
        receiver
    }

    pub fn stop_watch(&self, kind: &'static Kind) {
        self.health.lock().remove(kind);
        self.update(|state| {
            state.set_watch(kind, None);
            state.forget_kind(kind);
        });
    }

    /// Records that the cache has just been shown to be current for `kind`.
    pub fn heard_from(&self, kind: &Kind) {
        let mut all = self.health.lock();
        let Some(health) = all.get_mut(kind) else {
            return;
        };
        health.last_heard = Instant::now();
        if health.trouble.take().is_some() {
            // What kept this watch from working has likely kept the others too, so they need not sit out their pauses.
            for other in all.values().filter(|other| other.trouble.is_some()) {
                other.expected.send_modify(|_| {});
            }
        }
    }

    pub fn failed(&self, kind: &Kind, trouble: Trouble) {
        if let Some(health) = self.health.lock().get_mut(kind) {
            health.trouble = Some(trouble);
        }
    }

    pub fn expect_version(&self, kind: &Kind, version: Version) {
        if let Some(health) = self.health.lock().get(kind) {
            health.expected.send_replace(version);
        }
    }
}
