//! What a file's text holds, found without parsing or rendering it, so that it works in any language and in a broken file.

pub mod definitions;
pub mod mentions;
mod nesting;
pub mod scans;
pub mod switches;
pub mod workloads;
