//! Shows how far a long job has come.

use indicatif::{ProgressBar, ProgressStyle};

/// A bar on standard error, which shows only on a terminal and leaves nothing behind.
pub fn progress(length: usize, what: &'static str) -> ProgressBar {
    let style = ProgressStyle::with_template("{bar:40} {pos}/{len} {msg}, {eta} left")
        .unwrap_or_else(|_| ProgressStyle::default_bar());
    ProgressBar::new(length as u64)
        .with_style(style)
        .with_message(what)
}
