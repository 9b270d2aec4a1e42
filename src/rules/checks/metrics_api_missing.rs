//! The API that serves the metric is not there.

use std::collections::BTreeMap;

use crate::model::autoscaler::Source;
use crate::model::kinds;
use crate::model::object::MetricsApi;
use crate::rules::prelude::*;

pub static RULE: Rule = Rule {
    id: Text::new_static("metrics-api-missing"),
    severity: Severity::Warning,
    summary: "Live only: the metrics API that the autoscaler needs is not available",
    page: r#"
CPU and memory come from `metrics.k8s.io`, Pods and Object metrics from `custom.metrics.k8s.io`, and External metrics and KEDA's
triggers from `external.metrics.k8s.io`. Each needs an add-on. Files do not show which a cluster has, so `lint` leaves this unchecked.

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
    params: &[],
    symptom_of: &[],
    admission: AtAdmission::DenyIfNewOrWorse,
    checks: &[Check::Autoscaler(check)],
};

fn check<'a>(
    cx: &Context<'a>,
    _: &ResolvedTarget<'a>,
    autoscaler: Typed<'a, Autoscaler>,
    reporter: &mut Reporter,
) {
    if !cx
        .environment
        .visible
        .as_ref()
        .is_some_and(|visible| visible.contains(&&kinds::API_SERVICE))
    {
        return reporter.unchecked(Text::new_static("needs a live cluster"));
    }
    let needed = autoscaler.metrics.iter().map(|metric| match metric.source {
        Source::Resource { .. } => ("metrics.k8s.io", ("metrics-server", metric)),
        Source::Pods { .. } | Source::Object { .. } => (
            "custom.metrics.k8s.io",
            ("an adapter such as prometheus-adapter", metric),
        ),
        Source::External { .. } | Source::Trigger { .. } => (
            "external.metrics.k8s.io",
            ("KEDA's metrics server or another adapter", metric),
        ),
    });
    let services = cx.view.all::<MetricsApi>(&kinds::API_SERVICE, "");
    for (group, (provider, metric)) in needed.collect::<BTreeMap<_, _>>() {
        let versions = services.iter().filter(|service| {
            service
                .id()
                .name
                .split_once('.')
                .is_some_and(|(_, own)| own == group)
        });
        let (state, help) = match versions.max_by_key(|service| service.available) {
            Some(service) if service.available => continue,
            Some(service) => (
                "not available",
                format!(
                    "`kubectl describe apiservice {}` says why",
                    service.id().name
                ),
            ),
            None => ("not installed", format!("install {provider}")),
        };
        let at = FieldRef::new(autoscaler.object, metric.at.clone(), "cannot be read");
        reporter
            .report(
                at,
                format!("{} needs {group}, which is {state}", autoscaler.id()),
                help,
            )
            .subject(group)
            .basis(Basis::MissingObject);
    }
}
