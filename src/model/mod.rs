//! Small, defaulted types that hold only the fields that rules read.

pub mod autoscaler;
pub mod budget;
pub mod canary;
pub mod declarations;
pub mod decode;
pub mod effective_pod;
pub mod git_ops;
pub mod id;
pub mod kinds;
pub mod loaded;
pub mod mesh;
pub mod namespace;
pub mod omitted_namespaces;

pub mod field;
pub mod object;
pub mod pod;
pub mod quantity;
pub mod raw;
pub mod scheduling;
pub mod selector;
pub mod usage;
pub mod vpa;

pub mod workload;

/// A number of pods. Wider than Kubernetes' own 32 bits, so that sums have room.
pub type Replicas = i64;

/// A length of time, as Kubernetes' fields count it.
pub type Seconds = i64;
