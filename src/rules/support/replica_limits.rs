//! How many replicas the declared budgets allow a scale target.

use std::sync::Arc;

use super::consumer;
use crate::index::ScaleTarget;
use crate::model::Replicas;
use crate::model::object::Object;
use crate::rules::prelude::*;

/// The value of a `max-replicas` annotation.
pub struct ReplicaLimit<'a> {
    pub replicas: Replicas,
    pub declared_by: &'a Arc<Object>,
}

/// Every `max-replicas` annotation that applies to the scale target. One on a Namespace applies only if the target is autoscaled.
pub fn annotated_limits<'a>(
    cx: &Context<'a>,
    target: &ScaleTarget<'a>,
) -> impl Iterator<Item = ReplicaLimit<'a>> {
    let namespace = if !target.is_autoscaled() {
        None
    } else {
        cx.view.namespace(&target.id.namespace)
    };
    let objects = target
        .annotated_objects()
        .chain(namespace.map(|namespace| namespace.object));
    objects.filter_map(|object| {
        Some(ReplicaLimit {
            replicas: object.meta.declared.max_replicas?,
            declared_by: object,
        })
    })
}

/// The most replicas that every annotation and DownstreamBudget allows. `None` if nothing limits them.
pub fn most_allowed<'a>(cx: &Context<'a>, target: &ScaleTarget<'a>) -> Option<Replicas> {
    let mut limits: Vec<_> = annotated_limits(cx, target)
        .map(|limit| limit.replicas)
        .collect();
    for name in cx.view.budgets_claimed(target) {
        match consumer::on(cx, target, name) {
            Ok(None) => {}
            Ok(Some(consumer)) if consumer.is_admitted() => limits.push(consumer.pods_that_fit()),
            // A budget that is missing, or closed to this namespace, allows no growth.
            Ok(Some(_)) | Err(_) => limits.extend(target.most_replicas()),
        }
    }
    limits.into_iter().min()
}
