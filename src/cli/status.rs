//! How a command ended.

/// How a command ended, as its exit status.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Status {
    Clean = 0,
    Findings = 1,
    Trouble = 2,
}
