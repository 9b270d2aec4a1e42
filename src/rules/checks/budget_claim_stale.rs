//! A typed claim is lower than the pool that the workload really has, or a write removes a claim.

use crate::index::budgets::Claim;
use crate::model::declarations::USES;
use crate::rules::prelude::*;
use crate::rules::support::consumer::claim_at;

pub static RULE: Rule = Rule {
    id: Text::new_static("budget-claim-stale"),
    severity: Severity::Warning,
    summary: "A typed claim is lower than the workload's pool setting, or a write removes a claim",
    page: r#"
A claim that is typed as a number stays as it is when someone raises the connection pool. The
budget then counts less than the pods open. Bind the claim to the variable, and it cannot drift.

The pool is recognised by the name of its variable, such as `DB_POOL_SIZE` or
`SPRING_DATASOURCE_HIKARI_MAXIMUMPOOLSIZE`, or by an option in a connection string. The rule is
silent in these cases:

- The workload has no such setting, or several.
- Any of its claims on connections is bound to a variable, or is as large as the pool.
- The claim is 0, or the budget's `unit` is something other than connections.
- The pod runs PgBouncer, which replaces the pool.

For a budget with `spec.measure`, an audit with `--prometheus-url` also reads the pools that the pods
export. The rule then fires if those are larger together than all of the workload's claims on
connections, however the claims are written. That never denies a write.

The webhook also warns of a write that removes a claim, or that leaves it unchecked. It goes on
counting that claim for the policy's `revertWindow`. A claim of 0 gives the room back at once.

An existing finding counts as worse when the pool grows.

Bad:
```yaml
kind: Deployment
metadata: {annotations: {scaleguard.dev/uses: orders-db=5}}
spec: {template: {spec: {containers: [{name: app, env: [{name: DB_POOL_SIZE, value: "14"}]}]}}}
```

Good:
```yaml
kind: Deployment
metadata: {annotations: {scaleguard.dev/uses: orders-db=env.DB_POOL_SIZE}}
spec: {template: {spec: {containers: [{name: app, env: [{name: DB_POOL_SIZE, value: "14"}]}]}}}
```
"#,
    needs: &[Fact::Budget],
    checks: &[
        Check::ScaleTarget(check_pool),
        Check::ScaleTarget(check_measured_pool),
        Check::ScaleTarget(check_removed),
    ],
    ..DEFAULTS
};

fn check_pool<'a>(cx: &Context<'a>, resolved: &ResolvedTarget<'a>, reporter: &mut Reporter) {
    let target = &resolved.target;
    let mut claims: Vec<(&Text, Claim)> = Vec::new();
    for name in cx.view.budgets_named(target) {
        if cx
            .view
            .budget(name)
            .is_some_and(|budget| !budget.may_count_connections())
        {
            continue;
        }
        if target
            .amounts_claimed(cx.view, name)
            .any(|(amount, _)| amount.typed().is_none())
        {
            return;
        }
        let declared = cx
            .view
            .claim(target, name)
            .filter(|claim| claim.amount().is_some());
        claims.extend(declared.map(|claim| (name, claim)));
    }
    // The pool is for one of the budgets, and nothing says which. The largest claim is the likeliest.
    let Some((budget, claim)) = claims
        .into_iter()
        .max_by_key(|(_, claim)| claim.per_replica)
    else {
        return;
    };
    let Some(pool) = cx
        .view
        .only_pool(target)
        .filter(|pool| (1..pool.size).contains(&claim.per_replica))
    else {
        return;
    };
    let message = format!(
        "{} claims {} of {budget} per replica, but {} gives it a pool of {}",
        target.id.name, claim.per_replica, pool.name, pool.size
    );
    let help = if claim.declared_by.applies_to_many() {
        format!(
            "set perReplicaFrom: {} in the budget's entry for it",
            pool.claim
        )
    } else {
        format!(
            "claim the pool itself with {USES}: \"{budget}={}\"",
            pool.claim
        )
    };
    let pool_at = FieldRef::new(
        pool.found.object,
        pool.found.pointer(),
        format!("a pool of {}", pool.size),
    );
    let is_the_only_claim = claim.declared_by.meta.declared.uses.len() == 1;
    let edit = Edit::replace(field::annotation(USES), format!("{budget}={}", pool.claim));
    reporter
        .report(claim_at(claim, &target.id), message, help)
        .fix((is_the_only_claim && !claim.declared_by.applies_to_many()).then_some(edit))
        .subject(budget.clone())
        .magnitude(pool.size)
        .add_related([pool_at]);
}

fn check_measured_pool<'a>(
    cx: &Context<'a>,
    resolved: &ResolvedTarget<'a>,
    reporter: &mut Reporter,
) {
    let target = &resolved.target;
    let mut measured = cx.environment.measurements.iter();
    let Some((budget, pool)) =
        measured.find_map(|(name, it)| Some((name, *it.pools.get(&target.id)?)))
    else {
        return;
    };
    // No label says which database a pool is for, so all pools are held against all claims.
    let mut names = cx.view.budgets_claimed(target);
    names.retain(|name| {
        cx.view
            .budget(name)
            .is_none_or(|it| it.may_count_connections())
    });
    let claimed: i64 = names
        .iter()
        .filter_map(|name| Some(cx.view.claim(target, name)?.per_replica))
        .sum();
    // A pooler in the pod stands between the pool and the server.
    let has_a_pooler = target.template().is_some_and(|(_, pod)| pod.has_pooler);
    let is_said = reporter
        .reported
        .findings
        .iter()
        .any(|it| it.rule == RULE.id && it.owner == target.id && it.magnitude >= pool.into());
    let Some(claim) = cx
        .view
        .claim(target, budget)
        .filter(|_| (1..pool).contains(&claimed) && !has_a_pooler && !is_said)
    else {
        return;
    };
    let message = format!(
        "{} claims {} of {budget} per replica, but its pods report a pool of {pool}",
        target.id.name, claim.per_replica
    );
    let help = format!(
        "claim {}, or make the pool smaller",
        pool - claimed + claim.per_replica
    );
    reporter
        .report(claim_at(claim, &target.id), message, help)
        .subject(format!("{budget}/measured"))
        .magnitude(pool);
}

fn check_removed(cx: &Context, resolved: &ResolvedTarget, reporter: &mut Reporter) {
    let id = &resolved.target.id;
    for (removed, by) in &cx.environment.removed_claims {
        if removed.consumer != *id || removed.per_replica == 0 {
            continue;
        }
        let budget = &removed.budget;
        let at = FieldRef::new(by, field::annotation(USES), "no longer declared");
        let message = format!(
            "{} claimed {} of {budget} per replica, and after this change it has no claim that can be read",
            id.name, removed.per_replica
        );
        let help = format!(
            "keep one if its pods still use {budget}, or claim {budget}=0 to give the room back"
        );
        reporter.report(at, message, help).subject(budget.clone());
    }
}
