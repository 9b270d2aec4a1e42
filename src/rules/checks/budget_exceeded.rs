//! At its maximum replicas, a workload exceeds a DownstreamBudget or a `max-replicas` annotation.

use crate::index::limits::LimitUse;
use crate::model::limit::{Limit, LimitKind};
use itertools::Itertools;

use crate::index::ScaleTarget;
use crate::index::bound::Bound;
use crate::index::budgets::{Claim, ClaimedBy};
use crate::index::numbers::NoNumber;
use crate::index::reserved::PENDING_FOR;
use crate::model::Replicas;
use crate::model::budget::Budget;
use crate::model::declarations::{MAX_REPLICAS, USES};
use crate::model::id::Id;
use crate::rules::finding::Identity;
use crate::rules::prelude::*;
use crate::rules::support::consumer::{self, Consumer, DemandUnknown, Exceeded, replicas_at};
use crate::rules::support::replica_limits::annotated_limits;

pub static RULE: Rule = Rule {
    id: Text::new_static("budget-exceeded"),
    severity: Severity::Error,
    summary: "Maximum replicas break a declared budget",
    page: r#"
Scaling out multiplies the load on whatever the pods call, such as a database. A *budget* says how
much that can take, in one of two forms:

- A DownstreamBudget object states a capacity, which any number of workloads share.
- The annotation `scaleguard.dev/max-replicas` limits the replicas directly. It can go on the
  autoscaler, the workload or the Namespace, and the lowest value applies.

A workload's *claim* on a DownstreamBudget is how much one pod uses. If it is declared in several
places, the largest counts. The workload's *demand* is its claim times its maximum replicas, and
the demands of all workloads together must fit. In the bad example, 20 connections x 12 replicas =
240, but the budget allows 120.

A claim can follow the variables that set the pool, as in `orders-db=env.DB_POOL * env.WORKERS`. The
finding then points at the variable. While its ConfigMap is not there, the claim is *unchecked*
(neither passed nor failed).

The maximum replicas are the autoscaler's, which for KEDA is 100 by default. Without an autoscaler
they are `spec.replicas`, a Job's `parallelism`, or a ScaledJob's `maxReplicaCount` times that. These
count where they are higher:

- `spec.replicas` while the ScaledObject is paused, and its `paused-replicas`.
- The count that `restoreToOriginalReplicaCount` would bring back.
- The maximum of KEDA's own HPA, until KEDA has lowered it.

No manifest says how many pods a DaemonSet runs, so its claim is unchecked.

With `overcommit`, the demands together may reach that many times the capacity. Any one workload at
its maximum must then still fit beside all others at their minimums. With `shares`, the demands in
some namespaces must also fit a capacity of their own. With `defaultPerReplica`, a workload that
`match` finds counts without a claim.

A DownstreamBudget can list the namespaces that may use it. A claim from any other is reported,
and takes none of the capacity.

An existing finding counts as worse when this workload's own demand grows, or for `max-replicas`
its maximum. Growth in the other workloads does not count. The webhook also compares the budget's
total, and denies only where that grows too.

Bad:
```yaml
apiVersion: scaleguard.dev/v1alpha1
kind: DownstreamBudget
metadata: {name: orders-db}
spec: {capacity: 120, unit: connections}
---
kind: Deployment
metadata: {annotations: {scaleguard.dev/uses: orders-db=20}}
---
kind: HorizontalPodAutoscaler
spec: {maxReplicas: 12}
```

Good:
```yaml
apiVersion: scaleguard.dev/v1alpha1
kind: DownstreamBudget
metadata: {name: orders-db}
spec: {capacity: 120, unit: connections}
---
kind: Deployment
metadata: {annotations: {scaleguard.dev/uses: orders-db=20}}
---
kind: HorizontalPodAutoscaler
spec: {maxReplicas: 4}
```
"#,
    needs: &[Fact::MaxReplicas, Fact::Budget],
    checks: &[
        Check::ScaleTarget(check_max_replicas),
        Check::ScaleTarget(check_downstream_budgets),
    ],
    ..DEFAULTS
};

