//! `scaleguard init`.

use std::collections::BTreeSet;
use std::fmt::Write;
use std::path::{Path, PathBuf};

use anyhow::ensure;

use super::output::{note, progress, write_file};
use super::policy_args::PROJECT_POLICY;
use super::status::Status;
use crate::repository;
use crate::repository::helm::chart::CHART;
use crate::repository::helm::values_files;
use crate::repository::loaded::Loaded;
use crate::repository::options::Options;
use crate::repository::paths::shown;
use crate::text::count;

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
        ..Options::default()
    };
    let progress = progress(0, "files and roots");
    let loaded = repository::load(&[".".into()], &[], &options, &progress);
    progress.finish_and_clear();

    write_file(Path::new(PROJECT_POLICY), policy_text(&loaded)?)?;
    let judged = loaded.coverage.iter().filter(|entry| entry.judged).count();
    note(&format!(
        "wrote {PROJECT_POLICY}; `scaleguard lint .` judges {judged} of {} here",
        count(loaded.coverage.len(), "autoscaler")
    ));
    Ok(Status::Clean)
}

/// As it is written it is the policy `recommended`. Each line that starts with `#` and two spaces can be uncommented.
fn policy_text(loaded: &Loaded) -> Result<String, std::fmt::Error> {
    let mut text = String::from(include_str!("../../policies/init.yaml"));

    writeln!(
        text,
        "\nlint:\n  # What to leave out, as in .gitignore. These could not be read.\n  exclude:"
    )?;
    for file in unreadable_files(loaded).iter().take(MOST_SUGGESTIONS) {
        writeln!(text, "  #  - {}", quoted(&format!("/{file}")))?;
    }

    writeln!(
        text,
        "  # How charts are installed, where no Application or HelmRelease here says so.\n  charts:"
    )?;
    for chart in undeployed_charts(loaded).iter().take(MOST_SUGGESTIONS) {
        let values: Vec<_> = values_files::beside(chart, &loaded.boundary)
            .iter()
            .take(1)
            .map(|name| quoted(name))
            .collect();
        let path = quoted(&shown(chart));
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
    let roots: BTreeSet<_> = loaded
        .coverage
        .iter()
        .flat_map(|entry| &entry.roots)
        .collect();
    let roots = roots.iter().filter(|root| !root.contains('['));
    let roots: Vec<_> = roots
        .take(MOST_SUGGESTIONS)
        .map(|root| quoted(&globset::escape(root)))
        .collect();
    if !roots.is_empty() {
        writeln!(text, "#  production: [{}]", roots.join(", "))?;
    }
    Ok(text)
}

/// A JSON string is a YAML string too, and stays on one line.
fn quoted(text: &str) -> String {
    serde_json::Value::from(crate::text::one_line(text)).to_string()
}

fn unreadable_files(loaded: &Loaded) -> BTreeSet<&str> {
    let files = loaded
        .not_read
        .iter()
        .filter(|each| each.subject.kind == "File");
    let mut files: BTreeSet<_> = files.map(|each| each.subject.name.as_str()).collect();
    // Leaving one of these out would take its autoscaler off the list of those that are not judged.
    for entry in &loaded.coverage {
        files.remove(entry.file.as_str());
    }
    files
}

/// The charts with autoscalers that were rendered under their own names, or that failed.
fn undeployed_charts(loaded: &Loaded) -> BTreeSet<PathBuf> {
    let roots = loaded
        .coverage
        .iter()
        .flat_map(|entry| &entry.roots)
        .map(|root| root.as_str());
    let failed = loaded
        .contents
        .errors
        .iter()
        .map(|error| error.file.as_str());
    let folders = roots
        .chain(failed)
        .filter_map(|root| root.split('[').next());
    folders
        .map(PathBuf::from)
        .filter(|folder| folder.join(CHART).is_file())
        .collect()
}
