//! `lint` meets two different definitions of one object.

use std::sync::Arc;

use crate::document::placeholders;
use crate::index::View;
use crate::model::object::{Object, Spec};
use crate::rules::prelude::*;

pub static RULE: Rule = Rule {
    id: Text::new_static("duplicate-object"),
    severity: Severity::Warning,
    summary: "`lint` meets two different definitions of one object",
    page: r#"
If two manifests define the same object differently, whichever is applied last wins. Identical
copies are not reported. Nor is an object that has no bearing on autoscaling: the rule covers
autoscalers, their targets, budgets and the workloads that claim one.

`lint` checks each definition together with the related objects that are nearest to it: those in
the same file, or else in the closest folder. In a sum over several workloads, as for a budget or
a quota, the object counts once.

Bad:
```yaml
kind: HorizontalPodAutoscaler
spec: {maxReplicas: 6}
---
kind: HorizontalPodAutoscaler
spec: {maxReplicas: 8}
```

Good:
```yaml
kind: HorizontalPodAutoscaler
spec: {maxReplicas: 8}
```
"#,
    // An index holds one definition of each object, so the code that sees the others calls `report`.
    checks: &[],
    ..DEFAULTS
};

/// Two definitions whose names are placeholders may well become two objects.
pub fn bears_on_autoscaling(view: &View, object: &Object) -> bool {
    if placeholders::is_in(&object.meta.id.name) {
        return false;
    }
    match &object.spec {
        Spec::Autoscaler(_) | Spec::Budget(_) => true,
        Spec::Namespace(_) => object.meta.declared.max_replicas.is_some(),
        _ => object.target().is_some_and(|id| {
            let target = view.scale_target(id);
            target.is_autoscaled() || !view.budgets_declared(&target).is_empty()
        }),
    }
}

pub fn report(first: &Arc<Object>, again: &Arc<Object>, reporter: &mut Reporter) {
    let name_at = |object, label| FieldRef::new(object, field::pointer("metadata/name"), label);
    let id = &again.meta.id;
    let message = format!("{id} is defined more than once, with different content");
    let help = "keep one definition, or lint each environment on its own";
    reporter
        .report(name_at(again, "defined again"), message, help)
        .add_related([name_at(first, "first defined here")]);
}
