//! What a database's owner asks: who uses a budget, which budgets are missing, and who is exempted.

pub mod discover;
pub mod exemptions;
pub mod in_clusters;
pub mod measure;
mod measured;
pub mod summary;
pub mod table;
