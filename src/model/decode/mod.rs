//! The one decoder that serves files, watches and reviews.

mod behavior;
mod budget;
mod common;
mod database;
mod dispatch;
mod ecosystem;
mod env;
mod hpa;
mod hpa_annotations;
mod hpa_conversion;
mod hpa_metrics;
mod keda;
mod keda_fields;
mod keda_metadata;
mod keda_metrics;
mod keda_triggers;
mod namespace;
mod pinned;
mod pod_template;
mod referenced;
mod release;
mod scheduling;
mod singleton;
mod spec_reader;
mod stand_ins;
mod unread;
mod usage;
mod workload;

pub use common::{Provenance, only_keys};
pub use dispatch::{listed, object};
pub use pinned::owns_replicas;
pub use pod_template::pod;
pub use stand_ins::StandIns;
pub use unread::{ONLY_WHAT_IS_DECODED, WITHOUT_UNREAD_MANAGED_FIELDS, is_of_an_unread_kind};
