//! The flags that choose the policy outside admission.

use std::path::{Path, PathBuf};

use crate::manifest;
use crate::policy::{Mode, Policy};

const PROJECT_POLICY: &str = ".scaleguard.yaml";

#[derive(clap::Args)]
pub struct PolicyArgs {
    /// A policy file, or one of: default, strict, warn-only [default: the nearest .scaleguard.yaml, else default]
    #[arg(long, value_name = "FILE|NAME")]
    policy: Option<PathBuf>,
    /// Replace the policy's modes
    #[arg(long, value_enum)]
    mode: Option<Mode>,
}

/// The policy file in the working folder or above it, as far as the repository's top.
fn project_policy() -> Option<PathBuf> {
    let here = std::env::current_dir().ok()?;
    let last = here.ancestors().find(|folder| folder.join(PROJECT_POLICY).exists() || folder.join(".git").exists())?;
    Some(last.join(PROJECT_POLICY)).filter(|file| file.exists())
}

impl PolicyArgs {
    pub fn path(&self) -> PathBuf {
        self.policy.clone().or_else(project_policy).unwrap_or_else(|| Path::new("default").into())
    }

    pub fn load(&self) -> anyhow::Result<Policy> {
        let mut policy = manifest::policy::load(&self.path())?;
        if let Some(mode) = self.mode {
            policy.force_mode(mode);
        }
        Ok(policy)
    }
}
