//! The tasks that run for as long as the webhook does. Without one of them it would stay ready, and answer from a frozen cache.

use std::panic::AssertUnwindSafe;

use futures::FutureExt;
use tokio::sync::watch;
use tokio::task::AbortHandle;

#[derive(Clone, Default)]
pub struct Tasks {
    ended: watch::Sender<Option<String>>,
}

impl Tasks {
    /// A task that is aborted does not count as ended.
    pub fn spawn(
        &self,
        name: impl Into<String>,
        task: impl Future<Output = ()> + Send + 'static,
    ) -> AbortHandle {
        let (name, ended) = (name.into(), self.ended.clone());
        let supervised = async move {
            let _ = AssertUnwindSafe(task).catch_unwind().await;
            ended.send_replace(Some(name));
        };
        tokio::spawn(supervised).abort_handle()
    }

    /// Waits until one has returned or panicked, and gives its name.
    pub async fn first_to_end(&self) -> String {
        let mut ended = self.ended.subscribe();
        let name = ended.wait_for(Option::is_some).await;
        name.ok().and_then(|name| name.clone()).unwrap_or_default()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_task_that_returns_or_panics_is_named_and_one_that_is_aborted_is_not() {
        for panics in [false, true] {
            let tasks = Tasks::default();
            tasks.spawn("stopped", std::future::pending()).abort();
            tokio::task::yield_now().await;
            assert_eq!(tasks.first_to_end().now_or_never(), None);

            tasks.spawn("broken", async move { assert!(!panics) });
            assert_eq!(tasks.first_to_end().await, "broken");
        }
    }
}
