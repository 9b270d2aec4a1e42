//! What comes of running Helm or Kustomize.

use std::io;

use super::program::RunError;
use crate::repository::gap::Gap;

pub struct Output {
    pub text: String,
    pub gaps: Vec<Gap>,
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
