//! `scaleguard lint`.

use std::path::{Path, PathBuf};

use anyhow::{bail, ensure};

use super::base::Base;
use super::baseline_file;
use super::chart_args::ChartArgs;
use super::fix_args::FixArgs;
use super::output::note;
use super::policy_args::PolicyArgs;
use super::report_args::ReportArgs;
use super::status::Status;
use crate::engine::Checker;
use crate::fix::Placer;
use crate::policy::Policy;
use crate::report::Report;
use crate::repository::options::Options;
use crate::repository::paths::destination;
use crate::repository::render::helm::values::Values;
use crate::repository::revision::Revision;
use crate::repository::{Repository, boundary};
use crate::rules::context::Environment;
use crate::{lint, text};

#[derive(clap::Args)]
pub struct Args {
    /// Files, folders, or - for standard input. Kustomize roots and Helm charts among them are rendered
    #[arg(required_unless_present = "default_path", value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// What to lint if no path is given. The pre-commit hooks set it, since a user's arguments replace a hook's own
    #[arg(long, hide = true, value_name = "PATH")]
    default_path: Option<PathBuf>,
    /// Report only what is new or worse since the merge base with this Git branch or commit
    #[arg(long, value_name = "REF", conflicts_with_all = ["fixing", "write_baseline"])]
    base: Option<String>,
    /// The namespace of objects that omit theirs
    #[arg(long, short)]
    namespace: Option<String>,
    /// Let the rules read these manifests, but report nothing in them. Repeatable
    #[arg(long, value_name = "PATH")]
    with: Vec<PathBuf>,
    /// Leave out what this .gitignore-style pattern matches. Repeatable
    #[arg(long, value_name = "GLOB")]
    exclude: Vec<String>,
    /// A values file for every Helm chart that nothing here deploys. Repeatable
    #[arg(long, value_name = "FILE")]
    values: Vec<PathBuf>,
    /// A value for those charts, as Helm takes it. Repeatable
    #[arg(long, value_name = "KEY=VALUE")]
    set: Vec<String>,
    /// The version of Kubernetes for charts and for feature-unavailable [default: the policy's cluster.version; else charts get 1.34]
    #[arg(long, value_name = "VERSION", value_parser = kubernetes_version)]
    kube_version: Option<String>,
    /// An API version that charts find in the cluster, as GROUP/VERSION or GROUP/VERSION/KIND. Repeatable
    #[arg(long, value_name = "VERSION", value_delimiter = ',')]
    api_versions: Vec<String>,
    /// Let no tool fetch anything, such as a remote base. What is left out is listed
    #[arg(long, conflicts_with = "fetch_charts")]
    offline: bool,
    #[command(flatten)]
    charts: ChartArgs,
    /// Exit with 1 if an autoscaler was not read
    #[arg(long)]
    fail_on_unjudged: bool,
    /// Exit with 2 for any file or root that cannot be read, even one that cannot affect an autoscaler
    #[arg(long)]
    fail_on_unreadable: bool,
    #[command(flatten)]
    policy: PolicyArgs,
    #[command(flatten)]
    report: ReportArgs,
    #[command(flatten)]
    fixes: FixArgs,
}

fn kubernetes_version(version: &str) -> anyhow::Result<String> {
    ensure!(
        text::is_kubernetes_version(version),
        "not a version such as 1.34"
    );
    Ok(version.into())
}

