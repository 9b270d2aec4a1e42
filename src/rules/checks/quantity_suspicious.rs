//! A quantity has lost or mistaken its unit.

use crate::model::autoscaler::Target;
use crate::model::quantity::Milli;
use crate::rules::prelude::*;

pub static RULE: Rule = Rule {
    id: Text::new_static("quantity-suspicious"),
    severity: Severity::Error,
    summary: "A unit slip: memory under 1 MiB, or CPU of 256 cores or more",
    page: r#"
`512m` of memory is half a byte, `80` is 80 bytes, and `500` CPUs are not `500m`. The rule goes by size, not spelling: the API server
itself prints 1.2Gi as `1288490188800m`. It reads AverageValue targets, and the requests and memory limits of autoscaled workloads.

Bad:
```yaml
kind: Deployment
spec: {template: {spec: {containers: [{name: app, resources: {requests: {cpu: 500m, memory: 512m}}}]}}}
```

Good:
```yaml
kind: Deployment
spec: {template: {spec: {containers: [{name: app, resources: {requests: {cpu: 500m, memory: 512Mi}}}]}}}
```
"#,
    params: &[],
    symptom_of: &[],
    admission: AtAdmission::DenyIfNewOrWorse,
    checks: &[Check::Autoscaler(check)],
};

const ONE_MIB: Milli = Milli(1000 << 20);
const TOO_MANY_CORES: Milli = Milli(256_000);

/// What the amount really means, and what was probably meant.
fn slip(resource: &str, amount: Milli) -> Option<(String, String)> {
    match resource {
        "memory" if amount.0 > 0 && amount < ONE_MIB => {
            let meant = if amount.0 % 1000 == 0 {
                amount.0 / 1000
            } else {
                amount.0
            };
            Some((
                format!("{} bytes", amount.0 as f64 / 1000.0),
                format!(
                    "write a unit of size, as in {meant}Mi; a bare number is bytes, and m is thousandths of one"
                ),
            ))
        }
        "cpu" if amount >= TOO_MANY_CORES => Some((
            format!("{amount} cores"),
            format!("write {}m for millicores", amount.0 / 1000),
        )),
        _ => None,
    }
}

fn check<'a>(
    _: &Context<'a>,
    resolved: &ResolvedTarget<'a>,
    autoscaler: Typed<'a, Autoscaler>,
    reporter: &mut Reporter,
) {
    for metric in autoscaler.resource_metrics() {
        if let Target::AverageValue(amount) = metric.target
            && let Some((means, help)) = slip(metric.resource, amount)
        {
            let message = format!("the {metric} target of {} is {means}", autoscaler.id());
            reporter
                .report(
                    FieldRef::new(autoscaler.object, metric.at.clone(), means),
                    message,
                    format!("{help}; for a percentage, use a Utilization target"),
                )
                .subject(metric.subject());
        }
    }
    let Some((workload, pod)) = resolved.target.template() else {
        return;
    };
    let containers = pod
        .containers
        .iter()
        .map(|container| (Some(container), &container.resources));
    for (container, resources) in containers.chain([(None, &pod.resources)]) {
        for (list, amounts, resource) in [
            ("requests", &resources.requests, "cpu"),
            ("requests", &resources.requests, "memory"),
            ("limits", &resources.limits, "memory"),
        ] {
            let Some((means, help)) = amounts
                .get(resource)
                .and_then(|amount| slip(resource, amount))
            else {
                continue;
            };
            let (path, name) = (
                format!("resources/{list}/{resource}"),
                container.map_or("the pod", |container| &container.name),
            );
            let pointer = container.map_or_else(
                || pod.at(&format!("spec/{path}")),
                |container| pod.container_at(container, &path),
            );
            let message = format!(
                "{list}.{resource} of {name} in {} is {means}",
                workload.meta.id
            );
            reporter
                .report(FieldRef::new(workload, pointer, means), message, help)
                .subject(format!("{name}/{list}.{resource}"));
        }
    }
}
