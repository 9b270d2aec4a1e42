//! A JVM is scaled on memory.

use crate::rules::prelude::*;
use crate::rules::support::autoscaler_fields::metric_at;

pub static RULE: Rule = Rule {
    id: Text::new_static("memory-scaling-jvm"),
    severity: Severity::Warning,
    summary: "A JVM workload scales on memory",
    page: r#"
A JVM grows its heap and keeps it, whatever the load. Adding pods does not lower the memory that
each one uses, so the autoscaler scales up and never comes back down.

The rule recognizes a JVM by the container's command, its image, or environment variables such as
`JAVA_TOOL_OPTIONS`.

Bad:
```yaml
kind: Deployment
spec:
  template:
    spec:
      containers: [{name: app, command: [java, -jar, app.jar], resources: {requests: {cpu: 500m}}}]
---
kind: HorizontalPodAutoscaler
spec:
  metrics:
    - {type: Resource, resource: {name: memory, target: {type: AverageValue, averageValue: 1Gi}}}
```

Good:
```yaml
kind: Deployment
spec:
  template:
    spec:
      containers: [{name: app, command: [java, -jar, app.jar], resources: {requests: {cpu: 500m}}}]
```
"#,
    about: About::MisleadingMetric,
    checks: &[Check::Autoscaler(check)],
    ..DEFAULTS
};

fn check(
    _: &Context,
    resolved: &ResolvedTarget,
    autoscaler: Typed<Autoscaler>,
    reporter: &mut Reporter,
) {
    for metric in autoscaler.resource_metrics() {
        if metric.resource != "memory" {
            continue;
        }
        let Some(pods) = reporter.pods(resolved) else {
            return;
        };
        let mut containers = pods.containers_read(metric.container);
        let Some(jvm) = containers.find(|container| container.jvm) else {
            continue;
        };
        let at = metric_at(autoscaler, metric, "rises and stays");
        let message = format!(
            "{} scales on memory, but container {} runs a JVM, which keeps its heap when load falls",
            autoscaler.id(),
            jvm.name
        );
        let help = "scale on CPU, request rate or queue length instead";
        reporter
            .report(at, message, help)
            .subject(metric.subject())
            .add_related([pods.container_at(jvm, "name", "a JVM")]);
    }
}
