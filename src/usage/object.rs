//! Wraps gathered usage as an object, so that an index can hold it beside the cluster's.

use std::sync::Arc;

use crate::model::id::Id;
use crate::model::object::{Meta, Object, Spec};
use crate::model::usage::Usage;

/// No API serves this group. It keeps gathered usage apart from WorkloadUsage objects.
pub const GROUP: &str = "gathered.scaleguard.dev";
pub const KIND: &str = "Usage";

pub fn as_object(usage: Usage) -> Arc<Object> {
    let target = &usage.target;
    let name = format!("{}/{}", target.kind, target.name);
    Arc::new(Object {
        meta: Meta {
            id: Id::new(GROUP, KIND, &target.namespace, &name),
            ..Meta::default()
        },
        spec: Spec::Usage(Box::new(usage)),
    })
}
