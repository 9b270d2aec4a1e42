//! Judges a Helm release by its end state, and follows it while Helm carries it out.

mod end_state;
pub mod plan;
pub mod planned_demands;
pub mod release;
pub mod review;
pub mod revisions;
