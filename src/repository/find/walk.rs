//! Lists the files under some paths that may be manifests, or templates of them.

use std::cell::RefCell;
use std::path::{Path, PathBuf};

use ignore::gitignore::{Gitignore, GitignoreBuilder};

use super::listing::{Entry, Links, Lister};
use crate::document::ReadError;
use crate::repository::boundary::{self, Boundary};
use crate::repository::options::Exclusions;
use crate::repository::paths::{folder_of, has_extension, real, shown};
use crate::repository::render::kustomize::kustomization;

pub const MANIFESTS: &[&str] = &["yaml", "yml", "json"];
pub const TEMPLATES: &[&str] = &["tpl", "tmpl", "template", "envsubst", "in", "tftpl"];
const OTHER_LANGUAGES: &[&str] = &[
    "jsonnet",
    "libsonnet",
    "cue",
    "j2",
    "jinja",
    "jinja2",
    "njk",
    "gotmpl",
    "tf",
    "hcl",
    "erb",
    "ejs",
    "hbs",
    "mustache",
    "liquid",
    "ftl",
    "vm",
    "dhall",
    "pkl",
    "k",
    "ncl",
    "nix",
    "star",
    "ytt",
];
/// Documentation, and the expected output of tests.
const NEVER_DEPLOYED: &[&str] = &["md", "rst", "txt", "adoc", "html", "snap", "golden"];

/// These hold other people's files and tests' fixtures, which are not deployed.
const SKIPPED_FOLDERS: [&str; 2] = ["vendor", "testdata"];
/// This one is too large to look into.
const NODE_MODULES: &str = "node_modules";

#[derive(Default)]
pub struct Walked {
    pub files: Vec<PathBuf>,
    /// The links to folders and to such files that lead outside the boundary.
    pub outside: Vec<PathBuf>,
    pub skipped_folders: Vec<PathBuf>,
    pub errors: Vec<ReadError>,
}

struct Excluded {
    by_flags: Gitignore,
    by_policy: Gitignore,
}

/// A file that is named itself is listed whatever its extension.
pub fn files(paths: &[PathBuf], exclude: &Exclusions, boundary: &Boundary) -> Walked {
    let mut walked = Walked::default();
    let excluded = match Excluded::new(exclude) {
        Ok(excluded) => excluded,
        Err(error) => {
            walked.errors.push(error);
            return walked;
        }
    };
    for path in paths {
        if let Err(error) = boundary::check_named(path) {
            walked.errors.push(error);
        } else if path.is_dir() {
            add_folder(path, &excluded, boundary, &mut walked);
        } else if !excluded.by_flags.matched(path, false).is_ignore() {
            walked.files.push(path.clone());
        }
    }
    walked
}

impl Excluded {
    fn new(exclude: &Exclusions) -> Result<Excluded, ReadError> {
        Ok(Excluded {
            by_flags: exclusions(Path::new(""), &exclude.flags)
                .map_err(|error| ReadError::in_file("--exclude", error))?,
            by_policy: exclusions(&real(&exclude.policy_folder), &exclude.policy)
                .map_err(|error| ReadError::in_file("lint.exclude", error))?,
        })
    }
}

fn exclusions(from: &Path, patterns: &[String]) -> Result<Gitignore, ignore::Error> {
    let mut builder = GitignoreBuilder::new(from);
    for pattern in patterns {
        builder.add_line(None, pattern.trim_start_matches("./"))?;
    }
    builder.build()
}

fn add_folder(top: &Path, excluded: &Excluded, boundary: &Boundary, walked: &mut Walked) {
    let skipped = RefCell::new(Vec::new());
    let lister = Lister {
        links: Links::Followed { most_repeats: 0 },
        is_wanted: &|entry| {
            let is_of_use = if entry.is_folder {
                !entry.path.ends_with(NODE_MODULES)
            } else {
                is_manifest(&entry.path) || is_template(&entry.path)
            };
            let is_wanted = is_of_use && !is_excluded(entry, top, excluded);
            if is_wanted
                && SKIPPED_FOLDERS
                    .iter()
                    .any(|name| entry.path.ends_with(name))
            {
                skipped.borrow_mut().push(entry.path.clone());
                return false;
            }
            is_wanted
        },
        ..Lister::of(boundary)
    };
    let listing = lister.list(top);
    walked.skipped_folders.extend(skipped.take());
    let files = listing.entries.into_iter().filter(|entry| !entry.is_folder);
    walked.files.extend(files.map(|entry| entry.path));
    let outside = listing.outside.into_iter();
    walked.outside.extend(outside.map(|entry| entry.path));
    for (path, error) in listing.errors {
        // A broken link matters only where it might have been a manifest.
        if !path.is_symlink() || is_manifest(&path) {
            walked.errors.push(ReadError::in_file(shown(&path), error));
        }
    }
}

pub fn manifests_in_skipped(folder: &Path, boundary: &Boundary) -> Vec<PathBuf> {
    let lister = Lister {
        is_wanted: &|entry| !entry.path.ends_with(NODE_MODULES),
        ..Lister::of(boundary)
    };
    let entries = lister.list(folder).entries.into_iter();
    let manifests = entries.filter(|entry| !entry.is_folder && is_manifest(&entry.path));
    manifests.map(|entry| entry.path).collect()
}

/// A flag's pattern is matched both from the working folder and from `top`.
fn is_excluded(Entry { path, is_folder }: &Entry, top: &Path, excluded: &Excluded) -> bool {
    let matches = |path: &Path| excluded.by_flags.matched(path, *is_folder).is_ignore();
    let by_policy = &excluded.by_policy;
    // A link is left out by its own name too, since it may lead to where no pattern reaches.
    let own_place = || real(&folder_of(path)).join(path.file_name().unwrap_or_default());
    let is_in_policy = |place: PathBuf| by_policy.matched(place, *is_folder).is_ignore();
    matches(path)
        || path.strip_prefix(top).is_ok_and(matches)
        || (!by_policy.is_empty()
            && (is_in_policy(real(path)) || (path.is_symlink() && is_in_policy(own_place()))))
}

fn is_manifest(path: &Path) -> bool {
    has_extension(path, MANIFESTS) || kustomization::is_file(path)
}

/// `hpa.yaml.anything` is one too.
fn is_template(path: &Path) -> bool {
    let has_a_manifest_stem = has_extension(&path.with_extension(""), &["yaml", "yml"]);
    has_extension(path, TEMPLATES)
        || has_extension(path, OTHER_LANGUAGES)
        || (has_a_manifest_stem && !has_extension(path, NEVER_DEPLOYED))
}