pub fn run(mut args: Args) -> anyhow::Result<Status> {
    if args.paths.is_empty() {
        args.paths.extend(args.default_path.take());
    }
    let mut policy = args.report.prepare(args.policy.load()?)?;
    if let Some(version) = args.kube_version.take() {
        policy.set_kubernetes_version(version);
    }
    // The files are read once more after the edits, which a pipe does not allow.
    let pipe = args.paths.iter().chain(&args.with).find(|path| {
        *path == Path::new("-") || (path.exists() && !path.is_file() && !path.is_dir())
    });
    if let Some(pipe) = pipe.filter(|_| args.fixes.is_wanted() || args.base.is_some()) {
        let flags = if args.base.is_some() {
            "--base needs"
        } else {
            "--fix and --diff need"
        };
        bail!("{flags} files, and {} is a pipe", pipe.display());
    }
    let revision = args.base.as_deref().map(Revision::base_of).transpose()?;
    let options = args.options(&policy)?;
    let mut repository = args.charts.read(&args.paths, &options)?;
    baseline_file::tolerate(&mut repository, &policy.baseline);
    policy.baseline.learn_root_names(&repository.loaded_sources);
    policy
        .baseline
        .migrate_release_names(&repository.loaded_sources);
    let environment = environment_of(&repository);
    let checker = Checker {
        policy: &policy,
        environment: &environment,
        user: None,
    };
    let reload = || {
        let mut repository = Repository::read(&args.paths, &options);
        baseline_file::tolerate(&mut repository, &policy.baseline);
        repository
    };
    if let Some(fixed) = args.fixes.run(checker, &repository, &args.paths, reload)? {
        repository = fixed;
    }
    let checker = Checker {
        environment: &environment_of(&repository),
        ..checker
    };
    let (results, changes) = match revision {
        None => (lint::check(checker, &repository.loaded_sources), None),
        Some(revision) => {
            let settings = [
                args.policy.choice.named_or_nearest(),
                args.report.baseline.clone(),
            ];
            let (results, changes) =
                args.read_base(revision, &options)?
                    .compare(&mut repository, checker, settings)?;
            (results, Some(changes))
        }
    };
    let sources = &repository.loaded_sources;

    let mut replacements = Vec::new();
    if args.report.carries_fixes() {
        replacements = Placer::new(&repository, &args.paths).replacements(&results.findings);
    }
    let mut report = Report::with_replacements(
        &results,
        &repository.sources,
        &repository.contents,
        &policy.rules,
        &replacements,
    );
    report.add_repository(&repository, args.fail_on_unjudged);
    if changes.is_none() {
        baseline_file::report_stale(&policy.baseline, &repository, &results, &mut report);
    }
    report.changes = changes;
    if args.fixes.diff {
        for error in &report.errors {
            note(&format!("error: cannot read {error}"));
        }
        return Ok(args.report.status(&report));
    }
    args.report
        .finish(checker, sources, &results, &mut report, Some(&repository))
}

fn environment_of(repository: &Repository) -> Environment {
    Environment {
        missing_target_hints: repository.missing_target_hints.clone(),
        ..Environment::offline(jiff::Timestamp::now())
    }
}

impl Args {
    /// The base's own policy says how its charts are installed. All else is as for the working tree.
    fn read_base(&self, revision: Revision, later: &Options) -> anyhow::Result<Base> {
        let present = |paths: &[PathBuf]| -> Vec<_> {
            let present = paths.iter().filter(|path| revision.file(path).exists());
            present.map(|path| revision.path(path)).collect()
        };
        let paths = present(&self.paths);
        let choice = self.policy.choice.moved(|path| revision.path(path));
        let mut options = Options {
            context: present(&self.with),
            values: Values {
                set: self.set.clone(),
                ..Values::of_files(present(&self.values))
            },
            chart_cache: later.chart_cache.as_deref().map(destination),
            repositories: [revision.remote_addresses(), later.repositories.clone()].concat(),
            charts: Vec::new(),
            ..later.clone()
        };
        options.exclude.policy_folder = revision.file(&later.exclude.policy_folder);
        let repository = revision.inside(|| {
            let own = choice
                .load()
                .and_then(|it| Options::under(&it, &choice.path()));
            options.charts = own.map(|it| it.charts).unwrap_or_default();
            self.charts.read(&paths, &options)
        })??;
        Ok(Base {
            revision,
            repository,
        })
    }

    fn options(&self, policy: &Policy) -> anyhow::Result<Options> {
        for file in &self.values {
            boundary::check_named(file)?;
        }
        let mut options = Options::under(policy, &self.policy.choice.path())?;
        options.exclude.flags = self.exclude.clone();
        options
            .capabilities
            .api_versions
            .extend(self.api_versions.clone());
        Ok(Options {
            context: self.with.clone(),
            namespace: self.namespace.clone().unwrap_or_default(),
            values: Values {
                set: self.set.clone(),
                ..Values::of_files(self.values.clone())
            },
            offline: self.offline,
            every_root: options.every_root || self.fail_on_unreadable,
            fail_on_unreadable: self.fail_on_unreadable,
            ..self.charts.apply(options)
        })
    }
}
