//! A client that does not wait on a connection that has gone silent.

use std::time::{Duration, Instant};

use futures::StreamExt;
use futures::stream::FuturesUnordered;
use kube::{Client, Config};
use parking_lot::Mutex;

/// Far longer than a healthy API server takes for a small request.
const FIRST_RETRY: Duration = Duration::from_millis(400);
const LONGEST_RETRY: Duration = Duration::from_secs(2);
/// No webhook call lasts longer.
const GIVE_UP_AFTER: Duration = Duration::from_secs(30);

pub struct HedgedClient {
    config: Config,
    /// With the time at which it was made.
    current: Mutex<(Client, Instant)>,
}

impl HedgedClient {
    pub fn new(config: Config) -> kube::Result<HedgedClient> {
        let client = Client::try_from(config.clone())?;
        Ok(HedgedClient {
            config,
            current: Mutex::new((client, Instant::now())),
        })
    }

    pub fn client(&self) -> Client {
        self.current.lock().0.clone()
    }

    /// Gives up the pool of idle connections. What silenced one of them, such as a load balancer's restart, has silenced them all.
    pub fn renew(&self) {
        let mut current = self.current.lock();
        if current.1.elapsed() >= FIRST_RETRY
            && let Ok(client) = Client::try_from(self.config.clone())
        {
            *current = (client, Instant::now());
        }
    }

    /// Makes a request, and while it has no answer makes it again on a new connection. The first answer counts, so a slow
    /// API server is still waited for. The request must be safe to repeat, as a read or a compare-and-swap is.
    pub async fn request<T, F: Future<Output = kube::Result<T>>>(
        &self,
        send: impl Fn(Client) -> F,
    ) -> kube::Result<T> {
        let began = Instant::now();
        let mut attempts = FuturesUnordered::new();
        let mut wait = FIRST_RETRY;
        while began.elapsed() < GIVE_UP_AFTER {
            attempts.push(send(self.client()));
            if let Ok(Some(answer)) = tokio::time::timeout(wait, attempts.next()).await {
                return answer;
            }
            self.renew();
            wait = LONGEST_RETRY.min(wait * 2);
        }
        Err(timed_out())
    }
}

pub fn timed_out() -> kube::Error {
    kube::Error::Service("the API server did not answer".into())
}
