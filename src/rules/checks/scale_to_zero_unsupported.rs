//! Nothing could wake the workload from zero.

use crate::rules::prelude::*;
use crate::rules::support::autoscaler_fields::{and_leave_zero, minimum_at};

pub static RULE: Rule = Rule {
    id: Text::new_static("scale-to-zero-unsupported"),
    severity: Severity::Error,
    summary: "The minimum is 0, with only CPU and memory metrics",
    page: r#"
CPU and memory are measured on pods. At zero replicas there is nothing to measure, so nothing can
scale the workload up again.

The API server refuses such an HPA, and KEDA's own webhook refuses such a ScaledObject. A
ScaledObject's minimum is 0 unless it sets `minReplicaCount`. KEDA refuses it only on a Deployment
or StatefulSet. It holds any other kind, such as a Rollout, at 1 replica, and that is no error.

Bad:
```yaml
kind: HorizontalPodAutoscaler
spec: {minReplicas: 0}
```

Good:
```yaml
kind: HorizontalPodAutoscaler
spec: {minReplicas: 1}
```
"#,
    needs: &[Fact::MinReplicas],
    checks: &[Check::Autoscaler(check)],
    ..DEFAULTS
};

fn check(
    _: &Context,
    resolved: &ResolvedTarget,
    autoscaler: Typed<Autoscaler>,
    reporter: &mut Reporter,
) {
    if autoscaler.min > 0 || autoscaler.metrics.is_empty() {
        return;
    }
    let has_other_metric = autoscaler.resource_metrics().count() < autoscaler.metrics.len();
    if has_other_metric {
        return;
    }
    let minimum = if autoscaler.min_at.is_written() {
        "0"
    } else {
        "0 (KEDA's default)"
    };
    let at = minimum_at(autoscaler, "no pods, no signal");
    let message = format!(
        "{} has a minimum of {minimum}, but CPU and memory cannot wake a workload that has no pods",
        autoscaler.id()
    );
    let leave_zero = and_leave_zero(&autoscaler, resolved);
    let help = format!(
        "set {} to 1 or more{leave_zero}, or add a metric that exists without pods, such as a queue's length",
        autoscaler.min_at.name()
    );
    let finding = reporter.report(at, message, help);
    if autoscaler.errors.is_empty() && leave_zero.is_empty() {
        finding.fix(Some(autoscaler.min_at.set(1)));
    }
}
