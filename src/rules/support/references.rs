//! Why a reference to another object finds nothing.

use crate::index::IndexKey;
use crate::model::id::Id;
use crate::rules::prelude::*;

/// A misspelt name is compared with this many that come before it in the alphabet, and as many after it.
const NAMES_ON_EITHER_SIDE: usize = 50;

/// A `scaleTargetRef` that cannot resolve in any cluster.
pub struct InvalidTargetRef {
    /// The key that is wrong: `apiVersion` or `kind`.
    pub key: &'static str,
    pub problem: String,
    pub help: String,
    /// The value that the key must have, where only one can be meant.
    pub right: Option<String>,
}

/// Only Kubernetes' own API groups are judged, since any other may define a kind that can be scaled.
pub fn invalid_target_ref(target: &Id) -> Option<InvalidTargetRef> {
    if target.kind.is_empty()
        || !kinds::is_built_in(&target.group)
        || kinds::SCALABLE.iter().any(|kind| kind.is(target))
    {
        return None;
    }
    let group = if target.group.is_empty() {
        "the core API group".into()
    } else {
        format!("API group {}", target.group)
    };
    let scalable = [
        kinds::SCALABLE,
        &[&kinds::ROLLOUT, &kinds::DEPLOYMENT_CONFIG],
    ]
    .concat();
    if let Some(kind) = scalable.iter().find(|kind| kind.name == target.kind) {
        return Some(InvalidTargetRef {
            key: "apiVersion",
            problem: format!("{group} has no {}", kind.name),
            help: format!("set scaleTargetRef.apiVersion to {}", kind.api_version()),
            right: Some(kind.api_version()),
        });
    }
    let help = if kinds::of(target).is_some() {
        "target a Deployment or StatefulSet, or remove the autoscaler".into()
    } else {
        let names: Vec<_> = scalable.iter().map(|kind| kind.name).collect();
        text::suggest(&target.kind, &names)
    };
    Some(InvalidTargetRef {
        key: "kind",
        problem: format!("{group} has no {} that can be scaled", target.kind),
        help,
        right: None,
    })
}

/// `did you mean "api"?`, if an object of the same kind and namespace has a name like that of `id`.
pub fn did_you_mean(cx: &Context, id: &Id) -> Option<String> {
    let key = IndexKey::All {
        kind: id.kind.clone(),
        namespace: id.namespace.clone(),
    };
    let same_kind = cx.view.around(&key, id, NAMES_ON_EITHER_SIDE);
    let names = same_kind.iter().map(|object| object.meta.id.name.as_str());
    let nearest = text::nearest(&id.name, names)?;
    Some(format!("did you mean \"{nearest}\"?"))
}
