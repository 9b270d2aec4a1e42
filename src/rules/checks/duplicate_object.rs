//! `lint` meets two different definitions of one object.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::document::placeholders;
use crate::index::View;
use crate::model::loaded::folders_in_common;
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

Files for different environments are not applied together, and so are not reported either. Their paths
differ in a word such as `staging`, `prod` or `eks`, or they lie at the same place in two trees, as
`eu/shop/hpa.yaml` and `us/shop/hpa.yaml` do.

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

const ENVIRONMENTS: &[&str] = &[
    "dev",
    "development",
    "local",
    "sandbox",
    "demo",
    "test",
    "testing",
    "qa",
    "uat",
    "preview",
    "stage",
    "staging",
    "stg",
    "preprod",
    "prod",
    "production",
    "prd",
    "live",
    "aws",
    "eks",
    "azure",
    "aks",
    "gcp",
    "gke",
    "ack",
    "openshift",
    "minikube",
];

pub fn are_for_different_environments(a: &Path, b: &Path) -> bool {
    let environments = |path: &Path| -> BTreeSet<String> {
        let text = path.to_string_lossy().to_lowercase();
        let words = text.split(|c: char| !c.is_alphabetic());
        words
            .filter(|it| ENVIRONMENTS.contains(it))
            .map(String::from)
            .collect()
    };
    let shared = folders_in_common(a, b);
    let [a, b] = [a, b].map(|path| PathBuf::from_iter(path.iter().skip(shared)));
    let are_in_two_trees = a.iter().count() > 2 && a.iter().skip(1).eq(b.iter().skip(1));
    environments(&a) != environments(&b) || are_in_two_trees
}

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
