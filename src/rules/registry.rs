//! The built-in rules, in the order in which they are listed and reported.

use super::checks::*;
use super::rule::{DEFAULTS, Rule};

pub static BUILT_IN: &[&Rule] = &[
    &cpu_request_missing::RULE,
    &memory_request_missing::RULE,
    &target_unreachable::RULE,
    &target_out_of_range::RULE,
    &scale_down_stabilization_unset::RULE,
    &scale_down_stabilization_short::RULE,
    &autoscaler_conflict::RULE,
    &budget_exceeded::RULE,
    &budget_exceeded_in_rollout::RULE,
    &budget_unknown::RULE,
    &budget_undeclared::RULE,
    &target_not_found::RULE,
    &target_ref_invalid::RULE,
    &autoscaler_invalid::RULE,
    &api_version_removed::RULE,
    &annotation_invalid::RULE,
    &duplicate_object::RULE,
    &usage_above_target::RULE,
    &usage_exceeds_max::RULE,
    &usage_far_below_target::RULE,
    &vpa_conflict::RULE,
    &vpa_unbounded::RULE,
    &scale_to_zero_unsupported::RULE,
    &quantity_suspicious::RULE,
    &selector_overlap::RULE,
    &sidecar_request_missing::RULE,
    &replicas_pinned::RULE,
    &manual_scale::RULE,
    &scaling_disabled::RULE,
    &warm_up_unguarded::RULE,
    &scale_down_unthrottled::RULE,
    &memory_scaling_jvm::RULE,
    &counter_as_metric::RULE,
    &metrics_api_missing::RULE,
    &quota_exceeded::RULE,
    &node_capacity::RULE,
    &disruption_budget_blocks::RULE,
    &min_replicas_low::RULE,
    &budget_claim_stale::RULE,
    &budget_consumer_undeclared::RULE,
    &pool_exceeds_database::RULE,
    &keda_invalid::RULE,
    &trigger_unknown::RULE,
    &trigger_unreachable::RULE,
    &metric_type_mismatch::RULE,
    &scale_to_zero_stuck::RULE,
    &cooldown_short::RULE,
    &max_above_partitions::RULE,
    &volume_not_shareable::RULE,
    &singleton_autoscaled::RULE,
    &target_at_zero::RULE,
    &workload_ref_running::RULE,
    &memory_never_scales_down::RULE,
    &autoscaling_values_unused::RULE,
    &feature_unavailable::RULE,
    &scale_down_undrained::RULE,
];

/// The built-in rule with this id. A custom rule has the defaults.
pub fn described(id: &str) -> &'static Rule {
    let rule = BUILT_IN.iter().find(|rule| rule.id == id);
    rule.copied().unwrap_or(&DEFAULTS)
}
