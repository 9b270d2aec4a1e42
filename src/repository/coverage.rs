//! Every autoscaler in the text: the roots in which it was judged, or why it was not.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use foldhash::HashMap;
use serde::Serialize;

use super::discover::{File, Role};
use super::failures::{Failure, FailureKind};
use super::paths::{real, shown};
use super::scan::definitions::Definition;
use super::scan::scans::Scans;
use crate::text::Text;

const PIPE_IT: &str = "pipe its output to `scaleguard lint -`";
const GIVE_VALUES: &str = "name values that render it under `lint.charts` in the policy";

#[derive(Clone, Debug, Serialize)]
pub struct Covered {
    pub file: String,
    pub line: u32,
    pub kind: Text,
    pub judged: bool,
    /// Empty for a plain file.
    pub roots: BTreeSet<Text>,
    #[serde(flatten)]
    pub why_not: Option<WhyNot>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct WhyNot {
    pub reason: String,
    /// What would reach it.
    pub help: &'static str,
}

impl Covered {
    /// For formats that have one field for the reason and the help.
    pub fn in_a_line(&self, why_not: &WhyNot) -> String {
        format!(
            "this {} was not judged: {}; {}",
            self.kind, why_not.reason, why_not.help
        )
    }
}

impl WhyNot {
    fn new(reason: impl Into<String>, help: &'static str) -> WhyNot {
        WhyNot {
            reason: reason.into(),
            help,
        }
    }
}

pub struct Coverage<'s> {
    scans: &'s Scans,
    /// By real path, then by the definition's line and first byte.
    files: HashMap<PathBuf, BTreeMap<(u32, usize), Covered>>,
}

/// What became of the files that are not plain.
pub struct Outcomes<'a> {
    pub failures: &'a [Failure],
    /// The real paths of the files that some root was rendered from.
    pub rendered: &'a BTreeSet<PathBuf>,
    /// Those of the files whose deployer names an address that is not known to be this repository's.
    pub may_be_elsewhere: &'a BTreeSet<PathBuf>,
    /// By real path, why a template did not render with its autoscaler switched on.
    pub not_switched_on: &'a BTreeMap<PathBuf, String>,
}

impl<'s> Coverage<'s> {
    pub fn new(scans: &'s Scans) -> Coverage<'s> {
        Coverage {
            scans,
            files: HashMap::default(),
        }
    }

    fn entries<'a>(
        &mut self,
        file: &Path,
        definitions: impl IntoIterator<Item = &'a Definition>,
        mut edit: impl FnMut(&mut Covered),
    ) {
        let mut definitions = definitions.into_iter().peekable();
        if definitions.peek().is_none() {
            return;
        }
        let in_file = self
            .files
            .entry(self.scans.of(file).real.clone())
            .or_default();
        for definition in definitions {
            let entry = in_file.entry((definition.line, definition.bytes.start));
            edit(entry.or_insert_with(|| Covered {
                file: shown(file),
                line: definition.line,
                kind: definition.kind.clone(),
                judged: false,
                roots: BTreeSet::new(),
                why_not: None,
            }));
        }
    }

    pub fn add_judged<'a>(
        &mut self,
        file: &Path,
        definitions: impl IntoIterator<Item = &'a Definition>,
        root: Option<&Text>,
    ) {
        self.entries(file, definitions, |entry| {
            entry.judged = true;
            entry.roots.extend(root.cloned());
        });
    }

    /// Adds the definitions in `files` that were not judged, and returns all in the order of their files and lines.
    pub fn finish(mut self, files: &[File], outcomes: &Outcomes) -> Vec<Covered> {
        for file in files.iter().filter(|file| file.role != Role::Patch) {
            let definitions = &self.scans.of(&file.path).definitions;
            self.entries(&file.path, definitions, |entry| {
                if !entry.judged {
                    entry.why_not = Some(outcomes.why_not(file));
                }
            });
        }
        let mut all: Vec<_> = self
            .files
            .into_values()
            .flat_map(BTreeMap::into_values)
            .collect();
        all.sort_by(|a, b| (&a.file, a.line).cmp(&(&b.file, b.line)));
        all
    }
}

impl Outcomes<'_> {
    fn why_not(&self, file: &File) -> WhyNot {
        if let Some(error) = self.not_switched_on.get(&file.real) {
            return WhyNot::new(
                format!("it is off, and with it switched on, {error}"),
                GIVE_VALUES,
            );
        }
        if self.may_be_elsewhere.contains(&file.real) {
            return WhyNot::new(
                "its deployer names an address that is no remote of this checkout",
                "if that is this repository, list it under `lint.repositories` in the policy",
            );
        }
        let is_rendered = self.rendered.contains(&file.real);
        let is_about_it =
            |failure: &&Failure| failure.files.iter().any(|own| real(own) == file.real);
        if let Some(failure) = self
            .failures
            .iter()
            .find(is_about_it)
            .filter(|_| !is_rendered)
        {
            return why_failed(failure);
        }
        match (file.role, is_rendered) {
            (Role::InChart, true) => WhyNot::new("no values here switch it on", GIVE_VALUES),
            (Role::InChart, false) => WhyNot::new(
                "no chart here renders it: it is in a library chart, or is no template",
                "lint a chart that uses it",
            ),
            (_, true) => WhyNot::new(
                "the roots that include it delete it, or hold it inside another object",
                "name the file on the command line",
            ),
            (Role::Unlisted, _) => WhyNot::new(
                "the kustomization beside it does not list it",
                "list it there, or name the file on the command line",
            ),
            (Role::InKustomization, _) => WhyNot::new(
                "no root deploys it: it is in a component that nothing uses, or is a generator's data",
                "use it in a root, or name the file on the command line",
            ),
            _ => WhyNot::new(
                "its apiVersion is missing or of another API group, or it is held inside another object",
                "correct the apiVersion, or pipe the object to `scaleguard lint -`",
            ),
        }
    }
}

fn why_failed(failure: &Failure) -> WhyNot {
    let error = &failure.error;
    match failure.kind {
        FailureKind::Template | FailureKind::OtherLanguage => WhyNot::new(&error.message, PIPE_IT),
        _ if failure.release.is_some() => WhyNot::new(error.to_string(), GIVE_VALUES),
        _ => WhyNot::new(error.to_string(), "correct that error"),
    }
}
