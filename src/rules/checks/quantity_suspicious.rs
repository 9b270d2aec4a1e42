//! A quantity has the wrong unit, or none.

use std::sync::Arc;

use crate::model::autoscaler::Target;
use crate::model::object::Object;
use crate::model::pod::{Container, Pod};
use crate::model::quantity::{Amounts, Milli};
use crate::rules::prelude::*;
use crate::rules::support::autoscaler_fields::metric_at;

pub static RULE: Rule = Rule {
    id: Text::new_static("quantity-suspicious"),
    severity: Severity::Error,
    summary: "A unit slip: memory under 1 MiB, or CPU of 256 cores or more",
    page: r#"
A wrong or missing unit still makes a valid quantity. `512m` of memory is half a byte, `80` is 80
bytes, and a CPU request of `500` is 500 cores, not `500m`.

The rule goes by the amount and not by how it is written, because the API server itself prints
1.2Gi as `1288490188800m`. It reads AverageValue targets, and the requests and memory limits of
autoscaled workloads.

Bad:
```yaml
kind: Deployment
spec:
  template: {spec: {containers: [{name: app, resources: {requests: {cpu: 500m, memory: 512m}}}]}}
```

Good:
```yaml
kind: Deployment
spec:
  template: {spec: {containers: [{name: app, resources: {requests: {cpu: 500m, memory: 512Mi}}}]}}
```
"#,
    needs: &[Fact::Resources, Fact::Metrics],
    about: About::WrongSize,
    checks: &[
        Check::Autoscaler(check_targets),
        Check::Autoscaler(check_template),
    ],
    ..DEFAULTS
};

const ONE_MIB: Milli = Milli(1000 << 20);
const TOO_MANY_CORES: Milli = Milli(256_000);

struct UnitMistake {
    /// What Kubernetes takes the quantity for, such as `0.512 bytes`.
    read_as: String,
    help: String,
    /// What was most likely meant.
    meant: String,
}

fn check_targets(
    _: &Context,
    _: &ResolvedTarget,
    autoscaler: Typed<Autoscaler>,
    reporter: &mut Reporter,
) {
    for metric in autoscaler.resource_metrics() {
        let Target::AverageValue(amount) = metric.target else {
            continue;
        };
        let Some(UnitMistake { read_as, help, .. }) = unit_mistake(metric.resource, amount) else {
            continue;
        };
        let message = format!("the {metric} target of {} is {read_as}", autoscaler.id());
        let help = format!("{help}; for a percentage, use a Utilization target");
        reporter
            .report(metric_at(autoscaler, metric, read_as), message, help)
            .subject(metric.subject());
    }
}

fn check_template(
    _: &Context,
    resolved: &ResolvedTarget,
    _: Typed<Autoscaler>,
    reporter: &mut Reporter,
) {
    let Some((workload, pod)) = resolved.target.template() else {
        return;
    };
    for container in &pod.containers {
        check_resources(workload, pod, Some(container), reporter);
    }
    check_resources(workload, pod, None, reporter);
}

/// Checks the `resources` of `container`, or without one the pod-level `resources`.
fn check_resources(
    workload: &Arc<Object>,
    pod: &Pod,
    container: Option<&Container>,
    reporter: &mut Reporter,
) {
    let (name, resources) = match container {
        Some(container) => (container.name.as_str(), &container.resources),
        None => ("the pod", &pod.resources),
    };
    let mut check = |list: &str, amounts: &Amounts, resource: &str| {
        let Some(amount) = amounts.get(resource) else {
            return;
        };
        let Some(UnitMistake {
            read_as,
            help,
            meant,
        }) = unit_mistake(resource, amount)
        else {
            return;
        };
        let path = format!("resources/{list}/{resource}");
        let pointer = match container {
            Some(container) => pod.container_at(container, &path),
            None => pod.at(&format!("spec/{path}")),
        };
        let id = &workload.meta.id;
        let message = format!("{list}.{resource} of {name} in {id} is {read_as}");
        reporter
            .report(
                FieldRef::new(workload, pointer.clone(), read_as),
                message,
                help,
            )
            .fix([Edit::replace(pointer, meant)])
            .subject(format!("{name}/{list}.{resource}"));
    };
    check("requests", &resources.requests, "cpu");
    check("requests", &resources.requests, "memory");
    check("limits", &resources.limits, "memory");
}

fn unit_mistake(resource: &str, amount: Milli) -> Option<UnitMistake> {
    match resource {
        "memory" if amount.0 > 0 && amount < ONE_MIB => {
            // The number that the author wrote: 80 for `80`, and 512 for `512m`.
            let written = if amount.0 % 1000 == 0 {
                amount.0 / 1000
            } else {
                amount.0
            };
            Some(UnitMistake {
                read_as: format!("{} bytes", amount.0 as f64 / 1000.0),
                help: format!(
                    "write a unit of size, as in {written}Mi; a bare number is bytes, and m is thousandths of one"
                ),
                meant: format!("{written}Mi"),
            })
        }
        "cpu" if amount >= TOO_MANY_CORES => Some(UnitMistake {
            read_as: format!("{amount} cores"),
            help: format!("write {}m for millicores", amount.0 / 1000),
            meant: format!("{}m", amount.0 / 1000),
        }),
        _ => None,
    }
}
