//! `scaleguard lint`.

use std::path::{Path, PathBuf};

use super::output::progress;
use super::policy_args::PolicyArgs;
use super::report_args::ReportArgs;
use super::status::Status;
use crate::document::ReadError;
use crate::engine::Checker;
use crate::input::helm::HelmValues;
use crate::input::repository::{Loaded, Options};
use crate::policy::Policy;
use crate::report::Report;
use crate::rules::context::Environment;

#[derive(clap::Args)]
pub struct Args {
    /// Files, folders, or - for standard input. Kustomize roots and Helm charts among them are rendered
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// The namespace of objects that omit theirs
    #[arg(long, short)]
    namespace: Option<String>,
    /// Read this as context, without reporting on it. Repeatable
    #[arg(long, value_name = "PATH")]
    with: Vec<PathBuf>,
    /// Leave out what this .gitignore-style pattern matches. Repeatable
    #[arg(long, value_name = "GLOB")]
    exclude: Vec<String>,
    /// A values file for every Helm chart. Repeatable
    #[arg(long, value_name = "FILE")]
    values: Vec<PathBuf>,
    /// A value for every Helm chart, as Helm takes it. Repeatable
    #[arg(long, value_name = "KEY=VALUE")]
    set: Vec<String>,
    #[command(flatten)]
    policy: PolicyArgs,
    #[command(flatten)]
    report: ReportArgs,
}

pub fn run(args: Args) -> anyhow::Result<Status> {
    let policy = args.policy.load()?.with_baseline(args.report.baseline()?);
    let options = Options {
        namespace: args.namespace.clone().unwrap_or_default(),
        helm: HelmValues {
            files: args.values.clone(),
            set: args.set.clone(),
            ..HelmValues::default()
        },
        exclude: args.exclude.clone(),
        objects_only: false,
    };
    let mut loaded = Loaded::default();
    let progress = progress(0, "files and roots");
    loaded.add(&args.paths, &options, false, &progress);
    let contents = &loaded.contents;
    let has_documents = contents.seen + contents.skipped + contents.errors.len() > 0;
    let has_roots = loaded
        .loaded_sources
        .iter()
        .any(|source| source.root.is_some());
    if !has_documents && !has_roots {
        let paths: Vec<_> = args
            .paths
            .iter()
            .map(|path| path.display().to_string())
            .collect();
        loaded.contents.errors.push(ReadError::in_file(
            paths.join(", "),
            "no input: found no YAML or JSON document",
        ));
    }
    loaded.add(&args.with, &options, true, &progress);
    progress.finish_and_clear();
    args.assign_clusters(&policy, &mut loaded);

    let results = Checker {
        policy: &policy,
        environment: &Environment::offline(),
        user: None,
    }
    .check_sources(&loaded.loaded_sources, &loaded.paths());
    let mut report = Report::new(&results, &loaded.sources, &loaded.contents, &policy.rules);
    for (object, reason) in &loaded.unrendered {
        report.add_unchecked(object, &reason.to_string());
    }
    let status = args.report.finish(&results, &report);
    // The process ends next, and freeing a large fleet piece by piece would only take time.
    std::mem::forget((loaded, results, report));
    status
}

impl Args {
    /// A glob may start from the policy's folder, the working folder, or a path that was given.
    fn assign_clusters(&self, policy: &Policy, loaded: &mut Loaded) {
        if policy.clusters.is_empty() {
            return;
        }
        let policy_file = self.policy.path();
        let starts = policy_file
            .parent()
            .into_iter()
            .chain([Path::new(".")])
            .chain(self.paths.iter().chain(&self.with).map(PathBuf::as_path));
        let starts: Vec<_> = starts
            .filter_map(|start| start.canonicalize().ok())
            .collect();
        for source in &mut loaded.loaded_sources {
            let real = source.path.canonicalize().unwrap_or_default();
            let relative = starts
                .iter()
                .filter_map(|start| real.strip_prefix(start).ok())
                .chain([real.as_path()]);
            // An Application is placed by its name too, since many may share one chart.
            let names: Vec<_> = source.root.iter().map(Path::new).chain(relative).collect();
            source.cluster = names.iter().find_map(|name| policy.cluster_of(name));
        }
    }
}
