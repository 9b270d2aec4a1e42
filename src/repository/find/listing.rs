//! Lists what lies under a folder, without leaving the boundary and without going round links.

use std::io;
use std::path::{Path, PathBuf};

use foldhash::HashSet;
use globset::{GlobBuilder, GlobMatcher};
use ignore::Match;
use ignore::gitignore::{Gitignore, GitignoreBuilder};

use crate::repository::boundary::Boundary;
use crate::repository::paths::{joined, real};

pub const GITIGNORE: &str = ".gitignore";

pub struct Lister<'a> {
    pub boundary: &'a Boundary,
    /// The names of the files that say what to leave out. Of those in one folder, the last wins.
    pub ignore_files: &'a [&'a str],
    pub links: Links,
    /// 1 lists only the folder's own entries.
    pub depth: Option<usize>,
    /// What it refuses is not listed, and neither is anything below it.
    pub is_wanted: &'a dyn Fn(&Entry) -> bool,
}

/// What becomes of a link to a folder.
#[derive(Clone, Copy, PartialEq)]
pub enum Links {
    NotFollowed,
    /// A folder that was listed before is listed again through a link only until that has repeated so many entries.
    /// Two links in each of sixteen folders make 65,536 ways to the last.
    Followed {
        most_repeats: usize,
    },
}

pub struct Entry {
    pub path: PathBuf,
    pub is_folder: bool,
}

/// Each list is in the order of the names.
#[derive(Default)]
pub struct Listing {
    pub entries: Vec<Entry>,
    /// The links that lead outside the boundary. They are not among the entries.
    pub outside: Vec<Entry>,
    /// Broken links, and folders that cannot be read.
    pub errors: Vec<(PathBuf, io::Error)>,
    /// Whether a folder was not listed again, because of `most_repeats`.
    pub has_skipped_repeats: bool,
}

#[derive(Default)]
struct Progress {
    listing: Listing,
    /// From the outermost folder to the innermost.
    ignores: Vec<Gitignore>,
    /// The real paths of the folders that are being listed, from the outermost to the innermost.
    open: Vec<PathBuf>,
    visited: HashSet<PathBuf>,
    repeats: usize,
}

struct Folder {
    path: PathBuf,
    /// The same from the root of the file system, which is how ignore files are matched.
    absolute: PathBuf,
    real: PathBuf,
    /// Whether it is listed only for the files in it that Git tracks.
    is_ignored: bool,
}

