//! Decides one admission request. It does no I/O of its own.

pub mod answer;
mod batch;
pub mod before;
pub mod cluster;
pub mod decide;
pub mod denial;
pub mod journal;
mod lookups;
mod pending;
pub mod queue;
pub mod reply;

pub mod review;
pub mod state;
pub mod verdict;
pub mod write;
