//! What comes of rendering a root.

use std::io;

use super::program::RunError;

pub struct Output {
    pub text: String,
    pub gaps: Vec<Gap>,
}

/// A part of a root that is not rendered.
#[derive(Clone, Debug, PartialEq)]
pub struct Gap {
    /// As a sentence about the root: "its dependency redis is absent".
    pub reason: String,
    /// Whether the objects that are rendered might differ with it. Otherwise it only adds objects.
    pub changes_objects: bool,
}

impl Gap {
    pub fn in_objects(reason: impl Into<String>) -> Gap {
        Gap {
            reason: reason.into(),
            changes_objects: false,
        }
    }

    pub fn in_changes(reason: impl Into<String>) -> Gap {
        Gap {
            reason: reason.into(),
            changes_objects: true,
        }
    }
}

#[derive(Debug, thiserror::Error)]
pub enum RenderError {
    #[error("rendering this needs kustomize or kubectl, and neither is on PATH")]
    NoKustomize,
    #[error("rendering this needs helm, which is not on PATH")]
    NoHelm,
    #[error("cannot make a temporary copy: {0}")]
    Copy(#[from] io::Error),
    #[error(transparent)]
    Run(#[from] RunError),
    #[error(transparent)]
    Read(#[from] crate::document::ReadError),
}
