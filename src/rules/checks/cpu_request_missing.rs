//! A CPU Utilization metric has no request to divide by.

use crate::rules::prelude::*;
use crate::rules::support::requests;

pub const ALL_WORKLOADS: Param<bool> = Param {
    name: "allWorkloads",
    default: false,
    doc: "Ask every workload for CPU requests, however it is scaled",
};

pub static RULE: Rule = Rule {
    id: Text::new_static("cpu-request-missing"),
    severity: Severity::Error,
    summary: "A CPU Utilization metric needs a request that a container will not have",
    page: r#"
Utilization is usage divided by the request. If any container that the metric reads has no CPU
request, or the requests add up to zero, the HPA controller cannot compute it. The HPA then never
scales on CPU, and no other metric may scale it down. An HPA that lists no metrics is affected
too, because it defaults to CPU at 80%.

A Resource metric reads the pod's containers and native sidecars, but not its ordinary init
containers. A ContainerResource metric reads only the container that it names. That container must
exist, even for an AverageValue target, which needs no request.

A container needs no request of its own if it has a CPU limit, if a LimitRange gives it a default,
or if the pod has a pod-level request. If a mutating webhook adds the requests, set
`cluster.requestsInjected` in the policy.

Bad:
```yaml
kind: Deployment
spec:
  template:
    spec: {containers: [{name: app, resources: {requests: {cpu: 500m}}}, {name: log-shipper}]}
```

Good:
```yaml
kind: Deployment
spec:
  template:
    spec:
      containers:
        - {name: app, resources: {requests: {cpu: 500m}}}
        - {name: log-shipper, resources: {requests: {cpu: 20m}}}
```
"#,
    params: &[AnyParam::Switch(ALL_WORKLOADS)],
    about: About::MissingRequest,
    checks: &[
        Check::Autoscaler(check_metrics),
        Check::ScaleTarget(check_all_workloads),
    ],
    ..DEFAULTS
};

fn check_metrics(
    cx: &Context,
    resolved: &ResolvedTarget,
    autoscaler: Typed<Autoscaler>,
    reporter: &mut Reporter,
) {
    requests::check("cpu", cx, resolved, autoscaler, reporter);
}

fn check_all_workloads(cx: &Context, resolved: &ResolvedTarget, reporter: &mut Reporter) {
    if !reporter.param(&ALL_WORKLOADS) {
        return;
    }
    let Ok(pods) = &resolved.pods else {
        return;
    };
    if cx.settings.cluster.requests_injected {
        return reporter.unchecked(requests::INJECTED);
    }
    if !cx.environment.reads_kind_of(&kinds::LIMIT_RANGE.id("", "")) {
        return reporter.unchecked("a LimitRange may supply the request, and none can be read");
    }
    for container in requests::containers_without_request(pods, "cpu", None) {
        let at = pods.request_at(container, "cpu", "no CPU request");
        let message = format!(
            "container {} of {} has no CPU request, which the policy asks of every workload",
            container.name, pods.workload.meta.id
        );
        let help = format!(
            "set resources.requests.cpu on {} to what it uses under normal load (such as 100m)",
            container.name
        );
        reporter
            .report(at, message, help)
            .subject(container.name.clone());
    }
}
