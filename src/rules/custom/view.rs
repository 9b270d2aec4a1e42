//! The view of one autoscaler that custom rules read. Policies are written against it, so fields may be added but never changed.

use serde_json::{Value as Json, json};

use super::view_fields::{VARIABLES, ViewField};
use crate::document::placeholders;
use crate::model::autoscaler::{Autoscaler, Metric, Scaling, Select, Source, Step, Target};
use crate::model::keda::trigger::{MetricType, Trigger};
use crate::model::object::{Object, Typed};
use crate::model::pod::Container;
use crate::model::quantity::Milli;
use crate::model::selector::Labels;
use crate::model::unknown::Fact;
use crate::model::{Seconds, kinds};
use crate::rules::context::{Context, Pods, ResolvedTarget};

pub const VIEW_VERSION: u32 = 1;

pub struct AutoscalerView {
    /// A map of the three variables. It lacks the fields that are not known.
    pub variables: Json,
    /// Those fields, each with the reason.
    pub unknown: Vec<(ViewField, String)>,
}

struct Subject<'s, 'a> {
    cx: &'s Context<'a>,
    resolved: &'s ResolvedTarget<'a>,
    autoscaler: Typed<'a, Autoscaler>,
    placeholder_for: &'s dyn Fn(Fact) -> Option<String>,
}

impl AutoscalerView {
    /// `placeholder_for` says where a manifest has a placeholder for a fact.
    pub fn of<'a>(
        cx: &Context<'a>,
        resolved: &ResolvedTarget<'a>,
        autoscaler: Typed<'a, Autoscaler>,
        placeholder_for: &dyn Fn(Fact) -> Option<String>,
    ) -> AutoscalerView {
        let subject = Subject {
            cx,
            resolved,
            autoscaler,
            placeholder_for,
        };
        let mut view = AutoscalerView {
            variables: VARIABLES
                .into_iter()
                .map(|name| (name, json!({})))
                .collect(),
            unknown: Vec::new(),
        };
        for field in ViewField::ALL {
            match subject.value_of(field) {
                Ok(value) => view.variables[field.variable()][field.key()] = value,
                Err(reason) => view.unknown.push((field, reason)),
            }
        }
        view
    }
}

impl Subject<'_, '_> {
    fn value_of(&self, field: ViewField) -> Result<Json, String> {
        let autoscaler = self.autoscaler;
        let id = autoscaler.id();
        Ok(match field {
            ViewField::Kind => json!(id.kind),
            ViewField::Name => name(&id.name)?,
            ViewField::Labels => own_labels(autoscaler.object)?,
            ViewField::MinReplicas => self.given(Fact::MinReplicas, autoscaler.min)?,
            ViewField::MaxReplicas => self.given(Fact::MaxReplicas, autoscaler.max)?,
            ViewField::Metrics => {
                let metrics: Json = autoscaler
                    .metrics
                    .iter()
                    .map(|own| self.metric(own))
                    .collect();
                self.given(Fact::Metrics, metrics)?
            }
            ViewField::Triggers => self.triggers()?,
            ViewField::Behavior => self.given(Fact::Behavior, self.behavior())?,
            ViewField::WorkloadKind => {
                self.given(Fact::TargetKind, autoscaler.target.kind.as_str())?
            }
            ViewField::WorkloadName => name(&autoscaler.target.name)?,
            ViewField::WorkloadLabels => match self.resolved.target.object {
                Some(workload) => own_labels(workload)?,
                None => return Err(self.cx.why_no_template(&self.resolved.target).to_string()),
            },
            ViewField::Containers => self.given(Fact::Resources, self.containers()?)?,
            ViewField::NamespaceName => name(self.namespace()?)?,
            ViewField::NamespaceLabels => match self.cx.view.namespace(self.namespace()?) {
                Some(namespace) => labels(&namespace.labels),
                None => return Err(self.cx.why_not_found(&kinds::NAMESPACE, &id.namespace)),
            },
        })
    }

    fn given(&self, fact: Fact, value: impl Into<Json>) -> Result<Json, String> {
        match (self.placeholder_for)(fact) {
            Some(reason) => Err(reason),
            None => Ok(value.into()),
        }
    }

    fn namespace(&self) -> Result<&str, String> {
        let id = self.autoscaler.id();
        if id.namespace.is_empty() {
            return Err(format!("{id} names no namespace"));
        }
        Ok(&id.namespace)
    }

    fn all_triggers(&self) -> &[Trigger] {
        self.autoscaler
            .keda()
            .map_or(&[], |keda| &keda.triggers.list)
    }

    /// As `autoscaling/v2` writes it. KEDA makes an External metric of each trigger but cpu and memory.
    fn metric(&self, metric: &Metric) -> Json {
        let target = target(metric.target);
        let named = |name, target| json!({"metric": {"name": name}, "target": target});
        match &metric.source {
            Source::Resource {
                name,
                container: None,
            } => json!({"type": "Resource", "resource": {"name": name, "target": target}}),
            Source::Resource {
                name,
                container: Some(container),
            } => json!({
                "type": "ContainerResource",
                "containerResource": {"name": name, "container": container, "target": target},
            }),
            Source::Pods { name } => json!({"type": "Pods", "pods": named(name, target)}),
            Source::Object { name } => json!({"type": "Object", "object": named(name, target)}),
            Source::External { name } => {
                json!({"type": "External", "external": named(name, target)})
            }
            Source::Trigger { name, index } => {
                let target = self
                    .all_triggers()
                    .get(*index)
                    .map_or(target, threshold_as_target);
                json!({"type": "External", "external": named(name, target)})
            }
        }
    }

