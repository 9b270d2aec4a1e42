//! The objects that were read from files or from a cluster.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::object::Object;
use super::root_id::RootId;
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
#[derive(Clone, Debug, Default)]
pub struct LoadedSource {
    /// `None` for a plain file.
    pub root: Option<RootId>,
    pub path: PathBuf,
    pub objects: Vec<Arc<Object>>,
    /// Given with `--with`.
    pub context: bool,
    /// The policy's group that it belongs to.
    pub cluster: Option<Text>,
    /// Where its deployers send it.
    pub destinations: BTreeSet<Destination>,
    pub certainty: Certainty,
    /// Other names by which a baseline or the policy may mean this root, such as that of its folder.
    pub other_root_names: Vec<Text>,
    /// The release's name, for a chart that nothing deploys.
    pub release: Option<Text>,
}

impl LoadedSource {
    pub fn root_name(&self) -> Option<Text> {
        self.root.as_ref().map(RootId::name)
    }

    pub fn is_one_of_several(&self) -> bool {
        self.root.as_ref().is_some_and(RootId::is_one_of_several)
    }

    /// The source that `object` was read from.
    pub fn of<'a>(object: &Object, sources: &'a [LoadedSource]) -> Option<&'a LoadedSource> {
        sources.get(object.meta.origin.0?.source as usize)
    }
}

/// The more that two paths share from their start, the likelier it is that they are deployed together.
pub fn folders_in_common(a: &Path, b: &Path) -> usize {
    let pairs = a.components().zip(b.components());
    pairs.take_while(|(a, b)| a == b).count()
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Destination {
    /// A cluster as Argo CD names it, or a Flux cluster folder.
    Named(Text),
    /// The cluster that Argo CD itself runs in, whichever that is.
    InCluster,
}

impl Destination {
    pub fn name(&self) -> Text {
        match self {
            Destination::Named(name) => name.clone(),
            Destination::InCluster => "in-cluster".into(),
        }
    }
}

/// How sure it is that a source is deployed just as it was read, from least to most.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Certainty {
    /// A chart, with an autoscaler switched on that all its values leave off.
    SwitchedOn,
    /// Its deployer names an address that is not known to be this repository's.
    MayBeElsewhere,
    /// Some of what changes it could not be applied, such as values from a Secret.
    Incomplete,
    /// The defaults of a chart that takes its resources from the values.
    ChartDefaults,
    #[default]
    AsDeployed,
}

/// Where a target may be that was not found beside its autoscaler.
#[derive(Clone, Debug)]
pub enum MissingTargetHint {
    /// In something that was not read or not rendered, which this describes.
    Unread(Text),
    /// A workload of that kind and name is in this other namespace.
    Namespace(Text),
}
