//! The workloads that autoscalers and budgets name, and where those that were not found may be.

use std::collections::BTreeMap;

use foldhash::HashMap;

use super::deployers::Unrendered;
use super::failures::Failure;
use crate::document::placeholders;
use crate::model::id::Id;
use crate::model::loaded::{LoadedSource, Whereabouts};
use crate::model::object::{Object, Spec};
use crate::text::Text;

pub struct Wanted {
    pub id: Id,
    /// The position of the source that names it.
    pub source: usize,
    pub is_for_a_plain_file: bool,
    /// Neither that source nor a plain file defines it.
    pub is_missing: bool,
    /// No other root does either.
    pub is_nowhere: bool,
}

/// Every workload by its name, with the position of its source.
type Workloads<'a> = HashMap<&'a Text, Vec<(usize, &'a Id)>>;

fn workloads(sources: &[LoadedSource]) -> Workloads<'_> {
    let mut workloads = Workloads::default();
    for (position, source) in sources.iter().enumerate() {
        for object in source.objects.iter().filter(|object| object.is_scalable()) {
            let id = &object.meta.id;
            workloads.entry(&id.name).or_default().push((position, id));
        }
    }
    workloads
}

fn named_alike<'a>(workloads: &Workloads<'a>, id: &Id) -> Vec<(usize, &'a Id)> {
    let named = workloads.get(&id.name).into_iter().flatten();
    named
        .copied()
        .filter(|(_, other)| other.kind == id.kind)
        .collect()
}

fn named_by(object: &Object) -> Vec<&Id> {
    match &object.spec {
        Spec::Autoscaler(autoscaler) => vec![&autoscaler.target],
        Spec::Budget(budget) => budget.consumers.keys().collect(),
        Spec::Workload(workload) => workload.template_from.as_deref().into_iter().collect(),
        _ => Vec::new(),
    }
}

pub fn wanted(sources: &[LoadedSource]) -> Vec<Wanted> {
    let workloads = workloads(sources);
    let mut wanted = Vec::new();
    for (position, source) in sources.iter().enumerate() {
        for id in source.objects.iter().flat_map(|object| named_by(object)) {
            let mut homes = named_alike(&workloads, id);
            homes.retain(|(_, other)| other.may_share_namespace_with(id));
            let is_near =
                |(home, _): &(usize, &Id)| *home == position || sources[*home].root.is_none();
            wanted.push(Wanted {
                id: id.clone(),
                source: position,
                is_for_a_plain_file: source.root.is_none(),
                is_missing: !homes.iter().any(is_near),
                is_nowhere: homes.is_empty(),
            });
        }
    }
    wanted
}

/// What was not read, and so may hold a missing target.
pub struct Unread<'a> {
    pub failures: &'a [Failure],
    pub unrendered: &'a [Unrendered],
    /// The positions of the roots that were rendered only in part.
    pub partial_roots: &'a [usize],
}

pub fn whereabouts(
    wanted: &[Wanted],
    sources: &[LoadedSource],
    unread: &Unread,
) -> BTreeMap<Id, Whereabouts> {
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
            Whereabouts::Unread(place.into())
        } else if has_placeholder(id) || unsettled.iter().any(may_be_it) {
            Whereabouts::Unread("a manifest whose placeholders are yet to be filled in".into())
        } else {
            let mut others = named_alike(&workloads, id);
            others.retain(|(_, other)| !other.may_share_namespace_with(id));
            let Some((_, other)) = others.iter().max_by_key(|(home, _)| is_within_reach(*home))
            else {
                continue;
            };
            Whereabouts::Namespace(other.namespace.clone())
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
