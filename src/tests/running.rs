//! Replicas that review requests through the journal, in one thread.

use std::sync::Arc;
use std::task::{Context, Poll, Waker};
use std::time::Duration;

use futures::FutureExt;
use futures::future::LocalBoxFuture;
use parking_lot::Mutex;
use serde_json::Value;

use super::fake_cluster::{ApiServer, Replica};
use super::reviews::{Reply, parse_request};
use crate::admission::answer::{Deadline, answer};
use crate::admission::cluster::LiveCluster;
use crate::admission::journal::queue::Queue;
use crate::policy::Policy;

pub const TICK: Duration = Duration::from_millis(10);
pub const PAST_EXPIRY: Duration = Duration::from_secs(31);

/// Whether the replicas use the journal, or judge from their caches alone.
#[derive(Clone, Copy, PartialEq)]
pub enum Journal {
    /// However long that takes.
    Used,
    UsedUntilTheDeadline,
    Unused,
}

pub struct Running {
    pub replica: Replica,
    queue: Arc<Queue<Replica>>,
    pub task: LocalBoxFuture<'static, ()>,
}

pub fn poll<T>(future: &mut LocalBoxFuture<T>) -> Poll<T> {
    future.poll_unpin(&mut Context::from_waker(Waker::noop()))
}

impl Running {
    pub fn start(api: &Arc<Mutex<ApiServer>>) -> Running {
        let replica = Replica::start(api);
        let (queue, task) = Queue::new(replica.clone());
        Running {
            replica,
            queue: Arc::new(queue),
            task: task.boxed_local(),
        }
    }

    pub fn review(
        &self,
        policy: &Arc<Policy>,
        journal: Journal,
        request: &Value,
    ) -> LocalBoxFuture<'static, Reply> {
        let mut request = parse_request(request);
        let policy = policy.clone();
        let cluster = self.replica.clone();
        let queue = (journal != Journal::Unused).then(|| self.queue.clone());
        let reviewing = async move {
            let time_allowed = Duration::from_secs(1);
            let passed = async {
                cluster.sleep(time_allowed).await;
                if journal != Journal::UsedUntilTheDeadline {
                    std::future::pending::<()>().await;
                }
            };
            let deadline = Deadline {
                time_allowed,
                passed,
            };
            let (_, response) =
                answer(&mut request, &policy, &cluster, queue.as_deref(), deadline).await;
            Reply(response)
        };
        reviewing.boxed_local()
    }
}

/// Runs these reviews to their ends together, with watches that keep up unless they are silent.
pub fn finish(
    api: &Mutex<ApiServer>,
    replicas: &mut [Running],
    mut reviews: Vec<LocalBoxFuture<'static, Reply>>,
) -> Vec<Reply> {
    let mut replies = Vec::new();
    for _ in 0..10_000 {
        reviews.retain_mut(|review| {
            let Poll::Ready(reply) = poll(review) else {
                return true;
            };
            replies.push(reply);
            false
        });
        if reviews.is_empty() {
            return replies;
        }
        for running in &mut *replicas {
            running.replica.deliver_all();
            assert!(poll(&mut running.task).is_pending());
        }
        api.lock().now += TICK;
    }
    panic!("a review never ended");
}
