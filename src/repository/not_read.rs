//! Something in the repository that no rule saw, and that does not fail the run.

use crate::redact;
use crate::text::Text;

/// A file, a root, or an object that says what to deploy.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Subject {
    /// Empty for a file or a folder.
    pub api_version: Text,
    pub kind: Text,
    pub namespace: Text,
    pub name: Text,
}

impl Subject {
    pub fn of_path(kind: &'static str, path: &str) -> Subject {
        Subject {
            kind: Text::new_static(kind),
            name: path.into(),
            ..Subject::default()
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct NotRead {
    reason: String,
    pub subject: Subject,
}

impl NotRead {
    pub fn new(subject: Subject, reason: impl ToString) -> NotRead {
        NotRead {
            reason: redact::without_credentials(&reason.to_string()),
            subject,
        }
    }

    pub fn reason(&self) -> &str {
        &self.reason
    }
}
