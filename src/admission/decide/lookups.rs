//! Which objects to read by name for one write, and how the answers get into the cache.

use std::collections::BTreeSet;

use foldhash::{HashMap, HashSet};
use futures::{StreamExt, stream};

use super::verdict::Verdict;
use crate::admission::cluster::{ClusterError, LiveCluster, Lookup, Which};
use crate::admission::journal::pending::{Pending, PendingNeighbours};
use crate::admission::request::write::Write;
use crate::admission::state::{ClusterState, Observed};
use crate::index::{IndexKey, View};
use crate::model::amount::Amount;
use crate::model::id::Id;
use crate::model::kept::{self, Names};
use crate::model::kinds::{self, Kind};
use crate::model::object::Object;
use crate::model::raw::RawObject;
use crate::rules::finding::Finding;
use crate::text::Text;

/// Before a denial, this many of a budget's consumers are read by name.
const CONSUMERS_READ: usize = 16;
const READS_AT_ONCE: usize = 16;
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
    if after.has_default_claims() || !after.budgets_claimed(&target).is_empty() {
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

/// The reads without which the sum of a budget that `written` bears on would leave a consumer out. They get the ConfigMaps and the
/// numbers that the cache had no use for until now: for `written`, for what was stored a moment ago, and for the pending writes.
pub fn unread(
    state: &ClusterState,
    cache: &View,
    pending: &Pending,
    after: &View,
    written: &Object,
) -> Vec<Lookup> {
    let mut targets = after.targets_affected_by(written);
    targets.retain(|id| !after.budgets_claimed(&after.scale_target(id)).is_empty());
    if targets.is_empty() {
        return Vec::new();
    }
    let mut ids = Vec::new();
    for object in pending.newest() {
        let config_maps = object.config_maps().into_iter();
        ids.extend(config_maps.filter(|id| after.object(id).is_none()));
    }
    ids.truncate(CONSUMERS_READ);
    let mut lacking = after.lacking(targets, cache);
    // The request has the whole of its own object, as it was and as it will be.
    lacking.retain(|(id, _)| *id != written.meta.id || is_from_the_cache(written));
    lacking.extend(pending.lacking.iter().cloned());
    lacking.extend(state.unread().take(CONSUMERS_READ));
    by_name(state, &ids).chain(for_variables(lacking)).collect()
}

/// A write to `/scale` takes all but its count from there.
fn is_from_the_cache(written: &Object) -> bool {
    !kept::dropped(written).is_empty()
}

/// The reads that get these variables of each object into the cache.
pub fn for_variables(lacking: Vec<(Id, Names)>) -> impl Iterator<Item = Lookup> {
    let lookup = |(id, variables)| {
        Some(Lookup {
            variables,
            ..Lookup::of(&id)?
        })
    };
    lacking.into_iter().filter_map(lookup)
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

/// The objects that `findings` depend on, with the largest consumers of their budgets.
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
            .0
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
                .is_some_and(|claim| claim.amount().and_then(Amount::typed).is_none())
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
    total.consumers > total.largest.0.len().min(CONSUMERS_READ)
}

/// The LimitRanges of a namespace. An error can depend on there being none, so they have no name to read by.
pub fn limit_ranges(namespace: &Text) -> Lookup {
    Lookup {
        kind: &kinds::LIMIT_RANGE,
        namespace: namespace.clone(),
        which: Which::Labelled(Vec::new()),
        variables: Names::new(),
    }
}

/// Makes each read once, and gives its answer.
pub async fn refresh_all(
    cluster: &impl LiveCluster,
    lookups: impl IntoIterator<Item = Lookup>,
) -> HashMap<Lookup, Result<Vec<RawObject>, ClusterError>> {
    let reads = stream::iter(HashSet::from_iter(lookups)).map(|lookup| async move {
        let answer = refresh(cluster, &lookup).await;
        (lookup, answer)
    });
    reads.buffer_unordered(READS_AT_ONCE).collect().await
}

/// Makes one read and returns its objects. Those of a watched kind also go into the cache.
async fn refresh(
    cluster: &impl LiveCluster,
    lookup: &Lookup,
) -> Result<Vec<RawObject>, ClusterError> {
    let kind = lookup.kind;
    let named = match &lookup.which {
        Which::Named(name) => Some(kind.id(&lookup.namespace, name)),
        Which::Labelled(_) => None,
    };
    if let Some(id) = &named
        && (*kind == kinds::CONFIG_MAP || !lookup.variables.is_empty())
    {
        cluster.update_state(|state| {
            state
                .wanted
                .expect(id.clone(), &lookup.variables, state.updated_at)
        });
    }
    let began = cluster.with_state(|state| state.moment());
    let found = cluster.read(lookup).await?;
    let observed: Vec<_> = found.iter().map(|raw| Observed::of(kind, raw)).collect();

    let lagging_at = cluster.update_state(|state| {
        let watch = state.watch(kind)?;
        let mut is_news = false;
        // That a ConfigMap was not kept says nothing about the watch.
        let was_kept = *kind != kinds::CONFIG_MAP
            || named.as_ref().is_some_and(|id| state.uid_of(id).is_some());
        for id in known_under(state, lookup) {
            if observed.iter().all(|object| object.id != id) {
                is_news |= state.observe_absence(&id, began);
            }
        }
        if let Some(id) = &named
            && observed.is_empty()
        {
            state.wanted.unread.remove(id);
        }
        for object in observed {
            is_news |= state.observe_read(object, began);
        }
        (is_news && was_kept).then_some(watch.position)
    });
    // A watch that has missed this change may be missing others.
    if let Some(position) = lagging_at {
        cluster.expect_version(kind, position + 1);
    }
    Ok(found)
}

/// Those that the read must find, unless they are gone.
fn known_under(state: &ClusterState, lookup: &Lookup) -> Vec<Id> {
    match &lookup.which {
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
    }
}
