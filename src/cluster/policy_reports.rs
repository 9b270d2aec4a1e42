//! Keeps one PolicyReport in each namespace, where the CRD of OpenReports or of the Policy working group is installed.

use std::collections::BTreeMap;
use std::time::Duration;

use kube::Client;
use kube::api::{DeleteParams, ListParams, Patch, PatchParams};
use serde_json::{Value, json};
use tokio::time::timeout;

use super::hedged::{HedgedClient, timed_out};
use super::permissions::Permissions;
use super::{connection, list};
use crate::model::kinds::{Decoder, Kind, Watched};
use crate::model::raw::RawObject;
use crate::text::Text;

pub const WG_POLICY_REPORT: Kind = Kind {
    group: "wgpolicyk8s.io",
    version: "v1alpha2",
    name: "PolicyReport",
    plural: "policyreports",
    namespaced: true,
    decoder: Decoder::Other,
    watched: Watched::Never,
    is_autoscaler: false,
};

const OPEN_REPORT: Kind = Kind {
    group: "openreports.io",
    version: "v1alpha1",
    name: "Report",
    plural: "reports",
    ..WG_POLICY_REPORT
};

const NAME: &str = "scaleguard";
const LONGEST_LIST: Duration = Duration::from_secs(60);

/// `body` has the `summary` and the `results`.
pub fn object(kind: &Kind, namespace: &str, body: &Value) -> Value {
    let mut metadata = json!({"name": NAME, "labels": {"app.kubernetes.io/managed-by": NAME}});
    if !namespace.is_empty() {
        metadata["namespace"] = namespace.into();
    }
    json!({
        "apiVersion": kind.api_version(),
        "kind": kind.name,
        "metadata": metadata,
        "summary": body["summary"],
        "results": body["results"],
    })
}

/// OpenReports is the successor, so it wins where both are installed.
pub async fn installed_kind(client: &HedgedClient) -> kube::Result<Option<&'static Kind>> {
    for kind in [&OPEN_REPORT, &WG_POLICY_REPORT] {
        let ask = |client| async move { connection::is_served(&client, kind).await };
        if client.request(ask).await? {
            return Ok(Some(kind));
        }
    }
    Ok(None)
}

/// Compares with what is stored, so that neither a new leader nor an unchanged audit writes anything.
pub async fn publish(
    client: &HedgedClient,
    permissions: &Permissions,
    kind: &'static Kind,
    wanted: &BTreeMap<Text, Value>,
) -> kube::Result<()> {
    // This can be large and slow, so it is not repeated. Looking for the kind has just left a connection that works.
    let listed = timeout(LONGEST_LIST, stored_reports(client.client(), kind)).await;
    let listed = listed.unwrap_or_else(|_| Err(timed_out()));
    let stored = permissions.note("list", &kind.resource(), listed)?;

    let own = format!("{}/{NAME}", kind.resource());
    let changed = wanted
        .iter()
        .filter(|(namespace, body)| !namespace.is_empty() && stored.get(*namespace) != Some(body));
    let mut outcome = Ok(());
    for (namespace, body) in changed {
        let patch = &Patch::Apply(object(kind, namespace, body));
        let apply = |client| async move {
            let api = connection::api(&client, kind, namespace);
            api.patch(NAME, &PatchParams::apply(NAME).force(), patch)
                .await
        };
        let applied = client.request(apply).await;
        // One namespace that is being deleted must not hold up the others.
        outcome = outcome.and(permissions.note("patch", &own, applied).map(drop));
    }
    for namespace in stored
        .keys()
        .filter(|namespace| !wanted.contains_key(*namespace))
    {
        let delete = |client| async move {
            let api = connection::api(&client, kind, namespace);
            api.delete(NAME, &DeleteParams::default()).await
        };
        let deleted = client.request(delete).await;
        outcome = outcome.and(permissions.note("delete", &own, deleted).map(drop));
    }
    outcome
}

/// By namespace.
async fn stored_reports(
    client: Client,
    kind: &'static Kind,
) -> kube::Result<BTreeMap<Text, Value>> {
    let mut stored = BTreeMap::new();
    let keep = |raw: RawObject| {
        let field = |key| raw.document.get(key);
        let results: Vec<_> = field("results")
            .items()
            .iter()
            .map(|result| result.to_json())
            .collect();
        stored.insert(
            raw.id(kind).namespace,
            json!({"summary": field("summary").to_json(), "results": results}),
        );
    };
    let own = ListParams::default().fields(&format!("metadata.name={NAME}"));
    list::pages(&client, kind, "", own, keep).await?;
    Ok(stored)
}
