//! Reports findings, one file an output format.

mod format;
mod github;
mod gitlab;
mod junit;
mod markdown;
mod resolve;
mod sarif;
mod terminal;

pub use format::{Format, Style, write_json};
pub use resolve::{EVERY_RULE, Entry, Report};
