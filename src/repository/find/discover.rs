//! Sorts what lies under some paths into plain files, Kustomize roots and Helm charts.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use foldhash::HashSet;
use rayon::prelude::*;

use super::walk;
use crate::document::ReadError;
use crate::repository::boundary::{Boundary, LEADS_OUTSIDE};
use crate::repository::options::{Exclusions, Options};
use crate::repository::paths::{folder_of, has_extension, real, shown};
use crate::repository::render::helm::chart::{CHART, REQUIREMENTS};
use crate::repository::render::kustomize::kustomization::{
    self, Kustomization, PATCH_FIELDS, RESOURCE_FIELDS,
};
use crate::repository::skipped::{Reason, Skipped};

/// The folders of a chart that hold nothing that is deployed without it.
const CHART_FOLDERS: [&str; 7] = [
    "templates",
    "charts",
    "crds",
    "files",
    "tests",
    "ci",
    "values",
];

#[derive(Default)]
pub struct Found {
    pub boundary: Boundary,
    pub files: Vec<File>,
    /// Those that no other includes, and that are no components.
    pub kustomizations: Vec<Kustomization>,
    /// Their folders. Subcharts are not among them.
    pub charts: Vec<PathBuf>,
    /// Such as `vendor/`.
    pub skipped_folders: Vec<PathBuf>,
    /// What could not be listed, and the links that lead outside the boundary.
    pub skipped: Vec<Skipped>,
}

