//! A chart in a Helm or OCI repository, and its archive in the chart cache.

use std::fmt;
use std::fs::File;
use std::io::{self, Read};
use std::path::{Component, Path, PathBuf};

use flate2::read::MultiGzDecoder;
use semver::Version;

use crate::document::placeholders;
use crate::repository::render::scratch::Scratch;
use crate::repository::source::MAX_BYTES;
use crate::{redact, text};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Remote {
    /// An `http`, `https` or `oci` address, or `@NAME` for a repository that the user has added to Helm.
    pub repository: String,
    pub name: String,
    /// A version, a range, a tag or a digest. Empty for the newest.
    pub version: String,
    /// The registry speaks no TLS.
    pub is_insecure: bool,
}

impl Remote {
    /// `None` if Helm could not pull it, as where the address is a placeholder.
    pub fn new(repository: &str, name: &str, version: &str) -> Option<Remote> {
        let repository = repository.trim().trim_end_matches('/');
        let starts = ["https://", "http://", "oci://", "@"];
        let is_usable = starts.iter().any(|start| repository.starts_with(start))
            && !name.is_empty()
            && !placeholders::is_in(&[repository, name, version].join(" "));
        is_usable.then(|| Remote {
            repository: repository.into(),
            name: name.into(),
            version: version.trim().into(),
            is_insecure: false,
        })
    }

    /// For an `oci` address that ends in the chart's name.
    pub fn at(address: &str, version: &str) -> Option<Remote> {
        let (repository, name) = address.trim_end_matches('/').rsplit_once('/')?;
        Remote::new(repository, name, version)
    }

    /// Whether it means the same chart whenever it is pulled.
    pub fn is_pinned(&self) -> bool {
        self.is_a_digest() || Version::parse(self.version.trim_start_matches('v')).is_ok()
    }

    pub fn is_a_digest(&self) -> bool {
        self.version.starts_with("sha256:")
    }

    /// Its file in the cache. One file can be put in place in one step, so no run ever sees half a chart.
    pub fn archive_in(&self, cache: &Path) -> PathBuf {
        let key = [&*self.repository, &self.name, &self.version].join("\n");
        let name = text::as_object_name(&text::clip(&self.name, 60)).unwrap_or_default();
        cache.join(format!("{name}-{}.tgz", text::short_hash(&key, 32)))
    }
}

impl fmt::Display for Remote {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let repository = redact::without_credentials(&self.repository);
        match self.version.as_str() {
            "" => write!(f, "{} from {repository}", self.name),
            version => write!(f, "{} {version} from {repository}", self.name),
        }
    }
}

/// Where charts are kept unless the command line says otherwise.
pub fn usual_cache() -> Option<PathBuf> {
    let named = std::env::var_os("XDG_CACHE_HOME").filter(|folder| !folder.is_empty());
    let home = || Some(std::env::home_dir()?.join(".cache"));
    Some(
        named
            .map(PathBuf::from)
            .or_else(home)?
            .join("scaleguard/charts"),
    )
}

/// Writes the chart's files into `scratch`. Links, and names that would lead out of it, are left out.
pub fn unpack(archive: &Path, scratch: &Scratch) -> io::Result<()> {
    let unpacked = MultiGzDecoder::new(File::open(archive)?).take(MAX_BYTES);
    for entry in tar::Archive::new(unpacked).entries()? {
        let mut entry = entry?;
        // The archive holds one folder, which has the chart's name.
        let path: PathBuf = entry.path()?.components().skip(1).collect();
        let is_inside = path
            .components()
            .all(|it| matches!(it, Component::Normal(_)));
        if is_inside && entry.header().entry_type().is_file() && path.file_name().is_some() {
            let mut bytes = Vec::new();
            entry.read_to_end(&mut bytes)?;
            scratch.write(&path, bytes)?;
        }
    }
    Ok(())
}
