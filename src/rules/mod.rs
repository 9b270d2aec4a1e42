//! The rules. Each is one file with its id, parameters, manual page and check, and an entry in [`ALL`].

pub mod checks;
pub mod context;
pub mod finding;
pub mod page;

pub mod settings;
pub mod support;

use std::sync::Arc;

use self::context::{Context, Reporter, ResolvedTarget};
use self::finding::Severity;
use self::settings::Param;
use crate::model::autoscaler::Autoscaler;
use crate::model::kinds::{self, Kind};
use crate::model::object::{Object, Typed};

/// What every rule file needs.
mod prelude {
    pub use super::context::{Context, Reporter, ResolvedTarget};
    pub use super::finding::{FieldRef, Severity};
    pub use super::settings::{Param, ParamKind};
    pub use super::{Check, Rule};
    pub use crate::model::autoscaler::Autoscaler;
    pub use crate::model::field;
    pub use crate::model::object::Typed;
    pub(crate) use crate::text::{self, Text};

    /// Names the autoscaler in a finding that points elsewhere.
    pub fn autoscaler_at(autoscaler: Typed<Autoscaler>) -> FieldRef {
        FieldRef::new(autoscaler.object, field::pointer("spec/scaleTargetRef/name"), "scaled here")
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
    Autoscaler(for<'a> fn(&Context<'a>, &ResolvedTarget<'a>, Typed<'a, Autoscaler>, &mut Reporter)),
    /// Runs for each workload or missing target.
    ScaleTarget(for<'a> fn(&Context<'a>, &ResolvedTarget<'a>, &mut Reporter)),
    /// Runs for each object of any kind.
    Object(for<'a> fn(&Context<'a>, &'a Arc<Object>, &mut Reporter)),
}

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
    ALL.iter().copied().find(|rule| rule.id == id).ok_or_else(|| match crate::text::nearest(id, ALL.iter().map(|rule| rule.id)) {
        Some(nearest) => format!("did you mean \"{nearest}\"?"),
        None => "`scaleguard rules` lists them".into(),
    })
}

use self::checks::*;
