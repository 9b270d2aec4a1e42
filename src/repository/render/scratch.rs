//! A temporary folder for the copy that Helm or Kustomize works on.

use std::io;
use std::path::{Path, PathBuf};

use tempfile::TempDir;

use crate::repository::paths::real;

pub struct Scratch {
    real: PathBuf,
    _removed_on_drop: TempDir,
}

impl Scratch {
    pub fn new() -> io::Result<Scratch> {
        let mut builder = tempfile::Builder::new();
        // The copy holds the data of Secrets, and by default every user of the machine could read it.
        #[cfg(unix)]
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

    /// Makes the folders on the way too.
    pub fn write(&self, relative: &Path, content: impl AsRef<[u8]>) -> io::Result<()> {
        let path = self.real.join(relative);
        std::fs::create_dir_all(path.parent().unwrap_or(&self.real))?;
        std::fs::write(path, content)
    }
}
