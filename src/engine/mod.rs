//! Runs the rules under a policy. `lint`, `audit` and admission all go through this.

pub mod checker;
mod dedup;
mod duplicates;
mod neighbours;
pub mod pipeline;
pub mod results;
mod root_groups;
pub mod scope;
mod sources;

pub use checker::Checker;
