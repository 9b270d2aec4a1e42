//! The secondary keys under which each object is found.

use crate::model::id::Id;
use crate::model::object::{Object, Spec};
use crate::text::Text;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum IndexKey {
    /// Objects that name this workload: those that act on it or borrow its template, and budgets that declare it a consumer.
    Naming(Id),
    /// Objects whose `uses` annotation claims this budget.
    Claiming(Text),
    /// Objects whose selector needs this label. The empty label holds those that need none.
    Selecting {
        namespace: Text,
        label: (Text, Text),
    },
    /// Workloads whose pods carry this label. The empty label holds them all.
    Labelled {
        namespace: Text,
        label: (Text, Text),
    },
    /// Signs of a node autoscaler.
    AddingNodes,
    /// Objects of one kind in a namespace. Cluster-scoped kinds have the empty namespace.
    All { kind: Text, namespace: Text },
}

pub fn of(object: &Object) -> Vec<IndexKey> {
    let id = &object.meta.id;
    let mut keys = vec![IndexKey::All {
        kind: id.kind.clone(),
        namespace: id.namespace.clone(),
    }];
    keys.extend(
        object
            .target()
            .filter(|target| *target != id)
            .cloned()
            .map(IndexKey::Naming),
    );
    match &object.spec {
        Spec::Budget(budget) => keys.extend(budget.consumers.keys().cloned().map(IndexKey::Naming)),
        Spec::Workload(workload) => {
            let labels = workload
                .pod
                .iter()
                .flat_map(|pod| pod.labels.0.iter().cloned().chain([Default::default()]));
            keys.extend(labels.map(|label| IndexKey::Labelled {
                namespace: id.namespace.clone(),
                label,
            }));
            keys.extend(
                workload
                    .template_from
                    .as_deref()
                    .cloned()
                    .map(IndexKey::Naming),
            );
            keys.extend(workload.adds_nodes.then_some(IndexKey::AddingNodes));
        }
        Spec::Node(node) => keys.extend(
            node.labels
                .0
                .iter()
                .any(|(key, _)| key.starts_with("karpenter.sh/"))
                .then_some(IndexKey::AddingNodes),
        ),
        Spec::NodeAutoscaler => keys.push(IndexKey::AddingNodes),
        _ => {}
    }
    keys.extend(
        object
            .meta
            .declared
            .uses
            .iter()
            .map(|(budget, _)| IndexKey::Claiming(budget.clone())),
    );
    keys
}

/// The keys of which any one finds `object` from a pod's labels.
pub fn anchors(object: &Object) -> Vec<IndexKey> {
    let Some(selector) = object.selector() else {
        return Vec::new();
    };
    let labels = selector
        .labels
        .0
        .iter()
        .cloned()
        .chain(selector.labels.0.is_empty().then(Default::default));
    labels
        .map(|label| IndexKey::Selecting {
            namespace: object.meta.id.namespace.clone(),
            label,
        })
        .collect()
}
