//! The error for input that could not be read.

use serde::Serialize;

use crate::text;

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
        let full = match self.line {
            Some(line) => format!("{}:{line}: {}", self.file, self.message),
            None => format!("{}: {}", self.file, self.message),
        };
        f.write_str(&text::one_line(&full))
    }
}

impl std::error::Error for ReadError {}
