//! Decides one admission request. It does no I/O of its own.

pub mod answer;
pub mod before;
pub mod cluster;
pub mod decide;
pub mod denial;
pub mod live_snapshot;
pub mod reply;
pub mod reserve;
pub mod review;
pub mod state;
pub mod verdict;
pub mod write;
