//! What a rule reads.

use std::sync::Arc;

use jiff::Timestamp;

use super::finding::FieldRef;
use super::settings::Settings;
use crate::hpa::ratio::Tolerance;
use crate::index::{ScaleTarget, View};
use crate::model::autoscaler::Autoscaler;
use crate::model::budget::Reservation;
use crate::model::effective_pod::EffectivePod;
use crate::model::id::Id;
use crate::model::kinds::Kind;
use crate::model::mesh::Mesh;
use crate::model::object::{Object, Typed};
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
        Environment {
            now: Timestamp::now(),
            visible: None,
            pending: Vec::new(),
            rescaled: None,
        }
    }

    /// Whether an absent `id` is really absent.
    pub fn sees(&self, id: &Id) -> bool {
        self.visible
            .as_ref()
            .is_none_or(|kinds| kinds.iter().any(|kind| kind.is(id)))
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
                let mesh =
                    Mesh::injecting(pod, self.view.namespace(&id.namespace).map(Typed::spec));
                Ok(Pods {
                    workload,
                    effective_pod: self.view.effective_pod(&id.namespace, pod),
                    mesh,
                })
            }
            None if let Some(template_source) = target
                .workload
                .and_then(|workload| workload.spec().template_from.as_ref()) =>
            {
                Err(format!("the template of {template_source} was not found").into())
            }
            None if target.object.is_some() => Err(format!("{id} has no pod template").into()),
            None if self.environment.sees(id) => Err(format!("{id} was not found").into()),
            None => Err(format!("{} objects are not read from the cluster", id.kind).into()),
        };
        ResolvedTarget { target, pods }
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
        Some((
            seconds,
            FieldRef::new(
                member,
                field::annotation(declarations::WARM_UP),
                "the declared warm-up",
            ),
        ))
    }
}
