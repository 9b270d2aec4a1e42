//! Decides which failures to read or render fail the run. The others are listed as unchecked.

use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use super::boundary::LEADS_OUTSIDE;
use super::cache::RepositoryCache;
use super::not_read::{NotRead, Subject};
use super::paths::shown;
use super::root::Root;
use super::scan::workloads::WrittenNames;
use super::targets::Wanted;
use crate::document::ReadError;
use crate::model::id::Id;
use crate::repository::options::Purpose;

/// A file that is broken, or a root that does not render.
pub struct Failure {
    pub error: ReadError,
    pub subject: Subject,
    pub kind: FailureKind,
    /// Those that it would have taken objects from.
    pub files: Vec<PathBuf>,
    /// The release's name, if it is a chart.
    pub release: Option<String>,
    names: OnceLock<WrittenNames>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum FailureKind {
    /// It was named on the command line, so it fails the run.
    Named,
    /// It fails the run if it could hold an autoscaler, a target or a claim.
    Broken,
    /// Its name, its `{{ }}`, its place in a chart or ytt's comments show that it is a template, and not meant to be read as it is.
    Template,
    /// It may not be deployed like this, as the defaults of a chart that renders with other values are not.
    Replaced,
    /// It is in a language that is not read at all.
    OtherLanguage,
    /// It leads outside the boundary, so nothing is known of it.
    Outside,
}

impl Failure {
    pub fn of_file(file: PathBuf, error: ReadError, kind: FailureKind) -> Failure {
        Failure {
            error,
            subject: Subject::of_path("File", &shown(&file)),
            kind,
            files: vec![file],
            release: None,
            names: OnceLock::new(),
        }
    }

    pub fn of_link(link: &Path) -> Failure {
        let error = ReadError::in_file(shown(link), format!("it is a link that {LEADS_OUTSIDE}"));
        Failure {
            files: Vec::new(),
            ..Failure::of_file(link.into(), error, FailureKind::Outside)
        }
    }

    pub fn of_root(root: &Root, mut error: ReadError, kind: FailureKind) -> Failure {
        error.source = root.main_file().map(|file| shown(&file));
        Failure {
            error,
            subject: root.subject(),
            kind,
            files: root.files(),
            release: root.release().map(|release| release.name.clone()),
            names: OnceLock::new(),
        }
    }

    pub fn may_define(&self, target: &Id) -> bool {
        let names = self
            .names
            .get_or_init(|| WrittenNames::in_files(&self.files));
        names.may_define(target, self.release.as_deref())
    }

    pub fn fails_the_run(&self, wanted: &[Wanted], cache: &RepositoryCache) -> bool {
        let options = cache.options;
        // Only a deployer's root can fail while all that it holds is read from elsewhere.
        let is_strict = options.fail_on_unreadable
            || (options.purpose == Purpose::Cluster && self.subject.api_version.is_empty());
        match self.kind {
            FailureKind::Named => true,
            FailureKind::OtherLanguage => false,
            FailureKind::Template | FailureKind::Replaced | FailureKind::Outside => is_strict,
            FailureKind::Broken => is_strict || self.could_matter(wanted, cache),
        }
    }

    fn could_matter(&self, wanted: &[Wanted], cache: &RepositoryCache) -> bool {
        let scans = &cache.scans;
        let mentions = scans.mentions(&self.files);
        let has_definition = self
            .files
            .iter()
            .any(|file| !scans.of(file).definitions.is_empty());
        // Plain files may define a target twice, so finding it elsewhere does not show that this was not the one.
        let is_plain = self.subject.kind == "File";
        let mut targets = wanted
            .iter()
            .filter(|target| target.is_nowhere || (is_plain && target.is_for_a_plain_file));
        has_definition
            || (mentions.scale_target_ref && mentions.max_replicas)
            || mentions.claim
            || (mentions.workload && cache.options.every_workload)
            || targets.any(|target| self.may_define(&target.id))
    }

    /// Its reason leaves out the line, so that files that fail alike are listed together.
    pub fn as_not_read(&self) -> NotRead {
        NotRead::new(self.subject.clone(), &self.error.message)
    }
}
