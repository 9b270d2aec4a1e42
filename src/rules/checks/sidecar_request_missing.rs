//! An injected proxy will lack the request that a metric needs.

use crate::model::autoscaler::resource_word;
use crate::model::pod::Resources;
use crate::rules::prelude::*;
use crate::rules::support::requests::INJECTED;

pub static RULE: Rule = Rule {
    id: Text::new_static("sidecar-request-missing"),
    severity: Severity::Warning,
    summary: "Istio or Linkerd will inject a proxy that lacks a request that a Utilization metric needs",
    page: r#"
The proxy counts like any other container. Istio's has requests by default, but any one of the annotations `sidecar.istio.io/proxyCPU`,
`proxyMemory`, `proxyCPULimit` and `proxyMemoryLimit` discards them all. Linkerd's has none unless its installation sets them,
which no manifest shows; that is why this only warns.

Bad:
```yaml
kind: Deployment
spec: {template: {metadata: {annotations: {linkerd.io/inject: enabled}}}}
```

Good:
```yaml
kind: Deployment
spec: {template: {metadata: {annotations: {linkerd.io/inject: enabled, config.linkerd.io/proxy-cpu-request: 100m}}}}
```
"#,
    params: &[],
    symptom_of: &[],
    admission: AtAdmission::DenyIfNewOrWorse,
    checks: &[Check::Autoscaler(check)],
};

fn check<'a>(
    cx: &Context<'a>,
    resolved: &ResolvedTarget<'a>,
    autoscaler: Typed<'a, Autoscaler>,
    reporter: &mut Reporter,
) {
    let Ok(pods) = &resolved.pods else { return };
    let (Some(mesh), effective_pod) = (pods.mesh, &pods.effective_pod) else {
        return;
    };
    let namespace = cx
        .view
        .namespace(&resolved.target.id.namespace)
        .map(Typed::spec);
    let reads_proxy = |container: Option<&str>| {
        container.map_or(!effective_pod.has_pod_level_requests(), |name| {
            name == mesh.proxy()
        })
    };
    for metric in autoscaler
        .resource_metrics()
        .filter(|metric| metric.percent().is_some() && reads_proxy(metric.container))
    {
        let customised = effective_pod
            .pod
            .container(mesh.proxy())
            .map_or_else(Resources::default, |container| container.resources.clone());
        if mesh.proxy_requests(metric.resource, effective_pod.pod, namespace)
            || effective_pod
                .request(&customised, metric.resource)
                .is_some()
        {
            continue;
        }
        if cx.settings.cluster.requests_injected {
            return reporter.unchecked(INJECTED);
        }
        let word = resource_word(metric.resource);
        let message = format!(
            "{} will inject {} into {} with no {word} request, so {} cannot compute {word} utilization",
            mesh.name(),
            mesh.proxy(),
            resolved.target.id,
            autoscaler.id()
        );
        let help = format!(
            "annotate the pod template with {}, or scale on your own container with a ContainerResource metric",
            mesh.annotations(metric.resource)[0]
        );
        reporter
            .report(
                FieldRef::new(
                    pods.workload,
                    effective_pod.pod.at("metadata/annotations"),
                    "gives the proxy no request",
                ),
                message,
                help,
            )
            .subject(metric.resource)
            .add_related([FieldRef::new(
                autoscaler.object,
                metric.at.clone(),
                "counts the proxy",
            )]);
    }
}
