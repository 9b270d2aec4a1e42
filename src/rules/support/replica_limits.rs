//! How many replicas the declared budgets allow a scale target.

use std::sync::Arc;

use super::budget_share;
use crate::index::ScaleTarget;
use crate::model::Replicas;
use crate::model::object::Object;
use crate::rules::prelude::*;

/// Every `max-replicas` that binds the scale target. A Namespace's binds only autoscalers.
pub fn ceilings<'a>(
    cx: &Context<'a>,
    target: &ScaleTarget<'a>,
) -> impl Iterator<Item = (Replicas, &'a Arc<Object>)> {
    let namespace = cx
        .view
        .namespace(&target.id.namespace)
        .filter(|_| !target.autoscalers.is_empty());
    target
        .declarers()
        .chain(namespace.map(|namespace| namespace.object))
        .filter_map(|object| Some((object.meta.declared.max_replicas?, object)))
}

/// The most replicas that every declared budget allows. One that was not found allows no more than there are.
pub fn most_allowed<'a>(cx: &Context<'a>, target: &ScaleTarget<'a>) -> Option<Replicas> {
    let shares = cx
        .view
        .budgets_claimed(target)
        .into_iter()
        .filter_map(|name| match budget_share::on(cx, target, name)? {
            Ok(share) if share.budget.admits(&target.id.namespace) => Some(share.pods_that_fit()),
            _ => target.most_replicas(),
        });
    ceilings(cx, target)
        .map(|(limit, _)| limit)
        .chain(shares)
        .min()
}
