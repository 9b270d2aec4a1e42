//! Maximum replicas break a declared budget.

use std::sync::Arc;

use super::prelude::*;
use super::spending::{self, Spending, replicas_at};
use crate::index::Unit;
use crate::index::claims::UNCOUNTED;
use crate::model::Replicas;
use crate::model::budget::RESERVATION_LASTS;
use crate::model::declarations::MAX_REPLICAS;
use crate::model::object::Object;
use crate::model::slot::Edit;

pub static RULE: Rule = Rule {
    id: "budget-exceeded",
    severity: Severity::Error,
    summary: "Maximum replicas break a declared budget",
    page: r#"
Scaling out multiplies the load on whatever the pods call. A budget is a DownstreamBudget, which any number of workloads share,
or `scaleguard.dev/max-replicas` on the autoscaler, workload or Namespace, where the lowest counts.

A consumer's demand is its largest claim times its autoscaler's maximum (100 by default for KEDA), or times `spec.replicas`
or a Job's parallelism where there is no autoscaler. A DaemonSet's claim is unchecked. A claim from a namespace that the
budget does not list is reported, and takes no capacity. Worse: this consumer's own demand grows.

Bad:
```yaml
apiVersion: scaleguard.dev/v1alpha1
kind: DownstreamBudget
metadata: {name: orders-db}
spec: {capacity: 120, unit: connections}
---
kind: HorizontalPodAutoscaler
metadata: {annotations: {scaleguard.dev/uses: orders-db=20}}
spec: {maxReplicas: 12}
```

Good:
```yaml
apiVersion: scaleguard.dev/v1alpha1
kind: DownstreamBudget
metadata: {name: orders-db}
spec: {capacity: 120, unit: connections}
---
kind: HorizontalPodAutoscaler
metadata: {annotations: {scaleguard.dev/uses: orders-db=20}}
spec: {maxReplicas: 4}
```
"#,
    params: &[],
    symptom_of: &[],
    checks: &[Check::Unit(check)],
};

fn check<'a>(cx: &Context<'a>, scaled: &Scaled<'a>, sink: &mut Sink) {
    check_ceiling(cx, &scaled.unit, sink);
    for spending in spending::of(cx, &scaled.unit, sink) {
        if !spending.budget.admits(&scaled.unit.id.namespace) {
            report_outsider(&spending, sink);
        } else if spending.own() > spending.room() {
            report_overspending(&spending, sink);
        } else if spending.sum.total(UNCOUNTED) > 0 {
            sink.unchecked(format!(
                "the sum for {} leaves out a consumer whose pods no manifest counts",
                spending.budget.id().name
            ));
        }
    }
}

/// Every `max-replicas` that binds the unit. A Namespace's binds only autoscalers.
pub fn ceilings<'a>(cx: &Context<'a>, unit: &Unit<'a>) -> impl Iterator<Item = (Replicas, &'a Arc<Object>)> {
    let namespace = cx.view.namespace(&unit.id.namespace).filter(|_| !unit.autoscalers.is_empty());
    unit.declarers()
        .chain(namespace.map(|namespace| namespace.object))
        .filter_map(|object| Some((object.meta.declared.max_replicas?, object)))
}

/// The most replicas that every declared budget allows. One that was not found allows no more than there are.
pub fn most_allowed<'a>(cx: &Context<'a>, unit: &Unit<'a>) -> Option<Replicas> {
    let shares = cx.view.budgets_claimed(unit).into_iter().filter_map(|name| match spending::on(cx, unit, name)? {
        Ok(spending) if spending.budget.admits(&unit.id.namespace) => Some(spending.pods_that_fit()),
        _ => unit.most_replicas(),
    });
    ceilings(cx, unit).map(|(limit, _)| limit).chain(shares).min()
}

