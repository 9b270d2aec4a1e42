//! Objects that are defined more than once: each definition is judged with its nearest neighbours.

use std::cmp::Reverse;
use std::path::Path;
use std::sync::Arc;

use foldhash::{HashMap, HashSet};

use super::checker::judged_under;
use crate::index::{Index, IndexKey, View};
use crate::model::id::Id;
use crate::model::kinds;
use crate::model::object::{Object, Spec};
use crate::rules::checks::duplicate_object;
use crate::rules::context::{Reported, Reporter};
use crate::rules::finding::Severity;
use crate::rules::settings::Settings;

type Definitions<'a> = Vec<&'a Arc<Object>>;

pub struct Duplicates<'a> {
    paths: &'a [&'a Path],
    /// Every definition of each repeated id, in the order read.
    by_id: HashMap<&'a Id, Definitions<'a>>,
    /// The repeated ids, by the id under which one of their definitions is judged.
    by_target: HashMap<&'a Id, Vec<&'a Id>>,
    /// The repeated ids that belong to no scale target, by the namespace that they govern. Budgets are under the empty one.
    surroundings: HashMap<&'a str, Vec<&'a Id>>,
}

impl<'a> Duplicates<'a> {
    pub fn among(objects: &'a [Arc<Object>], index: &Index, paths: &'a [&'a Path]) -> Self {
        let displaced = objects.iter().filter(|object| index.get(&object.meta.id).is_some_and(|kept| !Arc::ptr_eq(kept, object)));
        let repeated: HashSet<_> = displaced.map(|object| &object.meta.id).collect();
        let mut duplicates =
            Duplicates { paths, by_id: HashMap::default(), by_target: HashMap::default(), surroundings: HashMap::default() };
        for object in objects.iter().filter(|object| repeated.contains(&object.meta.id)) {
            let id = &object.meta.id;
            duplicates.by_id.entry(id).or_default().push(object);
            let governed = object.target().is_none().then(|| if kinds::NAMESPACE.is(id) { &id.name } else { &id.namespace });
            let lists = [
                Some(duplicates.by_target.entry(judged_under(object)).or_default()),
                governed.map(|name| duplicates.surroundings.entry(name.as_str()).or_default()),
            ];
            lists.into_iter().flatten().filter(|ids| !ids.contains(&id)).for_each(|ids| ids.push(id));
        }
        duplicates
    }

    /// The layers in which to judge `id`, one for each definition. `None` if nothing that it reads is repeated.
    pub fn scopes(&self, view: &View, id: &Id) -> Option<Vec<Index>> {
        let cluster_wide = self
            .surroundings
            .get("")
            .into_iter()
            .flatten()
            .filter(|other| !kinds::BUDGET.is(other) || view.claim(&view.scale_target(id), &other.name).is_some());
        let around: Vec<_> = self
            .surroundings
            .get(id.namespace.as_str())
            .filter(|_| !id.namespace.is_empty())
            .into_iter()
            .flatten()
            .chain(cluster_wide)
            .collect();
        if around.is_empty() && !self.by_target.contains_key(id) {
            return None;
        }
        let named = view
            .objects(&IndexKey::Naming(id.clone()))
            .into_iter()
            .filter(|object| object.target().is_some() && !self.by_id.contains_key(&object.meta.id));
        let repeated =
            self.by_target.get(id).into_iter().flatten().filter(|other| **other != id).flat_map(|other| &self.by_id[other]);
        let attached: Definitions = named.chain(repeated.copied().filter(|object| object.target() == Some(id))).collect();
        let own: Definitions = self.by_id.get(id).cloned().unwrap_or_else(|| view.object(id).into_iter().collect());

        let partner = |object: &Object| self.nearest(own.iter().copied(), object).map(Arc::as_ptr);
        let autoscalers = attached.iter().filter(|object| matches!(object.spec, Spec::Autoscaler(_)));
        let unpaired = own
            .iter()
            .filter(|definition| !autoscalers.clone().any(|autoscaler| partner(autoscaler) == Some(Arc::as_ptr(definition))));
        let scope = |anchor: &&Arc<Object>| {
            let mut layer = Index::default();
            let mut choose = |id: &Id, chosen: Option<&Arc<Object>>| {
                if chosen.map(Arc::as_ptr) != view.object(id).map(Arc::as_ptr) {
                    layer.set(id, chosen.cloned());
                }
            };
            for other in &around {
                choose(other, self.nearest(self.by_id[*other].iter().copied(), anchor));
            }
            let workload = self.nearest(own.iter().copied(), anchor);
            choose(id, workload);
            for other in attached.iter().map(|object| &object.meta.id) {
                let paired = attached
                    .iter()
                    .copied()
                    .filter(|object| object.meta.id == *other && partner(object) == workload.map(Arc::as_ptr));
                choose(other, self.nearest(paired, anchor));
            }
            layer
        };
        Some(autoscalers.clone().chain(unpaired).map(scope).collect())
    }

    /// The definition nearest to `anchor`: itself, then in its file, then by folder. Among equals the last wins, as in an apply.
    fn nearest<'d>(&self, definitions: impl Iterator<Item = &'d Arc<Object>>, anchor: &Object) -> Option<&'d Arc<Object>> {
        let path = |object: &Object| {
            object.meta.origin.0.and_then(|origin| self.paths.get(origin.source as usize).copied()).unwrap_or(Path::new(""))
        };
        definitions.max_by_key(|definition| {
            let shared = path(definition).components().zip(path(anchor).components()).take_while(|(a, b)| a == b).count();
            (std::ptr::eq(&***definition, anchor), shared, Reverse(path(definition).components().count()))
        })
    }

    /// Reports the differing definitions among those judged under `id`.
    pub fn report(&self, view: &View, id: &Id, settings: &Settings, reported: &mut Reported) {
        let rule = &duplicate_object::RULE;
        let digest = |object: &Object| object.meta.origin.0.map(|origin| origin.digest);
        for definitions in self
            .by_target
            .get(id)
            .into_iter()
            .flatten()
            .filter(|_| settings.rule(rule).severity != Severity::Off)
            .map(|other| &self.by_id[other])
        {
            let [first, rest @ ..] = &definitions[..] else { continue };
            for again in rest.iter().filter(|again| judged_under(again) == id && digest(again) != digest(first)) {
                let exemptable_on: Vec<_> = [*first, *again].into_iter().chain(view.scale_target(id).members()).collect();
                duplicate_object::report(
                    first,
                    again,
                    &mut Reporter {
                        rule,
                        settings,
                        object: again,
                        owner: &again.meta.id,
                        exemptable_on: &exemptable_on,
                        reported,
                    },
                );
            }
        }
    }
}
