//! The secondary keys under which each object is found.

use crate::model::Text;
use crate::model::id::Id;
use crate::model::object::{Object, Spec};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Link {
    /// Objects that name this workload: its autoscalers, its usage, and budgets that declare it a consumer.
    Naming(Id),
    /// Objects whose `uses` annotation claims this budget.
    Claiming(Text),
    /// Objects whose selector needs this label. The empty label holds those that need none.
    Selecting { namespace: Text, label: (Text, Text) },
    /// Objects of one kind in a namespace. Cluster-scoped kinds have the empty namespace.
    All { kind: Text, namespace: Text },
}

pub fn of(object: &Object) -> Vec<Link> {
    let id = &object.meta.id;
    let mut links = vec![Link::All { kind: id.kind.clone(), namespace: id.namespace.clone() }];
    match &object.spec {
        Spec::Autoscaler(autoscaler) => links.push(Link::Naming(autoscaler.target.clone())),
        Spec::Budget(budget) => links.extend(budget.consumers.keys().cloned().map(Link::Naming)),
        Spec::Usage(usage) => links.push(Link::Naming(usage.target.clone())),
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
