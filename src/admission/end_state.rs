//! What a Helm release will make of the cluster, once Helm has written and deleted everything.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::before;
use super::release::Release;
use super::write::Write;
use crate::index::{Index, IndexKey, View};
use crate::model::declarations::Declarations;
use crate::model::id::Id;
use crate::model::kinds;
use crate::model::object::{Object, Spec};
use crate::model::pod::{Pod, Resources};
use crate::model::quantity::Amounts;
use crate::model::selector::Labels;
use crate::model::spec_error::UNKNOWN_FIELD;
use crate::model::workload::Workload;
use crate::rules::context::Environment;
use crate::text::Text;

pub struct EndState {
    /// The writes that change something that a rule reads.
    pub writes: Vec<Write>,
    /// What the previous revision had and this one drops, with the HPAs that KEDA generated for those.
    pub dropped: Vec<Arc<Object>>,
    /// Both of these, as a layer over the cluster.
    pub layer: Index,
}

impl EndState {
    pub fn of(release: &Release, cluster: &View, environment: &Environment) -> EndState {
        let mut writes = Vec::new();
        let read: BTreeSet<_> = release
            .objects
            .iter()
            .flat_map(Object::config_maps)
            .collect();
        for rendered in &release.objects {
            // The cluster's own copy of a ConfigMap that nothing reads is not kept, and no rule would read either.
            let id = &rendered.meta.id;
            if rendered.is_config_map() && !read.contains(id) && cluster.object(id).is_none() {
                continue;
            }
            let old = cluster.object(&rendered.meta.id);
            let new = as_it_will_be_stored(rendered, old.map(Arc::as_ref));
            // Without the stored objects of a kind, every fault in one would look new.
            if environment.reads_kind_of(&new.meta.id)
                && !old.is_some_and(|old| is_unchanged(&new, old))
            {
                writes.push(Write {
                    old: old.cloned(),
                    new: Arc::new(new),
                    user: release.user.clone(),
                    field_manager: Text::default(),
                    dry_run: false,
                    through_scale: false,
                    replaces_version: 0,
                });
            }
        }

        let rendered: BTreeSet<_> = release
            .objects
            .iter()
            .map(|object| &object.meta.id)
            .collect();
        let mut dropped = Vec::new();
        for object in cluster.objects(&IndexKey::InRelease(release.id.clone())) {
            let id = &object.meta.id;
            let is_kept = object.meta.helm.as_ref().is_some_and(|helm| helm.is_kept);
            if !rendered.contains(id) && !is_kept && !kinds::JOB.is(id) {
                dropped.push(object.clone());
                dropped.extend(
                    cluster
                        .objects(&IndexKey::GeneratedBy(id.clone()))
                        .into_iter()
                        .cloned(),
                );
            }
        }
        let mut layer: Index = writes.iter().map(|write| write.new.clone()).collect();
        for object in &dropped {
            layer.set(&object.meta.id, None);
        }
        EndState {
            writes,
            dropped,
            layer,
        }
    }

    /// The part that would never be denied on its own: facts, first declarations and lower maximums. What it brings to light is not new.
    pub fn harmless_layer(&self, cluster: &View) -> Index {
        let mut layer = Index::default();
        for write in &self.writes {
            let keeps_declarations = write
                .old
                .as_ref()
                .is_some_and(|old| old.meta.declared == write.new.meta.declared);
            if write.new.only_states_facts()
                || (write.only_lowers_the_maximum() && keeps_declarations)
            {
                layer.insert(write.new.clone());
            } else if let Some(old) = before::with_new_declarations(cluster, write) {
                layer.insert(old);
            }
        }
        for object in self
            .dropped
            .iter()
            .filter(|object| object.only_states_facts())
        {
            layer.set(&object.meta.id, None);
        }
        layer
    }

    /// The stored objects that it changes or drops.
    pub fn replaced(&self) -> impl Iterator<Item = &Arc<Object>> {
        self.writes
            .iter()
            .filter_map(|write| write.old.as_ref())
            .chain(&self.dropped)
    }

    /// The scale targets whose findings it can change.
    pub fn targets(&self, after: &View) -> BTreeSet<Id> {
        let objects = self
            .writes
            .iter()
            .map(|write| &write.new)
            .chain(self.replaced());
        objects
            .flat_map(|object| after.targets_near(object))
            .collect()
    }
}

