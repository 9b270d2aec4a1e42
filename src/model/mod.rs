//! Small, defaulted types that hold only the fields that rules read.

pub mod amount;
pub mod autoscaler;
pub mod budget;
pub mod canary;
pub mod database;
pub mod declarations;
pub mod decode;
pub mod effective_pod;
pub mod env;
pub mod field;
pub mod http_scaler;
pub mod id;
pub mod kinds;
pub mod loaded;
pub mod mesh;
pub mod namespace;
pub mod object;
pub mod omitted_namespaces;
pub mod pod;
pub mod quantity;
pub mod raw;
pub mod release;
pub mod scheduling;
pub mod selector;
pub mod setting;
mod units;
pub mod unknown;
pub mod usage;
pub mod vpa;
pub mod workload;

pub use units::{Replicas, Seconds};
