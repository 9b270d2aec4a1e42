//! A pod behind a Service stops while requests still reach it.

use serde_json::json;

use crate::index::SelectorOf;
use crate::model::pod::Role;
use crate::model::referenced::Service;
use crate::rules::prelude::*;

pub static RULE: Rule = Rule {
    id: Text::new_static("scale-down-undrained"),
    severity: Severity::Off,
    summary: "An autoscaled workload behind a Service has no `preStop` hook",
    page: r#"
When a pod is removed, it gets SIGTERM at once, while its address takes some seconds to leave every
proxy and load balancer. Requests that arrive meanwhile fail. An autoscaler removes pods many times
a day. A `preStop` hook that sleeps for a few seconds keeps the pod serving until then.

The rule is off by default, since a program can also wait by itself after SIGTERM, and no manifest
shows that. It does not fire if any container has such a hook, if no Service selects the pods, or
if the autoscaler never scales down.

Bad:
```yaml
apiVersion: v1
kind: Service
metadata: {name: api}
spec: {selector: {app: api}}
```

Good:
```yaml
apiVersion: v1
kind: Service
metadata: {name: api}
spec: {selector: {app: api}}
---
kind: Deployment
spec: {template: {spec: {containers: [{name: app, lifecycle: {preStop: {sleep: {seconds: 10}}}}]}}}
```
"#,
    reads: &[&kinds::SERVICE],
    checks: &[Check::Autoscaler(check)],
    ..DEFAULTS
};

fn check(
    cx: &Context,
    resolved: &ResolvedTarget,
    autoscaler: Typed<Autoscaler>,
    reporter: &mut Reporter,
) {
    if autoscaler.never_scales_down() || autoscaler.min == autoscaler.max {
        return;
    }
    let Some(pods) = reporter.pods(resolved) else {
        return;
    };
    let pod = pods.effective_pod.pod;
    if pod.running_containers().any(|container| container.pre_stop) {
        return;
    }
    let target = &resolved.target.id;
    if !cx.environment.reads_kind_of(&kinds::SERVICE.id("", "")) {
        return reporter.unchecked(cx.why_not_found(&kinds::SERVICE, ""));
    }
    let selecting = [target.namespace.clone(), Text::default()]
        .into_iter()
        .filter_map(|namespace| {
            cx.view
                .selecting(SelectorOf::Service, &namespace, &pod.labels)
                .next()
        });
    let service = selecting
        .filter_map(Typed::<Service>::of)
        .min_by_key(|service| service.id());
    let main = pod
        .containers
        .iter()
        .find(|container| container.role == Role::Main);
    let (Some(service), Some(container)) = (service, main) else {
        return;
    };
    let message = format!(
        "{target} has no preStop hook, so each time {} removes a pod, the requests that {} still sends to it fail",
        autoscaler.id(),
        service.id()
    );
    let help = format!(
        "give {} the hook lifecycle: {{preStop: {{sleep: {{seconds: 10}}}}}}",
        container.name
    );
    let selector_at = FieldRef::new(
        service.object,
        field::pointer("spec/selector"),
        "sends it requests",
    );
    let hook = json!({"sleep": {"seconds": 10}});
    let edit = if container.has_lifecycle.0 {
        Edit::add(pod.container_at(container, "lifecycle/preStop"), hook)
    } else {
        Edit::add(
            pod.container_at(container, "lifecycle"),
            json!({"preStop": hook}),
        )
    };
    reporter
        .report(
            pods.container_at(container, "lifecycle/preStop", "stops at once"),
            message,
            help,
        )
        .add_related([selector_at, autoscaler_at(autoscaler)])
        .fix([edit]);
}
