//! Why a reference to another object finds nothing.

use crate::index::IndexKey;
use crate::model::id::Id;
use crate::model::kinds;
use crate::rules::prelude::*;

/// The field at fault, why, and what to do.
pub fn invalid_target_ref(target: &Id) -> Option<(&'static str, String, String)> {
    if target.kind.is_empty()
        || !kinds::is_built_in(&target.group)
        || kinds::SCALABLE.iter().any(|kind| kind.is(target))
    {
        return None;
    }
    let scalable = || {
        kinds::SCALABLE
            .iter()
            .chain([&&kinds::ROLLOUT, &&kinds::DEPLOYMENT_CONFIG])
    };
    let group = if target.group.is_empty() {
        "the core API group".into()
    } else {
        format!("API group {}", target.group)
    };
    Some(match scalable().find(|kind| kind.name == target.kind) {
        Some(kind) => (
            "apiVersion",
            format!("{group} has no {}", kind.name),
            format!("set scaleTargetRef.apiVersion to {}", kind.api_version()),
        ),
        None => {
            let names: Vec<_> = scalable().map(|kind| kind.name).collect();
            let help = if kinds::of(target).is_some() {
                "target a Deployment or StatefulSet, or remove the autoscaler".into()
            } else {
                text::suggest(&target.kind, &names)
            };
            (
                "kind",
                format!("{group} has no {} that can be scaled", target.kind),
                help,
            )
        }
    })
}

/// The name of the same kind and namespace that `id` may be a misspelling of.
pub fn nearest_name<'a>(cx: &Context<'a>, id: &Id) -> Option<&'a str> {
    let neighbours = cx.view.objects(&IndexKey::All {
        kind: id.kind.clone(),
        namespace: id.namespace.clone(),
    });
    text::nearest(
        &id.name,
        neighbours
            .into_iter()
            .map(|object| object.meta.id.name.as_str()),
    )
}
