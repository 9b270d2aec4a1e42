//! A server has more connections than its budget's claims explain.

use std::sync::Arc;

use crate::model::object::Object;
use crate::rules::prelude::*;
use crate::rules::support::measured;

pub static RULE: Rule = Rule {
    id: Text::new_static("budget-use-unexplained"),
    severity: Severity::Warning,
    summary: "Measured only: the server has more connections than the claims account for",
    page: r#"
A budget protects a server only if every client is in it. For a budget with `spec.measure`, an audit
with `--prometheus-url` compares the server's connections with what is *explained*: `reserved`, plus
each claim times the pods that ran at that instant.

The rule fires if, at some time in the last 7 days, they passed that for 15 minutes, by more than 5%
and more than 3. Then a client has no claim, or a claim is too low. A consumer whose pods Prometheus
does not show counts at its maximum.

It is unchecked if the queries find no series, or several servers. It never denies a write.

In these examples a client outside the cluster holds 60 connections.

Bad:
```yaml
apiVersion: scaleguard.dev/v1alpha1
kind: DownstreamBudget
metadata: {name: orders-db}
spec: {capacity: 400, measure: {preset: postgres, labels: {job: orders-db}}}
```

Good:
```yaml
apiVersion: scaleguard.dev/v1alpha1
kind: DownstreamBudget
metadata: {name: orders-db}
spec: {capacity: 400, reserved: 60, measure: {preset: postgres, labels: {job: orders-db}}}
```
"#,
    checks: &[Check::Object(check)],
    ..DEFAULTS
};

fn check<'a>(cx: &Context<'a>, object: &'a Arc<Object>, reporter: &mut Reporter) {
    let Some((budget, measured)) = measured::budget(cx, object, reporter) else {
        return;
    };
    if cx.environment.lacks_other_namespaces {
        return reporter.unchecked("its consumers in other namespaces could not be read");
    }
    if measured.unexplained == 0 {
        return;
    }
    let name = &budget.id().name;
    let at = FieldRef::new(object, field::pointer("spec/measure"), "measured");
    let message = format!(
        "for a quarter of an hour or more, {name} had {} more {} than its claims account for; its use peaked at {}",
        measured.unexplained, budget.unit, measured.peak_used
    );
    let help = format!(
        "make each client's claim match its pool, or add what is outside the cluster to reserved; `scaleguard budgets {name} --prometheus-url URL` shows the real pools"
    );
    reporter.report(at, message, help);
}
