//! Compares the cluster before and after a change, and says which errors the change answers for.

mod before;
pub mod blame;
pub mod deletion;
pub mod effects;
pub mod grants;
pub mod lookups;
mod one_write;
pub mod review;
pub mod scale_up;
pub mod states;
pub mod step;
pub mod verdict;
