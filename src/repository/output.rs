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
    pub effect: Effect,
}

/// What a gap does to the objects that are rendered.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Effect {
    /// They are all there, as they would be.
    None,
    MissingObjects,
    /// Those that are there might differ.
    ChangedObjects,
}

impl Gap {
    pub fn new(reason: impl Into<String>, effect: Effect) -> Gap {
        Gap {
            reason: reason.into(),
            effect,
        }
    }

    pub fn in_objects(reason: impl Into<String>) -> Gap {
        Gap::new(reason, Effect::MissingObjects)
    }

    pub fn in_changes(reason: impl Into<String>) -> Gap {
        Gap::new(reason, Effect::ChangedObjects)
    }

    pub fn may_hide_objects(&self) -> bool {
        self.effect != Effect::None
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
