//! Everything that a bundle says of one autoscaler.

use std::collections::BTreeSet;

use super::bundle::Bundle;
use super::gaps::Gaps;
use super::pods::{self, SelectedPod};
use super::rescales::{self, Rescale};
use super::status::{Condition, HpaStatus};
use crate::document::Value;
use crate::index::{IndexKey, View};
use crate::model::autoscaler::{Autoscaler, Metric, Source};
use crate::model::kinds;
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
    pub scaled_object: Option<Typed<'a, Autoscaler>>,
    /// Those of the ScaledObject.
    pub keda_conditions: Vec<Condition>,
    /// Oldest first.
    pub rescales: Vec<Rescale>,
    /// When the HPA's spec last changed, as far as its metadata tells.
    pub spec_changed: Option<Seconds>,
    /// The scale target's `spec.replicas`.
    pub current_replicas: Replicas,
    /// The scale target's `status.replicas`.
    pub running_replicas: Replicas,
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
        let mut status = HpaStatus::read(bundle.document(hpa.id()), &mut gaps);
        // A ScaledObject whose HPA is not available stands in for it, and has conditions of its own.
        if hpa.keda().is_some() {
            status.conditions.clear();
        }

        let scaled_object = cx
            .view
            .generator(hpa)
            .or(Some(autoscaler))
            .filter(|it| it.keda().is_some());
        let keda_conditions =
            scaled_object.map(|it| HpaStatus::read(bundle.document(it.id()), &mut gaps).conditions);

        let resolved = cx.resolve(&autoscaler.target);
        let spec_replicas = resolved.target.object.and_then(|object| object.replicas());
        let current_replicas = match spec_replicas {
            Some((replicas, _)) => replicas,
            None => status.current_replicas.unwrap_or(0),
        };

        let workload = bundle.document(&hpa.target);
        let status_replicas = workload.at(&["status", "replicas"]).int().ok().flatten();

        AutoscalerState {
            cx,
            bundle,
            now: bundle.now(),
            rescales: rescales::from_events(bundle, hpa.id(), &mut gaps),
            spec_changed: last_change_to_spec(bundle.document(hpa.id()), &mut gaps),
            pods: pods::selected(bundle, &resolved, &mut gaps),
            resolved,
            hpa,
            status,
            scaled_object,
            keda_conditions: keda_conditions.unwrap_or_default(),
            current_replicas,
            running_replicas: status_replicas.unwrap_or(current_replicas),
            gaps,
        }
    }

    /// `None` if it is absent or Unknown.
    pub fn keda_condition(&self, type_: &str) -> Option<bool> {
        let condition = self.keda_conditions.iter().find(|it| it.type_ == type_)?;
        (condition.is_true() || condition.is_false()).then(|| condition.is_true())
    }

    /// The rescales that the present spec made. One outside its bounds was made by another, even where no managed field says so.
    pub fn present_rescales(&self) -> &[Rescale] {
        let is_earlier = |rescale: &Rescale| {
            self.spec_changed
                .is_some_and(|changed| rescale.seconds < changed)
                || !(self.hpa.min..=self.hpa.max).contains(&rescale.replicas)
        };
        let earlier = self.rescales.iter().rposition(is_earlier);
        &self.rescales[earlier.map_or(0, |last| last + 1)..]
    }

    /// What the sum for `metric` needs, and the user may not read.
    pub fn forbidden_for<'m>(&'m self, metric: &'m Metric) -> Vec<&'m str> {
        let samples = match metric.source {
            Source::Resource { .. } => "PodMetrics",
            _ => metric.source.name(),
        };
        let mut needed = vec![self.hpa.target.kind.as_str(), "Pod", samples];
        needed.retain(|what| self.bundle.is_forbidden(what));
        needed
    }

    /// All that a decision depends on, and the user may not read.
    pub fn forbidden(&self) -> BTreeSet<&str> {
        let mut needed = vec!["Event"];
        if !self
            .cx
            .view
            .budgets_claimed(&self.resolved.target)
            .is_empty()
        {
            needed.push(kinds::BUDGET.name);
        }
        needed.retain(|what| self.bundle.is_forbidden(what));
        let of_metrics = self
            .hpa
            .metrics
            .iter()
            .flat_map(|metric| self.forbidden_for(metric));
        of_metrics.chain(needed).collect()
    }
}

/// The controller writes only the status, so any other entry that owns part of the spec has the time of a change to it.
fn last_change_to_spec(hpa: &Value, gaps: &mut Gaps) -> Option<Seconds> {
    let metadata = hpa.get("metadata");
    let entries = metadata.get("managedFields").items().iter();
    let of_the_spec = entries.filter(|entry| {
        entry.get("subresource").is_null() && entry.at(&["fieldsV1", "f:spec"]).is_map()
    });
    let times = of_the_spec.map(|entry| entry.get("time"));
    let times = times.chain([metadata.get("creationTimestamp")]);
    times.filter_map(|time| gaps.time(hpa, time)).max()
}
