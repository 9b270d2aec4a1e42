//! `scaleguard init`.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;
use std::path::{Path, PathBuf};

use anyhow::ensure;

use super::output::{note, write_file};
use super::policy_args::PROJECT_POLICY;
use super::status::Status;
use crate::model::loaded::LoadedSource;
use crate::model::root_id::RootId;
use crate::repository::Repository;
use crate::repository::options::Options;
use crate::repository::paths::shown;
use crate::repository::render::helm::remote::usual_cache;
use crate::repository::render::helm::values_files;
use crate::repository::skipped::Place;
use crate::text::{Text, count, yaml_string};

/// A list in a comment is there to show the form, so a few entries do.
const MOST_SUGGESTIONS: usize = 10;

#[derive(clap::Args)]
pub struct Args {
    /// Replace a policy file that is already here
    #[arg(long)]
    force: bool,
}

pub fn run(args: &Args) -> anyhow::Result<Status> {
    ensure!(
        args.force || !Path::new(PROJECT_POLICY).exists(),
        "{PROJECT_POLICY} is already here; --force replaces it"
    );
    let options = Options {
        offline: true,
        chart_cache: usual_cache(),
        ..Options::default()
    };
    let loaded = Repository::read(&[".".into()], &options);

    write_file(Path::new(PROJECT_POLICY), policy_text(&loaded)?)?;
    let judged = loaded.coverage.iter().filter(|entry| entry.judged).count();
    note(&format!(
        "wrote {PROJECT_POLICY}; `scaleguard lint .` reads {judged} of {} here",
        count(loaded.coverage.len(), "autoscaler")
    ));
    Ok(Status::Clean)
}

/// As it is written it is the policy `recommended`. Each line that starts with `#` and two spaces can be uncommented.
fn policy_text(loaded: &Repository) -> Result<String, std::fmt::Error> {
    let mut text = String::from(include_str!("../../policies/init.yaml"));

    writeln!(
        text,
        "\nlint:\n  # What to leave out, as in .gitignore. These could not be read.\n  exclude:"
    )?;
    for file in unreadable_files(loaded).iter().take(MOST_SUGGESTIONS) {
        writeln!(text, "  #  - {}", yaml_string(&format!("/{file}")))?;
    }

    writeln!(
        text,
        "  # How charts are installed, where no Application or HelmRelease here says so.\n  charts:"
    )?;
    for chart in undeployed_charts(loaded).iter().take(MOST_SUGGESTIONS) {
        let values: Vec<_> = values_files::beside(chart, &loaded.boundary)
            .iter()
            .take(1)
            .map(|name| yaml_string(name))
            .collect();
        let path = yaml_string(&shown(chart));
        writeln!(
            text,
            "  #  - {{path: {path}, namespace: default, values: [{}]}}",
            values.join(", ")
        )?;
    }

    writeln!(
        text,
        "\n# The roots that run in one cluster. A budget is summed over each group.\nclusters:"
    )?;
    for (cluster, roots) in roots_by_cluster(loaded).iter().take(MOST_SUGGESTIONS) {
        let roots: Vec<_> = roots
            .iter()
            .map(|it| yaml_string(&globset::escape(it)))
            .collect();
        writeln!(text, "#  {}: [{}]", yaml_string(cluster), roots.join(", "))?;
    }
    Ok(text)
}

/// A root that no deployer sends anywhere goes by the name of its folder, so that `a/overlays/prod` and `b/overlays/prod` come together.
fn roots_by_cluster(loaded: &Repository) -> BTreeMap<Text, BTreeSet<Text>> {
    let mut clusters = BTreeMap::<_, BTreeSet<_>>::new();
    for source in scaled_sources(loaded) {
        let cluster = match (&source.root, source.destinations.first()) {
            (None | Some(RootId::Chart { .. }), _) => continue,
            (_, Some(destination)) => destination.name(),
            (Some(id), None) => id
                .short_name()
                .rsplit('/')
                .next()
                .unwrap_or_default()
                .into(),
        };
        clusters
            .entry(cluster)
            .or_default()
            .extend(source.root_name());
    }
    clusters
}

fn unreadable_files(loaded: &Repository) -> BTreeSet<&str> {
    let files = loaded
        .not_read()
        .into_iter()
        .filter_map(|each| match &each.what {
            Place::File(name) => Some(name.as_str()),
            Place::Root(_) => None,
        });
    let mut files: BTreeSet<_> = files.collect();
    // Leaving one of these out would take its autoscaler off the list of those that are not read.
    for entry in &loaded.coverage {
        files.remove(entry.file.as_str());
    }
    files
}

fn scaled_sources(loaded: &Repository) -> impl Iterator<Item = &LoadedSource> {
    let sources = loaded.loaded_sources.iter();
    sources.filter(|source| source.objects.iter().any(|it| it.defines_scaling()))
}

/// The charts with autoscalers that were rendered under their own names, or that failed.
fn undeployed_charts(loaded: &Repository) -> BTreeSet<PathBuf> {
    let failing = loaded.skipped.iter().filter(|each| each.fails_the_run);
    let scaled = scaled_sources(loaded).filter_map(|source| source.root.as_ref());
    let roots = scaled.chain(failing.filter_map(|each| each.root_id()));
    let charts = roots.filter(|id| id.values().is_some());
    charts.map(|id| id.short_name().as_str().into()).collect()
}
