//! What the replicas tell each other, and the rounds in which they do.

mod batch;
pub mod contents;
pub mod pending;
pub mod queue;
pub mod recently_fixed;
mod removed_claims;
pub mod waivers;
