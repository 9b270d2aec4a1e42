//! Reads files as kubectl does, and finds fields in them again.

pub mod baseline;
pub mod locate;
pub mod policy;
pub mod source;
pub mod trace;
