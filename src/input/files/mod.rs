//! Reads files as kubectl does, and finds fields in them again.

pub mod locate;

pub mod source;
pub mod trace;
