//! What an admission request asks to change.

pub mod change;
pub mod parse;
pub mod write;
