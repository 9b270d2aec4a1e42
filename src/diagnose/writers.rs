//! Finds who else writes the scale target's `spec.replicas`, from its managed fields.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::ManagedFieldsEntry;

use super::state::AutoscalerState;

/// Parts of the names of the field managers that write the replicas on an autoscaler's behalf.
const CONTROLLERS: [&str; 3] = ["kube-controller-manager", "keda", "flagger"];

pub fn find(state: &AutoscalerState) -> Vec<String> {
    let has_scaled = state.status.has_scaled || !state.rescales.is_empty();
    let mut writers = Vec::new();
    for entry in &state.managed_fields {
        let manager = entry.manager.as_deref().unwrap_or_default();
        if !owns_replicas(entry) || CONTROLLERS.iter().any(|name| manager.contains(name)) {
            continue;
        }
        // Whoever created the workload owns the field until the HPA first scales. A write to `/scale` came later.
        if has_scaled || entry.subresource.is_some() {
            writers.push(format!(
                "{manager} wrote spec.replicas of {}",
                state.hpa.target
            ));
        }
    }
    writers
}

fn owns_replicas(entry: &ManagedFieldsEntry) -> bool {
    entry
        .fields_v1
        .as_ref()
        .is_some_and(|fields| fields.0["f:spec"]["f:replicas"].is_object())
}
