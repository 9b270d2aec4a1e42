//! Keeps the webhook's policy current, and has the cache hold what that policy reads.

use std::sync::Arc;

use super::args::Args;
use crate::cli::policy_file;
use crate::cluster::watch::Watches;
use crate::policy::Policy;
use crate::server::reviewer::Reviewer;

/// Reads the policy file as often as it is asked to, and compiles it only when its text has changed.
#[derive(Default)]
pub struct PolicyLoader {
    last_good: Option<(String, Policy)>,
}

impl PolicyLoader {
    pub fn load(&mut self, args: &Args) -> anyhow::Result<Policy> {
        let source = policy_file::open(&args.policy)?;
        let mut policy = match &self.last_good {
            Some((text, policy)) if *text == source.text => policy.clone(),
            _ => {
                let policy = policy_file::read(&source)?;
                if let Some(rule) = policy.error_that_cannot_deny() {
                    anyhow::bail!(
                        "the policy makes {rule} an error, but the webhook cannot deny for that rule; \
                         make it a warning here, and an error only in the policy that lint uses"
                    );
                }
                self.last_good = Some((source.text, policy.clone()));
                policy
            }
        };
        if let Some(path) = &args.baseline {
            policy.baseline = policy_file::load_baseline(path)?;
        }
        if let Some(mode) = args.mode {
            policy.set_mode(mode);
        }
        Ok(policy)
    }
}

pub struct PolicyReloader {
    pub args: Arc<Args>,
    pub loader: PolicyLoader,
    pub reviewer: Arc<Reviewer>,
    /// `None` when the objects came from files.
    pub watches: Option<Watches>,
}

impl PolicyReloader {
    pub fn reload(&mut self) -> anyhow::Result<()> {
        let policy = self.loader.load(&self.args)?;
        if let Some(watches) = &mut self.watches {
            watches.keep_to(&self.args.kinds_to_watch(&policy));
        }
        self.reviewer.set_policy(policy);
        Ok(())
    }
}
