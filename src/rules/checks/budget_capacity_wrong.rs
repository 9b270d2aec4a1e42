//! A budget promises more than its server allows.

use std::sync::Arc;

use crate::model::object::Object;
use crate::rules::prelude::*;
use crate::rules::support::measured;

pub static RULE: Rule = Rule {
    id: Text::new_static("budget-capacity-wrong"),
    severity: Severity::Warning,
    summary: "Measured only: the declared capacity is above the server's own limit",
    page: r#"
A capacity that is too large admits maximums that the server will refuse. For a budget with
`spec.measure`, an audit with `--prometheus-url` reads the server's own limit. The rule fires if the
capacity is above that, or if `reserved` leaves less than the server keeps for administrators.

It is unchecked if the queries find no series, or several servers. It never denies a write.

In these examples `max_connections` is 400.

Bad:
```yaml
apiVersion: scaleguard.dev/v1alpha1
kind: DownstreamBudget
metadata: {name: orders-db}
spec: {capacity: 450, reserved: 10, measure: {preset: postgres, labels: {job: orders-db}}}
```

Good:
```yaml
apiVersion: scaleguard.dev/v1alpha1
kind: DownstreamBudget
metadata: {name: orders-db}
spec: {capacity: 400, reserved: 10, measure: {preset: postgres, labels: {job: orders-db}}}
```
"#,
    checks: &[Check::Object(check)],
    ..DEFAULTS
};

fn check<'a>(cx: &Context<'a>, object: &'a Arc<Object>, reporter: &mut Reporter) {
    let Some((budget, measured)) = measured::budget(cx, object, reporter) else {
        return;
    };
    if !measured.is_below(budget.capacity, budget.reserved) {
        return;
    }
    let (limit, whole) = (measured.limit, measured.limit_with_reserve);
    let of_all = if whole > limit {
        format!(" ({whole}, less {} for administrators)", whole - limit)
    } else {
        String::new()
    };
    let at = FieldRef::new(
        object,
        field::pointer("spec/capacity"),
        format!("the server allows {limit}"),
    );
    let message = format!(
        "{} has a capacity of {} {}, but the server allows {limit}{of_all}",
        budget.id().name,
        budget.capacity,
        budget.unit
    );
    reporter.report(
        at,
        message,
        format!("set capacity to {limit}, or raise the server's limit"),
    );
}
