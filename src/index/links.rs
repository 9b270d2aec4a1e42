//! The secondary keys under which each object is found.

use crate::model::Text;
use crate::model::id::Id;
use crate::model::object::{Object, Spec};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Link {
    /// Objects that name this workload: those that act on it or borrow its template, and budgets that declare it a consumer.
    Naming(Id),
    /// Objects whose `uses` annotation claims this budget.
    Claiming(Text),
    /// Objects whose selector needs this label. The empty label holds those that need none.
    Selecting { namespace: Text, label: (Text, Text) },
    /// Workloads whose pods carry this label. The empty label holds them all.
    Labelled { namespace: Text, label: (Text, Text) },
    /// Signs of a node autoscaler.
    AddingNodes,
    /// Objects of one kind in a namespace. Cluster-scoped kinds have the empty namespace.
    All { kind: Text, namespace: Text },
}

pub fn of(object: &Object) -> Vec<Link> {
    let id = &object.meta.id;
    let mut links = vec![Link::All { kind: id.kind.clone(), namespace: id.namespace.clone() }];
    links.extend(object.target().filter(|target| *target != id).cloned().map(Link::Naming));
    match &object.spec {
        Spec::Budget(budget) => links.extend(budget.consumers.keys().cloned().map(Link::Naming)),
        Spec::Workload(workload) => {
            let labels = workload.pod.iter().flat_map(|pod| pod.labels.0.iter().cloned().chain([Default::default()]));
            links.extend(labels.map(|label| Link::Labelled { namespace: id.namespace.clone(), label }));
            links.extend(workload.template_from.as_deref().cloned().map(Link::Naming));
            links.extend(workload.adds_nodes.then_some(Link::AddingNodes));
        }
        Spec::ClusterNode(node) => {
            links.extend(node.labels.0.iter().any(|(key, _)| key.starts_with("karpenter.sh/")).then_some(Link::AddingNodes))
        }
        Spec::NodeAutoscaler => links.push(Link::AddingNodes),
        _ => {}
    }
    links.extend(object.meta.declared.uses.iter().map(|(budget, _)| Link::Claiming(budget.clone())));
    links
}

/// The keys of which any one finds `object` from a pod's labels.
pub fn anchors(object: &Object) -> Vec<Link> {
    let Some(selector) = object.selector() else { return Vec::new() };
    let labels = selector.labels.0.iter().cloned().chain(selector.labels.0.is_empty().then(Default::default));
    labels.map(|label| Link::Selecting { namespace: object.meta.id.namespace.clone(), label }).collect()
}