/// `None` if the stored object has a label that the chart does not render: Helm removes it only if an earlier revision set it.
fn labels_to_be_stored(rendered: &Object, stored: Option<&Object>) -> Option<Box<Labels>> {
    let mut labels = rendered.meta.labels.clone()?;
    labels.set("app.kubernetes.io/managed-by", "Helm");
    let Some(stored) = stored else {
        return Some(labels);
    };
    let mut stored_labels = stored.meta.labels.as_deref()?.0.iter();
    let renders_all = stored_labels.all(|(key, _)| labels.get(key).is_some());
    renders_all.then_some(labels)
}

/// Helm patches a stored object, and so leaves what others have added to it.
fn as_it_will_be_stored(rendered: &Object, stored: Option<&Object>) -> Object {
    let mut object = rendered.clone();
    // The API server converts old versions, and drops unknown fields.
    if let Some(kind) = kinds::of(&object.meta.id) {
        object.meta.api_version = kind.api_version().into();
    }
    object.retain_spec_errors(|error| error.problem != UNKNOWN_FIELD);
    object.meta.labels = labels_to_be_stored(rendered, stored);
    let Some(stored) = stored else { return object };
    object.meta.owner = stored.meta.owner.clone();
    object.meta.helm = stored.meta.helm.clone();
    if let Some(helm) = &stored.meta.helm {
        keep_declarations(
            Arc::make_mut(&mut object.meta.declared),
            &helm.others_declared,
        );
    }
    if let (Spec::Workload(workload), Spec::Workload(old)) = (&mut object.spec, &stored.spec) {
        if !workload.replicas_at.is_written() && !old.pinned {
            workload.replicas = old.replicas;
        }
        if let (Some(pod), Some(helm)) = (&mut workload.pod, &stored.meta.helm) {
            keep_resources(pod, &helm.others_resources);
            keep_variables(pod, old, &helm.others_variables);
        }
    }
    if let (Spec::ConfigMap(new), Spec::ConfigMap(old), Some(helm)) =
        (&mut object.spec, &stored.spec, &stored.meta.helm)
    {
        let is_kept = |key: &Text| helm.others_keys.contains(key) && new.get(key).is_none();
        let kept: Vec<_> = old
            .data
            .iter()
            .filter(|(key, _)| is_kept(key))
            .cloned()
            .collect();
        new.data.extend(kept);
        new.data.sort_by(|(a, _), (b, _)| a.cmp(b));
    }
    object
}

fn keep_declarations(declared: &mut Declarations, others: &Declarations) {
    if declared.uses.is_empty() {
        declared.uses = others.uses.clone();
    }
    declared.max_replicas = declared.max_replicas.or(others.max_replicas);
    declared.warm_up = declared.warm_up.or(others.warm_up);
    declared.ignore = declared.ignore.take().or(others.ignore.clone());
    declared.replaces = declared.replaces.take().or(others.replaces.clone());
}

fn keep_resources(pod: &mut Pod, others: &[(Text, Resources)]) {
    for container in &mut pod.containers {
        if let Some((_, kept)) = others.iter().find(|(name, _)| *name == container.name) {
            keep_amounts(&mut container.resources.requests, &kept.requests);
            keep_amounts(&mut container.resources.limits, &kept.limits);
        }
    }
}

fn keep_variables(pod: &mut Pod, stored: &Workload, others: &[(Text, Text)]) {
    for container in &mut pod.containers {
        let old = stored
            .pod
            .as_ref()
            .and_then(|pod| pod.container(&container.name)?.env.as_ref());
        for (name, from) in old.iter().flat_map(|env| &env.variables) {
            let is_rendered = container
                .env
                .iter()
                .flat_map(|env| &env.variables)
                .any(|(own, _)| own == name);
            if !is_rendered && others.contains(&(container.name.clone(), name.clone())) {
                container
                    .env
                    .get_or_insert_default()
                    .variables
                    .push((name.clone(), from.clone()));
            }
        }
    }
}

fn keep_amounts(amounts: &mut Amounts, others: &Amounts) {
    for (resource, amount) in &others.0 {
        if amounts.get(resource).is_none() {
            amounts.0.push((resource.clone(), *amount));
        }
    }
}

/// The API server writes out the defaults that a manifest omits, and that is no change.
fn is_unchanged(new: &Object, stored: &Object) -> bool {
    let mut new = new.clone();
    match (&mut new.spec, &stored.spec) {
        (Spec::Workload(new), Spec::Workload(stored)) => {
            new.replicas_at = stored.replicas_at.clone();
            new.pinned = stored.pinned;
        }
        (Spec::Autoscaler(new), Spec::Autoscaler(stored)) => {
            new.min_at = stored.min_at.clone();
            new.window_at = stored.window_at.clone();
        }
        _ => {}
    }
    new == *stored
}
