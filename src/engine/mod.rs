//! Runs the rules under a policy. `lint`, `audit` and admission all go through this.

pub mod checker;
pub mod dedup;
pub mod duplicates;
pub mod namespaces;
pub mod results;
pub mod root_groups;

pub use checker::Checker;
