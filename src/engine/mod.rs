//! Runs the rules under a policy. `lint`, `audit` and admission all go through this.

pub mod certainty;
pub mod checker;
pub mod dedup;
mod duplicates;
mod nearest;
pub mod pipeline;
pub mod results;
pub mod scope;
mod unknown_facts;

pub use checker::Checker;