/// Lowering the maximum is plainly right only where one autoscaler sets it and stays valid.
fn lower_to(unit: &Unit, replicas: Replicas) -> Option<Edit> {
    let [autoscaler] = unit.autoscalers[..] else { return None };
    (replicas >= autoscaler.min.max(1) && autoscaler.faults.is_empty() && unit.most_replicas() == Some(autoscaler.max))
        .then(|| autoscaler.max_at.set(replicas))
}

fn check_ceiling<'a>(cx: &Context<'a>, unit: &Unit<'a>, sink: &mut Sink) {
    let Some(replicas) = unit.most_replicas() else { return };
    let broken: Vec<_> = ceilings(cx, unit).filter(|(limit, _)| replicas > *limit).collect();
    let Some(&(limit, declarer)) = broken.iter().min_by_key(|(limit, _)| *limit) else { return };
    let Some((at, field)) = replicas_at(unit, format!("{replicas} is more than {limit}")) else { return };
    let message = format!("{} can run {replicas} replicas, but {} allows {limit}", unit.id.name, declarer.meta.id);
    let finding = sink.report(at, message, format!("set {field} to {limit} or less"));
    finding.guarded = broken.iter().any(|(_, declarer)| declarer.target().is_none());
    finding
        .subject(MAX_REPLICAS)
        .magnitude(replicas)
        .see([Place::new(declarer, slot::annotation(MAX_REPLICAS), "declared here")])
        .fix(lower_to(unit, limit));
}

fn report_outsider(spending: &Spending, sink: &mut Sink) {
    let (id, budget) = (&spending.unit.id, spending.budget);
    let message = format!("{} claims {}, which does not admit namespace {}", id.name, budget.id().name, id.namespace);
    let help = format!("ask the budget's owner to add {} to spec.namespaces ({})", id.namespace, budget.namespaces.join(", "));
    let finding = sink.report(spending.claim_at(), message, help);
    finding.guarded = true;
    finding.subject(budget.id().name.clone()).magnitude(spending.own());
    finding
        .see([Place::new(budget.object, slot::pointer("spec/namespaces"), "only these may claim")])
        .see(replicas_at(spending.unit, "its replicas").map(|(at, _)| at));
}

fn report_overspending(spending: &Spending, sink: &mut Sink) {
    let Some((at, field)) = replicas_at(spending.unit, spending.product(spending.replicas, "replica")) else { return };
    let (fit, in_rollout) = (spending.pods_that_fit(), spending.replicas_that_fit_a_rollout());
    let (budget, mut ways) = (spending.budget, Vec::new());
    if fit > 0 {
        let rollout = if (1..fit).contains(&in_rollout) {
            format!(" ({in_rollout} to stay within it during a rollout)")
        } else {
            String::new()
        };
        let minimum = if spending.unit.widest().is_some_and(|autoscaler| autoscaler.min > fit) {
            " and lower the minimum with it"
        } else {
            ""
        };
        ways.push(format!("set {field} to {fit} or less{rollout}{minimum}"));
    }
    if let each @ 1.. = spending.room() / i128::from(spending.replicas) {
        ways.push(format!("use {each} {} a replica", budget.unit));
    }
    let others = spending.sum.largest.iter().filter(|(id, amount)| *id != spending.unit.id && *amount > 0).take(3);
    let others: Vec<_> = others.map(|(id, amount)| format!("{} has {amount}", id.path())).collect();
    if !others.is_empty() {
        ways.push(format!("lower another consumer first ({})", others.join(", ")));
    }
    if fit == 0 {
        ways.push(format!("raise the capacity to {}", spending.own() + spending.others() + i128::from(budget.reserved)));
    }
    if spending.held > 0 {
        ways.insert(0, format!("retry in {RESERVATION_LASTS} s ({} are reserved for writes that were admitted just now, and lapse if never stored)", spending.held));
    }
    let finding = sink.report(at, spending.overspent(spending.own(), ""), ways.join(", or "));
    finding.guarded = true;
    finding.subject(budget.id().name.clone()).magnitude(spending.own()).see(spending.places()).fix(lower_to(spending.unit, fit));
}
