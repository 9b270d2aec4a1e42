//! Reports findings, one file an output format.

mod changes;
mod fingerprint;
mod fleet;
mod format;
mod github;
mod gitlab;
mod groups;
mod html;
mod html_budget;
mod junit;
mod markdown;
pub mod policy_report;
mod repeats;
mod resolve;
mod sarif;
mod style;
mod terminal;
mod types;

pub use changes::ChangeReport;
pub use fleet::Fleet;
pub use format::{json, write_json};
pub use groups::GroupBy;
pub use html::table as html_table;
pub use style::{Format, Style};
pub use types::{EVERY_RULE, Entry, Report};