    fn triggers(&self) -> Result<Json, String> {
        let triggers = self.all_triggers();
        let has_placeholder = self.autoscaler.object.meta.unknown.has(Fact::KedaSetting);
        let mut all = Vec::new();
        for trigger in triggers {
            let mut value = json!({"type": trigger.scaler});
            if !trigger.is_cpu_or_memory() {
                value["metricType"] = metric_type(trigger).into();
            }
            if let Some(threshold) = trigger.threshold {
                value["threshold"] = threshold.into();
            }
            // Without a value, these two would pass for none and 0.
            if !has_placeholder {
                value["activationThreshold"] = trigger.activation.into();
                value["hosts"] = trigger
                    .hosts
                    .iter()
                    .map(|(_, host)| host.as_str())
                    .collect();
            }
            all.push(value);
        }
        if self.autoscaler.keda().is_none() {
            return Ok(all.into());
        }
        self.given(Fact::Metrics, all)
    }

    fn behavior(&self) -> Json {
        let behavior = self.autoscaler.behavior.clone().unwrap_or_default();
        let cluster = &self.cx.settings.cluster;
        json!({
            "scaleUp": scaling(&behavior.up, 0, cluster.tolerance),
            "scaleDown": scaling(&behavior.down, cluster.default_window, cluster.tolerance),
        })
    }

    fn containers(&self) -> Result<Json, String> {
        let pods = self.resolved.pods.as_ref().map_err(ToString::to_string)?;
        if self.cx.settings.cluster.requests_injected {
            return Err("the policy says that requests are injected".into());
        }
        if ["cpu", "memory"]
            .iter()
            .any(|resource| pods.effective_pod.is_ambiguous(resource))
        {
            return Err("the namespace's LimitRanges disagree".into());
        }
        let own = pods
            .containers_read(None)
            .filter(|own| !pods.is_mesh_proxy(own));
        Ok(own.map(|own| container(pods, own)).collect())
    }
}

fn name(written: &str) -> Result<Json, String> {
    if placeholders::is_in(written) {
        return Err(format!("the name {written} has a placeholder"));
    }
    Ok(written.into())
}

fn own_labels(object: &Object) -> Result<Json, String> {
    match &object.meta.labels {
        Some(own) => Ok(labels(own)),
        None => Err(format!("the labels of {} are not known", object.meta.id)),
    }
}

fn labels(labels: &Labels) -> Json {
    labels
        .0
        .iter()
        .map(|(key, value)| (key.as_str(), value.as_str()))
        .collect()
}

/// In whole units: cores, bytes or requests a second.
fn amount(milli: Milli) -> f64 {
    milli.0 as f64 / 1000.0
}

fn target(target: Target) -> Json {
    match target {
        Target::Utilization(percent) => {
            json!({"type": "Utilization", "averageUtilization": percent})
        }
        Target::AverageValue(value) => {
            json!({"type": "AverageValue", "averageValue": amount(value)})
        }
        Target::Value(value) => json!({"type": "Value", "value": amount(value)}),
        Target::Threshold => json!({}),
    }
}

fn metric_type(trigger: &Trigger) -> &'static str {
    match trigger.metric_type {
        MetricType::AverageValue => "AverageValue",
        MetricType::Value => "Value",
    }
}

fn threshold_as_target(trigger: &Trigger) -> Json {
    let mut target = json!({"type": metric_type(trigger)});
    if let Some(threshold) = trigger.threshold {
        let key = match trigger.metric_type {
            MetricType::AverageValue => "averageValue",
            MetricType::Value => "value",
        };
        target[key] = threshold.into();
    }
    target
}

fn scaling(scaling: &Scaling, default_window: Seconds, default_tolerance: f64) -> Json {
    let mut policies = Vec::new();
    for policy in &scaling.policies {
        let (policy_type, value) = match policy.step {
            Step::Pods(pods) => ("Pods", pods),
            Step::Percent(percent) => ("Percent", percent),
        };
        policies.push(json!({"type": policy_type, "value": value, "periodSeconds": policy.period}));
    }
    let select = match scaling.select {
        Select::Max => "Max",
        Select::Min => "Min",
        Select::Disabled => "Disabled",
    };
    json!({
        "stabilizationWindowSeconds": scaling.window.unwrap_or(default_window),
        "selectPolicy": select,
        "tolerance": scaling.tolerance.unwrap_or(default_tolerance),
        "policies": policies,
    })
}

fn container(pods: &Pods, container: &Container) -> Json {
    let pod = &pods.effective_pod;
    let own = &container.resources;
    let mut value = json!({"name": container.name, "requests": {}, "limits": {}});
    for resources in std::iter::once(own).chain(pod.ranges.iter().map(|range| &range.defaults)) {
        for (resource, _) in resources.requests.0.iter().chain(&resources.limits.0) {
            if let Some(request) = pod.request(own, resource) {
                value["requests"][resource.as_str()] = amount(request).into();
            }
            if let Some(limit) = pod.limit(own, resource) {
                value["limits"][resource.as_str()] = amount(limit).into();
            }
        }
    }
    value
}
