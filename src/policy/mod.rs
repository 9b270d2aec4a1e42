//! The policy: which rules, settings and mode apply to whom, and which findings are tolerated.

pub mod baseline;
mod custom_rules;
mod effective;
pub mod exemption;
mod file;
mod matching;
mod parse;
mod release_names;
mod scalars;

pub use effective::{EffectivePolicy, Policy};
pub use file::{BUILT_IN, ChartRelease, Mode, WorkloadEdits, schema};
pub use matching::{Subject, User};
