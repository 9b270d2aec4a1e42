//! A pod template as written, and the requests and limits that its pods will really have.

use jsonptr::PointerBuf;

use super::field;
use super::namespace::LimitRange;
use super::quantity::{Amounts, Milli};
use super::scheduling::Placement;
use super::selector::Labels;
use crate::text::Text;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Pod {
    /// The template's path in its object, such as `spec/template`.
    pub path: &'static str,
    pub labels: Labels,
    /// Only the annotations that a service mesh reads, and ours, which do not belong here.
    pub annotations: Labels,
    /// Init containers first, in their order.
    pub containers: Vec<Container>,
    /// Pod-level resources.
    pub resources: Resources,
    pub overhead: Amounts,
    pub host_network: bool,
    pub placement: Placement,
    pub priority_class: Text,
    /// Whether `activeDeadlineSeconds` is set.
    pub has_deadline: bool,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Resources {
    pub requests: Amounts,
    pub limits: Amounts,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Container {
    pub name: Text,
    pub role: Role,
    /// Its position in `containers` or `initContainers`.
    pub index: u16,
    pub resources: Resources,
    /// `image: auto`, which Istio's injector fills in.
    pub placeholder: bool,
    pub readiness_probe: bool,
    pub startup_probe: bool,
    pub jvm: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Role {
    Main,
    /// An init container that keeps running.
    Sidecar,
    Init,
}

impl Pod {
    pub fn at(&self, path: &str) -> PointerBuf {
        field::pointer(&format!("{}/{path}", self.path))
    }

    pub fn container_at(&self, container: &Container, path: &str) -> PointerBuf {
        let list = if container.role == Role::Main { "containers" } else { "initContainers" };
        self.at(&format!("spec/{list}/{}/{path}", container.index))
    }

    /// The containers whose usage and requests the HPA controller adds up.
    pub fn counted(&self) -> impl Iterator<Item = &Container> {
        self.containers.iter().filter(|container| container.role != Role::Init)
    }

    pub fn container(&self, name: &str) -> Option<&Container> {
        self.counted().find(|container| container.name == name)
    }

    /// What the containers need together: the running ones, or the heaviest init step. `None` if none has an amount.
    fn aggregate(&self, amount: impl Fn(&Container) -> Option<Milli>) -> Option<Milli> {
        let (mut running, mut heaviest) = (None::<Milli>, None);
        for container in &self.containers {
            let Some(own) = amount(container) else { continue };
            let together = Some(running.unwrap_or_default() + own);
            if container.role == Role::Init { heaviest = heaviest.max(together) } else { running = together }
        }
        running.max(heaviest)
    }
}

impl Resources {
    /// A limit without a request becomes the request.
    fn own_request(&self, resource: &str) -> Option<Milli> {
        self.requests.get(resource).or_else(|| self.limits.get(resource))
    }
}

/// A pod template with the defaults of its namespace.
#[derive(Clone, Debug)]
pub struct EffectivePod<'a> {
    pub pod: &'a Pod,
    pub ranges: Vec<&'a LimitRange>,
}

impl EffectivePod<'_> {
    pub fn request(&self, resources: &Resources, resource: &str) -> Option<Milli> {
        resources.own_request(resource).or_else(|| self.ranges.iter().find_map(|range| range.defaults.requests.get(resource)))
    }

    pub fn limit(&self, resources: &Resources, resource: &str) -> Option<Milli> {
        resources.limits.get(resource).or_else(|| self.ranges.iter().find_map(|range| range.defaults.limits.get(resource)))
    }

    /// Whether LimitRanges that disagree could each supply a default. Kubernetes promises no order among them.
    pub fn is_ambiguous(&self, resource: &str) -> bool {
        let disagree = |pick: fn(&Resources) -> &Amounts| {
            let mut defaults = self.ranges.iter().filter_map(|range| pick(&range.defaults).get(resource));
            defaults.next().is_some_and(|first| defaults.any(|other| other != first))
        };
        self.pod.counted().any(|container| {
            (container.resources.own_request(resource).is_none() && disagree(|defaults| &defaults.requests))
                || (container.resources.limits.get(resource).is_none() && disagree(|defaults| &defaults.limits))
        })
    }

    /// The pod-level request, after the defaulting that a pod-level limit sets off.
    fn pod_level_request(&self, resource: &str) -> Option<Milli> {
        let own = &self.pod.resources;
        let defaulted = || self.pod.aggregate(|container| container.resources.own_request(resource)).or(own.limits.get(resource));
        own.requests.get(resource).or_else(|| if own.limits.0.is_empty() { None } else { defaulted() })
    }

    /// Whether the pod's own resources stand in for its containers' requests.
    pub fn has_pod_level_requests(&self) -> bool {
        ["cpu", "memory"].iter().any(|resource| self.pod_level_request(resource).is_some())
    }

    /// What the scheduler and quotas charge one pod.
    pub fn pod_request(&self, resource: &str) -> Option<Milli> {
        let request = self
            .pod_level_request(resource)
            .or_else(|| self.pod.aggregate(|container| self.request(&container.resources, resource)));
        [request, self.pod.overhead.get(resource)].into_iter().flatten().reduce(|request, overhead| request + overhead)
    }

    pub fn pod_limit(&self, resource: &str) -> Option<Milli> {
        let limit = self
            .pod
            .resources
            .limits
            .get(resource)
            .or_else(|| self.pod.aggregate(|container| self.limit(&container.resources, resource)))?;
        Some(limit + self.pod.overhead.get(resource).unwrap_or_default())
    }

    /// What a Utilization metric divides by, for one container or the whole pod. `None` if the controller would fail.
    pub fn metric_request(&self, resource: &str, container: Option<&str>) -> Option<Milli> {
        match container {
            Some(name) => self.request(&self.pod.container(name)?.resources, resource),
            None if self.has_pod_level_requests() => self.pod_request(resource),
            None => self.pod.counted().map(|container| self.request(&container.resources, resource)).sum(),
        }
    }

    /// The most that one container or the whole pod can use. `None` if nothing caps it.
    pub fn ceiling(&self, resource: &str, container: Option<&str>) -> Option<Milli> {
        // A limit of zero is no limit.
        let cap = |container: &Container| self.limit(&container.resources, resource).filter(|limit| limit.0 > 0);
        let containers = match container {
            Some(name) => cap(self.pod.container(name)?),
            None => self.pod.counted().map(cap).sum(),
        };
        [containers, self.pod.resources.limits.get(resource).filter(|limit| limit.0 > 0)].into_iter().flatten().min()
    }
}
