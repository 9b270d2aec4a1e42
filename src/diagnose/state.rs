//! Everything that a bundle says of one autoscaler.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::{ManagedFieldsEntry, ObjectMeta};

use super::bundle::Bundle;
use super::gaps::Gaps;
use super::pods::{self, SelectedPod};
use super::rescales::{self, Rescale};
use super::status::HpaStatus;
use super::typed;
use crate::index::{IndexKey, View};
use crate::model::autoscaler::Autoscaler;
use crate::model::object::Typed;
use crate::model::{Replicas, Seconds};
use crate::rules::context::{Context, ResolvedTarget};

pub struct AutoscalerState<'a> {
    pub cx: &'a Context<'a>,
    pub bundle: &'a Bundle,
    pub now: Seconds,
    pub resolved: ResolvedTarget<'a>,
    /// The HPA that acts, which for a ScaledObject is the one that it generates.
    pub hpa: Typed<'a, Autoscaler>,
    pub status: HpaStatus,
    /// Oldest first.
    pub rescales: Vec<Rescale>,
    /// The scale target's `spec.replicas`.
    pub current_replicas: Replicas,
    /// The scale target's `status.replicas`.
    pub running_replicas: Replicas,
    /// The scale target's.
    pub managed_fields: Vec<ManagedFieldsEntry>,
    pub pods: Vec<SelectedPod<'a>>,
    pub gaps: Gaps,
}

/// The HPA that KEDA generated for `autoscaler`, or else `autoscaler` itself.
pub fn acting_hpa<'a>(view: &View<'a>, autoscaler: Typed<'a, Autoscaler>) -> Typed<'a, Autoscaler> {
    let same_target = view.linked::<Autoscaler>(&IndexKey::Naming(autoscaler.target.clone()));
    let generated = same_target.into_iter().find(|hpa| {
        view.generator(*hpa)
            .is_some_and(|owner| owner.id() == autoscaler.id())
    });
    generated.unwrap_or(autoscaler)
}

impl<'a> AutoscalerState<'a> {
    pub fn read(
        cx: &'a Context<'a>,
        bundle: &'a Bundle,
        autoscaler: Typed<'a, Autoscaler>,
    ) -> AutoscalerState<'a> {
        let mut gaps = Gaps::default();
        let hpa = acting_hpa(cx.view, autoscaler);
        let status = HpaStatus::read(bundle.document(hpa.id()), &mut gaps);

        let resolved = cx.resolve(&autoscaler.target);
        let spec_replicas = resolved.target.object.and_then(|object| object.replicas());
        let current_replicas = match spec_replicas {
            Some((replicas, _)) => replicas,
            None => status.current_replicas.unwrap_or(0),
        };

        // The scale target may be of any kind, so its status has no type.
        let workload = bundle.document(&hpa.target);
        let status_replicas = workload.at(&["status", "replicas"]).int().ok().flatten();
        let metadata: ObjectMeta = typed::field(workload, "metadata", &mut gaps);

        AutoscalerState {
            cx,
            bundle,
            now: bundle.now(),
            rescales: rescales::from_events(bundle, hpa.id(), &mut gaps),
            pods: pods::selected(bundle, &resolved, &mut gaps),
            resolved,
            hpa,
            status,
            current_replicas,
            running_replicas: status_replicas.unwrap_or(current_replicas),
            managed_fields: metadata.managed_fields.unwrap_or_default(),
            gaps,
        }
    }
}
