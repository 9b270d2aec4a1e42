//! Keeps the cache current, one watch a kind, and replaces a watch that has gone silent.
//!
//! kube's `watcher` hides how far a watch has come, which admission must know. So this lists and watches by itself, with kube's backoff.

use std::sync::Arc;
use std::time::Duration;

use foldhash::{HashMap, HashSet};
use futures::{StreamExt, TryStreamExt};
use kube::api::{ListParams, WatchEvent, WatchParams};
use kube::runtime::watcher::DefaultBackoff;
use tokio::sync::watch;
use tokio::task::AbortHandle;
use tokio::time::{Instant, sleep, sleep_until, timeout};

use super::cache::{Cache, WATCH_LASTS};
use super::connection::{self, is_status};
use super::hedged::{HedgedClient, timed_out};
use super::permissions::Permissions;
use crate::admission::cluster::Cluster;
use crate::admission::state::{Observed, Watch, WatchStatus};
use crate::model::kinds::Kind;
use crate::model::raw::{RawObject, Version, parse_version};

/// How often to look for a kind whose CRD is not installed.
const NOT_INSTALLED_POLL: Duration = Duration::from_secs(2);
/// Twice as long as a watch should last. After this much silence, its connection is given up.
const SILENT_AFTER: Duration = Duration::from_secs(2 * WATCH_LASTS.as_secs());
/// How long a watch may say nothing while a review expects it to.
const GRACE: Duration = Duration::from_millis(200);

pub struct Watches {
    client: Arc<HedgedClient>,
    cache: Arc<Cache>,
    permissions: Permissions,
    running: HashMap<&'static Kind, AbortHandle>,
}

