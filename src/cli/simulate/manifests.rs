//! Reads the objects to simulate from files or from the cluster, and writes a suggestion back into the files.

use std::path::PathBuf;

use anyhow::{Context, bail, ensure};

use super::args::Args;
use crate::cli::cluster_args::NamespaceArgs;
use crate::cli::output::note;
use crate::cli::permitted;
use crate::cli::policy_args::{kind_and_name, pick_autoscaler};
use crate::fix::Placer;
use crate::index::Index;
use crate::model::autoscaler::Autoscaler;
use crate::model::id::Id;
use crate::model::object::Typed;
use crate::policy::Policy;
use crate::repository::Repository;
use crate::repository::clusters::choice;
use crate::repository::options::Options;
use crate::rules::context::Environment;
use crate::simulate::patch::Patch;
use crate::text::{self, count};

/// One version of the manifests.
pub struct Manifests {
    /// Its paths, as reports show them.
    pub label: String,
    pub index: Index,
    pub environment: Environment,
    /// `None` for a cluster.
    pub files: Option<Repository>,
    name: Option<String>,
    namespace: Option<String>,
}

impl Manifests {
    pub async fn read(
        args: &Args,
        paths: &[PathBuf],
        policy: &Policy,
    ) -> anyhow::Result<Manifests> {
        let label = paths
            .iter()
            .map(|path| path.display().to_string())
            .collect::<Vec<_>>()
            .join(" ");
        // A file of that name wins.
        if paths.is_empty()
            || (matches!(paths, [only] if !only.exists()) && kind_and_name(&label).is_some())
        {
            return Manifests::of_cluster(args, label, policy).await;
        }
        let namespace = args.namespace.as_deref();
        let options = Options::under(policy, &args.policy.choice.path())?.for_a_cluster(namespace);
        let loaded = args
            .charts
            .read(paths, &args.charts.apply(options))?
            .whole()?;
        Ok(Manifests {
            label,
            index: choice::one(&loaded.loaded_sources, args.cluster.as_deref(), namespace)?,
            environment: Environment::offline(jiff::Timestamp::now()),
            files: Some(loaded),
            name: args.name.clone(),
            namespace: args.namespace.clone(),
        })
    }

    async fn of_cluster(args: &Args, name: String, policy: &Policy) -> anyhow::Result<Manifests> {
        let client = args.connection.client().await?;
        let namespace = NamespaceArgs {
            namespace: args.namespace.clone(),
            all_namespaces: args.all_namespaces,
        }
        .resolve(&client)?;
        let mut permitted = permitted::read(&client, &policy.kinds_needed(), &namespace).await?;
        let environment = permitted.add_what_rules_read(&client, &namespace).await?;
        permitted.note_forbidden();
        for error in &permitted.contents.errors {
            note(&format!("warning: cannot read {error}"));
        }
        Ok(Manifests {
            label: name.clone(),
            index: Index::from_iter(permitted.contents.objects),
            environment,
            files: None,
            name: Some(name),
            namespace: Some(namespace),
        })
    }

    pub fn autoscaler(&self) -> anyhow::Result<Typed<'_, Autoscaler>> {
        let autoscaler =
            pick_autoscaler(&self.index, self.name.as_deref(), self.namespace.as_deref())?;
        check_can_be_replayed(autoscaler)?;
        Ok(autoscaler)
    }

    /// Others may be at hand only because they share a budget.
    pub fn is_in_scope(&self, id: &Id) -> bool {
        self.namespace
            .as_ref()
            .is_none_or(|namespace| namespace.is_empty() || id.namespace == namespace)
    }

    /// Makes the whole change or none of it. `is_as_planned` is given the manifests as they are read afterwards.
    pub async fn write(
        &self,
        args: &Args,
        policy: &Policy,
        patches: &[Patch],
        is_as_planned: impl Fn(&Manifests) -> bool,
    ) -> anyhow::Result<()> {
        let loaded = self
            .files
            .as_ref()
            .context("--write edits files, and these objects came from a cluster")?;
        let mut placer = Placer::new(loaded, &args.paths);
        for patch in patches {
            placer.patch(&patch.of, &patch.patch).with_context(|| {
                format!("nothing was written: cannot edit {}", patch.of.meta.id)
            })?;
        }
        placer.files.write()?;
        if !Manifests::read(args, &args.paths, policy)
            .await
            .is_ok_and(|edited| is_as_planned(&edited))
        {
            placer.files.restore()?;
            bail!(
                "nothing was written: after the edit, the manifests would not render as expected"
            );
        }
        let names: Vec<_> = placer
            .files
            .changed()
            .map(|(_, file)| file.name.as_str())
            .collect();
        note(&format!(
            "edited {}: {}",
            count(names.len(), "file"),
            names.join(", ")
        ));
        Ok(())
    }
}

pub fn check_can_be_replayed(autoscaler: Typed<Autoscaler>) -> anyhow::Result<()> {
    let id = autoscaler.id();
    if let Some(error) = autoscaler.errors.first() {
        bail!(
            "{id} is invalid: {} {}",
            text::path(&error.at),
            error.problem
        );
    }
    ensure!(
        !autoscaler.metrics.is_empty(),
        "{id} has no metric to simulate"
    );
    Ok(())
}
