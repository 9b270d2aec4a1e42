//! The policy: which rules, settings and mode apply to whom, and which findings are tolerated.

pub mod baseline;
mod effective;
pub mod exemption;
mod file;
mod parse;

pub use effective::{BUILT_IN, EffectivePolicy, Policy, User};
pub use file::{ChartRelease, Mode, WorkloadEdits, schema};