impl<'a> Lister<'a> {
    /// For all that Git does not ignore.
    pub fn of(boundary: &'a Boundary) -> Lister<'a> {
        Lister {
            boundary,
            ignore_files: &[GITIGNORE],
            links: Links::NotFollowed,
            depth: None,
            is_wanted: &|_| true,
        }
    }

    /// Empty if `top` itself is outside.
    pub fn list(&self, top: &Path) -> Listing {
        let mut progress = Progress::default();
        if !self.boundary.holds(top) {
            return progress.listing;
        }
        let real = real(top);
        if self.ignore_files.contains(&GITIGNORE) {
            progress.ignores = self.ignores_above(&real);
        }
        let folder = Folder {
            path: top.into(),
            absolute: real.clone(),
            real,
            is_ignored: false,
        };
        self.visit(&folder, &mut progress);
        progress.listing
    }

    fn ignores_above(&self, top: &Path) -> Vec<Gitignore> {
        let mut folders: Vec<_> = top.ancestors().collect();
        folders.retain(|folder| self.boundary.holds(folder));
        let mut ignores = Vec::new();
        for folder in folders.into_iter().rev() {
            // No commit can change this file.
            ignores.extend(read_ignore_file(folder, &folder.join(".git/info/exclude")));
            if folder != top {
                ignores.extend(self.ignores_in(folder));
            }
        }
        ignores
    }

    fn ignores_in(&self, folder: &Path) -> impl Iterator<Item = Gitignore> {
        let files = self.ignore_files.iter().map(|name| folder.join(name));
        files
            .filter(|file| file.is_file() && self.boundary.holds(file))
            .filter_map(|file| read_ignore_file(folder, &file))
    }

    fn visit(&self, folder: &Folder, progress: &mut Progress) {
        let read = std::fs::read_dir(&folder.real).and_then(Iterator::collect);
        let mut children: Vec<std::fs::DirEntry> = match read {
            Ok(children) => children,
            Err(error) => return progress.listing.errors.push((folder.path.clone(), error)),
        };
        children.sort_by_cached_key(std::fs::DirEntry::file_name);
        if !progress.visited.insert(folder.real.clone()) {
            progress.repeats += children.len();
        }
        let outer_ignores = progress.ignores.len();
        progress.ignores.extend(self.ignores_in(&folder.absolute));
        progress.open.push(folder.real.clone());
        for child in children.iter().filter(|child| child.file_name() != ".git") {
            if let Err(error) = self.add(folder, child, progress) {
                let path = folder.path.join(child.file_name());
                progress.listing.errors.push((path, error));
            }
        }
        progress.open.pop();
        progress.ignores.truncate(outer_ignores);
    }

    fn add(
        &self,
        parent: &Folder,
        child: &std::fs::DirEntry,
        progress: &mut Progress,
    ) -> io::Result<()> {
        let (name, own_type) = (child.file_name(), child.file_type()?);
        let is_link = own_type.is_symlink();
        let file_type = if is_link {
            std::fs::metadata(child.path()).map(|target| target.file_type())
        } else {
            Ok(own_type)
        };
        let entry = Entry {
            path: parent.path.join(&name),
            is_folder: file_type.as_ref().is_ok_and(std::fs::FileType::is_dir),
        };
        let absolute = parent.absolute.join(&name);
        let ignored_by = progress.ignored_by(&absolute, entry.is_folder);
        let is_ignored = parent.is_ignored || ignored_by.is_some();
        let is_deployed_anyway = || {
            let is_by_git = ignored_by.is_none_or(|file| file.ends_with(GITIGNORE));
            is_by_git && self.boundary.is_tracked(&parent.real.join(&name))
        };
        if (is_ignored && !is_deployed_anyway()) || !(self.is_wanted)(&entry) {
            return Ok(());
        }
        if is_link && !self.boundary.holds(&child.path()) {
            progress.listing.outside.push(entry);
            return Ok(());
        }
        if file_type?.is_file() {
            progress.listing.entries.push(entry);
        } else if entry.is_folder {
            let folder = Folder {
                path: entry.path.clone(),
                absolute,
                real: real(&child.path()),
                is_ignored,
            };
            progress.listing.entries.push(entry);
            if self.enters(&folder, progress) {
                self.visit(&folder, progress);
            }
        }
        Ok(())
    }

    fn enters(&self, folder: &Folder, progress: &mut Progress) -> bool {
        if self.depth == Some(progress.open.len()) || progress.open.contains(&folder.real) {
            return false;
        }
        // Where a folder really is, it is always listed: what leaves out the files behind a link need not leave these out.
        if folder.absolute == folder.real {
            return true;
        }
        let Links::Followed { most_repeats } = self.links else {
            return false;
        };
        let is_one_too_many =
            progress.visited.contains(&folder.real) && progress.repeats >= most_repeats;
        progress.listing.has_skipped_repeats |= is_one_too_many;
        !is_one_too_many
    }
}

impl Progress {
    /// The ignore file that leaves it out, if one does.
    fn ignored_by(&self, absolute: &Path, is_folder: bool) -> Option<&Path> {
        let nearest_first = self.ignores.iter().rev();
        let mut verdicts = nearest_first.map(|ignore| ignore.matched(absolute, is_folder));
        match verdicts.find(|verdict| !verdict.is_none())? {
            Match::Ignore(pattern) => pattern.from(),
            _ => None,
        }
    }
}

/// As in Git, a line that is no pattern is passed over.
fn read_ignore_file(folder: &Path, file: &Path) -> Option<Gitignore> {
    let mut builder = GitignoreBuilder::new(folder);
    builder.add(file);
    builder.build().ok().filter(|ignore| !ignore.is_empty())
}

/// A glob in which `*` stays within one folder, and `**` does not. `None` if the pattern is malformed.
fn path_glob(pattern: &str) -> Option<GlobMatcher> {
    let glob = GlobBuilder::new(pattern).literal_separator(true).build();
    Some(glob.ok()?.compile_matcher())
}

/// What `pattern` matches from `folder`, each as the pattern would write it and as a path. Links that lead outside are among them.
pub fn matching(boundary: &Boundary, folder: &Path, pattern: &str) -> Vec<(String, PathBuf)> {
    let first_wildcard = pattern.find(['*', '?', '[', '{']).unwrap_or(pattern.len());
    let (fixed, rest) = pattern.split_at(
        pattern[..first_wildcard]
            .rfind('/')
            .map_or(0, |slash| slash + 1),
    );
    let Some(glob) = path_glob(rest) else {
        return Vec::new();
    };
    let start = joined(folder, fixed);
    let depth = if rest.contains("**") {
        None
    } else {
        Some(rest.split('/').count())
    };
    let found = names_under(boundary, &start, depth)
        .into_iter()
        .filter(|name| glob.is_match(name));
    found
        .map(|name| (format!("{fixed}{name}"), joined(&start, &name)))
        .collect()
}

/// The files and folders under `folder` that Git does not ignore, as paths from it. Links that lead outside come last.
pub fn names_under(boundary: &Boundary, folder: &Path, depth: Option<usize>) -> Vec<String> {
    let lister = Lister {
        depth,
        ..Lister::of(boundary)
    };
    let listing = lister.list(folder);
    let entries = listing.entries.iter().chain(&listing.outside);
    entries
        .filter_map(|entry| Some(entry.path.strip_prefix(folder).ok()?.to_str()?.to_owned()))
        .collect()
}
