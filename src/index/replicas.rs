//! How many pods a scale target can run. Budgets, quotas and limits all go by this count.

use super::bound::{Bound, SetBy};
use super::scale_target::ScaleTarget;
use crate::model::autoscaler::{Autoscaler, Keda};
use crate::model::object::Typed;
use crate::model::unknown::Fact;
use crate::model::workload::Workload;
use crate::model::{Replicas, kinds};

impl<'a> ScaleTarget<'a> {
    /// `None` where no manifest tells.
    pub fn bound(&self) -> Option<Bound<'a>> {
        let declared = self.canary_bound().or_else(|| self.own_bound());
        largest([self.primary, declared].into_iter().flatten())
    }

    pub fn most_replicas(&self) -> Option<Replicas> {
        self.bound().map(|bound| bound.replicas)
    }

    /// Whether some autoscaler keeps `spec.replicas` within its maximum. Under either pause, KEDA deletes its HPA.
    pub fn is_being_scaled(&self) -> bool {
        let is_paused = |keda: &Keda| keda.paused || keda.paused_replicas.is_some();
        !self.http_scalers.is_empty()
            || self
                .autoscalers
                .iter()
                .any(|each| !each.keda().is_some_and(is_paused))
    }

    /// The autoscalers that KEDA generated, and that can still scale it further than those that it generated them from.
    pub fn lagging(&self) -> impl Iterator<Item = Typed<'a, Autoscaler>> {
        let maximums = self.autoscalers.iter().map(|autoscaler| autoscaler.max);
        let declared = maximums
            .chain(self.http_scalers.iter().map(|scaler| scaler.max))
            .max();
        let generated = self.generated.iter().copied();
        generated.filter(move |autoscaler| autoscaler.max > declared.unwrap_or(0))
    }

    fn own_bound(&self) -> Option<Bound<'a>> {
        let mut bounds = Vec::new();
        for autoscaler in self.lagging() {
            let set_by = SetBy::Generated(&autoscaler.spec().max_at);
            bounds.push(Bound::new(autoscaler.max, autoscaler.object, set_by));
        }
        if !self.is_being_scaled() {
            bounds.extend(self.workload_bound());
        }
        for autoscaler in &self.autoscalers {
            bounds.extend(self.keda_bounds(*autoscaler));
            let set_by = SetBy::Field(&autoscaler.spec().max_at);
            bounds.push(Bound::new(autoscaler.max, autoscaler.object, set_by));
        }
        for scaler in &self.http_scalers {
            let set_by = SetBy::Field(&scaler.spec().max_at);
            bounds.push(Bound::new(scaler.max, scaler.object, set_by));
        }
        largest(bounds).filter(|bound| !bound.object.meta.unknown.has(Fact::MaxReplicas))
    }

    fn workload_bound(&self) -> Option<Bound<'a>> {
        let object = self.object?;
        if object.meta.unknown.has(Fact::Replicas) {
            return None;
        }
        let (replicas, field) = object.replicas()?;
        let replicas = if self.is_scaled_down { 0 } else { replicas };
        Some(Bound {
            pods_each: self
                .workload
                .map_or(1, |workload| workload.pods_each.max(1)),
            ..Bound::new(replicas, object, SetBy::Field(field))
        })
    }

    /// The counts that KEDA writes whatever the maximum.
    fn keda_bounds(&self, autoscaler: Typed<'a, Autoscaler>) -> Vec<Bound<'a>> {
        let Some(keda) = autoscaler.keda() else {
            return Vec::new();
        };
        let mut counts = Vec::new();
        counts.extend(
            keda.paused_replicas
                .map(|count| (count, SetBy::PausedReplicas)),
        );
        if keda.restores_original {
            // KEDA records the count that it finds when it first sees the ScaledObject.
            let found = self.workload_bound().map(|bound| bound.replicas);
            let original = keda.status.original_replicas.or(found);
            counts.extend(original.map(|count| (count, SetBy::OriginalCount)));
        }
        let as_bound = |(count, set_by)| Bound::new(count, autoscaler.object, set_by);
        counts.into_iter().map(as_bound).collect()
    }

    /// The maximum that a Canary gives its primary copy in place of the original's.
    fn canary_bound(&self) -> Option<Bound<'a>> {
        let canary = self.canary?;
        let set_by = SetBy::Field(&canary.spec().primary_max_at);
        Some(Bound::new(canary.primary_max?, canary.object, set_by))
    }

    /// The fewest replicas while it runs at all.
    pub fn fewest_replicas(&self) -> Option<Replicas> {
        match self.largest_autoscaler() {
            Some(autoscaler) => Some(autoscaler.min.max(1)),
            None => self.most_replicas(),
        }
    }

    /// The minimum that a budget counts beside `bound`. It is at least 1 for an autoscaler, so that the workload can wake from zero.
    pub fn lower_bound(&self, bound: Bound<'a>) -> Bound<'a> {
        let of_autoscalers = self
            .autoscalers
            .iter()
            .map(|each| (each.min, each.object, &each.spec().min_at));
        let of_http = self
            .http_scalers
            .iter()
            .map(|each| (each.min, each.object, &each.spec().min_at));
        let minimums = of_autoscalers
            .chain(of_http)
            .map(|(min, object, field)| Bound::new(min.max(1), object, SetBy::Field(field)));
        largest(minimums)
            .filter(|minimum| minimum.replicas <= bound.replicas)
            .unwrap_or(bound)
    }

    /// With those of Flagger's primary copy. `None` if the workload is not known, or runs Jobs.
    pub fn spec_replicas(&self) -> Option<Replicas> {
        let runs_jobs = [&kinds::JOB, &kinds::CRON_JOB, &kinds::SCALED_JOB]
            .iter()
            .any(|kind| kind.is(&self.id));
        if runs_jobs {
            return None;
        }
        let (replicas, _) = self.object?.replicas()?;
        Some(replicas.saturating_add(self.primary_replicas))
    }

    /// The pods that count towards a budget's use however few run.
    pub fn fewest_in_use(&self, bound: Bound<'a>) -> Replicas {
        if self.is_autoscaled() {
            return self.lower_bound(bound).replicas;
        }
        // A Deployment that lends its template to a Rollout never wakes.
        Replicas::from(self.named_by::<Workload>().is_empty())
    }

    /// The pods that count towards a budget's use. Where no write to `/scale` could be seen or cut, those are the most that can run.
    pub fn replicas_in_use(&self, bound: Bound<'a>) -> Replicas {
        let is_yet_to_be_created = self.object.is_none() && kinds::of(&self.id).is_some();
        match self.spec_replicas() {
            Some(replicas) if !self.is_scaled_down => replicas.max(self.fewest_in_use(bound)),
            None if is_yet_to_be_created => self.fewest_in_use(bound),
            _ => bound.replicas,
        }
    }

    /// The most pods during a rollout of `replicas`.
    pub fn peak(&self, replicas: Replicas) -> Replicas {
        if let Some(canary) = self.canary {
            // During a release, the original runs beside the primary.
            let original = match self.largest_autoscaler() {
                Some(autoscaler) if canary.primary_max.is_some() => autoscaler.max,
                _ => replicas,
            };
            return replicas.saturating_add(original);
        }
        match self.workload {
            Some(workload) => workload.surge.peak(replicas),
            None => replicas,
        }
    }
}

/// Of equal ones the last counts.
fn largest<'a>(bounds: impl IntoIterator<Item = Bound<'a>>) -> Option<Bound<'a>> {
    bounds.into_iter().max_by_key(|bound| bound.replicas)
}
