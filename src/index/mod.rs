//! Holds objects and answers by target, namespace and budget, so that no rule scans everything.

pub mod bound;
pub mod budget_total;
pub mod budgets;
pub mod database_clients;
mod default_claims;
mod demands;
pub mod keys;
mod layered_totals;
pub mod limits;
pub mod links;
mod needed;
pub mod numbers;
pub mod pools;
mod quotas;
mod replicas;
pub mod reserved;
pub mod scale_target;
pub mod selecting;
pub mod store;
pub mod total;
pub mod totals;
mod update;
pub mod variables;
pub mod view;

pub use keys::{IndexKey, SelectorOf};
pub use scale_target::ScaleTarget;
pub use store::Index;
pub use view::View;
