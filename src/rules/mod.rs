//! The rules, and what they read and report.

pub mod checks;
pub mod context;
pub mod custom;
pub mod finding;
pub mod page;
pub mod params;
mod prelude;
mod registry;
pub mod reporter;
mod rule;
pub mod scaling_limit;
mod set;
pub mod settings;
pub mod support;

pub use registry::described;
pub use rule::{About, AtAdmission, Check, Rule};
pub use set::RuleSet;
