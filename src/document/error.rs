//! Reads manifests from files as kubectl does, and finds fields in them again.

use serde::Serialize;

use crate::text;

/// Input that could not be read.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct ReadError {
    pub file: String,
    pub line: Option<u32>,
    pub message: String,
}

impl ReadError {
    pub fn in_file(file: impl std::fmt::Display, message: impl std::fmt::Display) -> ReadError {
        ReadError {
            file: file.to_string(),
            line: None,
            message: message.to_string(),
        }
    }
}

impl std::fmt::Display for ReadError {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let line = self.line.map(|line| format!(":{line}")).unwrap_or_default();
        f.write_str(&text::one_line(&format!(
            "{}{line}: {}",
            self.file, self.message
        )))
    }
}

impl std::error::Error for ReadError {}
