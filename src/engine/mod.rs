//! Runs the rules under a policy. `lint`, `audit` and admission all go through this.

mod certainty;
pub mod checker;
mod dedup;
mod duplicates;
mod nearest;
mod neighbours;
pub mod pipeline;
pub mod results;
mod root_groups;
pub mod scope;
pub mod sources;
mod unknown_facts;

pub use checker::Checker;
