//! `scaleguard lint`.

use std::path::PathBuf;

use super::Status;
use super::judging::PolicyArgs;
use super::output::ReportArgs;
use crate::engine::{Judge, namespaces};
use crate::manifest::{ReadError, files};
use crate::report::Report;
use crate::rules::context::World;

#[derive(clap::Args)]
pub struct Args {
    /// Files, folders, or - for standard input
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// The namespace of objects that omit theirs
    #[arg(long, short)]
    namespace: Option<String>,
    #[command(flatten)]
    policy: PolicyArgs,
    #[command(flatten)]
    report: ReportArgs,
}

pub fn run(args: Args) -> anyhow::Result<Status> {
    let policy = args.policy.load()?;
    let mut loaded = files::load(&args.paths, args.namespace.as_deref().unwrap_or_default());
    if loaded.contents.seen + loaded.contents.skipped + loaded.contents.errors.len() == 0 {
        let paths: Vec<_> = args.paths.iter().map(|path| path.display().to_string()).collect();
        loaded.contents.errors.push(ReadError::in_file(paths.join(", "), "no input: found no YAML or JSON document"));
    }
    namespaces::pair(&mut loaded.contents.objects);
    let world = World::offline();
    let survey = Judge { policy: &policy, world: &world, user: None }.survey(&loaded.contents.objects, &loaded.paths());
    args.report.finish(&Report::new(&survey, &loaded.sources, &loaded.contents))
}
