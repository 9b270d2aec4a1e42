//! Objects that are defined more than once: each definition is checked with its nearest neighbours.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use itertools::Itertools;

use super::nearest::Definitions;
use crate::index::{Index, IndexKey, View};
use crate::model::id::Id;
use crate::model::kinds;
use crate::model::loaded::LoadedSource;
use crate::model::object::{Object, Spec, address};
use crate::rules::checks::duplicate_object;
use crate::rules::finding::Severity;
use crate::rules::reporter::{Reported, Reporter};
use crate::rules::settings::Settings;

pub struct Duplicates<'a> {
    sources: &'a [LoadedSource],
    /// Every definition of each repeated id.
    by_id: HashMap<&'a Id, Definitions<'a>>,
    /// The repeated ids, by the id under which one of their definitions is checked.
    by_target: HashMap<&'a Id, BTreeSet<&'a Id>>,
    /// The repeated ids that apply to a whole namespace, such as a LimitRange's. Those for the whole cluster are under the empty name.
    by_namespace: HashMap<&'a str, BTreeSet<&'a Id>>,
}

/// The definitions that bear on one scale target.
struct Candidates<'a> {
    id: &'a Id,
    /// Those of the scale target itself.
    own: Definitions<'a>,
    /// Those of its autoscalers, VPAs and whatever else names it: by id, and then by the address of the own definition that they lie nearest to.
    attached: BTreeMap<&'a Id, HashMap<Option<usize>, Definitions<'a>>>,
    /// The repeated ids that apply to its whole namespace or cluster.
    shared: Vec<&'a Id>,
}

impl<'a> Duplicates<'a> {
    pub fn among(objects: &'a [Arc<Object>], index: &Index, sources: &'a [LoadedSource]) -> Self {
        // The index holds only the last definition of each id.
        let is_displaced = |object: &&Arc<Object>| {
            index
                .get(&object.meta.id)
                .is_some_and(|kept| !Arc::ptr_eq(kept, object))
        };
        let repeated: HashSet<_> = objects
            .iter()
            .filter(is_displaced)
            .map(|object| &object.meta.id)
            .collect();

        let mut duplicates = Duplicates {
            sources,
            by_id: HashMap::default(),
            by_target: HashMap::default(),
            by_namespace: HashMap::default(),
        };
        let mut by_id = HashMap::<_, Vec<_>>::default();
        for object in objects {
            let id = &object.meta.id;
            if !repeated.contains(id) {
                continue;
            }
            by_id.entry(id).or_default().push(object);
            duplicates
                .by_target
                .entry(object.checked_under())
                .or_default()
                .insert(id);
            if object.applies_to_many() {
                let namespace = if kinds::NAMESPACE.is(id) {
                    &id.name
                } else {
                    &id.namespace
                };
                duplicates
                    .by_namespace
                    .entry(namespace)
                    .or_default()
                    .insert(id);
            }
        }
        duplicates.by_id.extend(
            by_id
                .into_iter()
                .map(|(id, all)| (id, Definitions::of(all, sources))),
        );
        duplicates
    }

    /// The layers in which to check `id`: one for each definition of an autoscaler, and one for each of its own definitions that
    /// no autoscaler pairs with. `None` if nothing that it reads is repeated.
    pub fn layers(&self, view: &View, id: &Id) -> Option<Vec<Index>> {
        if self.by_id.is_empty() {
            return None;
        }
        let mut shared = self.shared_with(view, id);
        let own = match self.by_id.get(id) {
            Some(definitions) => definitions.all.clone(),
            None => view.object(id).into_iter().collect(),
        };
        let referenced = own
            .iter()
            .flat_map(|definition| [definition.config_maps(), definition.volume_claims()]);
        for referenced in referenced.flatten() {
            shared.extend(
                self.by_id
                    .get_key_value(&referenced)
                    .map(|(repeated, _)| *repeated),
            );
        }
        if shared.is_empty() && !self.by_target.contains_key(id) {
            return None;
        }
        let own = Definitions::of(own, self.sources);
        let attached = self.attached_to(view, id);

        let mut anchors = attached.clone();
        anchors.retain(|object| matches!(object.spec, Spec::Autoscaler(_)));
        let paired: HashSet<_> = anchors
            .iter()
            .filter_map(|autoscaler| own.nearest(autoscaler))
            .map(address)
            .collect();
        let unpaired = own
            .all
            .iter()
            .filter(|definition| !paired.contains(&address(definition)));
        // Identical copies in one file would give the same findings.
        anchors.extend(unpaired.unique_by(|definition| {
            let origin = definition.meta.origin.0;
            origin
                .map(|origin| (origin.source, origin.digest))
                .ok_or(address(definition))
        }));

        // An object that lies nearer to another definition of the workload belongs to that one.
        let mut candidates = Candidates {
            id,
            own,
            attached: BTreeMap::new(),
            shared,
        };
        let groups = attached.into_iter().into_group_map_by(|object| {
            (&object.meta.id, candidates.own.nearest(object).map(address))
        });
        for ((id, workload), all) in groups {
            candidates
                .attached
                .entry(id)
                .or_default()
                .insert(workload, Definitions::of(all, self.sources));
        }
        // Autoscalers that are each defined once and lie near the same definitions would all get the same layer.
        let repeated: Vec<_> = candidates
            .attached
            .iter()
            .filter(|(id, _)| self.by_id.contains_key(*id))
            .collect();
        let choices = |anchor: &&Arc<Object>| {
            let workload = candidates.own.nearest(anchor).map(address);
            let attached = repeated
                .iter()
                .filter_map(|(_, by_workload)| by_workload.get(&workload));
            let all = candidates
                .shared
                .iter()
                .map(|id| &self.by_id[*id])
                .chain(attached);
            let chosen: Vec<_> = all
                .filter_map(|definitions| definitions.nearest(anchor))
                .map(address)
                .collect();
            (workload, chosen)
        };
        let distinct = anchors.into_iter().unique_by(choices);
        Some(
            distinct
                .map(|anchor| self.layer_around(anchor, &candidates, view))
                .collect(),
        )
    }

