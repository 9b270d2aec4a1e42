//! Objects that are defined more than once: each definition is checked with its nearest neighbours.

use std::cmp::Reverse;
use std::path::Path;
use std::sync::Arc;

use foldhash::{HashMap, HashSet};

use crate::index::{Index, IndexKey, View};
use crate::model::id::Id;
use crate::model::kinds;
use crate::model::loaded::LoadedSource;
use crate::model::object::{Object, Spec};
use crate::rules::checks::duplicate_object;
use crate::rules::finding::Severity;
use crate::rules::reporter::{Reported, Reporter};
use crate::rules::settings::Settings;

type Definitions<'a> = Vec<&'a Arc<Object>>;

pub struct Duplicates<'a> {
    sources: &'a [LoadedSource],
    /// Every definition of each repeated id, in the order read.
    by_id: HashMap<&'a Id, Definitions<'a>>,
    /// The repeated ids, by the id under which one of their definitions is checked.
    by_target: HashMap<&'a Id, Vec<&'a Id>>,
    /// The repeated ids that apply to a whole namespace, such as a LimitRange's. Those for the whole cluster are under the empty name.
    by_namespace: HashMap<&'a str, Vec<&'a Id>>,
}

/// The definitions that bear on one scale target.
struct Candidates<'a> {
    id: &'a Id,
    /// Those of the scale target itself.
    own: Definitions<'a>,
    /// Those of its autoscalers, VPAs and whatever else names it.
    attached: Definitions<'a>,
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
        for object in objects {
            let id = &object.meta.id;
            if !repeated.contains(id) {
                continue;
            }
            duplicates.by_id.entry(id).or_default().push(object);
            push_once(
                duplicates
                    .by_target
                    .entry(object.checked_under())
                    .or_default(),
                id,
            );
            if object.applies_to_many() {
                let namespace = if kinds::NAMESPACE.is(id) {
                    &id.name
                } else {
                    &id.namespace
                };
                push_once(duplicates.by_namespace.entry(namespace).or_default(), id);
            }
        }
        duplicates
    }

    /// The layers in which to check `id`: one for each definition of an autoscaler, and one for each of its own definitions that
    /// no autoscaler pairs with. `None` if nothing that it reads is repeated.
    pub fn layers(&self, view: &View, id: &Id) -> Option<Vec<Index>> {
        let mut shared = self.shared_with(view, id);
        let own = match self.by_id.get(id) {
            Some(definitions) => definitions.clone(),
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
        let candidates = Candidates {
            id,
            own,
            attached: self.attached_to(view, id),
            shared,
        };

        let mut anchors: Definitions = candidates.attached.clone();
        anchors.retain(|object| matches!(object.spec, Spec::Autoscaler(_)));
        let paired: Vec<_> = anchors
            .iter()
            .map(|autoscaler| self.nearest(&candidates.own, autoscaler))
            .collect();
        for definition in &candidates.own {
            if !paired
                .iter()
                .any(|partner| is_same(*partner, Some(definition)))
            {
                anchors.push(definition);
            }
        }
        Some(
            anchors
                .iter()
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

    fn attached_to<'v>(&'v self, view: &View<'v>, id: &Id) -> Definitions<'v> {
        let mut attached = view.objects(&IndexKey::Naming(id.clone()));
        attached.retain(|object| {
            object.target().is_some() && !self.by_id.contains_key(&object.meta.id)
        });
        for other in self.by_target.get(id).into_iter().flatten() {
            if *other != id {
                attached.extend(
                    self.by_id[other]
                        .iter()
                        .filter(|object| object.target() == Some(id)),
                );
            }
        }
        attached
    }

    /// The layer that puts the definition nearest to `anchor` in the place of each candidate.
    fn layer_around(&self, anchor: &Object, candidates: &Candidates, view: &View) -> Index {
        let mut layer = Index::default();
        let mut choose = |id: &Id, chosen: Option<&Arc<Object>>| {
            if !is_same(chosen, view.object(id)) {
                layer.set(id, chosen.cloned());
            }
        };
        for id in &candidates.shared {
            choose(id, self.nearest(&self.by_id[*id], anchor));
        }
        let workload = self.nearest(&candidates.own, anchor);
        choose(candidates.id, workload);
        // An object that lies nearer to another definition of the workload belongs to that one.
        let mut paired = candidates.attached.clone();
        paired.retain(|object| is_same(self.nearest(&candidates.own, object), workload));
        for object in &candidates.attached {
            let id = &object.meta.id;
            let definitions: Definitions = paired
                .iter()
                .copied()
                .filter(|other| other.meta.id == *id)
                .collect();
            choose(id, self.nearest(&definitions, anchor));
        }
        layer
    }

    /// The definition nearest to `anchor`: itself, then in its file, then by folder. Among equals the last wins, as in an apply.
    fn nearest<'d>(
        &self,
        definitions: &[&'d Arc<Object>],
        anchor: &Object,
    ) -> Option<&'d Arc<Object>> {
        definitions.iter().copied().max_by_key(|definition| {
            let is_anchor = std::ptr::eq(Arc::as_ptr(definition), anchor);
            let path = self.path_of(definition).components();
            let in_common = path
                .clone()
                .zip(self.path_of(anchor).components())
                .take_while(|(a, b)| a == b);
            (is_anchor, in_common.count(), Reverse(path.count()))
        })
    }

    fn path_of(&self, object: &Object) -> &Path {
        LoadedSource::of(object, self.sources).map_or(Path::new(""), |source| &source.path)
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
            let [first, rest @ ..] = &self.by_id[other][..] else {
                continue;
            };
            for again in rest {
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

fn push_once<'a>(ids: &mut Vec<&'a Id>, id: &'a Id) {
    if !ids.contains(&id) {
        ids.push(id);
    }
}

/// Whether the two are one definition, and not merely equal.
fn is_same(a: Option<&Arc<Object>>, b: Option<&Arc<Object>>) -> bool {
    a.map(Arc::as_ptr) == b.map(Arc::as_ptr)
}
