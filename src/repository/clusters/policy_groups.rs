//! The group under the policy's `clusters` that a file or a root belongs to.

use std::path::{Path, PathBuf};

use globset::GlobSet;

use crate::model::loaded::{Certainty, LoadedSource};
use crate::repository::options::Options;
use crate::text::Text;

pub struct PolicyGroups<'a> {
    globs: &'a [(Text, GlobSet)],
    /// The real paths of the folders that a glob may start from.
    starts: Vec<PathBuf>,
}

impl<'a> PolicyGroups<'a> {
    /// A glob may start from the policy's folder, the working folder, or a path that was given.
    pub fn new(options: &'a Options, paths: &[PathBuf]) -> Self {
        let starts = [&*options.exclude.policy_folder, Path::new(".")].into_iter();
        let starts = starts.chain(paths.iter().map(PathBuf::as_path));
        PolicyGroups {
            globs: &options.clusters,
            starts: starts
                .filter_map(|start| start.canonicalize().ok())
                .collect(),
        }
    }

    pub fn group_of(&self, source: &LoadedSource) -> Option<Text> {
        if self.globs.is_empty() {
            return None;
        }
        let real = source.path.canonicalize().unwrap_or_default();
        let starts = self.starts.iter();
        let relative = starts.filter_map(|start| real.strip_prefix(start).ok());
        let by_folder = relative
            .chain([real.as_path()])
            .find_map(|path| self.first_that_holds(path));
        // An Application is placed by its name too, since many may share one chart.
        let mut names = source
            .root
            .iter()
            .flat_map(|id| [id.name(), id.short_name()]);
        let by_name = names.find_map(|name| self.first_that_holds(Path::new(&name)));
        match source.certainty {
            Certainty::SwitchedOn => None,
            // One chart does not run in a cluster once for each of its values files, so such a root must be named itself.
            _ if source.is_one_of_several() => {
                by_name.filter(|group| Some(group) != by_folder.as_ref())
            }
            _ => by_name.or(by_folder),
        }
    }

    /// The first group with a glob that matches `path` or a folder above it.
    fn first_that_holds(&self, path: &Path) -> Option<Text> {
        let holds_path = |globs: &GlobSet| {
            let mut ancestors = path
                .ancestors()
                .filter(|ancestor| !ancestor.as_os_str().is_empty());
            ancestors.any(|ancestor| globs.is_match(ancestor) || globs.is_match(ancestor.join("")))
        };
        let (name, _) = self.globs.iter().find(|(_, globs)| holds_path(globs))?;
        Some(name.clone())
    }
}