/// How many of a budget's other consumers the help names.
const MOST_CONSUMERS_NAMED: usize = 3;

/// That of the finding which says that `consumer` does not fit `limit`.
pub fn identity(consumer: &Id, limit: &Limit) -> Identity {
    Identity {
        rule: RULE.id.clone(),
        owner: consumer.clone(),
        subject: limit.subject(),
    }
}

fn check_max_replicas<'a>(
    cx: &Context<'a>,
    resolved: &ResolvedTarget<'a>,
    reporter: &mut Reporter,
) {
    let target = &resolved.target;
    let Some(bound) = target.bound() else {
        if annotated_limits(cx, target).next().is_some() {
            reporter.unchecked(DemandUnknown::ReplicasUnknown(target.id.clone()).to_string());
        }
        return;
    };
    let replicas = bound.replicas;
    let exceeded: Vec<_> = annotated_limits(cx, target)
        .filter(|limit| replicas > limit.replicas)
        .collect();
    let Some(lowest) = exceeded.iter().min_by_key(|limit| limit.replicas) else {
        return;
    };
    let allowed = lowest.replicas;
    let at = replicas_at(bound, format!("{replicas} is more than {allowed}"));
    let message = format!(
        "{} can run {replicas} replicas, but {} allows {allowed}",
        target.id.name, lowest.declared_by.meta.id
    );
    let help = bound.remedy(allowed);
    let annotation = field::annotation(MAX_REPLICAS);
    let limit_at = FieldRef::new(lowest.declared_by, annotation, "declared here");
    let finding = reporter
        .report(at, message, help)
        .subject(MAX_REPLICAS)
        .magnitude(replicas)
        .add_related([limit_at])
        .fix(lower_maximum(target, allowed));
    if exceeded
        .iter()
        .any(|limit| limit.declared_by.applies_to_many())
    {
        finding.basis(Basis::SharedLimit);
    }
}

fn check_downstream_budgets<'a>(
    cx: &Context<'a>,
    resolved: &ResolvedTarget<'a>,
    reporter: &mut Reporter,
) {
    report_pending_values(cx, &resolved.target, reporter);
    for consumer in consumer::all(cx, &resolved.target, reporter) {
        if !consumer.is_admitted() {
            report_namespace_not_admitted(&consumer, reporter);
        } else if consumer.limits.iter().any(LimitUse::is_exceeded) {
            let exceeded = consumer.limits.iter().filter(|on| on.is_exceeded());
            for on in exceeded.unique_by(|on| on.limit.subject()) {
                report_exceeded(cx, &consumer, on, reporter);
            }
        } else if consumer.total.unknown > 0 {
            reporter.unchecked(format!(
                "the total of {} is at least {}: it leaves out a consumer whose replicas or claim are unknown",
                consumer.budget.id().name,
                consumer.total.sum.most
            ));
        }
    }
}

/// The journal keeps no value that no claim read when it was written. Neither that write nor a claim that arrives before it is stored
/// would be compared with the budget, so the claim must wait.
fn report_pending_values<'a>(cx: &Context<'a>, target: &ScaleTarget<'a>, reporter: &mut Reporter) {
    for name in cx.view.budgets_named(target) {
        for claim in cx.view.unresolved_claims(target, name) {
            if matches!(claim.reason, NoNumber::Pending(_))
                && cx.view.budget(name).is_some()
                && let Some(bound) = target.bound()
            {
                let message = format!(
                    "{} cannot be compared with {name} yet: {claim}",
                    target.id.name
                );
                reporter
                    .report(
                        replicas_at(bound, "its replicas"),
                        message,
                        "retry once that write is stored",
                    )
                    .basis(Basis::MissingObject)
                    .subject(format!("{name}/{}", claim.variable))
                    .magnitude(bound.replicas);
            }
        }
    }
}

