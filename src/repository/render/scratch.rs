//! A temporary folder for a copy of some files, such as the one that Helm or Kustomize works on.

use std::ffi::OsStr;
use std::io;
use std::path::{Path, PathBuf};

use tempfile::TempDir;

use crate::repository::paths::{destination, real};

pub struct Scratch {
    real: PathBuf,
    _removed_on_drop: TempDir,
}

impl Scratch {
    pub fn new() -> io::Result<Scratch> {
        let mut builder = tempfile::Builder::new();
        // The copy holds the data of Secrets, and by default every user of the machine could read it.
        builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
        let folder = builder.tempdir()?;
        Ok(Scratch {
            real: real(folder.path()),
            _removed_on_drop: folder,
        })
    }

    /// With links resolved, as the tools print it.
    pub fn path(&self) -> &Path {
        &self.real
    }

    /// Makes none below another link, which could lead anywhere.
    pub fn link(&self, relative: &Path, target: &OsStr) -> io::Result<()> {
        let path = self.real.join(relative);
        if destination(&path) != path {
            return Ok(());
        }
        std::fs::create_dir_all(path.parent().unwrap_or(&self.real))?;
        std::os::unix::fs::symlink(target, path)
    }

    /// Makes the folders on the way too.
    pub fn write(&self, relative: &Path, content: impl AsRef<[u8]>) -> io::Result<()> {
        let path = self.real.join(relative);
        std::fs::write(&path, &content).or_else(|_| {
            std::fs::create_dir_all(path.parent().unwrap_or(&self.real))?;
            std::fs::write(&path, &content)
        })
    }
}
