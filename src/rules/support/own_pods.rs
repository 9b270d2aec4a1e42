//! Whether a trigger reads only what the pods of its own target report.

use crate::index::ScaleTarget;
use crate::model::keda::promql::SeriesSelector;
use crate::model::keda::trigger::{Detail, Trigger};
use crate::model::pod::Pod;
use crate::model::referenced::Service;
use crate::model::selector::{Labels, Selector};
use crate::model::workload::Workload;
use crate::rules::prelude::*;

const POD_LABELS: [&str; 4] = ["pod", "pod_name", "kubernetes_pod_name", "k8s_pod_name"];
const NAMESPACE_LABELS: [&str; 2] = ["namespace", "kubernetes_namespace"];
/// The metrics of these describe a workload from outside, under that workload's name.
#[rustfmt::skip]
const OBSERVERS: [&str; 19] = [
    "apisix", "aws", "caddy", "contour", "envoy", "gateway", "haproxy", "hubble", "ingress", "istio", "kafka", "kong", "kube", "linkerd",
    "probe", "proxy", "rabbitmq", "stackdriver", "traefik",
];

pub struct OwnPods<'r, 'a> {
    cx: &'r Context<'a>,
    target: &'r ScaleTarget<'a>,
    pod: Option<&'a Pod>,
}

impl<'r, 'a> OwnPods<'r, 'a> {
    pub fn of(cx: &'r Context<'a>, target: &'r ScaleTarget<'a>) -> Self {
        let pod = target.template().map(|(_, pod)| pod);
        OwnPods { cx, target, pod }
    }

    pub fn are_all_that_is_read_by(&self, trigger: &Trigger) -> bool {
        match &trigger.detail {
            Detail::Prometheus(Ok(query)) => {
                !query.has_a_floor
                    && !query.selectors.is_empty()
                    && query.selectors.iter().all(|selector| self.report(selector))
            }
            Detail::Pods(labels) => self.are_the_only_ones_with(labels),
            _ if trigger.scaler == "metrics-api" => {
                trigger.hosts.iter().any(|(_, host)| self.answer_at(host))
            }
            _ => false,
        }
    }

    /// Whether the series that `selector` picks go when these pods do.
    fn report(&self, selector: &SeriesSelector) -> bool {
        let namespace = &self.target.id.namespace;
        let is_elsewhere = |(label, value): &(Text, Text)| {
            NAMESPACE_LABELS.contains(&label.as_str())
                && !namespace.is_empty()
                && value != namespace
        };
        if selector.labels.iter().any(is_elsewhere) {
            return false;
        }
        let mut words = selector.metric.split(['_', ':']);
        let is_from_outside = words.any(|word| OBSERVERS.contains(&word));
        selector.labels.iter().any(|(label, value)| {
            if POD_LABELS.contains(&label.as_str()) {
                self.have_names_like(value)
            } else {
                !is_from_outside && self.are_meant_by(label, value)
            }
        })
    }

    /// `pattern` is such as `api-.*`, and must fit no other workload's pods.
    fn have_names_like(&self, pattern: &str) -> bool {
        let id = &self.target.id;
        let is_literal = |c: char| c.is_ascii_alphanumeric() || c == '-';
        let pattern = pattern.trim_start_matches('^');
        let prefix = pattern.split(|c| !is_literal(c)).next().unwrap_or_default();
        if pattern.contains('|') || prefix.trim_end_matches('-') != id.name {
            return false;
        }
        let mut workloads = [&kinds::DEPLOYMENT, &kinds::STATEFUL_SET, &kinds::ROLLOUT]
            .into_iter()
            .flat_map(|kind| self.cx.view.all::<Workload>(kind, &id.namespace));
        !workloads.any(|other| other.id().name != id.name && other.id().name.starts_with(prefix))
    }

    fn are_meant_by(&self, label: &str, value: &Text) -> bool {
        let id = &self.target.id;
        match label {
            // The Prometheus operator calls a PodMonitor's job NAMESPACE/NAME.
            "job" => value.rsplit('/').next() == Some(&id.name),
            "container" => *value == id.name,
            "service" => self.are_behind(value),
            _ => {
                // Prometheus writes a pod's label `app.kubernetes.io/name` with underscores.
                let mut own = self.pod.iter().flat_map(|pod| &pod.labels.0);
                match own.find(|(key, _)| key.replace(['.', '/', '-'], "_") == label) {
                    Some((key, _)) => {
                        self.are_the_only_ones_with(&Labels(vec![(key.clone(), value.clone())]))
                    }
                    None => false,
                }
            }
        }
    }

    /// `host` is `NAME.NAMESPACE` of a Service, with or without the rest of the cluster's domain.
    fn answer_at(&self, host: &str) -> bool {
        let namespace = self.target.id.namespace.as_str();
        match host.split('.').collect::<Vec<_>>()[..] {
            [name, its_namespace] | [name, its_namespace, "svc", ..] => {
                its_namespace == namespace && self.are_behind(name)
            }
            _ => false,
        }
    }

    fn are_behind(&self, service: &str) -> bool {
        let namespace = &self.target.id.namespace;
        let service = self
            .cx
            .referenced::<Service>(&kinds::SERVICE, namespace, service);
        let selector = service.and_then(|service| service.spec().selector.as_ref());
        selector.is_some_and(|selector| self.are_the_only_ones_with(&selector.labels))
    }

    fn are_the_only_ones_with(&self, labels: &Labels) -> bool {
        if !self.pod.is_some_and(|pod| pod.labels.contains_all(labels)) {
            return false;
        }
        let selector = Selector {
            labels: labels.clone(),
            expressions: Vec::new(),
        };
        let is_own = |id| self.target.annotated_objects().any(|own| own.meta.id == id);
        self.cx
            .view
            .each_selected(&self.target.id.namespace, &selector)
            .all(is_own)
    }
}
