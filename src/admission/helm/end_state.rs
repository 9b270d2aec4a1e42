//! What a Helm release will make of the cluster, once Helm has written and deleted everything.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::release::{Action, Release};
use crate::admission::decide::lookups;
use crate::admission::request::write::{Write, is_job_without_claim};
use crate::index::{Index, IndexKey, View};
use crate::model::autoscaler::AutoscalerKind;
use crate::model::declarations::Declarations;
use crate::model::id::Id;
use crate::model::kept;
use crate::model::kinds;
use crate::model::object::{Object, Spec};
use crate::model::pod::{Pod, Resources};
use crate::model::quantity::Amounts;
use crate::model::release::Membership;
use crate::model::selector::Labels;
use crate::model::spec_error::UNKNOWN_FIELD;
use crate::model::workload::Workload;
use crate::rules::context::Environment;
use crate::text::Text;

pub struct EndState {
    /// The writes that change something that a rule reads.
    pub writes: Vec<Write>,
    /// What the last deployed revision had and this one drops, with what KEDA generated for those.
    pub dropped: Vec<Arc<Object>>,
}

/// What becomes of the changes that others have made to a release's objects.
#[derive(Clone, Copy, PartialEq)]
enum OthersChanges {
    /// What they added stays, and what the chart sets is set again.
    Patched,
    /// `--force` replaces each object whole.
    Wiped,
    /// Client-side, a custom resource is patched only where the chart differs from its last revision, and that may be nowhere.
    LeftInCustomResources,
}

impl EndState {
    /// The states that the release may end in, the likeliest first. `left_behind` is what failed revisions have created.
    pub fn possible(
        release: &Release,
        cluster: &View,
        environment: &Environment,
        left_behind: &[Id],
    ) -> Vec<EndState> {
        let dropped = dropped(release, cluster, left_behind);
        let end_with = |others| EndState {
            writes: writes(release, cluster, environment, others),
            dropped: dropped.clone(),
        };
        let mut ends = vec![end_with(OthersChanges::Patched)];
        if release.is_server_side {
            return ends;
        }
        for end in [OthersChanges::LeftInCustomResources, OthersChanges::Wiped].map(end_with) {
            if !end.written().eq(ends[0].written()) {
                ends.push(end);
            }
        }
        ends
    }

    fn written(&self) -> impl Iterator<Item = &Arc<Object>> {
        self.writes.iter().map(|write| &write.new)
    }

    /// What it writes, as a layer over the cluster.
    pub fn layer(&self) -> Index {
        self.written().cloned().collect()
    }

    /// The objects that it names and that `after`, which has its layer, lacks.
    pub fn missing(&self, after: &View) -> Vec<Id> {
        let judged = self.written().filter(|object| !object.is_context_only());
        judged
            .flat_map(|object| lookups::missing(after, object))
            .collect()
    }

    /// The scale targets whose findings it can change.
    pub fn targets(&self, after: &View) -> BTreeSet<Id> {
        let replaced = self.writes.iter().filter_map(|write| write.old.as_ref());
        let objects = self.written().chain(replaced).chain(&self.dropped);
        objects
            .flat_map(|object| after.targets_near(object))
            .collect()
    }
}

fn writes(
    release: &Release,
    cluster: &View,
    environment: &Environment,
    others: OthersChanges,
) -> Vec<Write> {
    let mut writes = Vec::new();
    let read: BTreeSet<_> = release
        .objects
        .iter()
        .flat_map(Object::config_maps)
        .collect();
    for rendered in &release.objects {
        // The cluster's own copy of a ConfigMap that nothing reads is not kept, and no rule would read either.
        let id = &rendered.meta.id;
        let old = cluster.object(id);
        if rendered.is_config_map() && !read.contains(id) && old.is_none() {
            continue;
        }
        let new = as_it_will_be_stored(rendered, old.map(Arc::as_ref), others);
        // Without the stored objects of a kind, every fault in one would look new.
        if environment.reads_kind_of(id) && !old.is_some_and(|old| is_unchanged(&new, old)) {
            writes.push(Write {
                user: release.user.clone(),
                ..Write::proposed(old.cloned(), Arc::new(new))
            });
        }
    }
    writes
}

fn dropped(release: &Release, cluster: &View, left_behind: &[Id]) -> Vec<Arc<Object>> {
    let mut dropped = Vec::new();
    if release.action == Action::Install {
        return dropped;
    }
    let rendered: BTreeSet<_> = release
        .objects
        .iter()
        .map(|object| &object.meta.id)
        .collect();
    for object in cluster.objects(&IndexKey::InRelease(release.id.clone())) {
        let id = &object.meta.id;
        let is_kept = object.meta.helm.as_ref().is_some_and(|helm| helm.is_kept);
        if !rendered.contains(id)
            && !is_kept
            && !left_behind.contains(id)
            && !is_job_without_claim(object)
        {
            dropped.push(object.clone());
            dropped.extend(cluster.generated_by(id).into_iter().cloned());
        }
    }
    dropped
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

fn as_it_will_be_stored(
    rendered: &Object,
    stored: Option<&Object>,
    others: OthersChanges,
) -> Object {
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
    keep_status(&mut object, stored);
    if others == OthersChanges::Wiped {
        return object;
    }
    if let (Spec::Workload(workload), Spec::Workload(old)) = (&mut object.spec, &stored.spec)
        && !workload.replicas_at.is_written()
        && !old.pinned
    {
        workload.replicas = old.replicas;
    }
    let Some(helm) = &stored.meta.helm else {
        return object;
    };
    keep_additions(&mut object, stored, helm);
    if others == OthersChanges::LeftInCustomResources && helm.has_drifted {
        object.spec = stored.spec.clone();
    }
    object
}

/// No write of the object itself changes its status.
fn keep_status(object: &mut Object, stored: &Object) {
    match (&mut object.spec, &stored.spec) {
        (Spec::Autoscaler(new), Spec::Autoscaler(old)) => {
            if let (AutoscalerKind::ScaledObject(new), Some(old)) = (&mut new.kind, old.keda()) {
                new.status = old.status.clone();
            }
        }
        // A Job that has finished runs no pods.
        (Spec::Workload(new), Spec::Workload(old))
            if kinds::JOB.is(&stored.meta.id) && old.replicas == Some(0) =>
        {
            new.replicas = old.replicas;
        }
        _ => {}
    }
}

fn keep_additions(object: &mut Object, stored: &Object, helm: &Membership) {
    keep_declarations(
        Arc::make_mut(&mut object.meta.declared),
        &helm.others_declared,
    );
    match (&mut object.spec, &stored.spec) {
        (Spec::Workload(new), Spec::Workload(old)) => {
            if let Some(pod) = &mut new.pod {
                keep_resources(pod, &helm.others_resources);
                keep_variables(pod, old, &helm.others_variables);
            }
        }
        (Spec::ConfigMap(new), Spec::ConfigMap(old)) => {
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
        _ => {}
    }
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
    kept::drop_digits(&mut new, &kept::dropped(stored));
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
