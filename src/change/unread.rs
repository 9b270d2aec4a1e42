//! What could not be read in two revisions. Only that which the change touches is its concern, but that must never pass for no change.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use serde::Serialize;

use crate::model::loaded::LoadedSource;
use crate::repository::Repository;
use crate::repository::paths::shown;
use crate::repository::render::helm::release::Release;
use crate::repository::render::helm::switches;
use crate::repository::skipped::{Place, Reason, Skipped};
use crate::repository::source::Source;
use crate::text;

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct NotRead {
    /// A file or a root.
    pub name: String,
    pub reason: String,
    /// Whether it is the base that could not be read, so that all in it counts as new.
    #[serde(rename = "inBase")]
    pub is_in_base: bool,
}

/// What one revision left unread that could bear on scaling, each with a digest of what it is made of.
pub struct Unread(Vec<(String, NotRead)>);

impl Unread {
    /// This opens the files, so the working folder must be the revision's.
    pub fn of(repository: &Repository) -> Unread {
        let entry = |name: &str, reason: &str| NotRead {
            name: name.into(),
            reason: reason.into(),
            is_in_base: false,
        };
        let mut all = Vec::new();
        let mut told = BTreeSet::new();
        for skipped in &repository.skipped {
            let switches_one_on =
                |it: &Release| !switches::that_are_on(&it.merged_values()).is_empty();
            let matters = skipped.fails_the_run || skipped.releases.iter().any(switches_one_on);
            if matters && skipped.why != Reason::SwitchedOn {
                all.push((
                    digest_of(skipped),
                    entry(&skipped.error.file, &skipped.error.message),
                ));
                told.insert(&skipped.error.message);
            }
        }
        for covered in &repository.coverage {
            if let Some(why_not) = covered
                .why_not
                .as_ref()
                .filter(|it| !told.iter().any(|told| it.reason.ends_with(*told)))
            {
                all.push((
                    digest(&[Path::new(&covered.file).into()], ""),
                    entry(&covered.file, &why_not.reason),
                ));
            }
        }
        Unread(all)
    }

    fn digests(&self) -> BTreeSet<&String> {
        self.0.iter().map(|(digest, _)| digest).collect()
    }

    /// Keeps the read errors that the base has too, in the very same files, from failing the run.
    pub fn tolerate_in(&self, later: &mut Repository) {
        let known = self.digests();
        for each in later
            .skipped
            .iter_mut()
            .filter(|it| it.fails_the_run && !it.files.is_empty())
        {
            if known.contains(&digest_of(each)) {
                (each.fails_the_run, each.why) = (false, Reason::Tolerated);
            }
        }
    }

    /// `self` is the base. A root of it is named only if `repository`, the later revision, has that root.
    pub fn touched(self, later: Unread, repository: &Repository) -> Vec<NotRead> {
        let known = self.digests();
        let mut all: Vec<_> = later
            .0
            .into_iter()
            .filter(|(digest, _)| !known.contains(digest))
            .map(|(_, it)| it)
            .collect();
        let name_of = |source: &Source| {
            source
                .rendered
                .as_ref()
                .map_or(source.name(), |it| it.root.to_string())
        };
        let mut read: BTreeSet<_> = repository.sources.iter().map(name_of).collect();
        for skipped in &repository.skipped {
            read.remove(&skipped.error.file);
        }
        let of_base = self.0.into_iter().filter(|(_, it)| read.contains(&it.name));
        all.extend(of_base.map(|(_, it)| NotRead {
            is_in_base: true,
            ..it
        }));
        all.sort();
        all.dedup();
        all
    }
}

fn digest_of(skipped: &Skipped) -> String {
    let values: String = skipped
        .releases
        .iter()
        .map(|it| it.merged_values().to_string())
        .collect();
    digest(&skipped.files, &values)
}

/// Names do not count, so a file that moves is the same. Neither do the line ends that Git may have changed.
fn digest(files: &[PathBuf], more: &str) -> String {
    let texts = files.iter().filter_map(|file| Source::reopen(file));
    let all: String = texts.map(|it| it.text.replace('\r', "")).collect();
    text::short_hash(&(all + more), 32)
}

/// Whether the later revision still has this source of the earlier one, and could not read it. What it held is then neither removed nor fixed.
pub fn is_hidden_in(later: &Repository, source: &LoadedSource) -> bool {
    later.skipped.iter().any(|skipped| match &skipped.what {
        _ if skipped.why == Reason::Part => false,
        Place::Root(id) => source.root.as_ref() == Some(id),
        Place::File(name) => source.root.is_none() && *name == shown(&source.path),
    })
}
