//! The rules. Each is one file with its id, parameters, manual page and check, and an entry in [`ALL`].

pub mod context;
mod evidence;
pub mod finding;
pub mod page;
mod requests;
pub mod settings;
mod spending;

#[cfg(test)]
mod examples;

use std::sync::Arc;

use context::{Context, Scaled, Sink};
use finding::Severity;
use settings::Param;

use crate::model::autoscaler::Autoscaler;
use crate::model::kinds::{self, Kind};
use crate::model::object::{Object, Typed};

/// What every rule file needs.
mod prelude {
    pub use super::context::{Context, Scaled, Sink};
    pub use super::finding::{Place, Severity};
    pub use super::settings::{Param, ParamKind};
    pub use super::{Check, Rule};
    pub use crate::model::autoscaler::Autoscaler;
    pub use crate::model::object::Typed;
    pub use crate::model::{Text, slot, words};

    /// Names the autoscaler in a finding that points elsewhere.
    pub fn autoscaler_at(autoscaler: Typed<Autoscaler>) -> Place {
        Place::new(autoscaler.object, slot::pointer("spec/scaleTargetRef/name"), "scaled here")
    }
}

#[derive(Debug)]
pub struct Rule {
    pub id: &'static str,
    pub severity: Severity,
    pub summary: &'static str,
    /// Markdown: why it matters, what counts as worse, and a bad and a good example, which run as tests.
    pub page: &'static str,
    pub params: &'static [Param],
    /// The rules whose findings make this one's redundant.
    pub symptom_of: &'static [&'static str],
    pub checks: &'static [Check],
}

#[derive(Debug)]
pub enum Check {
    /// Runs for each autoscaler.
    Autoscaler(for<'a> fn(&Context<'a>, &Scaled<'a>, Typed<'a, Autoscaler>, &mut Sink)),
    /// Runs for each workload or missing target.
    Unit(for<'a> fn(&Context<'a>, &Scaled<'a>, &mut Sink)),
    /// Runs for each object of any kind.
    Object(for<'a> fn(&Context<'a>, &'a Arc<Object>, &mut Sink)),
}

pub mod annotation_invalid;
pub mod api_version_removed;
pub mod autoscaler_conflict;
pub mod autoscaler_invalid;
pub mod budget_exceeded;
pub mod budget_exceeded_in_rollout;
pub mod budget_undeclared;
pub mod budget_unknown;
pub mod counter_as_metric;
pub mod cpu_request_missing;
pub mod disruption_budget_blocks;
pub mod duplicate_object;
pub mod manual_scale;
pub mod memory_request_missing;
pub mod memory_scaling_jvm;
pub mod metrics_api_missing;
pub mod min_replicas_low;
pub mod node_capacity;
pub mod quantity_suspicious;
pub mod quota_exceeded;
pub mod replicas_pinned;
pub mod scale_down_stabilization_short;
pub mod scale_down_stabilization_unset;
pub mod scale_down_unthrottled;
pub mod scale_to_zero_unsupported;
pub mod scaling_disabled;
pub mod selector_overlap;
pub mod sidecar_request_missing;
pub mod target_not_found;
pub mod target_out_of_range;
pub mod target_ref_invalid;
pub mod target_unreachable;
pub mod usage_above_target;
pub mod usage_exceeds_max;
pub mod usage_far_below_target;
pub mod vpa_conflict;
pub mod vpa_unbounded;
pub mod warm_up_unguarded;

pub static ALL: &[&Rule] = &[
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
];

/// The kinds that only some rules read. A cluster is watched for them only while one of those is on.
pub static OPTIONAL_KINDS: &[(&Kind, &[&Rule])] = &[
    (&kinds::USAGE, &[&usage_above_target::RULE, &usage_exceeds_max::RULE, &usage_far_below_target::RULE]),
    (&kinds::VPA, &[&vpa_conflict::RULE, &vpa_unbounded::RULE]),
    (&kinds::QUOTA, &[&quota_exceeded::RULE]),
    (&kinds::DISRUPTION_BUDGET, &[&disruption_budget_blocks::RULE]),
    (&kinds::API_SERVICE, &[&metrics_api_missing::RULE]),
    (&kinds::NODE, &[&node_capacity::RULE]),
    (&kinds::NODE_POOL, &[&node_capacity::RULE]),
    (&kinds::AUTOSCALER_STATUS, &[&node_capacity::RULE]),
];

impl Rule {
    /// Every rule is in the registry, since only the registry runs rules.
    pub fn position(&self) -> usize {
        ALL.iter().position(|rule| std::ptr::eq(*rule, self)).unwrap_or_default()
    }

    pub fn is(&self, other: &Rule) -> bool {
        std::ptr::eq(self, other)
    }
}

/// The rule of this id, or words that name the nearest.
pub fn find(id: &str) -> Result<&'static Rule, String> {
    ALL.iter().copied().find(|rule| rule.id == id).ok_or_else(|| {
        match crate::model::words::nearest(id, ALL.iter().map(|rule| rule.id)) {
            Some(nearest) => format!("did you mean \"{nearest}\"?"),
            None => "`scaleguard rules` lists them".into(),
        }
    })
}
