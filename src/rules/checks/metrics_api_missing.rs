//! The API that serves the metric is not there.

use std::collections::BTreeMap;

use crate::model::autoscaler::Source;
use crate::model::id::Id;
use crate::model::object::MetricsApi;
use crate::rules::prelude::*;

pub static RULE: Rule = Rule {
    id: Text::new_static("metrics-api-missing"),
    severity: Severity::Warning,
    summary: "Live only: the metrics API that the autoscaler needs is not available",
    page: r#"
The HPA controller reads metrics from three APIs, and each needs an add-on to serve it:

- `metrics.k8s.io` for CPU and memory.
- `custom.metrics.k8s.io` for Pods and Object metrics.
- `external.metrics.k8s.io` for External metrics and KEDA's triggers.

Files do not show which of these a cluster has, so in `lint` this rule is *unchecked* (neither
passed nor failed).

Bad:
```yaml
apiVersion: apiregistration.k8s.io/v1
kind: APIService
metadata: {name: v1beta1.metrics.k8s.io}
status: {conditions: [{type: Available, status: "False"}]}
```

Good:
```yaml
apiVersion: apiregistration.k8s.io/v1
kind: APIService
metadata: {name: v1beta1.metrics.k8s.io}
status: {conditions: [{type: Available, status: "True"}]}
```
"#,
    reads: &[&kinds::API_SERVICE],
    checks: &[Check::Autoscaler(check)],
    ..DEFAULTS
};

/// One of the three metrics APIs.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Api {
    group: &'static str,
    /// What to install to get it.
    provider: &'static str,
}

fn check(cx: &Context, _: &ResolvedTarget, autoscaler: Typed<Autoscaler>, reporter: &mut Reporter) {
    // Files may hold some of a cluster's APIServices, but they never show that one is absent.
    let live_kinds = cx.environment.live_kinds.as_deref().unwrap_or_default();
    if !live_kinds.contains(&&kinds::API_SERVICE) {
        return reporter.needs_cluster(Text::new_static("needs a live cluster"));
    }
    // Each API is reported once, at the last metric that needs it.
    let mut needed = BTreeMap::new();
    for metric in &autoscaler.metrics {
        needed.insert(api_for(&metric.source), metric);
    }
    let services = cx.view.all::<MetricsApi>(&kinds::API_SERVICE, "");
    for (Api { group, provider }, metric) in needed {
        let best_version = services
            .iter()
            .filter(|service| group_of(service.id()) == Some(group))
            .max_by_key(|service| service.available);
        let (state, help) = match best_version {
            Some(service) if service.available => continue,
            Some(service) => {
                let name = &service.id().name;
                let help = format!("`kubectl describe apiservice {name}` says why");
                ("not available", help)
            }
            None => ("not installed", format!("install {provider}")),
        };
        let at = FieldRef::new(autoscaler.object, metric.at.clone(), "cannot be read");
        let message = format!("{} needs {group}, which is {state}", autoscaler.id());
        reporter
            .report(at, message, help)
            .subject(group)
            .basis(Basis::MissingObject);
    }
}

fn api_for(source: &Source) -> Api {
    match source {
        Source::Resource { .. } => Api {
            group: "metrics.k8s.io",
            provider: "metrics-server",
        },
        Source::Pods { .. } | Source::Object { .. } => Api {
            group: "custom.metrics.k8s.io",
            provider: "an adapter such as prometheus-adapter",
        },
        Source::External { .. } | Source::Trigger { .. } => Api {
            group: "external.metrics.k8s.io",
            provider: "KEDA's metrics server or another adapter",
        },
    }
}

/// An APIService is named `VERSION.GROUP`.
fn group_of(service: &Id) -> Option<&str> {
    let (_version, group) = service.name.split_once('.')?;
    Some(group)
}
