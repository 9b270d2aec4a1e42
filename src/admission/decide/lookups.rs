//! Which objects to read by name for one write, and how the answers get into the cache.

use std::collections::BTreeSet;

use super::verdict::Verdict;
use crate::admission::cluster::{ClusterError, LiveCluster, Lookup, Which};
use crate::admission::journal::pending::{Pending, PendingNeighbours};
use crate::admission::request::write::Write;
use crate::admission::state::{ClusterState, Observed};
use crate::index::{IndexKey, View};
use crate::model::id::Id;
use crate::model::kinds::{self, Kind};
use crate::model::object::Object;
use crate::model::raw::RawObject;
use crate::rules::finding::Finding;
use crate::text::Text;

/// Before a denial, this many of a budget's consumers are read by name.
const CONSUMERS_READ: usize = 16;
/// The kinds that set nearly every consumer's replicas.
pub const CONSUMER_KINDS: [&Kind; 4] = [
    &kinds::HPA,
    &kinds::SCALED_OBJECT,
    &kinds::DEPLOYMENT,
    &kinds::STATEFUL_SET,
];

/// The objects that `written` names and that `after` lacks. They may have been created a moment ago.
pub fn missing(after: &View, written: &Object) -> Vec<Id> {
    let target = after.scale_target(written.checked_under());
    let mut named = vec![
        target.id.clone(),
        kinds::NAMESPACE.id("", &written.meta.id.namespace),
    ];
    named.extend(
        target
            .workload
            .and_then(|workload| workload.template_from.as_deref().cloned()),
    );
    named.extend(
        after
            .budgets_claimed(&target)
            .into_iter()
            .map(|name| kinds::BUDGET.id("", name)),
    );
    if !after.budgets_claimed(&target).is_empty() {
        named.extend(target.config_maps());
    }
    named.retain(|id| after.object(id).is_none());
    named
}

/// The autoscalers of a consumer whose `spec.replicas` is past their maximum. That counts if they were deleted a moment ago.
pub fn hiding_the_replicas(after: &View, written: &Object) -> Vec<Id> {
    let Some((replicas, _)) = written.replicas() else {
        return Vec::new();
    };
    let target = after.scale_target(&written.meta.id);
    if target.most_replicas() >= Some(replicas) || after.budgets_claimed(&target).is_empty() {
        return Vec::new();
    }
    let autoscalers = target.members().filter(|member| !member.is_scalable());
    autoscalers
        .map(|autoscaler| autoscaler.meta.id.clone())
        .collect()
}

/// The ConfigMaps without which the sum of a budget that `written` bears on would leave a consumer out: those of workloads
/// that were stored a moment ago, and those of pending writes, which another replica may have admitted.
pub fn unread_config_maps(
    state: &ClusterState,
    pending: &Pending,
    after: &View,
    written: &Object,
) -> Vec<Id> {
    let claims = |view: &View, object: &Object| {
        let targets = view.targets_affected_by(object);
        targets
            .iter()
            .any(|id| !view.budgets_claimed(&view.scale_target(id)).is_empty())
    };
    if !claims(after, written) {
        return Vec::new();
    }
    let mut ids = state.unread_config_maps();
    for object in pending.newest() {
        ids.extend(
            object
                .config_maps()
                .into_iter()
                .filter(|id| after.object(id).is_none()),
        );
    }
    ids.truncate(CONSUMERS_READ);
    ids
}

/// The objects that could lift the errors of `verdict`, if they have changed or gone since the watches last reported.
pub fn behind_errors(
    verdict: &Verdict,
    write: &Write,
    cache: &View,
    pending: &Pending,
    around: &PendingNeighbours,
) -> Vec<Id> {
    // The Namespace's labels choose the policy, and an owner may make this KEDA's own HPA.
    let mut ids = vec![kinds::NAMESPACE.id("", &write.id().namespace)];
    ids.extend(write.new.meta.owner.as_deref().cloned());
    ids.extend(around.objects.iter().cloned());
    ids.extend(behind(verdict.errors(), cache));
    for budget in verdict.budgets() {
        let changing: BTreeSet<_> = around.reserved.consumers_of(budget).collect();
        for consumer in changing.into_iter().take(CONSUMERS_READ) {
            ids.extend(pending.objects_of(consumer).cloned());
        }
    }
    ids.retain(|id| id != write.id());
    ids
}

