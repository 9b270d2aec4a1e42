//! The autoscalers that a change adds, removes or edits, field by field.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use jsonptr::PointerBuf;
use serde::Serialize;
use serde_json::Value as Json;

use super::align::Aligned;
use super::unread::is_hidden_in;
use crate::model::id::Id;
use crate::model::loaded::{LoadedSource, folders_in_common};
use crate::model::object::{Object, Spec};
use crate::model::reference::Reference;
use crate::redact;
use crate::repository::Repository;
use crate::repository::render::helm::values::children;
use crate::text::{self, Text};

#[derive(Debug, Serialize)]
pub struct AutoscalerChange {
    pub object: Reference,
    /// Empty for plain files.
    pub roots: BTreeSet<Text>,
    pub change: Change,
    pub fields: Vec<FieldChange>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Change {
    Added,
    Removed,
    Changed,
}

/// A side is null where the field is absent.
#[derive(Debug, PartialEq, Serialize)]
pub struct FieldChange {
    pub name: String,
    pub before: Json,
    pub after: Json,
}

/// An autoscaler in one revision.
#[derive(Clone, Copy)]
struct Found<'a> {
    object: &'a Arc<Object>,
    /// Its workload, if that lies with it.
    target: Option<&'a Arc<Object>>,
    source: &'a LoadedSource,
    repository: &'a Repository,
}

pub fn that_change(
    earlier: &Aligned,
    before: &Repository,
    after: &Repository,
) -> Vec<AutoscalerChange> {
    let mut pairs = Vec::new();
    let (mut gone, mut come) = (BTreeMap::<_, Vec<_>>::new(), Vec::new());
    for [old, new] in earlier.pairs(&after.loaded_sources) {
        let mut old = autoscalers_in(&old, before);
        for (id, mut new) in autoscalers_in(&new, after) {
            let mut old = old.remove(id).unwrap_or_default();
            // Plain files may define one autoscaler for each environment. Those that stay as they are go first.
            new.retain(|it| {
                let same = old.iter().position(|other| other.digests() == it.digests());
                same.map(|at| old.remove(at)).is_none()
            });
            let both = old.len().min(new.len());
            pairs.extend(old.drain(..both).map(Some).zip(new.drain(..both).map(Some)));
            gone.entry(id).or_default().extend(old);
            come.extend(new);
        }
        for (id, old) in old {
            gone.entry(id).or_default().extend(old);
        }
    }
    for new in come {
        let same_name = gone.entry(&new.object.meta.id).or_default();
        let moved = same_name.iter().position(|old| old.may_run_with(&new));
        pairs.push((moved.map(|at| same_name.remove(at)), Some(new)));
    }
    let removed = gone
        .into_values()
        .flatten()
        .filter(|old| !is_hidden_in(after, old.source));
    pairs.extend(removed.map(|old| (Some(old), None)));

    let mut changes = BTreeMap::<Reference, Vec<AutoscalerChange>>::new();
    for change in pairs.into_iter().filter_map(|(old, new)| between(old, new)) {
        let of_object = changes.entry(change.object.clone()).or_default();
        match of_object
            .iter_mut()
            .find(|it| it.change == change.change && it.fields == change.fields)
        {
            Some(same) => same.roots.extend(change.roots),
            None => of_object.push(change),
        }
    }
    changes.into_values().flatten().collect()
}

fn autoscalers_in<'a>(
    sources: &[&'a LoadedSource],
    repository: &'a Repository,
) -> BTreeMap<&'a Id, Vec<Found<'a>>> {
    let objects = || {
        sources
            .iter()
            .flat_map(|source| source.objects.iter().map(move |it| (*source, it)))
    };
    let mut workloads = BTreeMap::<_, Vec<_>>::new();
    for (source, object) in objects().filter(|(_, it)| it.is_scalable()) {
        workloads
            .entry(&object.meta.id)
            .or_default()
            .push((source, object));
    }
    let mut all = BTreeMap::<_, Vec<_>>::new();
    for (source, object) in objects().filter(|(_, it)| it.defines_scaling()) {
        let named = workloads.get(object.checked_under()).into_iter().flatten();
        let nearest = named.max_by_key(|(other, _)| folders_in_common(&other.path, &source.path));
        let target = nearest.map(|(_, it)| *it);
        all.entry(&object.meta.id).or_default().push(Found {
            object,
            target,
            source,
            repository,
        });
    }
    all
}

