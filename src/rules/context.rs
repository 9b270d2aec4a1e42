//! What a rule reads, and where it reports.

use std::sync::Arc;

use jiff::Timestamp;

use super::Rule;
use super::finding::{Finding, Place, Unchecked};
use super::settings::{Param, Settings};
use crate::hpa::ratio::Tolerance;
use crate::index::{Unit, View};
use crate::model::autoscaler::Autoscaler;
use crate::model::budget::Reservation;
use crate::model::id::Id;
use crate::model::kinds::Kind;
use crate::model::mesh::Mesh;
use crate::model::object::{Object, Typed};
use crate::model::pod::Sized;
use crate::model::{Seconds, Text, declarations, slot};

/// What is known beside the objects.
#[derive(Clone, Debug)]
pub struct World {
    pub now: Timestamp,
    /// The kinds that are read from a cluster. `None` for files, which may hold any kind.
    pub visible: Option<Arc<[&'static Kind]>>,
    /// Capacity that other admitted writes hold.
    pub pending: Vec<Reservation>,
    /// The workload whose replicas this request sets by hand.
    pub rescaled: Option<Id>,
}

impl World {
    pub fn offline() -> World {
        World { now: Timestamp::now(), visible: None, pending: Vec::new(), rescaled: None }
    }

    /// Whether an absent `id` is really absent.
    pub fn sees(&self, id: &Id) -> bool {
        self.visible.as_ref().is_none_or(|kinds| kinds.iter().any(|kind| kind.is(id)))
    }
}

pub struct Context<'a> {
    pub view: &'a View<'a>,
    pub world: &'a World,
    pub settings: &'a Settings,
}

/// The pods of a unit, as they will run.
pub struct Pods<'a> {
    /// The object that holds the template.
    pub holder: &'a Arc<Object>,
    pub sized: Sized<'a>,
    pub mesh: Option<Mesh>,
}

/// A unit with its pods, or the reason that they are not known.
pub struct Scaled<'a> {
    pub unit: Unit<'a>,
    pub pods: Result<Pods<'a>, Text>,
}

impl<'a> Context<'a> {
    pub fn scaled(&self, id: &Id) -> Scaled<'a> {
        let unit = self.view.unit(id);
        let pods = match unit.template() {
            Some((holder, pod)) => {
                let mesh = Mesh::injecting(pod, self.view.namespace(&id.namespace).map(Typed::spec));
                Ok(Pods { holder, sized: self.view.sized(&id.namespace, pod), mesh })
            }
            None if let Some(lender) = unit.workload.and_then(|workload| workload.spec().template_from.as_ref()) => {
                Err(format!("the template of {lender} was not found").into())
            }
            None if unit.workload.is_some() => Err(format!("{id} has no pod template").into()),
            None if self.world.sees(id) => Err(format!("{id} was not found").into()),
            None => Err(format!("{} objects are not read from the cluster", id.kind).into()),
        };
        Scaled { unit, pods }
    }

    pub fn param(&self, rule: &Rule, param: &Param) -> Option<i64> {
        self.settings.rule(rule).param(param)
    }

    pub fn tolerance(&self, autoscaler: &Autoscaler) -> Tolerance {
        Tolerance::of(autoscaler, self.settings.cluster.tolerance)
    }
}

impl Scaled<'_> {
    /// The declared warm-up, with its place.
    pub fn warm_up(&self) -> Option<(Seconds, Place)> {
        let (seconds, member) = self
            .unit
            .declarers()
            .filter_map(|member| Some((member.meta.declared.warm_up?, member)))
            .max_by_key(|(seconds, _)| *seconds)?;
        Some((seconds, Place::new(member, slot::annotation(declarations::WARM_UP), "the declared warm-up")))
    }
}

#[derive(Debug, Default)]
pub struct Outcome {
    pub findings: Vec<Finding>,
    pub unchecked: Vec<Unchecked>,
}

/// Collects one rule's reports on one subject.
pub struct Sink<'a> {
    pub rule: &'static Rule,
    pub settings: &'a Settings,
    /// The object that an unchecked rule is listed under.
    pub object: &'a Arc<Object>,
    pub owner: &'a Id,
    pub exemptors: &'a [&'a Arc<Object>],
    pub outcome: &'a mut Outcome,
}

impl Sink<'_> {
    pub fn report(&mut self, at: Place, message: impl Into<String>, help: impl Into<String>) -> &mut Finding {
        self.outcome.findings.push_mut(Finding {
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
            exemptors: self.exemptors.iter().copied().cloned().collect(),
            guarded: false,
            absence: false,
            only_warns: false,
            softened: false,
        })
    }

    pub fn unchecked(&mut self, reason: impl Into<Text>) {
        self.outcome.unchecked.push(Unchecked { rule: self.rule, object: self.object.clone(), reason: reason.into() });
    }

    /// The unit's pods. If they are not known, the rule is unchecked.
    pub fn pods<'s, 'p>(&mut self, scaled: &'s Scaled<'p>) -> Option<&'s Pods<'p>> {
        scaled.pods.as_ref().map_err(|reason| self.unchecked(reason.clone())).ok()
    }
}
