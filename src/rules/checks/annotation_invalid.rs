//! A `scaleguard.dev/` annotation cannot be understood.

use std::sync::Arc;

use serde_json::json;

use crate::index::budgets::Unresolved;
use crate::index::numbers::NoNumber;
use crate::model::budget::Budget;
use crate::model::declarations::{Declarations, IGNORE, PREFIX};
use crate::model::object::Object;
use crate::rules::prelude::*;
use crate::rules::support::consumer::{declared_at, replicas_at};

pub static RULE: Rule = Rule {
    id: Text::new_static("annotation-invalid"),
    severity: Severity::Error,
    summary: "A `scaleguard.dev/` annotation is malformed, misspelt, or lacks its companion",
    page: r#"
An annotation that scaleguard cannot read has no effect, so the limit or exemption that its author
relies on is not there. For example, `scaleguard.dev/warm-up: "90"` lacks a unit.

`scaleguard.dev/ignore` must name rules that exist, and must come with `ignore-reason`. Spaces
around the items of a list are fine. An `ignore-reason` or `ignore-until` that is left behind
without `ignore` is harmless, and is not reported.

These annotations belong in the workload's own `metadata`. One on the pod template has no effect,
and gets only a warning. So does `scaleguard.dev/ignore` on a Namespace, which exempts nothing.

A claim that follows a variable declares nothing if no container sets that, or if its value is no
whole number. The same goes for a budget's `perReplicaFrom`. The rule is silent where a ConfigMap
that was not read could set the variable.

scaleguard never reads a Secret, so it cannot count a variable that only a Secret could set. Give
such a claim a default, as in `orders-db=env.DB_POOL ?? 20`. That finding counts as worse when the
maximum replicas grow, and an exemption from it needs an expiry.

Bad:
```yaml
kind: Deployment
metadata: {annotations: {scaleguard.dev/warm-up: "90"}}
```

Good:
```yaml
kind: Deployment
metadata: {annotations: {scaleguard.dev/warm-up: 90s}}
```
"#,
    checks: &[
        Check::Object(check_values),
        Check::Object(check_ignored_rules),
        Check::Object(check_namespace),
        Check::Object(check_expressions),
        Check::ScaleTarget(check_variables),
        Check::ScaleTarget(check_pod_template),
    ],
    ..DEFAULTS
};

fn check_values(_: &Context, object: &Arc<Object>, reporter: &mut Reporter) {
    for error in &object.meta.declared.errors {
        let at = FieldRef::new(object, field::annotation(&error.key), "declares nothing");
        let message = format!("{} on {} {}", error.key, object.meta.id, error.problem);
        reporter
            .report(at, message, &error.help)
            .subject(error.key.clone());
    }
}

fn check_ignored_rules(cx: &Context, object: &Arc<Object>, reporter: &mut Reporter) {
    let Some(ignore) = &object.meta.declared.ignore else {
        return;
    };
    let id = &object.meta.id;
    for rule in &ignore.rules {
        let Err(advice) = cx.settings.check_rule_exists(rule) else {
            continue;
        };
        let at = FieldRef::new(object, field::annotation(IGNORE), "no such rule");
        let message = format!("{IGNORE} on {id} names {rule}, which is not a rule");
        reporter
            .report(at, message, advice.to_string())
            .subject(format!("{IGNORE}={rule}"));
    }
}

fn check_namespace(_: &Context, object: &Arc<Object>, reporter: &mut Reporter) {
    if !kinds::NAMESPACE.is(&object.meta.id) || object.meta.declared.ignore.is_none() {
        return;
    }
    let at = FieldRef::new(object, field::annotation(IGNORE), "has no effect here");
    let message = format!("{IGNORE} on {} exempts nothing", object.meta.id);
    let help =
        "put it on the workload or its autoscaler, or give the namespace an override in the policy";
    reporter
        .report(at, message, help)
        .subject(IGNORE)
        .downgrade(Downgrade::Uncertain);
}

