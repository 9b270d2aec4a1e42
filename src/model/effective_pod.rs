//! The requests and limits that a template's pods will really have, after Kubernetes' defaults.

use super::pod::{Container, Pod, Resources};
use super::quantity::{Amounts, Milli};

/// The defaults that a LimitRange gives containers, after it has defaulted itself.
#[derive(Clone, Debug, PartialEq)]
pub struct LimitRange {
    pub defaults: Resources,
}

/// A pod template with the defaults of its namespace.
#[derive(Clone, Debug)]
pub struct EffectivePod<'a> {
    pub pod: &'a Pod,
    pub ranges: Vec<&'a LimitRange>,
}

impl EffectivePod<'_> {
    pub fn request(&self, resources: &Resources, resource: &str) -> Option<Milli> {
        resources.own_request(resource).or_else(|| {
            self.ranges
                .iter()
                .find_map(|range| range.defaults.requests.get(resource))
        })
    }

    pub fn limit(&self, resources: &Resources, resource: &str) -> Option<Milli> {
        resources.limits.get(resource).or_else(|| {
            self.ranges
                .iter()
                .find_map(|range| range.defaults.limits.get(resource))
        })
    }

    /// Whether LimitRanges that disagree could each supply a default. Kubernetes promises no order among them.
    pub fn is_ambiguous(&self, resource: &str) -> bool {
        let disagree = |pick: fn(&Resources) -> &Amounts| {
            let mut defaults = self
                .ranges
                .iter()
                .filter_map(|range| pick(&range.defaults).get(resource));
            defaults
                .next()
                .is_some_and(|first| defaults.any(|other| other != first))
        };
        self.pod.running_containers().any(|container| {
            (container.resources.own_request(resource).is_none()
                && disagree(|defaults| &defaults.requests))
                || (container.resources.limits.get(resource).is_none()
                    && disagree(|defaults| &defaults.limits))
        })
    }

    /// The pod-level request, after the defaulting that a pod-level limit sets off.
    fn pod_level_request(&self, resource: &str) -> Option<Milli> {
        let pod_level = &self.pod.resources;
        if let Some(request) = pod_level.requests.get(resource) {
            return Some(request);
        }
        if pod_level.limits.0.is_empty() {
            return None;
        }
        self.pod
            .aggregate(|container| container.resources.own_request(resource))
            .or(pod_level.limits.get(resource))
    }

    /// Whether the pod's own resources stand in for its containers' requests.
    pub fn has_pod_level_requests(&self) -> bool {
        ["cpu", "memory"]
            .iter()
            .any(|resource| self.pod_level_request(resource).is_some())
    }

    /// What the scheduler and quotas charge one pod.
    pub fn pod_request(&self, resource: &str) -> Option<Milli> {
        let request = self.pod_level_request(resource).or_else(|| {
            self.pod
                .aggregate(|container| self.request(&container.resources, resource))
        });
        match self.pod.overhead.get(resource) {
            Some(overhead) => Some(request.unwrap_or_default() + overhead),
            None => request,
        }
    }

    pub fn pod_limit(&self, resource: &str) -> Option<Milli> {
        let limit = self.pod.resources.limits.get(resource).or_else(|| {
            self.pod
                .aggregate(|container| self.limit(&container.resources, resource))
        })?;
        Some(limit + self.pod.overhead.get(resource).unwrap_or_default())
    }

    /// What a Utilization metric divides by, for one container or the whole pod. `None` if the controller would fail.
    pub fn metric_request(&self, resource: &str, container: Option<&str>) -> Option<Milli> {
        match container {
            Some(name) => self.request(&self.pod.container(name)?.resources, resource),
            None if self.has_pod_level_requests() => self.pod_request(resource),
            None => self
                .pod
                .running_containers()
                .map(|container| self.request(&container.resources, resource))
                .sum(),
        }
    }

    /// The most that one container or the whole pod can use. `None` if nothing caps it.
    pub fn usage_limit(&self, resource: &str, container: Option<&str>) -> Option<Milli> {
        // A limit of zero is no limit.
        let is_real = |limit: &Milli| limit.0 > 0;
        let limit_of =
            |container: &Container| self.limit(&container.resources, resource).filter(is_real);
        let of_containers = match container {
            Some(name) => limit_of(self.pod.container(name)?),
            None => self.pod.running_containers().map(limit_of).sum(),
        };
        let of_pod = self.pod.resources.limits.get(resource).filter(is_real);
        [of_containers, of_pod].into_iter().flatten().min()
    }
}
