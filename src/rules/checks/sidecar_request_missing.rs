//! An injected proxy may lack the request that a metric needs.

use crate::model::autoscaler::{ResourceMetric, resource_word};
use crate::model::mesh::Mesh;
use crate::model::pod::Resources;
use crate::rules::prelude::*;
use crate::rules::support::autoscaler_fields::metric_at;
use crate::rules::support::requests;

pub static RULE: Rule = Rule {
    id: Text::new_static("sidecar-request-missing"),
    severity: Severity::Warning,
    summary: "The proxy that Istio, Linkerd or Dapr injects may lack a request that a Utilization metric needs",
    page: r#"
The HPA controller treats a service mesh's proxy like any other container. If the proxy has no
request, the controller cannot compute the pod's utilization.

- Istio's proxy has requests by default. But setting any one of the annotations
  `sidecar.istio.io/proxyCPU`, `proxyMemory`, `proxyCPULimit` and `proxyMemoryLimit` discards all
  the defaults. With only `proxyMemory`, for example, the proxy has no CPU request.
- Linkerd's proxy has no requests unless Linkerd was installed with some. No manifest shows that,
  which is why this rule is only a warning.
- Dapr's sidecar has no requests unless `dapr.io/sidecar-cpu-request` or its like sets one.

Bad:
```yaml
kind: Deployment
spec: {template: {metadata: {annotations: {linkerd.io/inject: enabled}}}}
```

Good:
```yaml
kind: Deployment
spec:
  template:
    metadata: {annotations: {linkerd.io/inject: enabled, config.linkerd.io/proxy-cpu-request: 100m}}
```
"#,
    checks: &[Check::Autoscaler(check)],
    ..DEFAULTS
};

fn check(
    cx: &Context,
    resolved: &ResolvedTarget,
    autoscaler: Typed<Autoscaler>,
    reporter: &mut Reporter,
) {
    let Ok(pods) = &resolved.pods else {
        return;
    };
    if pods.mesh.is_none() {
        return;
    }
    let workload = &resolved.target.id;
    let namespace = cx.view.namespace(&workload.namespace).map(Typed::spec);
    let meshes = Mesh::injecting(pods.effective_pod.pod, namespace);
    let pairs = meshes.flat_map(|mesh| {
        autoscaler
            .spec()
            .resource_metrics()
            .map(move |metric| (mesh, metric))
    });
    for (mesh, metric) in pairs {
        if !needs_proxy_request(metric, mesh, pods)
            || mesh.proxy_requests(metric.resource, pods.effective_pod.pod, namespace)
            || has_request_apart_from_the_mesh(metric.resource, mesh, pods)
        {
            continue;
        }
        if cx.settings.cluster.requests_injected {
            return reporter.unchecked(requests::INJECTED);
        }
        let at = pods.template_at("metadata/annotations", "gives the proxy no request");
        let word = resource_word(metric.resource);
        let (name, proxy) = (mesh.name(), mesh.proxy());
        let cause = match mesh {
            Mesh::Linkerd => format!(
                "{workload} gives {proxy} no {word} request; unless {name} was installed with one,"
            ),
            Mesh::Istio | Mesh::Dapr => format!(
                "{workload} gives {proxy} no {word} request; unless something else adds one after {name} injects it,"
            ),
        };
        let message = format!(
            "{cause} {} cannot compute {word} utilization",
            autoscaler.id()
        );
        let [request_annotation, _] = mesh.annotations(metric.resource);
        let help = format!(
            "annotate the pod template with {request_annotation}, or scale on your own container with a ContainerResource metric"
        );
        let subject = match mesh {
            Mesh::Dapr => format!("{}/{}", metric.resource, mesh.proxy()),
            Mesh::Istio | Mesh::Linkerd => metric.resource.into(),
        };
        reporter
            .report(at, message, help)
            .subject(subject)
            .add_related([metric_at(autoscaler, metric, "counts the proxy")]);
    }
}

fn needs_proxy_request(metric: ResourceMetric, mesh: Mesh, pods: &Pods) -> bool {
    if metric.percent().is_none() {
        return false;
    }
    match metric.container {
        Some(name) => name == mesh.proxy(),
        None => !pods.effective_pod.has_pod_level_requests(),
    }
}

/// Whether the proxy gets a request from a container of its name in the template, or from a LimitRange.
fn has_request_apart_from_the_mesh(resource: &str, mesh: Mesh, pods: &Pods) -> bool {
    let effective_pod = &pods.effective_pod;
    let resources = match effective_pod.pod.container(mesh.proxy()) {
        Some(container) => &container.resources,
        None => &Resources::default(),
    };
    effective_pod.request(resources, resource).is_some()
}
