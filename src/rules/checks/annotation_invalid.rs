//! A `scaleguard.dev/` annotation cannot be understood.

use std::sync::Arc;

use crate::model::declarations::{Declarations, IGNORE, PREFIX};
use crate::model::object::Object;
use crate::rules::prelude::*;

pub static RULE: Rule = Rule {
    id: Text::new_static("annotation-invalid"),
    severity: Severity::Error,
    summary: "A `scaleguard.dev/` annotation is malformed, misspelt, or lacks its companion",
    page: r#"
An annotation that cannot be read declares nothing, so the limit or exemption that its author relies on is not there.
`ignore` needs `ignore-reason`, and must name rules that exist. Spaces around items are fine. A reason or expiry left
behind without `ignore` is harmless and not reported. An annotation on the pod template, where it has no effect, only warns.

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
    params: &[],
    symptom_of: &[],
    admission: AtAdmission::DenyIfNewOrWorse,
    checks: &[Check::Object(check), Check::ScaleTarget(misplaced)],
};

fn check(cx: &Context, object: &Arc<Object>, reporter: &mut Reporter) {
    let (id, declared) = (&object.meta.id, &object.meta.declared);
    for fault in &declared.errors {
        let at = FieldRef::new(object, field::annotation(&fault.key), "declares nothing");
        reporter
            .report(
                at,
                format!("{} on {id} {}", fault.key, fault.problem),
                &fault.help,
            )
            .subject(fault.key.clone());
    }
    for rule in declared.ignore.iter().flat_map(|ignore| &ignore.rules) {
        if let Err(unknown) = cx.settings.check_rule_exists(rule) {
            let at = FieldRef::new(object, field::annotation(IGNORE), "no such rule");
            reporter
                .report(
                    at,
                    format!("{IGNORE} on {id} names {rule}, which is not a rule"),
                    unknown.to_string(),
                )
                .subject(format!("{IGNORE}={rule}"));
        }
    }
}

fn misplaced(_: &Context, resolved: &ResolvedTarget, reporter: &mut Reporter) {
    // A chart's common annotations land on both the workload and its template.
    let Some((workload, pod)) = resolved
        .target
        .template()
        .filter(|(workload, _)| workload.meta.declared == Declarations::default())
    else {
        return;
    };
    for (key, _) in pod
        .annotations
        .0
        .iter()
        .filter(|(key, _)| key.starts_with(PREFIX))
    {
        let at = FieldRef::new(
            workload,
            pod.at("metadata/annotations")
                .with_trailing_token(key.as_str()),
            "has no effect here",
        );
        let message = format!(
            "{key} on the pod template of {} declares nothing",
            workload.meta.id
        );
        reporter
            .report(
                at,
                message,
                "move it to the workload's own metadata.annotations",
            )
            .subject(key.clone())
            .downgrade(Downgrade::Uncertain);
    }
}