impl Watches {
    /// The cache is ready once each of `kinds` has been listed, or found to be missing or optional and forbidden.
    pub fn start(
        client: &Arc<HedgedClient>,
        cache: &Arc<Cache>,
        permissions: &Permissions,
        kinds: &[&'static Kind],
    ) -> Watches {
        let mut watches = Watches {
            client: client.clone(),
            cache: cache.clone(),
            permissions: permissions.clone(),
            running: HashMap::default(),
        };
        for kind in kinds {
            watches.spawn(kind, cache.start_watch(kind, WatchStatus::Awaited));
        }
        watches
    }

    /// Starts and stops watches so that exactly `kinds` are watched.
    pub fn keep_to(&mut self, kinds: &[&'static Kind]) {
        for (kind, task) in self.running.extract_if(|kind, _| !kinds.contains(kind)) {
            task.abort();
            self.cache.stop_watch(kind);
        }
        for kind in kinds {
            if !self.running.contains_key(kind) {
                self.spawn(kind, self.cache.start_watch(kind, WatchStatus::Starting));
            }
        }
    }

    /// Lists every kind again. Reviews go on meanwhile, with what is known.
    pub fn list_again(&mut self) {
        for (kind, task) in std::mem::take(&mut self.running) {
            task.abort();
            if let Some(expected) = self.cache.expected_versions(kind) {
                self.spawn(kind, expected);
            }
        }
    }

    fn spawn(&mut self, kind: &'static Kind, expected: watch::Receiver<Version>) {
        let watcher = Watcher {
            kind,
            served: kind,
            expected,
            client: self.client.clone(),
            cache: self.cache.clone(),
            permissions: self.permissions.clone(),
            position: None,
        };
        self.running
            .insert(kind, tokio::spawn(watcher.run()).abort_handle());
    }
}

struct Watcher {
    kind: &'static Kind,
    /// That kind, in the version that is asked for.
    served: &'static Kind,
    client: Arc<HedgedClient>,
    cache: Arc<Cache>,
    permissions: Permissions,
    expected: watch::Receiver<Version>,
    /// Where the next watch starts. `None` if the kind must be listed first.
    position: Option<Version>,
}

impl Watcher {
    async fn run(mut self) {
        let mut backoff = DefaultBackoff::default();
        while !self.cache.with_state(|state| state.may_list(self.kind)) {
            sleep(Duration::from_millis(20)).await;
        }
        loop {
            let expected = *self.expected.borrow_and_update();
            let attempt = match self.position {
                Some(position) => self.follow(position).await,
                None => self.list().await,
            };
            let Err(error) = attempt else { continue };
            let pause = if is_status(&error, 404) {
                let older = self.served.older_version();
                self.served = older.unwrap_or(self.kind);
                if older.is_some() {
                    self.position = None;
                    continue;
                }
                self.give_up(WatchStatus::NotInstalled, expected);
                NOT_INSTALLED_POLL
            } else {
                self.note_failure(&error, expected);
                backoff.next().unwrap_or(SILENT_AFTER)
            };
            // A review that needs this watch cuts the pause short.
            sleep(GRACE).await;
            let _ = timeout(pause.saturating_sub(GRACE), self.expected.changed()).await;
        }
    }

    fn note_failure(&mut self, error: &kube::Error, expected: Version) {
        if is_status(error, 403) && self.kind.is_optional() {
            return self.give_up(WatchStatus::Forbidden, expected);
        }
        tracing::warn!(kind = self.kind.name, %error, "the watch broke; trying again");
        self.cache.failed(self.kind);
        // The API server refuses a version that it no longer has, or does not have yet. After a lost connection, the position holds.
        if matches!(error, kube::Error::Api(status) if status.code != 429) {
            self.position = None;
        }
    }

    /// Goes on without the kind's objects. No write to it that was `expected` before the attempt can still be seen.
    fn give_up(&mut self, status: WatchStatus, expected: Version) {
        let kind = self.kind;
        self.position = None;
        self.cache.heard_from(kind);
        self.cache.update(|state| {
            if state
                .watch(kind)
                .is_some_and(|watch| watch.status != status)
            {
                match status {
                    WatchStatus::Forbidden => tracing::warn!(
                        kind = kind.name,
                        "forbidden; the rules that need it are unchecked"
                    ),
                    _ => tracing::info!(kind = kind.name, "not installed; waiting for it"),
                }
                state.forget_kind(kind);
            }
            state.set_watch(
                kind,
                Some(Watch {
                    status,
                    position: expected,
                }),
            );
        });
    }

    async fn list(&mut self) -> kube::Result<()> {
        let kind = self.kind;
        let api = connection::api(&self.client.client(), self.served, "");
        let mut params = ListParams {
            field_selector: kind.field_selector(),
            ..ListParams::default().limit(kind.page_size())
        };
        let mut listed = HashSet::default();
        loop {
            let page = timeout(SILENT_AFTER, api.list(&params))
                .await
                .unwrap_or_else(|_| {
                    self.client.renew();
                    Err(timed_out())
                });
            let page = self.permissions.note("list", &kind.resource(), page)?;
            let version = parse_version(page.metadata.resource_version.as_deref());
            // Only a restore of etcd turns versions back, and then nothing that is known can be compared with the list.
            if params.continue_token.is_none()
                && self
                    .cache
                    .with_state(|state| state.watch(kind))
                    .is_some_and(|watch| version < watch.position)
            {
                self.cache.update(|state| state.forget_kind(kind));
            }
            for raw in page.items {
                let observed = self.decode(&raw);
                let id = observed.id.clone();
                self.cache.update(|state| {
                    state.observe(observed);
                    if !state.is_unwanted(&id) {
                        listed.insert(id);
                    }
                });
            }
            params.continue_token = page.metadata.continue_.filter(|token| !token.is_empty());
            if params.continue_token.is_none() {
                self.cache
                    .update(|state| state.finish_list(kind, &listed, version));
                self.cache.heard_from(kind);
                self.position = Some(version);
                tracing::info!(kind = kind.name, objects = listed.len(), "watching");
                return Ok(());
            }
        }
    }

    /// Follows one watch until the API server ends it, or it has been silent for too long.
    async fn follow(&mut self, from: Version) -> kube::Result<()> {
        let kind = self.kind;
        let served = self.served;
        let params = WatchParams {
            field_selector: kind.field_selector(),
            ..WatchParams::default().timeout(WATCH_LASTS.as_secs() as u32)
        };
        // Taken before the request, since the API server's own timer starts before it answers.
        let began = Instant::now();
        let started = self.client.request(|client| {
            let params = &params;
            async move {
                Ok(connection::api(&client, served, "")
                    .watch(params, &from.to_string())
                    .await?
                    .boxed())
            }
        });
        let mut events = self
            .permissions
            .note("watch", &kind.resource(), started.await)?;

        let mut silent_at = Instant::now() + SILENT_AFTER;
        let mut is_expected = false;
        loop {
            tokio::select! {
                event = events.try_next() => {
                    let Some(event) = event? else { return self.ended(began) };
                    self.apply(event)?;
                    is_expected = self.is_behind();
                    silent_at = Instant::now() + if is_expected { GRACE } else { SILENT_AFTER };
                }
                Ok(()) = self.expected.changed(), if !is_expected => {
                    is_expected = self.is_behind();
                    if is_expected {
                        silent_at = Instant::now() + GRACE;
                    }
                }
                () = sleep_until(silent_at) => break,
            }
        }
        if !is_expected {
            tracing::warn!(kind = kind.name, "the watch has gone silent; replacing it");
            self.client.renew();
        }
        Ok(())
    }

    fn decode(&self, raw: &RawObject) -> Observed {
        let own_labels = self.cache.with_state(|state| state.own_labels);
        Observed::of(self.kind, raw, own_labels)
    }

    fn is_behind(&self) -> bool {
        self.position < Some(*self.expected.borrow())
    }

    fn ended(&self, began: Instant) -> kube::Result<()> {
        // Something that closes every watch at once would otherwise be asked again without a pause.
        if began.elapsed() < Duration::from_secs(1) {
            return Err(kube::Error::Service("the watch was closed at once".into()));
        }
        if began.elapsed() >= WATCH_LASTS {
            self.cache.heard_from(self.kind);
        }
        Ok(())
    }

    fn apply(&mut self, event: WatchEvent<RawObject>) -> kube::Result<()> {
        let kind = self.kind;
        let version = match event {
            WatchEvent::Added(raw) | WatchEvent::Modified(raw) => {
                let observed = self.decode(&raw);
                self.cache.update(|state| state.observe(observed));
                raw.version()
            }
            WatchEvent::Deleted(raw) => {
                self.cache.update(|state| {
                    state.observe_deletion(&raw.id(kind), &raw.uid(), Some(raw.version()))
                });
                raw.version()
            }
            WatchEvent::Bookmark(bookmark) => {
                parse_version(Some(&bookmark.metadata.resource_version))
            }
            WatchEvent::Error(status) => return Err(kube::Error::Api(status)),
        };
        self.cache.update(|state| state.advance(kind, version));
        self.cache.heard_from(kind);
        self.position = self.position.max(Some(version));
        Ok(())
    }
}
