//! Reports findings, one file an output format.

mod fingerprint;
mod format;
mod github;
mod gitlab;
mod junit;
mod markdown;
mod repeats;
mod resolve;
mod sarif;
mod style;
mod terminal;
mod types;

pub use format::write_json;
pub use style::{Format, Style};
pub use types::{EVERY_RULE, Entry, Reference, Report};
