//! What several rules share. No rule imports another.

pub mod budget_share;
pub mod evidence;
pub mod requests;