/// The objects that `findings` rest on, with the largest consumers of their budgets.
pub fn behind<'a>(findings: impl Iterator<Item = &'a Finding>, cache: &View) -> Vec<Id> {
    let mut ids = Vec::new();
    for finding in findings {
        ids.extend(finding.fields().map(|field| field.id().clone()));
        ids.extend(
            finding
                .exemptable_on
                .iter()
                .map(|object| object.meta.id.clone()),
        );
    }
    let budgets: BTreeSet<_> = ids
        .iter()
        .filter(|id| kinds::BUDGET.is(id))
        .cloned()
        .collect();
    for budget in budgets {
        for (consumer, _) in cache
            .budget_total(&budget.name)
            .largest
            .iter()
            .take(CONSUMERS_READ)
        {
            let target = cache.scale_target(consumer);
            ids.extend(
                target
                    .annotated_objects()
                    .chain(target.lagging().map(|generated| generated.object))
                    .map(|object| object.meta.id.clone()),
            );
            if cache
                .claim(&target, &budget.name)
                .is_some_and(|claim| claim.bound_amount().is_some())
            {
                ids.extend(target.config_maps());
            }
        }
    }
    ids
}

/// The reads of those objects whose kinds the watches follow.
pub fn by_name(state: &ClusterState, ids: &[Id]) -> impl Iterator<Item = Lookup> {
    ids.iter()
        .filter_map(Lookup::of)
        .filter(|lookup| state.follows(lookup.kind))
}

/// Whether a budget has more consumers than are read by name.
pub fn has_unread_consumers(cache: &View, budget: &Text) -> bool {
    let total = cache.budget_total(budget);
    total.consumers > total.largest.len().min(CONSUMERS_READ)
}

/// The LimitRanges of a namespace. An error can rest on there being none, so they have no name to read by.
pub fn limit_ranges(namespace: &Text) -> Lookup {
    Lookup {
        kind: &kinds::LIMIT_RANGE,
        namespace: namespace.clone(),
        which: Which::Labelled(Vec::new()),
    }
}

/// Makes one read and returns its objects. Those of a watched kind also go into the cache.
pub async fn refresh(
    cluster: &impl LiveCluster,
    lookup: &Lookup,
) -> Result<Vec<RawObject>, ClusterError> {
    let kind = lookup.kind;
    // Only an object that was known before the read began is shown by it to be gone.
    let known = cluster.with_state(|state| known_under(state, lookup));
    let config_map = match &lookup.which {
        Which::Named(name) if *kind == kinds::CONFIG_MAP => Some(kind.id(&lookup.namespace, name)),
        _ => None,
    };
    if let Some(id) = &config_map {
        cluster.update_state(|state| state.config_maps.expect(id.clone(), state.updated_at));
    }
    let found = cluster.read(lookup).await?;
    let own_labels = cluster.with_state(|state| state.own_labels);
    let observed: Vec<_> = found
        .iter()
        .map(|raw| Observed::of(kind, raw, own_labels))
        .collect();

    let lagging_at = cluster.update_state(|state| {
        let watch = state.watch(kind)?;
        let mut is_news = false;
        // That a ConfigMap was not kept says nothing about the watch.
        let was_kept = config_map
            .as_ref()
            .is_none_or(|id| state.uid_of(id).is_some());
        if let Some(id) = &config_map {
            state.config_maps.unread.remove(id);
        }
        for (id, uid) in known {
            if state.uid_of(&id) == Some(&uid) && found.iter().all(|raw| raw.uid() != uid) {
                state.observe_deletion(&id, &uid, None);
                is_news = true;
            }
        }
        for object in observed {
            is_news |= state.observe(object);
        }
        (is_news && was_kept).then_some(watch.position)
    });
    // A watch that has missed this change may be missing others.
    if let Some(position) = lagging_at {
        cluster.expect_version(kind, position + 1);
    }
    Ok(found)
}

/// Each id with its uid.
fn known_under(state: &ClusterState, lookup: &Lookup) -> Vec<(Id, Text)> {
    let ids = match &lookup.which {
        Which::Named(name) => vec![lookup.kind.id(&lookup.namespace, name)],
        Which::Labelled(labels) if labels.is_empty() => {
            let key = IndexKey::All {
                kind: lookup.kind.name.into(),
                namespace: lookup.namespace.clone(),
            };
            View::of(&state.index)
                .objects(&key)
                .iter()
                .map(|object| object.meta.id.clone())
                .collect()
        }
        Which::Labelled(_) => Vec::new(),
    };
    ids.into_iter()
        .filter_map(|id| Some((id.clone(), state.uid_of(&id)?.clone())))
        .collect()
}
