//! Reloads a certificate or a policy while serving. It polls, since a mounted volume changes by a symlink swap that no write event tells of.

use std::time::Duration;

use prometheus_client::metrics::gauge::Gauge;

pub const FILE_POLL: Duration = Duration::from_secs(1);

/// Calls `reload` for ever. A failure raises `failed`, and is logged once for as long as it stays the same.
pub async fn keep_current<F: Future<Output = anyhow::Result<()>>>(
    what: &'static str,
    period: Duration,
    failed: Gauge,
    mut reload: impl FnMut() -> F,
) {
    let mut last_failure = None;
    loop {
        let attempt = tokio::time::timeout(Duration::from_secs(10), reload()).await;
        let failure = match attempt {
            Ok(Ok(())) => None,
            Ok(Err(error)) => Some(format!("{error:#}")),
            Err(timeout) => Some(timeout.to_string()),
        };
        failed.set(failure.is_some().into());
        if failure.is_some() && failure != last_failure {
            tracing::error!(
                error = failure,
                "cannot reload the {what}; keeping the last good one"
            );
        }
        last_failure = failure;
        tokio::time::sleep(period).await;
    }
}
