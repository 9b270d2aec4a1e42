//! A CPU Utilization metric has no request to divide by.

use crate::rules::prelude::*;
use crate::rules::support::requests;

const ALL_WORKLOADS: Param<bool> = Param {
    name: "allWorkloads",
    default: false,
    doc: "Ask every workload for CPU requests, however it is scaled",
};

pub static RULE: Rule = Rule {
    id: Text::new_static("cpu-request-missing"),
    severity: Severity::Error,
    summary: "A CPU Utilization metric needs a request that a container will not have",
    page: r#"
Utilization is usage divided by the request. If one counted container has none, or the total is zero, the controller
cannot compute the metric: it never scales on it, and no other metric may scale down. An HPA with no metrics means CPU at 80%.

Containers and native sidecars count; ordinary init containers do not. A limit, a LimitRange default or a pod-level
request each stand in for a missing request. A ContainerResource metric needs only its own container, which must exist
even for an AverageValue target.
Where a mutating webhook adds requests, set `cluster.requestsInjected` in the policy.

Bad:
```yaml
kind: Deployment
spec: {template: {spec: {containers: [{name: app, resources: {requests: {cpu: 500m}}}, {name: log-shipper}]}}}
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
    symptom_of: &[],
    admission: AtAdmission::DenyIfNewOrWorse,
    checks: &[
        Check::Autoscaler(check_metrics),
        Check::ScaleTarget(check_all_workloads),
    ],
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
