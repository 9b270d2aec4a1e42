//! Writes the totals that `kubectl get downstreambudgets` shows.

use kube::api::{Patch, PatchParams};
use serde_json::json;

use super::connection;
use super::crds::{BudgetStatus, LargeConsumer};
use super::hedged::HedgedClient;
use super::permissions::Permissions;
use crate::index::budget_total::{BudgetTotal, LARGEST_NEEDED};
use crate::model::kinds;

pub fn of(total: &BudgetTotal) -> BudgetStatus {
    let largest = total
        .largest
        .0
        .iter()
        .take(LARGEST_NEEDED)
        .map(|(id, demand)| LargeConsumer {
            namespace: id.namespace.to_string(),
            kind: id.kind.to_string(),
            name: id.name.to_string(),
            demand: (*demand).try_into().unwrap_or(i64::MAX),
        });
    BudgetStatus {
        largest_consumers: Some(largest.collect()),
        claimed: Some(total.sum.most.try_into().unwrap_or(i64::MAX)),
        in_use: Some(total.sum.in_use.try_into().unwrap_or(i64::MAX)),
        consumers: Some(total.consumers as i64),
        reservations: None,
    }
}

pub async fn publish(
    client: &HedgedClient,
    permissions: &Permissions,
    budget: &str,
    status: &BudgetStatus,
) -> kube::Result<()> {
    let patch = &Patch::Merge(json!({"status": status}));
    let send = |client| async move {
        let api = connection::api(&client, &kinds::BUDGET, "");
        api.patch_status(budget, &PatchParams::default(), patch)
            .await
    };
    let patched = client.request(send).await;
    let resource = format!("{} --subresource=status", kinds::BUDGET.resource());
    permissions.note("patch", &resource, patched)?;
    Ok(())
}