fn between<'a>(mut old: Option<Found<'a>>, mut new: Option<Found<'a>>) -> Option<AutoscalerChange> {
    // Where a workload is found on one side only, or in another environment's file, its requests have not changed.
    if let (Some(old), Some(new)) = (&mut old, &mut new)
        && old.lies_with_its_target() != new.lies_with_its_target()
    {
        (old.target, new.target) = (None, None);
    }
    let found = new.or(old)?;
    let change = match (old, new) {
        (None, _) => Change::Added,
        (_, None) => Change::Removed,
        _ => Change::Changed,
    };
    let [before, after] = [old, new].map(|side| side.map_or(Vec::new(), |it| it.fields()));
    let value = |side: &[Field], name: &str| side.iter().find(|it| it.name == name).cloned();
    let mut fields = Vec::<FieldChange>::new();
    for Field { name, .. } in after.iter().chain(&before) {
        let (old, new) = (value(&before, name), value(&after, name));
        // Of an autoscaler that comes or goes, the bounds say enough.
        let is_of_interest = change == Change::Changed
            || ["minReplica", "maxReplica", "replicas."]
                .iter()
                .any(|it| name.starts_with(it));
        if is_of_interest && old != new && fields.iter().all(|it| it.name != *name) {
            let [before, after] = [old, new].map(|it| it.map_or(Json::Null, Field::shown));
            fields.push(FieldChange {
                name: name.clone(),
                before,
                after,
            });
        }
    }
    if change == Change::Changed && fields.is_empty() {
        return None;
    }
    Some(AutoscalerChange {
        object: Reference::to(found.object),
        roots: found.source.root_name().into_iter().collect(),
        change,
        fields,
    })
}

#[derive(Clone, PartialEq)]
struct Field {
    name: String,
    value: Json,
    is_private: bool,
}

impl Field {
    fn shown(self) -> Json {
        match self.value {
            _ if self.is_private => redact::HIDDEN.into(),
            Json::String(text) => redact::without_credentials(&text).into(),
            other => other,
        }
    }
}

impl Found<'_> {
    fn digests(&self) -> [Option<u64>; 2] {
        [Some(self.object), self.target].map(|it| Some(it?.meta.origin.0?.digest))
    }

    fn lies_with_its_target(&self) -> Option<bool> {
        Some(self.target?.meta.origin.0?.source == self.object.meta.origin.0?.source)
    }

    fn may_run_with(&self, other: &Found) -> bool {
        let (own, others) = (&self.source.destinations, &other.source.destinations);
        own == others || own.is_empty() || others.is_empty()
    }

    /// Its spec, the annotations that steer it, and the requests that its targets are percentages of.
    fn fields(&self) -> Vec<Field> {
        let mut manifest = self
            .repository
            .manifest_of(self.object)
            .map_or(Json::Null, |it| it.to_json());
        if let Some(job) = manifest
            .pointer_mut("/spec/jobTargetRef")
            .and_then(Json::as_object_mut)
        {
            job.remove("template");
        }
        let mut fields = Vec::new();
        add_leaves(&manifest["spec"], &mut Vec::new(), &mut fields);
        let mut add = |name: String, value: &Json| {
            if !value.is_null() {
                fields.push(Field {
                    name,
                    value: value.clone(),
                    is_private: false,
                });
            }
        };
        for (key, value) in children(&manifest["metadata"]["annotations"]) {
            if key.starts_with("autoscaling.") {
                add(key.into(), value);
            }
        }
        if let (Spec::Autoscaler(autoscaler), Some(target)) = (&self.object.spec, self.target)
            && let Spec::Workload(workload) = &target.spec
            && let Some((pod, manifest)) = workload
                .pod
                .as_ref()
                .zip(self.repository.manifest_of(target))
        {
            let manifest = manifest.to_json();
            for metric in autoscaler
                .resource_metrics()
                .filter(|it| it.percent().is_some())
            {
                for container in pod.running_containers() {
                    let at = pod.container_at(
                        container,
                        &format!("resources/requests/{}", metric.resource),
                    );
                    add(
                        format!("{} request of {}", metric.resource, container.name),
                        at.resolve(&manifest).unwrap_or(&Json::Null),
                    );
                }
            }
        }
        fields
    }
}

fn add_leaves(value: &Json, keys: &mut Vec<Text>, fields: &mut Vec<Field>) {
    for (key, child) in children(value) {
        keys.push(key);
        add_leaves(child, keys, fields);
        keys.pop();
    }
    if !value.is_object() && !value.is_array() && !value.is_null() {
        let path: Vec<_> = keys.iter().map(Text::as_str).collect();
        fields.push(Field {
            name: text::path(&PointerBuf::from_tokens(path.iter().copied())),
            value: value.clone(),
            is_private: redact::is_private(&path, value.to_string().trim_matches('"')),
        });
    }
}