fn check_expressions(_: &Context, object: &Arc<Object>, reporter: &mut Reporter) {
    let Some(budget) = Typed::<Budget>::of(object) else {
        return;
    };
    for (consumer, declared) in &budget.consumers {
        for claim in &declared.claims {
            let Err(problem) = &claim.amount else {
                continue;
            };
            let at = FieldRef::new(object, field::pointer(&claim.at), "declares nothing");
            let message = format!(
                "perReplicaFrom for {} in {} {problem}",
                consumer.path(),
                object.meta.id
            );
            reporter
                .report(at, message, "write it like env.DB_POOL * 2")
                .subject(consumer.path());
        }
    }
}

fn check_variables<'a>(cx: &Context<'a>, resolved: &ResolvedTarget<'a>, reporter: &mut Reporter) {
    let target = &resolved.target;
    let Some((workload, pod)) = target
        .template()
        .filter(|_| !cx.environment.lacks_variables)
    else {
        return;
    };
    for budget in cx.view.budgets_declared(target) {
        let mut unresolved = cx.view.unresolved_claims(target, budget);
        unresolved.retain(|each| each.reason.is_invalid());
        for Unresolved {
            variable,
            reason,
            amount,
            declared_by,
        } in unresolved
        {
            let at = declared_at(amount, declared_by, &target.id, "declares nothing".into());
            let message = format!(
                "the claim of {} on {budget} follows {variable}, but {reason}",
                target.id
            );
            let is_in_a_secret = matches!(reason, NoNumber::Secret(_));
            let otherwise = if is_in_a_secret {
                format!("give the claim a default, as in {variable} ?? 20")
            } else {
                "correct the claim".into()
            };
            let help = format!(
                "set {} to a whole number in the pod template, or {otherwise}",
                variable.name
            );
            // An edit to any of these can be what took the variable away.
            let config_maps = target
                .config_maps()
                .into_iter()
                .filter_map(|id| cx.view.object(&id));
            let finding = reporter
                .report(at, message, help)
                .subject(format!("{budget}={variable}"))
                .add_related([FieldRef::new(
                    workload,
                    pod.at("spec/containers"),
                    "its containers",
                )])
                .add_related(
                    config_maps
                        .map(|each| FieldRef::new(each, field::pointer("data"), "read by them")),
                );
            // The pods do draw on the budget, and nothing counts them.
            if is_in_a_secret && let Some(bound) = target.bound() {
                finding
                    .basis(Basis::SharedLimit)
                    .magnitude(bound.replicas)
                    .add_related([replicas_at(bound, "none of these is counted")]);
            }
        }
    }
}

fn check_pod_template(_: &Context, resolved: &ResolvedTarget, reporter: &mut Reporter) {
    let Some((workload, pod)) = resolved.target.template() else {
        return;
    };
    // A chart's common annotations land on both the workload and its template, and that is harmless.
    if *workload.meta.declared != Declarations::default() {
        return;
    }
    let id = &workload.meta.id;
    // Once one has moved, the others would no longer be reported.
    let is_the_only_one = pod
        .annotations
        .0
        .iter()
        .filter(|(key, _)| key.starts_with(PREFIX))
        .count()
        == 1;
    for (key, _) in &pod.annotations.0 {
        if !key.starts_with(PREFIX) {
            continue;
        }
        let pointer = pod
            .at("metadata/annotations")
            .with_trailing_token(key.as_str());
        let mut edits = Vec::new();
        if !workload.meta.has_annotations.0 {
            edits.push(Edit::add(
                field::pointer("metadata/annotations"),
                json!({ key.as_str(): "" }),
            ));
        }
        edits.push(Edit::Move {
            from: pointer.clone(),
            path: field::annotation(key),
        });
        let at = FieldRef::new(workload, pointer, "has no effect here");
        let message = format!("{key} on the pod template of {id} declares nothing");
        let help = "move it to the workload's own metadata.annotations";
        reporter
            .report(at, message, help)
            .subject(key.clone())
            .fix(if is_the_only_one { edits } else { Vec::new() })
            .downgrade(Downgrade::Uncertain);
    }
}
