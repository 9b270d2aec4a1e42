//! Chooses the policy and the autoscaler that a command works with.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, bail};

use super::chart_args::ChartArgs;
use super::output::note;
use super::policy_file;
use crate::index::{Index, View};
use crate::model::autoscaler::Autoscaler;
use crate::model::id::Id;
use crate::model::kinds::{self, Kind};
use crate::model::object::Typed;
use crate::policy::{Mode, Policy};
use crate::repository::options::Options;
use crate::repository::{Repository, boundary};
use crate::text;

pub const PROJECT_POLICY: &str = ".scaleguard.yaml";

#[derive(Default, clap::Args)]
pub struct PolicyChoice {
    /// A policy file, or one of: default, recommended, strict, warn-only [default: the nearest .scaleguard.yaml, else default]
    #[arg(long, value_name = "FILE|NAME")]
    policy: Option<PathBuf>,
}

#[derive(clap::Args)]
pub struct PolicyArgs {
    #[command(flatten)]
    pub choice: PolicyChoice,
    /// Use this mode, whatever the policy says
    #[arg(long, value_enum)]
    mode: Option<Mode>,
}

/// The policy file in the working folder or above it, as far as the repository's top.
fn project_policy() -> Option<PathBuf> {
    let here = std::env::current_dir().ok()?;
    let last = here
        .ancestors()
        .find(|folder| folder.join(PROJECT_POLICY).exists() || folder.join(".git").exists())?;
    let file = last.join(PROJECT_POLICY);
    if file.exists() { Some(file) } else { None }
}

impl PolicyChoice {
    /// The same choice in another revision, whose paths `in_it` gives.
    pub fn moved(&self, in_it: impl Fn(&Path) -> PathBuf) -> PolicyChoice {
        PolicyChoice {
            policy: self.policy.as_deref().map(in_it),
        }
    }

    /// `None` if no policy is named, and there is no policy file around.
    pub fn named_or_nearest(&self) -> Option<PathBuf> {
        self.policy.clone().or_else(project_policy)
    }

    pub fn path(&self) -> PathBuf {
        self.named_or_nearest()
            .unwrap_or_else(|| Path::new("default").into())
    }

    pub fn load(&self) -> anyhow::Result<Policy> {
        let path = self.path();
        if self.policy.is_none() {
            boundary::check_stays_inside(&path).context("the policy is not read")?;
        }
        Ok(policy_file::load(&path)?)
    }

    /// What `lint` would read from `paths`, with the roots too that it would pass over for having no autoscaler.
    pub fn read_repository(
        &self,
        policy: &Policy,
        paths: &[PathBuf],
        charts: &ChartArgs,
    ) -> anyhow::Result<Repository> {
        let options = Options {
            every_root: true,
            ..Options::under(policy, &self.path())?
        };
        let repository = charts.read(paths, &charts.apply(options))?;
        for each in repository.not_read() {
            note(&format!(
                "not read: {}: {}",
                each.reference(),
                each.error.message
            ));
        }
        Ok(repository)
    }
}

impl PolicyArgs {
    pub fn load(&self) -> anyhow::Result<Policy> {
        Ok(self.with_mode(self.choice.load()?))
    }

    pub fn with_mode(&self, mut policy: Policy) -> Policy {
        if let Some(mode) = self.mode {
            policy.force_mode(mode);
        }
        policy
    }
}

/// The one autoscaler of this name, or the only one. A ScaledObject stands for the HPA that it generates.
pub fn pick_autoscaler<'a>(
    index: &'a Index,
    name: Option<&str>,
    namespace: Option<&str>,
) -> anyhow::Result<Typed<'a, Autoscaler>> {
    let mut all: Vec<_> = index
        .objects()
        .filter_map(Typed::<Autoscaler>::of)
        .collect();
    if let Some(namespace) = namespace {
        all.retain(|autoscaler| autoscaler.id().namespace == namespace);
    }
    let view = View::of(index);
    let mut found = BTreeMap::new();
    for autoscaler in &all {
        if name.is_none_or(|name| is_named(autoscaler.id(), name)) {
            let chosen = view.generator(*autoscaler).unwrap_or(*autoscaler);
            found.insert(chosen.id(), chosen);
        }
    }

    if found.len() > 1 {
        let choices: Vec<_> = found
            .keys()
            .take(10)
            .map(|id| format!("{}/{} in {}", id.kind, id.name, id.namespace))
            .collect();
        bail!(
            "found {} autoscalers; choose one by name and with -n: {}",
            found.len(),
            choices.join(", ")
        );
    }
    if let Some(only) = found.into_values().next() {
        return Ok(only);
    }
    let Some(name) = name else {
        bail!("found no autoscaler")
    };
    match text::nearest(
        kind_and_name(name).map_or(name, |(_, bare)| bare),
        all.iter().map(|autoscaler| autoscaler.id().name.as_str()),
    ) {
        Some(nearest) => bail!("found no autoscaler named {name}; did you mean \"{nearest}\"?"),
        None => bail!("found no autoscaler named {name}"),
    }
}

/// The kind and name in `hpa/api` or `so/api`, in any spelling that kubectl takes.
pub fn kind_and_name(reference: &str) -> Option<(&'static Kind, &str)> {
    let (resource, name) = reference.split_once('/')?;
    let resource = resource.split('.').next()?.to_lowercase();
    let is_meant = |(kind, short): &(&Kind, &str)| {
        resource == *short || resource == kind.plural || resource == kind.name.to_lowercase()
    };
    let (kind, _) = [(&kinds::HPA, "hpa"), (&kinds::SCALED_OBJECT, "so")]
        .into_iter()
        .find(is_meant)?;
    Some((kind, name))
}

/// `name` is a bare name, or `KIND/NAME`.
fn is_named(id: &Id, name: &str) -> bool {
    id.name == name
        || kind_and_name(name).is_some_and(|(kind, name)| kind.is(id) && id.name == name)
}
