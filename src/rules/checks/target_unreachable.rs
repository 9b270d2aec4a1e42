//! Limits keep usage from ever passing the target.

use crate::hpa::ratio::{Tolerance, ratio, utilization};
use crate::model::autoscaler::{ResourceMetric, Target};
use crate::model::quantity::Milli;

use crate::model::vpa::Vpa;
use crate::rules::prelude::*;
use crate::rules::support::autoscaler_fields::metric_at;
use crate::rules::support::requests;
use crate::rules::support::vpa_requests::{changes_limit, changes_request};

pub static RULE: Rule = Rule {
    id: Text::new_static("target-unreachable"),
    severity: Severity::Error,
    summary: "Limits keep usage from ever passing the target plus tolerance",
    page: r#"
The HPA controller adds pods only when usage exceeds the target by more than its tolerance, which
is 10% by default. A limit can keep usage from ever getting that high, and the pods are then
throttled or killed instead.

For example, if the limit equals the request, a pod can reach at most 100%. A target of 90 scales
up above 99%, so it works. A target of 91 needs more than 100.1%, so it never scales up. An
AverageValue target is compared with the limit in the same way.

If a service mesh injects a proxy, the proxy's own limit adds to what the pod can use. A metric on
the whole pod is then *unchecked* (neither passed nor failed). So is one whose limit a VPA moves,
as it does unless it has `controlledValues: RequestsOnly`.

An existing finding counts as worse when the target rises relative to the limit.

Bad:
```yaml
kind: Deployment
spec:
  template:
    spec: {containers: [{name: app, resources: {requests: {cpu: 500m}, limits: {cpu: 500m}}}]}
---
kind: HorizontalPodAutoscaler
spec:
  metrics:
    - {type: Resource, resource: {name: cpu, target: {type: Utilization, averageUtilization: 95}}}
```

Good:
```yaml
kind: Deployment
spec:
  template:
    spec: {containers: [{name: app, resources: {requests: {cpu: 500m}, limits: {cpu: 500m}}}]}
---
kind: HorizontalPodAutoscaler
spec:
  metrics:
    - {type: Resource, resource: {name: cpu, target: {type: Utilization, averageUtilization: 70}}}
```
"#,
    symptom_of: &["quantity-suspicious", "memory-scaling-jvm"],
    needs: &[Fact::Metrics, Fact::Resources, Fact::Behavior],
    reads: &[&kinds::VPA],
    about: About::WrongSize,
    checks: &[Check::Autoscaler(check)],
    ..DEFAULTS
};

/// Advice keeps a little distance from the exact threshold, so that rounding cannot undo it.
const ADVISED_TARGET_MARGIN: f64 = 0.99;
const ADVISED_LIMIT_MARGIN: f64 = 1.02;

fn check(
    cx: &Context,
    resolved: &ResolvedTarget,
    autoscaler: Typed<Autoscaler>,
    reporter: &mut Reporter,
) {
    for metric in autoscaler.resource_metrics() {
        let Some(pods) = reporter.pods(resolved) else {
            return;
        };
        if let Some(mesh) = pods.mesh
            && metric.container.is_none_or(|name| name == mesh.proxy())
        {
            let mesh = mesh.name();
            reporter.unchecked(format!(
                "{mesh} injects a proxy, so the template is not the whole pod"
            ));
        } else if cx.settings.cluster.requests_injected {
            reporter.unchecked(requests::INJECTED);
        } else if pods.effective_pod.is_ambiguous(metric.resource) {
            reporter.unchecked("LimitRanges with different defaults apply in no fixed order");
        } else if let Some(at_limit) = AtLimit::of(metric, pods, cx.tolerance(&autoscaler))
            && !at_limit.scales_up()
        {
            let resizes = |vpa: &Typed<Vpa>| {
                changes_limit(vpa, metric, resolved) || changes_request(vpa, metric, resolved)
            };
            if let Some(vpa) = cx.view.vpas(&resolved.target).into_iter().find(resizes) {
                reporter.unchecked(format!(
                    "{} resizes the pods, so the template's limits do not hold",
                    vpa.id()
                ));
            } else {
                report(&at_limit, pods, autoscaler, reporter);
            }
        }
    }
}

