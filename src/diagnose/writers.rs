//! Finds who else writes the scale target's `spec.replicas`, from its managed fields.

use super::state::AutoscalerState;
use crate::model::controllers;
use crate::model::decode::owns_replicas;

pub fn find(state: &AutoscalerState) -> Vec<String> {
    let has_scaled = state.status.has_scaled || !state.rescales.is_empty();
    let mut writers = Vec::new();
    let workload = state.bundle.document(&state.hpa.target);
    for entry in workload.at(&["metadata", "managedFields"]).items() {
        let manager = entry.get("manager").to_text();
        if !owns_replicas(entry) || controllers::is_their_field_manager(&manager) {
            continue;
        }
        // Whoever created the workload owns the field until the HPA first scales. A write to `/scale` came later.
        if has_scaled || !entry.get("subresource").is_null() {
            writers.push(format!(
                "{manager} wrote spec.replicas of {}",
                state.hpa.target
            ));
        }
    }
    writers
}