#[derive(Clone)]
pub struct File {
    /// As it was found, which is how reports show it.
    pub path: PathBuf,
    pub real: PathBuf,
    pub role: Role,
    /// Whether some chart's folder holds it. The chart may then use it as a template.
    pub is_under_a_chart: bool,
    /// Whether it was given on the command line itself.
    pub is_named: bool,
    /// Whether it is read, but not reported on.
    pub is_context: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Role {
    /// Given on the command line, and read as a manifest whatever lies around it.
    Named,
    Plain,
    /// Such as `hpa.yaml.tpl`, which is often a manifest with placeholders.
    Template,
    /// Jsonnet, CUE, Jinja and the like.
    OtherLanguage,
    InChart,
    /// A kustomization file, or what one includes other than a patch.
    InKustomization,
    Patch,
    /// It lies beside a kustomization that does not name it, so it is not deployed, and may well be a patch.
    Unlisted,
}

/// What `paths` and the options' context hold. A file that both hold is not context.
pub fn with_context(paths: &[PathBuf], options: &Options) -> Found {
    let all = [paths, &options.context].concat();
    // To name a kustomization or a Chart.yaml is to name its folder.
    let roots = all
        .iter()
        .filter(|path| kustomization::is_file(path) || path.ends_with(CHART));
    let folders: Vec<_> = roots.map(|file| folder_of(file)).collect();
    let mut found = Found {
        boundary: Boundary::around(&all)
            .with(&folders)
            .with(&options.values.files()),
        ..Found::default()
    };
    found.add(paths, &options.exclude, false);
    found.add(&options.context, &options.exclude, true);
    found
}

/// The plain files that `paths` name or hold.
pub fn plain_files_in(paths: &[PathBuf]) -> Result<Vec<PathBuf>, ReadError> {
    let mut found = with_context(paths, &Options::default());
    if let Some(skipped) = found.skipped.into_iter().next() {
        return Err(skipped.error);
    }
    found
        .files
        .retain(|file| matches!(file.role, Role::Named | Role::Plain));
    Ok(found.files.into_iter().map(|file| file.path).collect())
}

impl Found {
    fn add(&mut self, paths: &[PathBuf], exclude: &Exclusions, is_context: bool) {
        let named = paths.iter().filter(|path| !path.is_dir());
        let named: HashSet<_> = named.map(|path| real(path)).collect();
        let mut known: HashSet<_> = self.files.iter().map(|file| file.real.clone()).collect();
        let walked = walk::files(paths, exclude, &self.boundary);
        let real_paths: Vec<_> = walked.files.par_iter().map(|path| real(path)).collect();
        let mut files = Vec::new();
        for (path, real) in walked.files.into_iter().zip(real_paths) {
            if known.insert(real.clone()) {
                let is_named = named.contains(&real);
                files.push(File {
                    role: if is_named {
                        Role::Named
                    } else {
                        role_by_name(&path)
                    },
                    path,
                    real,
                    is_under_a_chart: false,
                    is_named,
                    is_context,
                });
            }
        }
        self.charts.extend(take_charts(&mut files));
        self.kustomizations
            .extend(take_kustomizations(&mut files, &self.boundary));
        self.files.extend(files);
        if !is_context {
            self.skipped_folders = walked.skipped_folders;
        }
        let errors = walked.errors.into_iter();
        self.skipped
            .extend(errors.map(|error| Skipped::path(Reason::Named, error)));
        for link in walked.outside {
            let error =
                ReadError::in_file(shown(&link), format!("it is a link that {LEADS_OUTSIDE}"));
            self.skipped.push(Skipped::path(Reason::Outside, error));
        }
    }
}

fn role_by_name(path: &Path) -> Role {
    if has_extension(path, walk::MANIFESTS) || kustomization::is_file(path) {
        Role::Plain
    } else if has_extension(path, walk::TEMPLATES) {
        Role::Template
    } else {
        Role::OtherLanguage
    }
}

/// Marks the charts' files, and returns the folders of the charts that lie in no other.
fn take_charts(files: &mut [File]) -> Vec<PathBuf> {
    let charts: BTreeSet<_> = files
        .iter()
        .filter(|file| file.path.ends_with(CHART))
        .map(|file| folder_of(&file.path))
        .collect();
    if charts.is_empty() {
        return Vec::new();
    }
    let is_in_a_chart = |path: &Path| {
        let mut parents = path
            .ancestors()
            .skip(1)
            .filter(|folder| charts.contains(*folder));
        parents.any(|chart| path.strip_prefix(chart).is_ok_and(is_part_of_a_chart))
    };
    for file in files {
        file.is_under_a_chart = file.path.ancestors().any(|folder| charts.contains(folder));
        if file.path.ends_with(CHART) || is_in_a_chart(&file.path) {
            file.role = Role::InChart;
        }
    }
    charts
        .iter()
        .filter(|folder| !is_in_a_chart(folder))
        .cloned()
        .collect()
}

/// A chart at the top of a repository does not own the manifests beside it.
fn is_part_of_a_chart(from_its_folder: &Path) -> bool {
    let first = from_its_folder
        .iter()
        .next()
        .unwrap_or_default()
        .to_string_lossy();
    CHART_FOLDERS.contains(&&*first) || first == REQUIREMENTS || first.contains("values")
}

/// Marks the files that belong to kustomizations, and returns the roots among those.
fn take_kustomizations(files: &mut [File], boundary: &Boundary) -> Vec<Kustomization> {
    let mut all = Vec::new();
    for file in files.iter_mut() {
        if file.role != Role::InChart && kustomization::is_file(&file.path) {
            file.role = Role::InKustomization;
            all.extend(Kustomization::read(&folder_of(&file.path), boundary));
        }
    }
    let reals = |paths: fn(&Kustomization) -> Vec<PathBuf>| -> HashSet<PathBuf> {
        all.iter().flat_map(paths).map(|path| real(&path)).collect()
    };
    let included = reals(Kustomization::includes);
    let resources = reals(|each| each.paths(RESOURCE_FIELDS));
    let patches = reals(|each| each.paths(PATCH_FIELDS));
    let folders = reals(|each| vec![each.folder.clone(), each.folder.join("patches")]);
    for file in files.iter_mut().filter(|file| file.role != Role::Named) {
        let is_beside_one = file
            .real
            .parent()
            .is_some_and(|folder| folders.contains(folder));
        if patches.contains(&file.real) && !resources.contains(&file.real) {
            file.role = Role::Patch;
        } else if included.contains(&file.real) {
            file.role = Role::InKustomization;
        } else if is_beside_one && file.role == Role::Plain {
            file.role = Role::Unlisted;
        }
    }
    roots(&all, &included)
}

/// The kustomizations that nothing includes.
/// A cycle has none such, so it is rendered too, for Kustomize to refuse.
fn roots(all: &[Kustomization], included: &HashSet<PathBuf>) -> Vec<Kustomization> {
    let mut roots: Vec<_> = all
        .iter()
        .filter(|kustomization| !included.contains(&real(&kustomization.folder)))
        .collect();
    roots.extend(unreachable_from(&roots, all));
    roots
        .into_iter()
        .filter(|root| !root.is_component())
        .cloned()
        .collect()
}

fn unreachable_from<'a>(
    roots: &[&'a Kustomization],
    all: &'a [Kustomization],
) -> Vec<&'a Kustomization> {
    let mut unreached: BTreeMap<_, _> = all
        .iter()
        .map(|kustomization| (real(&kustomization.folder), kustomization))
        .collect();
    let mut pending: Vec<_> = roots.iter().map(|root| root.folder.clone()).collect();
    while let Some(path) = pending.pop() {
        if let Some(reached) = unreached.remove(&real(&path)) {
            pending.extend(reached.includes());
        }
    }
    unreached.into_values().collect()
}
