//! The policy: which rules, settings and mode apply to whom, and which findings are tolerated.

pub mod baseline;
mod effective;
pub mod exemption;
mod file;
mod parse;

pub use effective::{EffectivePolicy, Policy, User};
pub use file::{BUILT_IN, ChartRelease, Mode, WorkloadEdits, schema};
