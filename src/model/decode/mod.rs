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
mod managed_fields;
mod namespace;
mod pinned;
mod pod_template;
mod referenced;
mod release;
mod scheduling;
mod singleton;
mod spec_reader;
mod stand_ins;
mod usage;
mod workload;

pub use common::{OwnLabels, Provenance, only_keys};
pub use dispatch::{listed, object};
pub use managed_fields::WITHOUT_UNREAD_MANAGED_FIELDS;
pub use pod_template::pod;
pub use stand_ins::StandIns;
