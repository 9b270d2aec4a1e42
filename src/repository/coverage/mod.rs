//! Every autoscaler that the text defines or switches on: the roots in which it was judged, or why it was not.

mod values;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use foldhash::{HashMap, HashSet};
use serde::Serialize;

use super::cache::RepositoryCache;
use super::find::discover::{File, Role};
use super::find::scan::definitions::Definition;
use super::find::walk;
use super::paths::{real, shown};
use super::reading::Reading;
use super::root::Renderer;
use super::skipped::{Reason, Skipped};
use crate::document::ReadError;
use crate::model::loaded::Certainty;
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
            "this {} was not read: {}; {}",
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

/// In the order of their files and lines.
pub fn of(reading: &Reading, cache: &RepositoryCache) -> Vec<Covered> {
    let real = |file: &Path| cache.scans.of(file).real.clone();
    let key = |file: &Path, it: &Definition| (real(file), it.line, it.bytes.start);
    let new = |file: &Path, definition: &Definition, why_not: Option<WhyNot>| Covered {
        file: shown(file),
        line: definition.line,
        kind: definition.kind.clone(),
        judged: why_not.is_none(),
        roots: BTreeSet::new(),
        why_not,
    };
    let mut all = HashMap::default();
    let mut files = FileStates::default();
    for decoded in reading.decoded.iter().filter(|each| !each.is_context) {
        let root = decoded.root.as_ref();
        if root.is_some_and(|root| root.certainty == Certainty::MayBeElsewhere) {
            let paths = decoded.judged.iter().map(|(file, _)| real(file));
            files.may_be_elsewhere.extend(paths);
            continue;
        }
        for (file, definition) in &decoded.judged {
            let entry = all.entry(key(file, definition));
            let entry = entry.or_insert_with(|| new(file, definition, None));
            entry.roots.extend(root.map(|root| root.id.name()));
        }
        // A broken file among plain ones does not keep the others from being applied.
        if let Some(root) = root.filter(|root| !matches!(root.renderer, Renderer::Directory(_))) {
            files
                .rendered
                .extend(root.files().iter().map(|it| real(it)));
        }
    }
    for skipped in &reading.skipped {
        for file in &skipped.files {
            files.skipped.entry(real(file)).or_default().push(skipped);
        }
    }
    for file in &cache.found.files {
        if file.is_context || file.role == Role::Patch {
            continue;
        }
        for definition in &cache.scans.of(&file.path).definitions {
            all.entry(key(&file.path, definition))
                .or_insert_with(|| new(&file.path, definition, Some(files.why_not(file))));
        }
    }
    let sorted = all
        .into_iter()
        .map(|((_, line, start), it)| ((it.file.clone(), line, start), it));
    let mut all = BTreeMap::from_iter(sorted);
    for covered in values::of(reading, cache) {
        let line = |start| (covered.file.clone(), covered.line, start);
        match all.range_mut(line(0)..=line(usize::MAX)).next() {
            Some((_, known)) if known.judged => known.roots.extend(covered.roots),
            Some((_, known)) if covered.judged => *known = covered,
            Some(_) => {}
            None => drop(all.insert(line(0), covered)),
        }
    }
    all.into_values().collect()
}

/// The files under `vendor/` or `testdata/` that have an autoscaler, and that nothing deploys.
pub fn in_skipped_folders(coverage: &[Covered], cache: &RepositoryCache) -> Vec<Skipped> {
    let folders = cache.found.skipped_folders.iter();
    let mut files: Vec<_> = folders
        .flat_map(|folder| walk::manifests_in_skipped(folder, &cache.found.boundary))
        .collect();
    files.retain(|file| !cache.scans.of(file).definitions.is_empty());
    if !files.is_empty() {
        let covered: HashSet<_> = coverage.iter().map(|it| real(it.file.as_ref())).collect();
        files.retain(|file| !covered.contains(&real(file)));
    }
    let reason = "it is in a folder that is checked only if you pass it as a path";
    let errors = files.iter().map(|it| ReadError::in_file(shown(it), reason));
    errors
        .map(|error| Skipped::path(Reason::SkippedFolder, error))
        .collect()
}

/// What became of the files that are not plain, by their real paths.
#[derive(Default)]
struct FileStates<'a> {
    /// Those that some root was rendered from.
    rendered: HashSet<PathBuf>,
    /// Those whose deployer names an address that is not known to be this repository's.
    may_be_elsewhere: HashSet<PathBuf>,
    skipped: HashMap<PathBuf, Vec<&'a Skipped>>,
}

impl FileStates<'_> {
    fn why_not(&self, file: &File) -> WhyNot {
        let skipped = self.skipped.get(&file.real).map_or(&[][..], Vec::as_slice);
        if let Some(tried) = skipped.iter().rfind(|it| it.why == Reason::SwitchedOn) {
            let reason = format!(
                "it is switched off, and switching it on failed: {}",
                tried.error.message
            );
            return WhyNot::new(reason, GIVE_VALUES);
        }
        if self.may_be_elsewhere.contains(&file.real) {
            return WhyNot::new(
                "what deploys it names a repository that matches none of this checkout's Git remotes",
                "if that is this repository, list it under `lint.repositories` in the policy",
            );
        }
        let is_rendered = self.rendered.contains(&file.real);
        if !is_rendered && let Some(first) = skipped.first() {
            return why_skipped(first);
        }
        match (file.role, is_rendered) {
            (Role::InChart, true) => WhyNot::new("no values here switch it on", GIVE_VALUES),
            (Role::InChart, false) => WhyNot::new(
                "no chart here renders it: it is in a library chart, or is not a template",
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

fn why_skipped(skipped: &Skipped) -> WhyNot {
    let error = &skipped.error;
    match skipped.why {
        Reason::Template | Reason::OtherLanguage => WhyNot::new(&error.message, PIPE_IT),
        // Only a chart has the name of a release.
        _ if !skipped.names.is_empty() => WhyNot::new(error.to_string(), GIVE_VALUES),
        _ => WhyNot::new(error.to_string(), "correct that error"),
    }
}
