//! Whatever no rule saw, and whether that fails the run.

use std::path::PathBuf;
use std::sync::OnceLock;

use super::cache::RepositoryCache;
use super::find::scan::workloads::WrittenNames;
use super::gap::Gap;
use super::options::Purpose;
use super::paths::shown;
use super::render::helm::release::Release;
use super::root::Root;
use crate::document::ReadError;
use crate::model::id::Id;
use crate::model::reference::Reference;
use crate::model::root_id::{RootId, ValuesFrom};
use crate::text::Text;

pub struct Skipped {
    pub what: Place,
    pub why: Reason,
    pub error: ReadError,
    pub fails_the_run: bool,
    /// Those that it would have taken objects from.
    pub files: Vec<PathBuf>,
    /// What its workloads are likely to be named after, such as a chart's release.
    pub names: Vec<Text>,
    /// Those that it would have rendered.
    pub releases: Vec<Release>,
    /// What would reach an autoscaler in it, unless that is to correct the error.
    pub help: Option<&'static str>,
    written_names: OnceLock<WrittenNames>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Place {
    File(Text),
    Root(RootId),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Reason {
    /// It is broken, and was named on the command line.
    Named,
    Broken,
    /// It is broken, and the baseline tolerates that.
    Tolerated,
    /// Its name, its `{{ }}`, its place in a chart or ytt's comments show that it is not meant to be read as it is.
    Template,
    /// It is broken, but may not be deployed like this, as the defaults of a chart that renders with other values are not.
    Replaced,
    /// It broke once `lint` had switched an autoscaler on.
    SwitchedOn,
    OtherLanguage,
    /// It leads outside the boundary, so nothing is known of it.
    Outside,
    /// What a deployer names cannot be rendered from this checkout.
    NotHere,
    /// The rest of the root is read.
    Part,
    /// It has an autoscaler, and lies under `vendor/` or `testdata/`.
    SkippedFolder,
}

impl Skipped {
    pub fn new(what: Place, why: Reason, error: ReadError) -> Skipped {
        Skipped {
            what,
            why,
            error,
            fails_the_run: false,
            files: Vec::new(),
            names: Vec::new(),
            releases: Vec::new(),
            help: None,
            written_names: OnceLock::new(),
        }
    }

    pub fn file(file: PathBuf, why: Reason, error: ReadError) -> Skipped {
        let what = Place::File(shown(&file).into());
        Skipped {
            files: vec![file],
            ..Skipped::new(what, why, error)
        }
    }

    /// For what cannot even be listed or opened.
    pub fn path(why: Reason, error: ReadError) -> Skipped {
        Skipped::new(Place::File(error.file.as_str().into()), why, error)
    }

    pub fn root(root: &Root, why: Reason, mut error: ReadError) -> Skipped {
        error.source = root.main_file().map(|file| shown(&file));
        Skipped {
            files: root.files(),
            releases: root.releases().into_iter().cloned().collect(),
            names: Vec::from_iter(root.release().map(|release| release.name.as_str().into())),
            ..Skipped::new(Place::Root(root.id.clone()), why, error)
        }
    }

    pub fn part(root: &Root, gap: &Gap) -> Skipped {
        let mut id = root.id.clone();
        // A chart lacks the same with each of its values files, so it is listed once.
        if let RootId::Chart { values, .. } = &mut id {
            *values = ValuesFrom::Defaults;
        }
        let why = if gap.leads_outside {
            Reason::Outside
        } else {
            Reason::Part
        };
        let mut error = ReadError::in_file(id.name(), &gap.reason);
        error.source = root.main_file().map(|file| shown(&file));
        Skipped::new(Place::Root(id), why, error)
    }

    pub fn root_id(&self) -> Option<&RootId> {
        match &self.what {
            Place::File(_) => None,
            Place::Root(id) => Some(id),
        }
    }

    /// How the list of what is unchecked names it.
    pub fn reference(&self) -> Reference {
        let (kind, name) = match &self.what {
            Place::File(name) => ("File", name.clone()),
            Place::Root(RootId::Deployer { object, .. }) => return object.clone(),
            Place::Root(id @ RootId::Chart { .. }) => ("Chart", id.name()),
            Place::Root(id @ RootId::Folder(_)) => ("Folder", id.name()),
        };
        Reference {
            kind: kind.into(),
            name,
            ..Reference::default()
        }
    }

    pub fn may_define(&self, target: &Id) -> bool {
        if self.why == Reason::NotHere {
            return self.names.iter().any(|name| target.name.contains(&**name));
        }
        let written = self
            .written_names
            .get_or_init(|| WrittenNames::in_files(&self.files));
        written.may_define(target, self.names.first().map(Text::as_str))
    }

    /// `missing` are the targets that were not found, and that it would matter for it to define.
    pub fn must_fail_the_run(&self, missing: &[&Id], cache: &RepositoryCache) -> bool {
        let options = cache.options;
        // What stands in for a cluster must be whole. A deployer's objects are also read from its folder, though.
        let is_optional = |id: &RootId| id.is_a_deployer() || id.is_one_of_several();
        let is_strict = options.fail_on_unreadable
            || (options.purpose == Purpose::Cluster && !self.root_id().is_some_and(is_optional));
        match self.why {
            Reason::Named => true,
            Reason::Template | Reason::Replaced | Reason::Outside => is_strict,
            Reason::Broken => is_strict || self.could_matter(missing, cache),
            _ => false,
        }
    }

    fn could_matter(&self, missing: &[&Id], cache: &RepositoryCache) -> bool {
        let mentions = cache.scans.mentions(&self.files);
        let mut scans = self.files.iter().map(|file| cache.scans.of(file));
        scans.any(|scan| !scan.definitions.is_empty())
            || (mentions.scale_target_ref && mentions.max_replicas)
            || mentions.claim
            || (mentions.workload && cache.options.every_workload)
            || missing.iter().any(|target| self.may_define(target))
    }
}
