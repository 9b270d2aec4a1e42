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
An annotation that scaleguard cannot read has no effect, so the limit or exemption that its author
relies on is not there. For example, `scaleguard.dev/warm-up: "90"` lacks a unit.

`scaleguard.dev/ignore` must name rules that exist, and must come with `ignore-reason`. Spaces
around the items of a list are fine. An `ignore-reason` or `ignore-until` that is left behind
without `ignore` is harmless, and is not reported.

These annotations belong in the workload's own `metadata`. One on the pod template has no effect,
and gets only a warning.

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
    needs: &[],
    admission: AtAdmission::DenyIfNewOrWorse,
    checks: &[
        Check::Object(check_values),
        Check::Object(check_ignored_rules),
        Check::ScaleTarget(check_pod_template),
    ],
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

fn check_pod_template(_: &Context, resolved: &ResolvedTarget, reporter: &mut Reporter) {
    let Some((workload, pod)) = resolved.target.template() else {
        return;
    };
    // A chart's common annotations land on both the workload and its template, and that is harmless.
    if workload.meta.declared != Declarations::default() {
        return;
    }
    let id = &workload.meta.id;
    for (key, _) in &pod.annotations.0 {
        if !key.starts_with(PREFIX) {
            continue;
        }
        let pointer = pod
            .at("metadata/annotations")
            .with_trailing_token(key.as_str());
        let at = FieldRef::new(workload, pointer, "has no effect here");
        let message = format!("{key} on the pod template of {id} declares nothing");
        let help = "move it to the workload's own metadata.annotations";
        reporter
            .report(at, message, help)
            .subject(key.clone())
            .downgrade(Downgrade::Uncertain);
    }
}
