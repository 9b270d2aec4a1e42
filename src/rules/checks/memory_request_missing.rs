//! A memory Utilization metric has no request to divide by.

use crate::rules::prelude::*;
use crate::rules::support::requests;

pub static RULE: Rule = Rule {
    id: Text::new_static("memory-request-missing"),
    severity: Severity::Error,
    summary: "A memory Utilization metric needs a request that a container will not have",
    page: r#"
Utilization is usage divided by the request. If any container that the metric reads has no memory
request, the HPA controller cannot compute it. The HPA then never scales on memory, and no other
metric may scale it down.

The rule works like `cpu-request-missing`, whose page says which containers need a request and
what can stand in for one.

Bad:
```yaml
kind: HorizontalPodAutoscaler
spec:
  metrics:
    - type: Resource
      resource: {name: memory, target: {type: Utilization, averageUtilization: 70}}
```

Good:
```yaml
kind: HorizontalPodAutoscaler
spec:
  metrics:
    - type: Resource
      resource: {name: memory, target: {type: Utilization, averageUtilization: 70}}
---
kind: Deployment
spec:
  template: {spec: {containers: [{name: app, resources: {requests: {cpu: 500m, memory: 256Mi}}}]}}
```
"#,
    about: About::MissingRequest,
    checks: &[Check::Autoscaler(check)],
    ..DEFAULTS
};

fn check(
    cx: &Context,
    resolved: &ResolvedTarget,
    autoscaler: Typed<Autoscaler>,
    reporter: &mut Reporter,
) {
    requests::check("memory", cx, resolved, autoscaler, reporter);
}