fn report_namespace_not_admitted(consumer: &Consumer, reporter: &mut Reporter) {
    let id = &consumer.target.id;
    let budget = consumer.budget;
    let message = format!(
        "{} claims {}, which does not admit namespace {}",
        id.name,
        budget.id().name,
        id.namespace
    );
    let help = format!(
        "ask the budget's owner to add {} to spec.namespaces ({})",
        id.namespace,
        budget.namespaces.join(", ")
    );
    let pointer = field::pointer("spec/namespaces");
    let namespaces_at = FieldRef::new(budget.object, pointer, "only these may claim");
    reporter
        .report(consumer.claim_at(), message, help)
        .basis(Basis::SharedLimit)
        .subject(budget.id().name.clone())
        .magnitude(consumer.own_demand())
        .add_related([namespaces_at, replicas_at(consumer.bound, "its replicas")]);
}

fn report_exceeded<'a>(
    cx: &Context<'a>,
    consumer: &Consumer<'_, 'a>,
    on: &LimitUse,
    reporter: &mut Reporter,
) {
    let bound = if on.counts_the_maximum {
        consumer.bound
    } else {
        consumer.target.lower_bound(consumer.bound)
    };
    let arithmetic = consumer.demand_text(bound.replicas, "replica");
    let replicas_at = replicas_at(bound, &arithmetic);
    let message = consumer.exceeded_message(on, on.own, Exceeded::AtMaximum);
    let help = remedies(cx, consumer, on, bound).join(", or ");

    // A claim that follows a variable is pointed at there, since that is what someone raises without a thought of the budget.
    let mut fields = consumer.variables_at(cx.view);
    let mut fix = None;
    match fields.first_mut() {
        Some(variable) => variable.label += &format!(": {arithmetic}"),
        None if on.counts_the_maximum => {
            fix = lower_maximum(consumer.target, consumer.pods_that_fit())
        }
        None => {}
    }
    fields.extend([replicas_at, consumer.claim_at(), consumer.capacity_at(on)]);
    reporter
        .report(fields.remove(0), message, help)
        .basis(Basis::SharedLimit)
        .magnitude(on.own)
        .overspends(on.limit.clone(), on.total())
        .add_related(fields)
        .fix(fix);
}

/// What the user can do about an exceeded limit. `bound` has the replicas that it counts.
fn remedies(cx: &Context, consumer: &Consumer, on: &LimitUse, bound: Bound) -> Vec<String> {
    let mut remedies = Vec::new();
    if on.reserved > 0 {
        remedies.push(format!(
            "retry in {PENDING_FOR} s ({} are reserved for writes that were admitted just now, \
             and are freed if those are never stored)",
            on.reserved
        ));
    }
    let room = if on.counts_the_maximum {
        consumer.room()
    } else {
        on.room()
    };
    let pods = (room.max(0) / i128::from(consumer.claim.per_replica)) as Replicas;
    let has_room = pods >= bound.pods_each;
    if has_room && on.counts_the_maximum {
        remedies.push(fewer_replicas_remedy(consumer));
    } else if has_room {
        remedies.push(bound.remedy(pods));
    }
    remedies.extend(smaller_claim_remedy(
        consumer,
        room / i128::from(bound.replicas),
    ));
    remedies.extend(other_consumers_remedy(cx, consumer, on));
    if !has_room {
        remedies.push(larger_capacity_remedy(&consumer.budget, on));
    }
    remedies
}

fn smaller_claim_remedy(consumer: &Consumer, per_replica: i128) -> Option<String> {
    let (name, unit) = (&consumer.budget.id().name, &consumer.budget.unit);
    Some(match consumer.claim.by {
        ClaimedBy::Removed => format!(
            "claim {name}=0 if it no longer uses that, since its removed claim still counts"
        ),
        _ if per_replica <= 0 => return None,
        ClaimedBy::Amount(amount) if amount.typed().is_none() => {
            format!("lower {amount} to {per_replica}")
        }
        ClaimedBy::Amount(_) => format!("use {per_replica} {unit} per replica"),
        ClaimedBy::Pool => format!("lower its pool to {per_replica}"),
        ClaimedBy::Default => format!("claim {name}={per_replica} in {USES} if a pod uses no more"),
    })
}

