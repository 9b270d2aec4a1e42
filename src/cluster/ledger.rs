//! Reads and writes a DownstreamBudget's status.

use kube::Client;
use kube::api::{Patch, PatchParams};
use serde_json::json;

use super::connection::{self, is_status};
use super::crds::{BudgetStatus, Held, Reference};
use crate::admission::cluster::ClusterError;
use crate::document::Value;
use crate::index::totals::BudgetTotal;
use crate::model::budget::{Ledger, Reservation};
use crate::model::id::Id;
use crate::model::kinds;
use crate::model::raw::RawObject;

pub fn read(raw: &RawObject) -> Ledger {
    let budget = raw.id(&kinds::BUDGET).name;
    let id = |node: &Value| Id {
        group: node.get("apiGroup").to_text(),
        kind: node.get("kind").to_text(),
        namespace: node.get("namespace").to_text(),
        name: node.get("name").to_text(),
    };
    let reservation = |node: &Value| {
        Some(Reservation {
            budget: budget.clone(),
            consumer: id(node.get("consumer")),
            per_replica: node.get("perReplica").int().ok()??,
            replicas: node.get("replicas").int().ok()??,
            object: id(node.get("object")),
            uid: node.get("uid").to_text(),
            replaces_version: node.get("replacesVersion").to_text(),
            expires: node.get("expires").as_str()?.parse().ok()?,
        })
    };
    Ledger {
        reservations: raw
            .document
            .at(&["status", "reservations"])
            .items()
            .iter()
            .filter_map(reservation)
            .collect(),
        version: raw.version(),
        budget,
    }
}

/// Stores the reservations if the budget is still at the ledger's version. `false` if it is not.
pub async fn swap(client: &Client, ledger: &Ledger) -> Result<bool, ClusterError> {
    let reference = |id: &Id| Reference {
        api_group: id.group.to_string(),
        kind: id.kind.to_string(),
        namespace: id.namespace.to_string(),
        name: id.name.to_string(),
    };
    let held = ledger.reservations.iter().map(|reservation| Held {
        consumer: reference(&reservation.consumer),
        per_replica: reservation.per_replica,
        replicas: reservation.replicas,
        object: reference(&reservation.object),
        uid: reservation.uid.to_string(),
        replaces_version: reservation.replaces_version.to_string(),
        expires: reservation.expires.to_string(),
    });
    let status = BudgetStatus {
        reservations: Some(held.collect()),
        ..BudgetStatus::default()
    };
    match patch(
        client,
        &ledger.budget,
        json!({"metadata": {"resourceVersion": ledger.version}, "status": status}),
    )
    .await
    {
        Ok(()) => Ok(true),
        Err(error) if is_status(&error, 409) => Ok(false),
        Err(error) => Err(ClusterError::Reserve(ledger.budget.clone(), error.into())),
    }
}

/// What `kubectl get downstreambudgets` shows.
pub fn totals(total: &BudgetTotal) -> BudgetStatus {
    BudgetStatus {
        claimed: Some(total.demand.try_into().unwrap_or(i64::MAX)),
        consumers: Some(total.consumers as i64),
        reservations: None,
    }
}

pub async fn publish(client: &Client, budget: &str, status: &BudgetStatus) -> kube::Result<()> {
    patch(client, budget, json!({"status": status})).await
}

async fn patch(client: &Client, budget: &str, patch: serde_json::Value) -> kube::Result<()> {
    connection::api(client, &kinds::BUDGET, "")
        .patch_status(budget, &PatchParams::default(), &Patch::Merge(patch))
        .await
        .map(drop)
}
