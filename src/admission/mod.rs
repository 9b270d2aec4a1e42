//! Decides one admission request. It does no I/O of its own.

pub mod answer;
mod batch;
pub mod before;
pub mod change;
pub mod cluster;
pub mod config_maps;
pub mod decide;
mod deletion;
pub mod denial;
mod end_state;
mod grants;
pub mod journal;
pub mod lookups;
mod mended;
mod pending;
mod plan;
pub mod queue;
mod release;
mod release_review;
pub mod reply;
pub mod request;
pub mod review;
pub mod state;
mod step;
pub mod verdict;
pub mod write;
