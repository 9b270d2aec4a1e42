//! The workloads that autoscalers and budgets name, and whether they were found.

use foldhash::HashMap;

use crate::model::id::Id;
use crate::model::loaded::LoadedSource;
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

pub fn workloads(sources: &[LoadedSource]) -> Workloads<'_> {
    let mut workloads = Workloads::default();
    for (position, source) in sources.iter().enumerate() {
        for object in source.objects.iter().filter(|object| object.is_scalable()) {
            let id = &object.meta.id;
            workloads.entry(&id.name).or_default().push((position, id));
        }
    }
    workloads
}

pub fn named_alike<'a>(workloads: &Workloads<'a>, id: &Id) -> Vec<(usize, &'a Id)> {
    let named = workloads.get(&id.name).into_iter().flatten();
    named
        .copied()
        .filter(|(_, other)| other.kind == id.kind)
        .collect()
}

fn named_by(object: &Object) -> Vec<&Id> {
    match &object.spec {
        Spec::Autoscaler(autoscaler) => vec![&autoscaler.target],
        Spec::HttpScaler(scaler) => vec![&scaler.target],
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
