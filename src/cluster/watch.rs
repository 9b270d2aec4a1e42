//! Keeps the cache current, one watch a kind, and replaces a watch that has gone silent.
//!
//! kube's `watcher` hides how far a watch has come, which admission must know. So this lists and watches by itself, with kube's backoff.
//!
//! After a restore of etcd, a watch that is resumed works and reports nothing. So one that has lost its connection starts with a list.

use std::sync::Arc;
use std::time::Duration;

use foldhash::HashMap;
use futures::{StreamExt, TryStreamExt};
use kube::api::{ListParams, WatchEvent, WatchParams};
use kube::runtime::watcher::DefaultBackoff;
use tokio::sync::watch;
use tokio::task::AbortHandle;
use tokio::time::{Instant, sleep, sleep_until, timeout};

use super::cache::{Cache, FORBIDDEN_AFTER, Trouble, WATCH_LASTS};
use super::connection::{self, is_status};
use super::hedged::{HedgedClient, timed_out};
use super::list;
use super::permissions::Permissions;
use super::tasks::Tasks;
use crate::admission::cluster::Cluster;
use crate::admission::state::{Observed, Watch, WatchStatus};
use crate::model::kinds::{self, Kind};
use crate::model::raw::{RawObject, Version, parse_version};

/// How often to look for a kind whose CRD is not installed.
const NOT_INSTALLED_POLL: Duration = Duration::from_secs(2);
/// Twice as long as a watch should last. After this much silence, its connection is given up.
const SILENT_AFTER: Duration = Duration::from_secs(2 * WATCH_LASTS.as_secs());
/// How long a watch may say nothing while a review expects it to.
const GRACE: Duration = Duration::from_millis(200);
/// How long a replica that is starting must be refused a kind, while it is given others, before it goes on without.
const FORBIDDEN_AT_THE_START_AFTER: Duration = Duration::from_secs(3);

pub struct Watches {
    client: Arc<HedgedClient>,
    cache: Arc<Cache>,
    permissions: Permissions,
    tasks: Tasks,
    running: HashMap<&'static Kind, AbortHandle>,
}

impl Watches {
    /// The cache is ready once each of `kinds` has been listed, or found to be missing or optional and forbidden.
    pub fn start(
        client: &Arc<HedgedClient>,
        cache: &Arc<Cache>,
        permissions: &Permissions,
        tasks: &Tasks,
        kinds: &[&'static Kind],
    ) -> Watches {
        tasks.spawn(
            "the check of versions",
            notice_restores(client.clone(), cache.clone()),
        );
        let mut watches = Watches {
            client: client.clone(),
            cache: cache.clone(),
            permissions: permissions.clone(),
            tasks: tasks.clone(),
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

    fn spawn(&mut self, kind: &'static Kind, expected: watch::Receiver<Version>) {
        let watcher = Watcher {
            kind,
            served: kind,
            expected,
            client: self.client.clone(),
            cache: self.cache.clone(),
            permissions: self.permissions.clone(),
            list_again: self.cache.requests_to_list_again(),
            position: None,
            refused_since: None,
        };
        let name = format!("the watch of {}", kind.plural);
        self.running
            .insert(kind, self.tasks.spawn(name, watcher.run()));
    }
}

/// Finds a restore of etcd that no watch has noticed, as when something in between held their requests until it was over.
async fn notice_restores(client: Arc<HedgedClient>, cache: Arc<Cache>) {
    loop {
        sleep(WATCH_LASTS).await;
        let reached = cache.with_state(|state| state.watch(&kinds::NAMESPACE));
        if let Some(reached) = reached
            && let Some(current) = list::current_version(&client, &kinds::NAMESPACE).await
            && current < reached.position
        {
            tracing::warn!("the API server's versions went backwards; listing everything again");
            cache.list_again();
        }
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
    list_again: watch::Receiver<()>,
    /// When the API server began to answer 403.
    refused_since: Option<Instant>,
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
            if !attempt.as_ref().is_err_and(|error| is_status(error, 403)) {
                self.refused_since = None;
            }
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
                // kube's pauses grow to a minute.
                backoff.next().unwrap_or(SILENT_AFTER) / 4
            };
            // A review that needs this watch cuts the pause short.
            sleep(GRACE).await;
            let _ = timeout(pause.saturating_sub(GRACE), self.expected.changed()).await;
        }
    }

    fn note_failure(&mut self, error: &kube::Error, expected: Version) {
        if is_status(error, 403) {
            if self.kind.is_optional() && self.is_forbidden() {
                return self.give_up(WatchStatus::Forbidden, expected);
            }
            return self.cache.failed(self.kind, Trouble::Refused);
        }
        tracing::warn!(kind = self.kind.name, %error, "the watch broke; trying again");
        self.cache.failed(self.kind, Trouble::Broken);
        if !is_status(error, 429) {
            self.lose_position();
        }
    }

    /// Takes in a 403, and says whether they have gone on for long enough to be meant.
    fn is_forbidden(&mut self) -> bool {
        let status = |kind| {
            self.cache
                .with_state(|state| Some(state.watch(kind)?.status))
        };
        let patience = match status(self.kind) {
            Some(WatchStatus::Listed) => FORBIDDEN_AFTER,
            Some(WatchStatus::Awaited)
                if status(&kinds::NAMESPACE) != Some(WatchStatus::Listed) =>
            {
                return false;
            }
            Some(WatchStatus::Awaited) => FORBIDDEN_AT_THE_START_AFTER,
            _ => Duration::ZERO,
        };
        self.refused_since
            .get_or_insert_with(Instant::now)
            .elapsed()
            >= patience
    }

    fn lose_position(&mut self) {
        self.position = None;
        self.cache.update(|state| state.lose_position(self.kind));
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
        let api = &connection::api(&self.client.client(), self.served, "");
        let params = ListParams {
            field_selector: kind.field_selector(),
            ..ListParams::default().limit(kind.page_size())
        };
        let began = self.cache.with_state(|state| state.moment());
        let (client, permissions) = (&self.client, &self.permissions);
        let fetch = |params| async move {
            let page = timeout(SILENT_AFTER, api.list(&params)).await;
            let page = page.unwrap_or_else(|_| {
                client.renew();
                Err(timed_out())
            });
            permissions.note("list", &kind.resource(), page)
        };
        let mut objects = 0;
        let observe = |raw| {
            objects += 1;
            let observed = Observed::of(kind, &raw);
            self.cache
                .update(|state| state.observe_read(observed, began));
        };
        let version = parse_version(list::each_page(params, fetch, observe).await?.as_deref());
        self.cache
            .update(|state| state.finish_list(kind, began, version));
        // A version that was expected before may be from before a restore.
        self.cache.expect_version(kind, 0);
        self.cache.heard_from(kind);
        self.position = Some(version);
        tracing::info!(kind = kind.name, objects, "watching");
        Ok(())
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
                Ok(()) = self.list_again.changed() => {
                    self.position = None;
                    return Ok(());
                }
                () = sleep_until(silent_at) => break,
            }
        }
        if !is_expected {
            tracing::warn!(kind = kind.name, "the watch has gone silent; replacing it");
            self.client.renew();
            self.lose_position();
        }
        Ok(())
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
                let observed = Observed::of(self.kind, &raw);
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
