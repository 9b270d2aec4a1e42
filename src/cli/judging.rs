//! The flags of every command that judges objects offline from admission.

use std::path::PathBuf;

use crate::manifest;
use crate::policy::{Mode, Policy};

#[derive(clap::Args)]
pub struct PolicyArgs {
    /// A policy file, or one of: default, strict, warn-only
    #[arg(long, value_name = "FILE|NAME", default_value = "default")]
    policy: PathBuf,
    /// Replace the policy's modes
    #[arg(long, value_enum)]
    mode: Option<Mode>,
}

impl PolicyArgs {
    pub fn load(&self) -> anyhow::Result<Policy> {
        let mut policy = manifest::policy::load(&self.policy)?;
        if let Some(mode) = self.mode {
            policy.force_mode(mode);
        }
        Ok(policy)
    }
}
