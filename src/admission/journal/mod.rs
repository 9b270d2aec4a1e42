//! What the replicas tell each other, and the rounds in which they do.

mod allowance;
mod batch;
pub mod contents;
mod draft;
mod format;
mod late;
pub mod pending;
pub mod queue;
pub mod recently_fixed;
mod removed_claims;
pub mod room;
pub mod stored;
pub mod waivers;
