//! Gathers observed usage from Prometheus or the metrics API.

pub mod export;
pub mod metrics_api;
mod pods;
pub mod prometheus;
pub mod refresh;
mod summary;

use std::sync::Arc;

use crate::model::id::Id;
use crate::model::object::{Meta, Object, Spec};
use crate::model::usage::Usage;

/// The group of evidence that is gathered here, and is no object of the cluster's.
const GATHERED: &str = "gathered.scaleguard.dev";

/// Evidence in the form that an index holds.
pub fn as_object(usage: Usage) -> Arc<Object> {
    let target = &usage.target;
    let id = Id::new(
        GATHERED,
        "Usage",
        &target.namespace,
        &format!("{}/{}", target.kind, target.name),
    );
    Arc::new(Object {
        meta: Meta {
            id,
            ..Meta::default()
        },
        spec: Spec::Usage(Box::new(usage)),
    })
}