    fn shared_with(&self, view: &View, id: &Id) -> Vec<&'a Id> {
        let mut shared = Vec::new();
        if !id.namespace.is_empty() {
            shared.extend(
                self.by_namespace
                    .get(id.namespace.as_str())
                    .into_iter()
                    .flatten(),
            );
        }
        for other in self.by_namespace.get("").into_iter().flatten() {
            if !kinds::BUDGET.is(other) || view.claim(&view.scale_target(id), &other.name).is_some()
            {
                shared.push(*other);
            }
        }
        shared
    }

    fn attached_to<'v>(&'v self, view: &View<'v>, id: &Id) -> Vec<&'v Arc<Object>> {
        let mut attached = view.objects(&IndexKey::Naming(id.clone()));
        attached.retain(|object| {
            object.target().is_some() && !self.by_id.contains_key(&object.meta.id)
        });
        for other in self.by_target.get(id).into_iter().flatten() {
            if *other != id {
                attached.extend(
                    self.by_id[other]
                        .all
                        .iter()
                        .filter(|object| object.target() == Some(id)),
                );
            }
        }
        attached
    }

    /// The layer that puts the definition nearest to `anchor` in the place of each candidate.
    fn layer_around(&self, anchor: &Arc<Object>, candidates: &Candidates, view: &View) -> Index {
        let mut layer = Index::default();
        let mut choose = |id: &Id, chosen: Option<&Arc<Object>>| {
            if chosen.map(address) != view.object(id).map(address) {
                layer.set(id, chosen.cloned());
            }
        };
        for id in &candidates.shared {
            choose(id, self.by_id[*id].nearest(anchor));
        }
        let workload = candidates.own.nearest(anchor);
        choose(candidates.id, workload);
        for (id, by_workload) in &candidates.attached {
            let paired = by_workload.get(&workload.map(address));
            choose(
                id,
                paired.and_then(|definitions| definitions.nearest(anchor)),
            );
        }
        layer
    }

    fn are_apart(&self, a: &Object, b: &Object) -> bool {
        let [a, b] = [a, b].map(|object| LoadedSource::of(object, self.sources));
        a.zip(b).is_some_and(|(a, b)| {
            duplicate_object::are_for_different_environments(&a.path, &b.path)
        })
    }

    /// Reports the differing definitions among those checked under `id`.
    pub fn report(&self, view: &View, id: &Id, settings: &Settings, reported: &mut Reported) {
        let Some(repeated) = self.by_target.get(id) else {
            return;
        };
        let rule = &duplicate_object::RULE.id;
        let rule_settings = settings.rule(rule);
        if rule_settings.severity == Severity::Off {
            return;
        }
        let digest = |object: &Object| object.meta.origin.0.map(|origin| origin.digest);
        for other in repeated {
            let all = &self.by_id[other].all;
            for again in all.iter().skip(1) {
                let first = all
                    .iter()
                    .find(|it| !self.are_apart(it, again))
                    .unwrap_or(again);
                if again.checked_under() != id || digest(again) == digest(first) {
                    continue;
                }
                if !duplicate_object::bears_on_autoscaling(view, again) {
                    continue;
                }
                let mut exemptable_on = vec![*first, *again];
                exemptable_on.extend(view.scale_target(id).members());
                let mut reporter = Reporter {
                    rule,
                    rule_settings,
                    object: again,
                    owner: &again.meta.id,
                    exemptable_on: &exemptable_on,
                    reported,
                };
                duplicate_object::report(first, again, &mut reporter);
            }
        }
    }
}
