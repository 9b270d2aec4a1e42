//! Runs `kustomize build`, or the copy of it that kubectl has.

use std::path::Path;
use std::process::Command;

use super::program::{self, RunError};

#[derive(Debug, thiserror::Error)]
pub enum KustomizeError {
    #[error("rendering this needs kustomize or kubectl, and neither is on PATH")]
    NotInstalled,
    #[error(transparent)]
    Run(RunError),
}

pub fn run(folder: &Path) -> Result<String, KustomizeError> {
    for (name, subcommand) in [("kustomize", "build"), ("kubectl", "kustomize")] {
        match program::run(Command::new(name).arg(subcommand).arg(folder)) {
            Ok(output) => return Ok(output),
            Err(error) if error.is_not_found() => continue,
            Err(error) => return Err(KustomizeError::Run(error)),
        }
    }
    Err(KustomizeError::NotInstalled)
}
