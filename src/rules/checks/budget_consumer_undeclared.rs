//! A workload names what a budget lists under `match`, and has no claim on it.

use crate::index::IndexKey;
use crate::model::budget::Budget;
use crate::model::declarations::USES;
use crate::rules::prelude::*;

pub static RULE: Rule = Rule {
    id: Text::new_static("budget-consumer-undeclared"),
    severity: Severity::Warning,
    summary: "A workload names a host or Secret that a budget lists under `match`, and has no claim on it",
    page: r#"
A budget adds up only the workloads that claim it. Under `spec.match`, its owner can list the hosts
and the Secrets by which workloads reach it, so that one without a claim is noticed.

The rule reads the hosts in the variables of the running containers, including those from
ConfigMaps, and the names of the Secrets that they read or mount. It never reads a Secret's content.

It is silent for the database's own pods, and for a host that only an init container names. A Secret,
or a host without a dot, counts only in the namespaces that the budget admits. A workload that gets
the setting but does not use it can claim 0. It is silent too where the budget's `defaultPerReplica`
counts the workload.

Bad:
```yaml
apiVersion: scaleguard.dev/v1alpha1
kind: DownstreamBudget
metadata: {name: orders-db}
spec: {capacity: 120, match: {hosts: [orders-rw.db]}}
---
kind: Deployment
spec: {template: {spec: {containers: [{name: app, env: [{name: DB_HOST, value: orders-rw.db}]}]}}}
```

Good:
```yaml
apiVersion: scaleguard.dev/v1alpha1
kind: DownstreamBudget
metadata: {name: orders-db}
spec: {capacity: 120, match: {hosts: [orders-rw.db]}}
---
kind: Deployment
metadata: {annotations: {scaleguard.dev/uses: orders-db=10}}
spec: {template: {spec: {containers: [{name: app, env: [{name: DB_HOST, value: orders-rw.db}]}]}}}
```
"#,
    symptom_of: &["annotation-invalid"],
    needs: &[Fact::Budget],
    checks: &[Check::ScaleTarget(check)],
    ..DEFAULTS
};

fn check<'a>(cx: &Context<'a>, resolved: &ResolvedTarget<'a>, reporter: &mut Reporter) {
    let target = &resolved.target;
    let Some(workload) = target.object else {
        return;
    };
    for budget in cx.view.linked::<Budget>(&IndexKey::Matching) {
        let Some(link) = cx.view.link_without_claim(budget, target) else {
            continue;
        };
        let name = &budget.id().name;
        let message = format!(
            "{} names {}, which belongs to the budget {name}, but has no claim on it",
            target.id, link.name
        );
        let amount = cx
            .view
            .only_pool(target)
            .map_or("AMOUNT".into(), |pool| pool.claim.to_string());
        let help = format!(
            "annotate it with {USES}: \"{name}={amount}\", or with {name}=0 if it does not connect"
        );
        let named_at = FieldRef::new(link.object, link.pointer.clone(), "named here");
        let match_at = FieldRef::new(budget.object, field::pointer("spec/match"), "listed here");
        let finding = reporter
            .report(named_at, message, help)
            .subject(name.clone())
            .add_related([match_at]);
        if link.object.meta.id != target.id {
            finding.add_related([FieldRef::new(
                workload,
                field::pointer("metadata/name"),
                "has no claim",
            )]);
        }
    }
}
