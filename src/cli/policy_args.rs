//! Chooses the policy and the autoscaler that a command works with.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::bail;

use super::mode_arg::ModeArg;
use super::policy_file;
use crate::index::{Index, View};
use crate::model::autoscaler::Autoscaler;
use crate::model::object::Typed;
use crate::policy::Policy;
use crate::text;

const PROJECT_POLICY: &str = ".scaleguard.yaml";

#[derive(clap::Args)]
pub struct PolicyArgs {
    /// A policy file, or one of: default, strict, warn-only [default: the nearest .scaleguard.yaml, else default]
    #[arg(long, value_name = "FILE|NAME")]
    policy: Option<PathBuf>,
    /// Replace the policy's modes
    #[arg(long, value_enum)]
    mode: Option<ModeArg>,
}

/// The policy file in the working folder or above it, as far as the repository's top.
fn project_policy() -> Option<PathBuf> {
    let here = std::env::current_dir().ok()?;
    let last = here
        .ancestors()
        .find(|folder| folder.join(PROJECT_POLICY).exists() || folder.join(".git").exists())?;
    Some(last.join(PROJECT_POLICY)).filter(|file| file.exists())
}

impl PolicyArgs {
    pub fn path(&self) -> PathBuf {
        self.policy
            .clone()
            .or_else(project_policy)
            .unwrap_or_else(|| Path::new("default").into())
    }

    pub fn load(&self) -> anyhow::Result<Policy> {
        let mut policy = policy_file::load(&self.path())?;
        if let Some(mode) = self.mode {
            policy.force_mode(mode.into());
        }
        Ok(policy)
    }
}

/// The one autoscaler of this name, or the only one. A ScaledObject stands for the HPA that it generates.
pub fn pick_autoscaler<'a>(
    index: &'a Index,
    name: Option<&str>,
    namespace: Option<&str>,
) -> anyhow::Result<Typed<'a, Autoscaler>> {
    let view = View::of(index);
    let all: Vec<_> = index
        .objects()
        .filter_map(Typed::<Autoscaler>::of)
        .filter(|autoscaler| {
            namespace.is_none_or(|namespace| autoscaler.id().namespace == namespace)
        })
        .collect();
    let named = all.iter().filter(|autoscaler| {
        name.is_none_or(|name| {
            autoscaler.id().name == name
                || format!("{}/{}", autoscaler.id().kind, autoscaler.id().name)
                    .eq_ignore_ascii_case(name)
        })
    });
    let found: BTreeMap<_, _> = named
        .map(|autoscaler| view.generator(*autoscaler).unwrap_or(*autoscaler))
        .map(|autoscaler| (autoscaler.id(), autoscaler))
        .collect();
    match (Vec::from_iter(found.values()).as_slice(), name) {
        ([only], _) => Ok(**only),
        ([], None) => bail!("found no autoscaler"),
        ([], Some(name)) => {
            let nearest = text::nearest(
                name,
                all.iter().map(|autoscaler| autoscaler.id().name.as_str()),
            );
            bail!(
                "found no autoscaler named {name}{}",
                nearest
                    .map(|nearest| format!("; did you mean \"{nearest}\"?"))
                    .unwrap_or_default()
            )
        }
        _ => {
            let choices: Vec<_> = found
                .keys()
                .take(10)
                .map(|id| format!("{}/{} in {}", id.kind, id.name, id.namespace))
                .collect();
            bail!(
                "found {} autoscalers; choose one by name and with -n: {}",
                found.len(),
                choices.join(", ")
            )
        }
    }
}
