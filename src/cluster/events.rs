//! Tells of findings through Kubernetes Events, when they appear, worsen or go.

use std::collections::{BTreeMap, BTreeSet};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash};
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use k8s_openapi::api::core::v1::{Event, EventSource, ObjectReference};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use k8s_openapi::jiff::Timestamp;
use kube::Api;
use kube::api::{ObjectMeta, PostParams};

use super::connection::is_status;
use super::hedged::HedgedClient;
use super::permissions::Permissions;
use crate::model::object::Meta;
use crate::rules::finding::{Finding, Identity};
use crate::text;

/// On a messy fleet, the rest follow in later rounds.
const MOST_A_ROUND: usize = 200;
const MESSAGE_CHARS: usize = 1000;

#[derive(Clone, Copy, PartialEq)]
enum Change {
    NewOrWorse,
    Resolved,
}

#[derive(Default)]
pub struct EventWriter {
    announced: BTreeMap<Identity, Finding>,
    /// What the first audit found and is still to be told. An earlier leader may have told of it.
    inherited: Option<BTreeSet<Identity>>,
}

impl EventWriter {
    pub async fn announce(
        &mut self,
        client: &HedgedClient,
        permissions: &Permissions,
        findings: &[Finding],
    ) {
        let changes = self.changes(findings);
        let inherited = self
            .inherited
            .get_or_insert_with(|| findings.iter().map(Finding::identity).collect());
        for (finding, change) in changes {
            let identity = finding.identity();
            let created = create(
                client,
                event(&finding, change),
                inherited.contains(&identity),
            )
            .await;
            if let Err(error) = permissions.note("create", "events", created) {
                tracing::warn!(%error, "cannot create an Event");
                continue;
            }
            inherited.remove(&identity);
            match change {
                Change::NewOrWorse => self.announced.insert(identity, finding),
                Change::Resolved => self.announced.remove(&identity),
            };
        }
    }

    fn changes(&self, findings: &[Finding]) -> Vec<(Finding, Change)> {
        let current: BTreeMap<_, _> = findings
            .iter()
            .map(|finding| (finding.identity(), finding))
            .collect();
        let mut changes = Vec::new();
        for (identity, finding) in &current {
            if self
                .announced
                .get(identity)
                .is_none_or(|known| finding.magnitude > known.magnitude)
            {
                changes.push((*finding, Change::NewOrWorse));
            }
        }
        for (identity, finding) in &self.announced {
            if !current.contains_key(identity) {
                changes.push((finding, Change::Resolved));
            }
        }
        changes
            .into_iter()
            .take(MOST_A_ROUND)
            .map(|(finding, change)| (finding.clone(), change))
            .collect()
    }
}

fn event(finding: &Finding, change: Change) -> Event {
    let (event_type, reason, message) = match change {
        Change::Resolved => (
            "Normal",
            "AutoscalingFaultResolved",
            format!("resolved: {}", finding.message),
        ),
        Change::NewOrWorse => (
            "Warning",
            "AutoscalingFault",
            format!("{}; {}", finding.message, finding.help),
        ),
    };
    let news = News {
        about: &finding.at.object.meta,
        content: (
            finding.identity(),
            finding.magnitude,
            change == Change::Resolved,
        ),
        event_type,
        reason,
        message: format!("{}: {message}", finding.rule),
    };
    news.event()
}

pub struct News<'a, C> {
    pub about: &'a Meta,
    /// The Event's name follows from this and the object, so that no replica repeats an Event that still exists.
    pub content: C,
    pub event_type: &'static str,
    pub reason: &'static str,
    pub message: String,
}

impl<C: Hash> News<'_, C> {
    pub fn event(self) -> Event {
        let News {
            about: meta,
            content,
            event_type,
            reason,
            message,
        } = self;
        let message = text::one_line(&message);
        let hash = BuildHasherDefault::<DefaultHasher>::default().hash_one((&meta.uid.0, content));
        let namespace = if meta.id.namespace.is_empty() {
            "default"
        } else {
            &meta.id.namespace
        };
        let now = Time(Timestamp::now());
        Event {
            metadata: ObjectMeta {
                name: Some(format!("scaleguard.{hash:016x}")),
                namespace: Some(namespace.into()),
                ..ObjectMeta::default()
            },
            involved_object: ObjectReference {
                api_version: Some(meta.api_version.to_string()),
                kind: Some(meta.id.kind.to_string()),
                namespace: Some(meta.id.namespace.to_string()),
                name: Some(meta.id.name.to_string()),
                uid: Some(meta.uid.0.to_string()),
                ..ObjectReference::default()
            },
            type_: Some(event_type.into()),
            reason: Some(reason.into()),
            message: Some(text::clip(&message, MESSAGE_CHARS).into()),
            source: Some(EventSource {
                component: Some("scaleguard".into()),
                host: None,
            }),
            count: Some(1),
            first_timestamp: Some(now.clone()),
            last_timestamp: Some(now),
            ..Event::default()
        }
    }
}

/// With `may_be_told`, an Event of the same name is taken to have told of it already.
pub async fn create(
    client: &HedgedClient,
    mut event: Event,
    may_be_told: bool,
) -> kube::Result<()> {
    let mut created = create_once(client, &event).await;
    if !may_be_told && created.as_ref().is_err_and(|error| is_status(error, 409)) {
        // The same change has happened before, and is news again.
        let suffix = Timestamp::now().as_millisecond();
        event.metadata.name = event.metadata.name.map(|name| format!("{name}-{suffix:x}"));
        created = create_once(client, &event).await;
    }
    match created {
        Ok(()) => Ok(()),
        // It exists already, or its namespace is gone or going.
        Err(error)
            if is_status(&error, 409)
                || is_status(&error, 404)
                || is_namespace_terminating(&error) =>
        {
            Ok(())
        }
        Err(error) => Err(error),
    }
}

/// If the request had to be repeated, a conflict is taken to be with its own first attempt.
async fn create_once(client: &HedgedClient, event: &Event) -> kube::Result<()> {
    let was_sent = &AtomicBool::new(false);
    let send = |client| async move {
        let is_repeated = was_sent.swap(true, Relaxed);
        let events = Api::<Event>::namespaced(
            client,
            event.metadata.namespace.as_deref().unwrap_or_default(),
        );
        match events.create(&PostParams::default(), event).await {
            Err(error) if is_repeated && is_status(&error, 409) => Ok(()),
            created => created.map(drop),
        }
    };
    client.request(send).await
}

fn is_namespace_terminating(error: &kube::Error) -> bool {
    let kube::Error::Api(status) = error else {
        return false;
    };
    let mut causes = status.details.iter().flat_map(|details| &details.causes);
    causes.any(|cause| cause.reason == "NamespaceTerminating")
}
