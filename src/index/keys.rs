//! The secondary keys under which each object is found.

use crate::model::id::Id;
use crate::model::kinds;
use crate::model::object::{Object, Spec};
use crate::model::release::ReleaseId;
use crate::model::selector::Selector;
use crate::model::workload::Workload;
use crate::text::Text;

/// A label's key and value.
pub type Label = (Text, Text);

/// Stands in a key where no particular label is meant.
pub const EMPTY_LABEL: Label = (Text::new_static(""), Text::new_static(""));

/// The sorts of object that select pods.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum SelectorOf {
    Workload,
    DisruptionBudget,
    Service,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum IndexKey {
    /// Objects that name this workload: those that act on it or borrow its template, and budgets that declare it a consumer.
    Naming(Id),
    /// Objects whose `uses` annotation claims this budget, and the claims on it that were removed.
    Claiming(Text),
    /// Objects whose selector needs this label. The empty label holds those that need none.
    Selecting {
        by: SelectorOf,
        namespace: Text,
        label: Label,
    },
    /// Workloads whose pods carry this label. The empty label holds them all.
    Labelled {
        namespace: Text,
        label: Label,
    },
    /// Workloads that this object controls.
    OwnedBy(Id),
    /// Autoscalers that this object controls, such as the HPA of a ScaledObject.
    GeneratedBy(Id),
    /// Objects that Helm has installed with this release.
    InRelease(ReleaseId),
    /// Workloads that take variables from this ConfigMap.
    Reading(Id),
    /// Budgets that have a `match`.
    Matching,
    /// Those of them that have a `defaultPerReplica`.
    Defaulting,
    /// Budgets with `limitScaling`.
    LimitingScaling,
    /// The objects of database operators in this namespace.
    Databases(Text),
    /// Those objects in any namespace, and the workloads that run a database server.
    LeadingToDatabases,
    /// ScaledObjects whose HPA has this id.
    Generating(Id),
    /// KafkaTopics that have this name in Kafka.
    Topic(Text),
    /// ConfigMaps with the rules of prometheus-adapter.
    Adapters,
    DatadogMetrics,
    /// Signs of a node autoscaler.
    AddingNodes,
    /// Objects of one kind in a namespace. Cluster-scoped kinds have the empty namespace.
    All {
        kind: Text,
        namespace: Text,
    },
}

/// Every key of `object` apart from [`IndexKey::Selecting`].
pub fn of(object: &Object) -> Vec<IndexKey> {
    let id = &object.meta.id;
    let mut keys = vec![IndexKey::All {
        kind: id.kind.clone(),
        namespace: id.namespace.clone(),
    }];
    if let Some(target) = object.target()
        && target != id
    {
        keys.push(IndexKey::Naming(target.clone()));
    }
    if object.is_scalable()
        && let Some(owner) = object.meta.owner.as_deref()
    {
        keys.push(IndexKey::OwnedBy(owner.clone()));
    }
    match &object.spec {
        Spec::Budget(budget) => {
            keys.extend(budget.consumers.keys().cloned().map(IndexKey::Naming));
            keys.extend(budget.has_match().then_some(IndexKey::Matching));
            keys.extend(budget.default_per_replica.map(|_| IndexKey::Defaulting));
            keys.extend(budget.limit_scaling.then_some(IndexKey::LimitingScaling));
        }
        Spec::CustomResource(resource) if resource.database.is_some() => {
            keys.extend([
                IndexKey::Databases(id.namespace.clone()),
                IndexKey::LeadingToDatabases,
            ]);
        }
        Spec::Workload(workload) => add_workload_keys(workload, &id.namespace, &mut keys),
        Spec::Node(node) => {
            let labels = &node.labels.0;
            if labels
                .iter()
                .any(|(key, _)| key.starts_with("karpenter.sh/"))
            {
                keys.push(IndexKey::AddingNodes);
            }
        }
        Spec::Autoscaler(autoscaler) => {
            keys.extend(
                object
                    .meta
                    .owner
                    .as_deref()
                    .cloned()
                    .map(IndexKey::GeneratedBy),
            );
            if let Some(keda) = autoscaler.keda() {
                let hpa = kinds::HPA.id(&id.namespace, &keda.name_of_hpa(&id.name));
                keys.push(IndexKey::Generating(hpa));
            }
        }
        Spec::ConfigMap(config_map) if config_map.adapter.0.is_some() => {
            keys.push(IndexKey::Adapters)
        }
        Spec::DatadogMetric(_) => keys.push(IndexKey::DatadogMetrics),
        Spec::KafkaTopic(topic) => keys.push(IndexKey::Topic(topic.name.clone())),
        Spec::RemovedClaim(claim) => keys.push(IndexKey::Claiming(claim.budget.clone())),
        Spec::NodeAutoscaler => keys.push(IndexKey::AddingNodes),
        _ => {}
    }
    keys.extend(object.config_maps().into_iter().map(IndexKey::Reading));
    // KEDA and others copy Helm's annotations to what they generate.
    if let Some(membership) = &object.meta.helm
        && object.meta.owner.is_none()
    {
        keys.push(IndexKey::InRelease(membership.release.clone()));
    }
    for (budget, _) in &object.meta.declared.uses {
        keys.push(IndexKey::Claiming(budget.clone()));
    }
    keys
}

fn add_workload_keys(workload: &Workload, namespace: &Text, keys: &mut Vec<IndexKey>) {
    if let Some(pod) = &workload.pod {
        let labels = pod.labels.0.iter().cloned().chain([EMPTY_LABEL]);
        keys.extend(labels.map(|label| IndexKey::Labelled {
            namespace: namespace.clone(),
            label,
        }));
        if pod.server.is_some() {
            keys.push(IndexKey::LeadingToDatabases);
        }
    }
    if let Some(source) = workload.template_from.as_deref() {
        keys.push(IndexKey::Naming(source.clone()));
    }
    if workload.adds_nodes {
        keys.push(IndexKey::AddingNodes);
    }
}

/// One key for each label that the selector of `object` needs.
/// A matching pod has all of those labels, so the object need be stored under only one.
pub fn of_selector(object: &Object) -> Vec<IndexKey> {
    let Some(selector) = object.selector() else {
        return Vec::new();
    };
    let by = match object.spec {
        Spec::DisruptionBudget(_) => SelectorOf::DisruptionBudget,
        Spec::Service(_) => SelectorOf::Service,
        _ => SelectorOf::Workload,
    };
    let key = |label: &Label| IndexKey::Selecting {
        by,
        namespace: object.meta.id.namespace.clone(),
        label: label.clone(),
    };
    needed_labels(selector).iter().map(key).collect()
}

/// The selector's `matchLabels`, or the empty label if it has none.
pub fn needed_labels(selector: &Selector) -> &[Label] {
    static ONLY_THE_EMPTY_LABEL: [Label; 1] = [EMPTY_LABEL];
    if selector.labels.0.is_empty() {
        &ONLY_THE_EMPTY_LABEL
    } else {
        &selector.labels.0
    }
}
