//! Reports findings, one file an output format.

mod fingerprint;
mod format;
mod github;
mod gitlab;
mod junit;
mod markdown;
mod resolve;
mod sarif;
mod terminal;
mod types;

pub use format::{Format, Style, write_json};
pub use types::{EVERY_RULE, Entry, Report};
