//! The objects that were read from files or from a cluster.

use std::path::PathBuf;
use std::sync::Arc;

use super::object::Object;
use crate::document::ReadError;
use crate::text::Text;

/// What some sources hold.
#[derive(Debug, Default)]
pub struct Contents {
    pub objects: Vec<Arc<Object>>,
    pub errors: Vec<ReadError>,
    /// Kubernetes objects, including those of kinds that no rule reads.
    pub seen: usize,
    /// Documents that are no Kubernetes object.
    pub skipped: usize,
}

impl Contents {
    pub fn merge(mut self, other: Contents) -> Contents {
        self.objects.extend(other.objects);
        self.errors.extend(other.errors);
        self.seen += other.seen;
        self.skipped += other.skipped;
        self
    }
}

/// The objects of one file or one rendered root. `Origin::source` is its position among them all.
#[derive(Debug)]
pub struct LoadedSource {
    /// The name of the root that was rendered. `None` for a plain file.
    pub root: Option<Text>,
    pub path: PathBuf,
    pub objects: Vec<Arc<Object>>,
    /// Given with `--with`.
    pub context: bool,
    /// The policy's group that it belongs to.
    pub cluster: Option<Text>,
}
