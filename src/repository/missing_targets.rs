//! Where a target may be that was not found beside its autoscaler.

use std::collections::BTreeMap;

use super::deployers::Unrendered;
use super::failures::Failure;
use super::targets::{Wanted, named_alike, workloads};
use crate::document::placeholders;
use crate::model::id::Id;
use crate::model::loaded::{LoadedSource, MissingTargetHint};
use crate::text::Text;

/// What was not read, and so may hold a missing target.
pub struct Unread<'a> {
    pub failures: &'a [Failure],
    pub unrendered: &'a [Unrendered],
    /// The positions of the roots that were rendered only in part.
    pub partial_roots: &'a [usize],
}

pub fn of(
    wanted: &[Wanted],
    sources: &[LoadedSource],
    unread: &Unread,
) -> BTreeMap<Id, MissingTargetHint> {
    let workloads = workloads(sources);
    let all = workloads.values().flatten();
    let unsettled: Vec<_> = all.filter(|(_, id)| has_placeholder(id)).copied().collect();
    let mut found = BTreeMap::new();
    for target in wanted.iter().filter(|target| target.is_missing) {
        let id = &target.id;
        let is_within_reach = |home: usize| home == target.source || sources[home].root.is_none();
        let may_be_it = |(home, other): &(usize, &Id)| {
            is_within_reach(*home)
                && other.kind == id.kind
                && placeholders::may_become(&other.name, &id.name)
        };
        let place = if let Some(place) = unread.place_of(target, sources) {
            MissingTargetHint::Unread(place.into())
        } else if has_placeholder(id) || unsettled.iter().any(may_be_it) {
            MissingTargetHint::Unread(
                "a manifest whose placeholders are yet to be filled in".into(),
            )
        } else {
            let mut others = named_alike(&workloads, id);
            others.retain(|(_, other)| !other.may_share_namespace_with(id));
            let Some((_, other)) = others.iter().max_by_key(|(home, _)| is_within_reach(*home))
            else {
                continue;
            };
            MissingTargetHint::Namespace(other.namespace.clone())
        };
        found.insert(id.clone(), place);
    }
    found
}

fn has_placeholder(id: &Id) -> bool {
    placeholders::is_in(&id.name) || placeholders::is_in(&id.namespace)
}

impl Unread<'_> {
    fn place_of(&self, target: &Wanted, sources: &[LoadedSource]) -> Option<String> {
        if self.partial_roots.contains(&target.source) {
            let root = sources[target.source].root.as_ref()?;
            return Some(format!("the part of {root} that was not rendered"));
        }
        if let Some(failure) = self
            .failures
            .iter()
            .find(|failure| failure.may_define(&target.id))
        {
            return Some(format!("{}, which could not be read", failure.error.file));
        }
        let is_named_after = |name: &Text| target.id.name.contains(name.as_str());
        let deployer = self
            .unrendered
            .iter()
            .find(|each| each.names.iter().any(is_named_after))?;
        let subject = &deployer.not_read.subject;
        Some(format!(
            "{} {}, which was not rendered",
            subject.kind, subject.name
        ))
    }
}
