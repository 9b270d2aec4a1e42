//! Where a rule reports.

use std::sync::Arc;

use super::context::{Pods, ResolvedTarget};
use super::finding::{Basis, FieldRef, Finding, FixSafety, Unchecked};
use super::params::{Param, ParamType};
use super::settings::RuleSettings;
use crate::model::id::Id;
use crate::model::kinds::Kind;
use crate::model::object::Object;
use crate::text::Text;

/// What the rules reported, before the policy is applied to it.
#[derive(Debug, Default)]
pub struct Reported {
    pub findings: Vec<Finding>,
    pub unchecked: Vec<Unchecked>,
}

/// Collects what one rule reports about one autoscaler, scale target or object.
pub struct Reporter<'a> {
    pub rule: &'a Text,
    pub rule_settings: &'a RuleSettings,
    /// The object that an unchecked rule is listed under.
    pub object: &'a Arc<Object>,
    pub owner: &'a Id,
    pub exemptable_on: &'a [&'a Arc<Object>],
    pub reported: &'a mut Reported,
}

impl Reporter<'_> {
    /// The value that the policy gives one of this rule's parameters.
    pub fn param<T: ParamType>(&self, param: &Param<T>) -> T {
        self.rule_settings.param(param)
    }

    pub fn report(
        &mut self,
        at: FieldRef,
        message: impl Into<String>,
        help: impl Into<String>,
    ) -> &mut Finding {
        self.reported.findings.push_mut(Finding {
            rule: self.rule.clone(),
            owner: self.owner.clone(),
            subject: Text::default(),
            magnitude: 0,
            overspent: None,
            rule_severity: self.rule_settings.severity,
            downgraded: None,
            basis: Basis::Fields,
            message: message.into(),
            help: help.into(),
            at,
            related: Vec::new(),
            fix: Vec::new(),
            fix_safety: FixSafety::Unsafe,
            exemptable_on: self.exemptable_on.iter().copied().cloned().collect(),
            root: Text::default(),
            former: None,
        })
    }

    pub fn unchecked(&mut self, reason: impl Into<Text>) {
        self.list_unchecked(reason.into(), false);
    }

    /// The rule is unchecked for lack of what a cluster provides, such as nodes or observed usage.
    pub fn needs_cluster(&mut self, reason: impl Into<Text>) {
        self.list_unchecked(reason.into(), true);
    }

    fn list_unchecked(&mut self, reason: Text, needs_cluster: bool) {
        self.reported.unchecked.push(Unchecked {
            rule: self.rule.clone(),
            object: self.object.clone(),
            reason,
            needs_cluster,
        });
    }

    /// The rule is unchecked, because it needs objects that may not be read.
    pub fn forbidden(&mut self, kind: &Kind) {
        self.unchecked(format!(
            "the permission to list and watch {} is missing",
            kind.resource()
        ));
    }

    /// The scale target's pods. If they are not known, the rule is unchecked.
    pub fn pods<'s, 'p>(&mut self, resolved: &'s ResolvedTarget<'p>) -> Option<&'s Pods<'p>> {
        match &resolved.pods {
            Ok(pods) => Some(pods),
            Err(reason) => {
                self.unchecked(reason.to_string());
                None
            }
        }
    }
}
