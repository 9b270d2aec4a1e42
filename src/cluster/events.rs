//! Tells of findings through Kubernetes Events, when they appear, worsen or go.

use std::collections::{BTreeMap, BTreeSet};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use k8s_openapi::api::core::v1::Event;
use kube::api::PostParams;
use kube::{Api, Client};
use serde_json::json;

use super::connection::is_status;
use crate::rules::finding::{Finding, Identity};
use crate::text::{clip, one_line};

/// On a messy fleet, the rest follow in later rounds.
const MOST_A_ROUND: usize = 200;

#[derive(Default)]
pub struct EventWriter {
    announced: BTreeMap<Identity, Finding>,
    /// What the first audit found and is still to be told. An earlier leader may have told of it.
    inherited: Option<BTreeSet<Identity>>,
}

impl EventWriter {
    pub async fn announce(&mut self, client: &Client, findings: &[Finding]) {
        let current: BTreeMap<_, _> = findings.iter().map(|finding| (finding.identity(), finding)).collect();
        let inherited = self.inherited.get_or_insert_with(|| current.keys().cloned().collect());
        let is_news = |identity: &Identity, finding: &Finding| {
            self.announced.get(identity).is_none_or(|known| finding.magnitude > known.magnitude)
        };
        let appeared = current
            .iter()
            .filter(|(identity, finding)| is_news(identity, finding))
            .map(|(_, finding)| (Finding::clone(finding), false));
        let resolved = self
            .announced
            .iter()
            .filter(|(identity, _)| !current.contains_key(*identity))
            .map(|(_, finding)| (finding.clone(), true));
        for (finding, resolved) in appeared.chain(resolved).take(MOST_A_ROUND).collect::<Vec<_>>() {
            if let Err(error) = create(client, &finding, resolved, inherited.contains(&finding.identity())).await {
                tracing::warn!(%error, "cannot create an Event");
                continue;
            }
            inherited.remove(&finding.identity());
            if resolved {
                self.announced.remove(&finding.identity())
            } else {
                self.announced.insert(finding.identity(), finding)
            };
        }
    }
}

async fn create(client: &Client, finding: &Finding, resolved: bool, inherited: bool) -> anyhow::Result<()> {
    let (meta, now) = (&finding.at.object.meta, jiff::Timestamp::now().strftime("%Y-%m-%dT%H:%M:%SZ").to_string());
    let (kind, reason, message) = match resolved {
        true => ("Normal", "AutoscalingFaultResolved", format!("{}: resolved: {}", finding.rule.id, finding.message)),
        false => ("Warning", "AutoscalingFault", format!("{}: {}; {}", finding.rule.id, finding.message, finding.help)),
    };
    // The name follows from the content, so a new leader does not repeat an Event that still exists.
    let name = format!(
        "scaleguard.{:016x}",
        BuildHasherDefault::<DefaultHasher>::default().hash_one((finding.identity(), &meta.uid.0, finding.magnitude, resolved))
    );
    let mut event: Event = serde_json::from_value(json!({
        "metadata": {"name": name},
        "involvedObject": {"apiVersion": meta.api_version, "kind": meta.id.kind, "namespace": meta.id.namespace, "name": meta.id.name, "uid": meta.uid.0},
        "type": kind, "reason": reason, "message": clip(&one_line(&message), 1000),
        "source": {"component": "scaleguard"}, "count": 1, "firstTimestamp": now, "lastTimestamp": now,
    }))?;
    let events =
        Api::<Event>::namespaced(client.clone(), if meta.id.namespace.is_empty() { "default" } else { &meta.id.namespace });
    let mut created = events.create(&PostParams::default(), &event).await;
    if !inherited && created.as_ref().is_err_and(|error| is_status(error, 409)) {
        // The same change has happened before, and is news again.
        event.metadata.generate_name = event.metadata.name.take().map(|name| name + "-");
        created = events.create(&PostParams::default(), &event).await;
    }
    match created {
        // It exists already, or its namespace is gone or going.
        Err(error) if is_status(&error, 409) || is_status(&error, 404) || error.to_string().contains("being terminated") => {
            Ok(())
        }
        created => Ok(created.map(drop)?),
    }
}