fn other_consumers_remedy(cx: &Context, consumer: &Consumer, on: &LimitUse) -> Option<String> {
    match &on.limit.kind {
        LimitKind::Peak(_) if on.others == 0 => None,
        LimitKind::Peak(_) if on.counts_the_maximum => {
            Some("lower the minimum of another consumer first".into())
        }
        LimitKind::Peak(other) => Some(format!("lower the maximum of {} first", other.path())),
        LimitKind::Whole | LimitKind::Share(_) => {
            let others = largest_other_consumers(cx, consumer, &on.limit);
            (!others.is_empty())
                .then(|| format!("lower another consumer first ({})", others.join(", ")))
        }
    }
}

fn larger_capacity_remedy(budget: &Budget, on: &LimitUse) -> String {
    let available = match on.limit.kind {
        LimitKind::Share(_) => return format!("raise the share to {}", on.total()),
        LimitKind::Whole if budget.is_overcommitted() => {
            (on.total() as f64 / budget.overcommit).ceil() as i128
        }
        _ => on.total(),
    };
    format!(
        "raise the capacity to {}",
        available.saturating_add(budget.reserved.into())
    )
}

fn fewer_replicas_remedy(consumer: &Consumer) -> String {
    let fit = consumer.count_for(consumer.pods_that_fit());
    let mut remedy = consumer.bound.remedy(consumer.pods_that_fit());
    let fit_in_rollout = consumer.count_for(consumer.replicas_that_fit_a_rollout());
    if (1..fit).contains(&fit_in_rollout) {
        remedy += &format!(" ({fit_in_rollout} to stay within it during a rollout)");
    }
    if let Some(autoscaler) = consumer.target.largest_autoscaler()
        && autoscaler.min > fit
    {
        remedy += " and lower the minimum with it";
    }
    remedy
}

/// Each as `shop/api has 240`. One that is exempted, or whose claim was removed, is always named.
fn largest_other_consumers(cx: &Context, consumer: &Consumer, limit: &Limit) -> Vec<String> {
    let others = consumer.total.largest.apart_from(&consumer.target.id);
    let others = others.filter(|(id, demand)| *demand > 0 && limit.counts_the_maximum_of(id));
    let mut named = Vec::new();
    for (rank, (id, demand)) in others.enumerate() {
        let other = cx.view.scale_target(id);
        let budget = &consumer.budget.id().name;
        let longest = cx.settings.longest_exemptions.from_shared_limits;
        let has = format!("{} has {demand}", id.path());
        if let Some(until) = other.exemption_from(&RULE.id, cx.environment.now, longest) {
            named.push(format!(
                "{has} and is exempted until {}",
                until.strftime("%Y-%m-%d")
            ));
        } else if cx.view.claim(&other, budget).is_some_and(Claim::is_removed) {
            named.push(format!(
                "{has} from a removed claim, which {budget}=0 gives back"
            ));
        } else if rank < MOST_CONSUMERS_NAMED {
            named.push(has);
        }
    }
    named
}

/// A fix is offered only if a single autoscaler sets the maximum, and is valid with the lower one.
fn lower_maximum(target: &ScaleTarget, replicas: Replicas) -> Option<Edit> {
    let [autoscaler] = target.autoscalers[..] else {
        return None;
    };
    let sets_the_maximum = target.most_replicas() == Some(autoscaler.max);
    let stays_valid = autoscaler.errors.is_empty() && replicas >= autoscaler.min.max(1);
    if !sets_the_maximum || !stays_valid {
        return None;
    }
    Some(autoscaler.max_at.set(replicas))
}