fn report(at_limit: &AtLimit, pods: &Pods, autoscaler: Typed<Autoscaler>, reporter: &mut Reporter) {
    let metric = at_limit.metric;
    let usage = at_limit.usage_text();
    let at = metric_at(autoscaler, metric, format!("usage stops at {usage}"));
    let message = format!(
        "{} can never scale up on {metric}: limits stop usage at {usage}, which does not pass the target of {} plus {:.0}% tolerance",
        autoscaler.id(),
        metric.target_text(),
        at_limit.tolerance.up * 100.0
    );
    let limit = at_limit.limit_needed().of(metric.resource);
    let help = match at_limit.highest_reachable_target() {
        Some(target) => {
            format!("lower the target to {target} or less, or raise the limit to {limit}")
        }
        None => format!("raise the limit to {limit}"),
    };
    let path = format!("resources/limits/{}", metric.resource);
    let limits_at = pods
        .containers_read(metric.container)
        .map(|container| pods.container_at(container, &path, "the limit"));
    reporter
        .report(at, message, help)
        .subject(metric.subject())
        .magnitude(at_limit.magnitude())
        .add_related(limits_at);
}

/// What a metric reads when the pods use all that their limits allow.
struct AtLimit<'a> {
    metric: ResourceMetric<'a>,
    tolerance: Tolerance,
    limit: Milli,
    request: Option<Milli>,
    /// That usage divided by the target.
    ratio: f64,
}

impl<'a> AtLimit<'a> {
    /// `None` if nothing limits the usage, or the controller cannot compute the metric.
    fn of(metric: ResourceMetric<'a>, pods: &Pods, tolerance: Tolerance) -> Option<AtLimit<'a>> {
        let effective_pod = &pods.effective_pod;
        let limit = effective_pod.usage_limit(metric.resource, metric.container)?;
        let request = effective_pod.metric_request(metric.resource, metric.container);
        Some(AtLimit {
            metric,
            tolerance,
            limit,
            request,
            ratio: ratio(metric.target, limit, request)?,
        })
    }

    fn scales_up(&self) -> bool {
        self.tolerance.scales_up(self.ratio)
    }

    /// The ratio above which the controller adds pods.
    fn threshold(&self) -> f64 {
        1.0 + self.tolerance.up
    }

    /// The limit as a percentage of the request. `None` unless the target is a percentage too.
    fn utilization(&self) -> Option<i64> {
        match self.metric.target {
            Target::Utilization(_) => utilization(self.limit, self.request?),
            _ => None,
        }
    }

    /// `100% (500m limit / 500m request)`, or `500m`.
    fn usage_text(&self) -> String {
        let limit = self.limit.of(self.metric.resource);
        if let Some(percent) = self.utilization()
            && let Some(request) = self.request
        {
            let request = request.of(self.metric.resource);
            return format!("{percent}% ({limit} limit / {request} request)");
        }
        limit
    }

    /// As a manifest would write it: `90`, or `450m`. `None` if even a target of 1% is out of reach.
    fn highest_reachable_target(&self) -> Option<String> {
        let Some(percent) = self.utilization() else {
            let amount = self.limit.0 as f64 * ADVISED_TARGET_MARGIN / self.threshold();
            return Some(Milli(amount as i64).of(self.metric.resource));
        };
        // Floating-point division can be off by one, so candidates are tested as the controller would test them.
        let estimate = (percent as f64 / self.threshold()) as i64;
        let mut candidates = (1..=estimate.saturating_add(1)).rev();
        let highest =
            candidates.find(|target| self.tolerance.scales_up(percent as f64 / *target as f64))?;
        Some(highest.to_string())
    }

    /// A limit at which the present target can be passed.
    fn limit_needed(&self) -> Milli {
        let needed =
            self.limit.0 as f64 * self.threshold() * ADVISED_LIMIT_MARGIN / self.ratio.max(0.001);
        Milli(needed.ceil() as i64)
    }

    /// The usage that would add pods, in thousandths of the limit.
    fn magnitude(&self) -> i128 {
        (1000.0 * self.threshold() / self.ratio.max(1e-9)) as i128
    }
}
