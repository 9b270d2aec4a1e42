//! A JVM is scaled on memory.

use crate::rules::prelude::*;

pub static RULE: Rule = Rule {
    id: Text::new_static("memory-scaling-jvm"),
    severity: Severity::Warning,
    summary: "A JVM workload scales on memory",
    page: r#"
A JVM grows its heap and keeps it, whatever the load. More pods lower nothing, so the autoscaler climbs and stays there.
A container counts as a JVM by its command, its image, or variables such as `JAVA_TOOL_OPTIONS`.

Bad:
```yaml
kind: Deployment
spec: {template: {spec: {containers: [{name: app, command: [java, -jar, app.jar], resources: {requests: {cpu: 500m}}}]}}}
---
kind: HorizontalPodAutoscaler
spec: {metrics: [{type: Resource, resource: {name: memory, target: {type: AverageValue, averageValue: 1Gi}}}]}
```

Good:
```yaml
kind: Deployment
spec: {template: {spec: {containers: [{name: app, command: [java, -jar, app.jar], resources: {requests: {cpu: 500m}}}]}}}
```
"#,
    params: &[],
    symptom_of: &[],
    admission: AtAdmission::DenyIfNewOrWorse,
    checks: &[Check::Autoscaler(check)],
};

fn check<'a>(
    _: &Context<'a>,
    resolved: &ResolvedTarget<'a>,
    autoscaler: Typed<'a, Autoscaler>,
    reporter: &mut Reporter,
) {
    for metric in autoscaler
        .resource_metrics()
        .filter(|metric| metric.resource == "memory")
    {
        let Some(pods) = reporter.pods(resolved) else {
            return;
        };
        let pod = pods.effective_pod.pod;
        let Some(jvm) = pod.counted().find(|container| {
            container.jvm && metric.container.is_none_or(|name| container.name == name)
        }) else {
            continue;
        };
        let message = format!(
            "{} scales on memory, but container {} runs a JVM, which keeps its heap when load falls",
            autoscaler.id(),
            jvm.name
        );
        reporter
            .report(
                FieldRef::new(autoscaler.object, metric.at.clone(), "rises and stays"),
                message,
                "scale on CPU, request rate or queue length instead",
            )
            .subject(metric.subject())
            .add_related([FieldRef::new(
                pods.workload,
                pod.container_at(jvm, "name"),
                "a JVM",
            )]);
    }
}
