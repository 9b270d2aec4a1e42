//! The files that Helm or Kustomize is to work on, in memory and on the disk.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Bound::{Excluded, Unbounded};
use std::path::{Path, PathBuf};
use std::{fs, io};

use ring::digest::{Context, SHA256};

use super::scratch::Scratch;
use crate::repository::paths::way_between;

/// They reach the disk only if the tool has to run.
#[derive(Default)]
pub struct Copy(BTreeMap<PathBuf, Vec<u8>>);

impl Copy {
    pub fn write(&mut self, path: &Path, content: impl Into<Vec<u8>>) {
        self.0.insert(path.into(), content.into());
    }

    /// It does not change when all the files move together.
    pub(super) fn digest(&self, folder: &Path, settings: &str) -> Vec<u8> {
        let mut digest = Context::new(&SHA256);
        digest.update(settings.as_bytes());
        for (path, content) in &self.0 {
            let heading = format!("\0{}\0{}\0", way_between(folder, path), content.len());
            digest.update(heading.as_bytes());
            digest.update(content);
        }
        digest.finish().as_ref().into()
    }

    /// The files that `other` lacks, or has with another content.
    fn not_in<'a>(&'a self, other: &'a Copy) -> impl Iterator<Item = (&'a PathBuf, &'a Vec<u8>)> {
        let files = self.0.iter();
        files.filter(|(path, content)| other.0.get(*path) != Some(content))
    }

    fn has_files_in(&self, folder: &Path) -> bool {
        let mut after = self.0.range::<Path, _>((Excluded(folder), Unbounded));
        after
            .next()
            .is_some_and(|(path, _)| path.starts_with(folder))
    }
}

/// A temporary folder that holds one copy, and nothing else.
pub(super) struct CopyOnDisk {
    pub scratch: Scratch,
    copy: Copy,
}

impl CopyOnDisk {
    pub fn empty() -> io::Result<CopyOnDisk> {
        Ok(CopyOnDisk {
            scratch: Scratch::new()?,
            copy: Copy::default(),
        })
    }

    /// Touches only what differs. One root shares most of its chart or its bases with the next.
    pub fn changed_to(self, copy: Copy) -> io::Result<CopyOnDisk> {
        let CopyOnDisk { scratch, copy: old } = self;
        let mut unused_folders = BTreeSet::new();
        for (path, _) in old.not_in(&copy) {
            fs::remove_file(scratch.path().join(path))?;
            let folders = path.ancestors().skip(1);
            unused_folders.extend(folders.take_while(|it| *it != "" && !copy.has_files_in(it)));
        }
        for folder in unused_folders.into_iter().rev() {
            fs::remove_dir(scratch.path().join(folder))?;
        }
        for (path, content) in copy.not_in(&old) {
            scratch.write(path, content)?;
        }
        Ok(CopyOnDisk { scratch, copy })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each file with its content, and each folder without.
    fn listing(on_disk: &CopyOnDisk) -> BTreeMap<PathBuf, Option<Vec<u8>>> {
        let top = on_disk.scratch.path();
        let entries = ignore::WalkBuilder::new(top)
            .standard_filters(false)
            .build();
        let paths = entries.map(|entry| entry.unwrap().into_path());
        paths
            .map(|path| (path.strip_prefix(top).unwrap().into(), fs::read(&path).ok()))
            .collect()
    }

    #[test]
    fn nothing_is_left_of_the_copies_that_a_folder_held_before() {
        let mut rng = fastrand::Rng::with_seed(1);
        let mut reused = CopyOnDisk::empty().unwrap();
        for _ in 0..200 {
            // The same names serve for files and for folders.
            let mut files = BTreeMap::<PathBuf, _>::new();
            for _ in 0..rng.usize(0..8) {
                let path = PathBuf::from_iter(
                    (0..rng.usize(1..4)).map(|_| ["a", "a.b", "c"][rng.usize(..3)]),
                );
                if !files
                    .keys()
                    .any(|it| it.starts_with(&path) || path.starts_with(it))
                {
                    files.insert(path, vec![rng.u8(0..2)]);
                }
            }
            let fresh = CopyOnDisk::empty()
                .unwrap()
                .changed_to(Copy(files.clone()))
                .unwrap();
            reused = reused.changed_to(Copy(files)).unwrap();
            assert_eq!(listing(&reused), listing(&fresh));
        }
    }
}
