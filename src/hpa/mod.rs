//! The HPA controller's arithmetic, in its own number types and order of operations.

pub mod controller;
pub mod proposal;
pub mod rate;
pub mod ratio;
