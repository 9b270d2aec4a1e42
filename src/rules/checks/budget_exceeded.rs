//! Maximum replicas break a declared budget.

use crate::index::ScaleTarget;
use crate::model::Replicas;
use crate::model::budget::RESERVATION_LASTS;
use crate::model::declarations::MAX_REPLICAS;
use crate::model::field::Edit;
use crate::rules::prelude::*;
use crate::rules::support::budget_share::{self, BudgetShare, replicas_at};
use crate::rules::support::replica_limits::ceilings;

pub static RULE: Rule = Rule {
    id: Text::new_static("budget-exceeded"),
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
    admission: AtAdmission::DenyIfNewOrWorse,
    checks: &[Check::ScaleTarget(check)],
};

fn check<'a>(cx: &Context<'a>, resolved: &ResolvedTarget<'a>, reporter: &mut Reporter) {
    check_ceiling(cx, &resolved.target, reporter);
    for share in budget_share::of(cx, &resolved.target, reporter) {
        if !share.budget.admits(&resolved.target.id.namespace) {
            report_outsider(&share, reporter);
        } else if share.own() > share.room() {
            report_overspending(&share, reporter);
        } else if share.total.unknown > 0 {
            reporter.unchecked(format!(
                "the sum for {} leaves out a consumer whose pods no manifest counts",
                share.budget.id().name
            ));
        }
    }
}

/// Lowering the maximum is plainly right only where one autoscaler sets it and stays valid.
fn lower_to(target: &ScaleTarget, replicas: Replicas) -> Option<Edit> {
    let [autoscaler] = target.autoscalers[..] else {
        return None;
    };
    (replicas >= autoscaler.min.max(1)
        && autoscaler.errors.is_empty()
        && target.most_replicas() == Some(autoscaler.max))
    .then(|| autoscaler.max_at.set(replicas))
}

fn check_ceiling<'a>(cx: &Context<'a>, target: &ScaleTarget<'a>, reporter: &mut Reporter) {
    let Some(replicas) = target.most_replicas() else {
        return;
    };
    let broken: Vec<_> = ceilings(cx, target)
        .filter(|(limit, _)| replicas > *limit)
        .collect();
    let Some(&(limit, declarer)) = broken.iter().min_by_key(|(limit, _)| *limit) else {
        return;
    };
    let Some((at, field)) = replicas_at(target, format!("{replicas} is more than {limit}")) else {
        return;
    };
    let message = format!(
        "{} can run {replicas} replicas, but {} allows {limit}",
        target.id.name, declarer.meta.id
    );
    let finding = reporter.report(at, message, format!("set {field} to {limit} or less"));
    if broken
        .iter()
        .any(|(_, declarer)| declarer.applies_to_many())
    {
        finding.basis(Basis::SharedLimit);
    }
    finding
        .subject(MAX_REPLICAS)
        .magnitude(replicas)
        .add_related([FieldRef::new(
            declarer,
            field::annotation(MAX_REPLICAS),
            "declared here",
        )])
        .fix(lower_to(target, limit));
}

fn report_outsider(share: &BudgetShare, reporter: &mut Reporter) {
    let (id, budget) = (&share.target.id, share.budget);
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
    let finding = reporter.report(share.claim_at(), message, help);
    finding.basis(Basis::SharedLimit);
    finding
        .subject(budget.id().name.clone())
        .magnitude(share.own());
    finding
        .add_related([FieldRef::new(
            budget.object,
            field::pointer("spec/namespaces"),
            "only these may claim",
        )])
        .add_related(replicas_at(share.target, "its replicas").map(|(at, _)| at));
}

fn report_overspending(share: &BudgetShare, reporter: &mut Reporter) {
    let Some((at, field)) = replicas_at(share.target, share.product(share.replicas, "replica"))
    else {
        return;
    };
    let (fit, in_rollout) = (share.pods_that_fit(), share.replicas_that_fit_a_rollout());
    let (budget, mut ways) = (share.budget, Vec::new());
    if fit > 0 {
        let rollout = if (1..fit).contains(&in_rollout) {
            format!(" ({in_rollout} to stay within it during a rollout)")
        } else {
            String::new()
        };
        let minimum = if share
            .target
            .largest_autoscaler()
            .is_some_and(|autoscaler| autoscaler.min > fit)
        {
            " and lower the minimum with it"
        } else {
            ""
        };
        ways.push(format!("set {field} to {fit} or less{rollout}{minimum}"));
    }
    if let each @ 1.. = share.room() / i128::from(share.replicas) {
        ways.push(format!("use {each} {} a replica", budget.unit));
    }
    let others = share
        .total
        .largest
        .iter()
        .filter(|(id, amount)| *id != share.target.id && *amount > 0)
        .take(3);
    let others: Vec<_> = others
        .map(|(id, amount)| format!("{} has {amount}", id.path()))
        .collect();
    if !others.is_empty() {
        ways.push(format!(
            "lower another consumer first ({})",
            others.join(", ")
        ));
    }
    if fit == 0 {
        ways.push(format!(
            "raise the capacity to {}",
            share.own() + share.others() + i128::from(budget.reserved)
        ));
    }
    if share.held > 0 {
        ways.insert(0, format!("retry in {RESERVATION_LASTS} s ({} are reserved for writes that were admitted just now, and lapse if never stored)", share.held));
    }
    let finding = reporter.report(at, share.overspent(share.own(), ""), ways.join(", or "));
    finding.basis(Basis::SharedLimit);
    finding
        .subject(budget.id().name.clone())
        .magnitude(share.own())
        .add_related(share.fields())
        .fix(lower_to(share.target, fit));
}
