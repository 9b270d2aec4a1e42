//! Applies the fixes of findings to the files that they point at, and changes nothing else in them.

mod charts;
mod comments;
mod diff;
mod disk;
pub mod editor;
mod files;
mod layout;
mod other_users;
mod passes;
mod placing;
mod refusal;
mod values;
mod writers;

pub use files::Replacement;
pub use passes::{Fixer, Outcome};
pub use placing::Placer;
