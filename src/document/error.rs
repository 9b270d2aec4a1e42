//! The error for input that could not be read.

use serde::Serialize;

use crate::{redact, text};

#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize)]
pub struct ReadError {
    pub file: String,
    pub line: Option<u32>,
    pub message: String,
    /// Where `file` is a root, the file that stands for it: its kustomization or its Chart.yaml.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub source: Option<String>,
}

impl ReadError {
    pub fn in_file(file: impl std::fmt::Display, message: impl std::fmt::Display) -> ReadError {
        ReadError {
            file: file.to_string(),
            line: None,
            message: redact::without_credentials(&message.to_string()),
            source: None,
        }
    }

    /// `file:line`, or the file alone.
    pub fn place(&self) -> String {
        match self.line {
            Some(line) => format!("{}:{line}", self.file),
            None => self.file.clone(),
        }
    }

    /// The message, after the root's name where the annotated file does not say which root it is.
    pub fn without_annotated_file(&self) -> String {
        match self.source {
            Some(_) => self.to_string(),
            None => self.message.clone(),
        }
    }

    /// The file that an annotation goes on.
    pub fn annotated_file(&self) -> &str {
        self.source.as_deref().unwrap_or(&self.file)
    }
}

impl std::fmt::Display for ReadError {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let full = format!("{}: {}", self.place(), self.message);
        f.write_str(&text::one_line(&full))
    }
}

impl std::error::Error for ReadError {}
