//! `lint` meets two different definitions of one object.

use std::sync::Arc;

use crate::model::object::Object;
use crate::rules::prelude::*;

pub static RULE: Rule = Rule {
    id: Text::new_static("duplicate-object"),
    severity: Severity::Warning,
    summary: "`lint` meets two different definitions of one object",
    page: r#"
If two manifests define the same object differently, whichever is applied last wins. Identical
copies are not reported.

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
    params: &[],
    symptom_of: &[],
    admission: AtAdmission::DenyIfNewOrWorse,
    // An index holds one definition of each object, so the code that sees the others calls `report`.
    checks: &[],
};

pub fn report(first: &Arc<Object>, again: &Arc<Object>, reporter: &mut Reporter) {
    let name_at = |object, label| FieldRef::new(object, field::pointer("metadata/name"), label);
    let id = &again.meta.id;
    let message = format!("{id} is defined more than once, with different content");
    let help = "keep one definition, or lint each environment on its own";
    reporter
        .report(name_at(again, "defined again"), message, help)
        .add_related([name_at(first, "first defined here")]);
}
