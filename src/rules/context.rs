//! What a rule reads, and where it reports.

use std::sync::Arc;

use jiff::Timestamp;

use super::Rule;
use super::finding::{FieldRef, Finding, Unchecked};
use super::settings::{Param, Settings};
use crate::hpa::ratio::Tolerance;
use crate::index::{ScaleTarget, View};
use crate::model::autoscaler::Autoscaler;
use crate::model::budget::Reservation;
use crate::model::id::Id;
use crate::model::kinds::Kind;
use crate::model::mesh::Mesh;
use crate::model::object::{Object, Typed};
use crate::model::pod::EffectivePod;
use crate::model::{Seconds, declarations, field};
use crate::text::Text;

/// What is known beside the objects.
#[derive(Clone, Debug)]
pub struct Environment {
    pub now: Timestamp,
    /// The kinds that are read from a cluster. `None` for files, which may hold any kind.
    pub visible: Option<Arc<[&'static Kind]>>,
    /// Capacity that other admitted writes hold.
    pub pending: Vec<Reservation>,
    /// The workload whose replicas this request sets by hand.
    pub rescaled: Option<Id>,
}

impl Environment {
    pub fn offline() -> Environment {
        Environment { now: Timestamp::now(), visible: None, pending: Vec::new(), rescaled: None }
    }

    /// Whether an absent `id` is really absent.
    pub fn sees(&self, id: &Id) -> bool {
        self.visible.as_ref().is_none_or(|kinds| kinds.iter().any(|kind| kind.is(id)))
    }
}

pub struct Context<'a> {
    pub view: &'a View<'a>,
    pub environment: &'a Environment,
    pub settings: &'a Settings,
}

/// The pods of a scale target, as they will run.
pub struct Pods<'a> {
    /// The object that holds the template.
    pub workload: &'a Arc<Object>,
    pub effective_pod: EffectivePod<'a>,
    pub mesh: Option<Mesh>,
}

/// A scale target with its pods, or the reason that they are not known.
pub struct ResolvedTarget<'a> {
    pub target: ScaleTarget<'a>,
    pub pods: Result<Pods<'a>, Text>,
}

impl<'a> Context<'a> {
    pub fn resolve(&self, id: &Id) -> ResolvedTarget<'a> {
        let target = self.view.scale_target(id);
        let pods = match target.template() {
            Some((workload, pod)) => {
                let mesh = Mesh::injecting(pod, self.view.namespace(&id.namespace).map(Typed::spec));
                Ok(Pods { workload, effective_pod: self.view.effective_pod(&id.namespace, pod), mesh })
            }
            None if let Some(template_source) = target.workload.and_then(|workload| workload.spec().template_from.as_ref()) => {
                Err(format!("the template of {template_source} was not found").into())
            }
            None if target.workload.is_some() => Err(format!("{id} has no pod template").into()),
            None if self.environment.sees(id) => Err(format!("{id} was not found").into()),
            None => Err(format!("{} objects are not read from the cluster", id.kind).into()),
        };
        ResolvedTarget { target, pods }
    }

    pub fn param(&self, rule: &Rule, param: &Param) -> Option<i64> {
        self.settings.rule(rule).param(param)
    }

    pub fn tolerance(&self, autoscaler: &Autoscaler) -> Tolerance {
        Tolerance::of(autoscaler, self.settings.cluster.tolerance)
    }
}

impl ResolvedTarget<'_> {
    /// The declared warm-up, with its place.
    pub fn warm_up(&self) -> Option<(Seconds, FieldRef)> {
        let (seconds, member) = self
            .target
            .declarers()
            .filter_map(|member| Some((member.meta.declared.warm_up?, member)))
            .max_by_key(|(seconds, _)| *seconds)?;
        Some((seconds, FieldRef::new(member, field::annotation(declarations::WARM_UP), "the declared warm-up")))
    }
}

#[derive(Debug, Default)]
pub struct Reported {
    pub findings: Vec<Finding>,
    pub unchecked: Vec<Unchecked>,
}

/// Collects one rule's reports on one subject.
pub struct Reporter<'a> {
    pub rule: &'static Rule,
    pub settings: &'a Settings,
    /// The object that an unchecked rule is listed under.
    pub object: &'a Arc<Object>,
    pub owner: &'a Id,
    pub exemptable_on: &'a [&'a Arc<Object>],
    pub reported: &'a mut Reported,
}

impl Reporter<'_> {
    pub fn report(&mut self, at: FieldRef, message: impl Into<String>, help: impl Into<String>) -> &mut Finding {
        self.reported.findings.push_mut(Finding {
            rule: self.rule,
            owner: self.owner.clone(),
            subject: Text::default(),
            magnitude: 0,
            severity: self.settings.rule(self.rule).severity,
            message: message.into(),
            help: help.into(),
            at,
            related: Vec::new(),
            fix: Vec::new(),
            exemptable_on: self.exemptable_on.iter().copied().cloned().collect(),
            guarded: false,
            absence: false,
            only_warns: false,
            softened: false,
        })
    }

    pub fn unchecked(&mut self, reason: impl Into<Text>) {
        self.reported.unchecked.push(Unchecked { rule: self.rule, object: self.object.clone(), reason: reason.into() });
    }

    /// The scale target's pods. If they are not known, the rule is unchecked.
    pub fn pods<'s, 'p>(&mut self, resolved: &'s ResolvedTarget<'p>) -> Option<&'s Pods<'p>> {
        resolved.pods.as_ref().map_err(|reason| self.unchecked(reason.clone())).ok()
    }
}
