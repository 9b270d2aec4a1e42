//! Names for the plain numbers that Kubernetes counts in.

/// A number of pods. Wider than Kubernetes' own 32 bits, so that sums have room.
pub type Replicas = i64;

/// A length of time, as Kubernetes' fields count it.
pub type Seconds = i64;
