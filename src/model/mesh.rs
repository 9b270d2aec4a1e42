//! Whether Istio, Linkerd or Dapr will add a proxy to a pod. Dapr is no mesh, but injects its sidecar as one does.

use super::object::Namespace;
use super::pod::{Container, Pod};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Mesh {
    Istio,
    Linkerd,
    Dapr,
}

/// Whether a mesh reads this annotation. The others are not kept.
pub fn reads(key: &str) -> bool {
    key.starts_with("sidecar.istio.io/")
        || key.starts_with("config.linkerd.io/proxy-")
        || key == "linkerd.io/inject"
        || key == "dapr.io/enabled"
        || key.starts_with("dapr.io/sidecar-cpu-")
        || key.starts_with("dapr.io/sidecar-memory-")
}

impl Mesh {
    /// A pod can have Dapr's sidecar beside a mesh's proxy.
    pub fn injecting(
        pod: &Pod,
        namespace: Option<&Namespace>,
    ) -> impl Iterator<Item = Mesh> + use<> {
        let dapr = dapr_injects(pod).then_some(Mesh::Dapr);
        Mesh::with_proxy_in(pod, namespace).into_iter().chain(dapr)
    }

    fn with_proxy_in(pod: &Pod, namespace: Option<&Namespace>) -> Option<Mesh> {
        if pod.host_network {
            None
        } else if istio_injects(pod, namespace) {
            Some(Mesh::Istio)
        } else if linkerd_injects(pod, namespace) {
            Some(Mesh::Linkerd)
        } else {
            None
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Mesh::Istio => "Istio",
            Mesh::Linkerd => "Linkerd",
            Mesh::Dapr => "Dapr",
        }
    }

    pub fn proxy(self) -> &'static str {
        match self {
            Mesh::Istio => "istio-proxy",
            Mesh::Linkerd => "linkerd-proxy",
            Mesh::Dapr => "daprd",
        }
    }

    /// The annotations that set the proxy's request and limit for `resource`.
    pub fn annotations(self, resource: &str) -> [&'static str; 2] {
        match (self, resource) {
            (Mesh::Istio, "cpu") => [
                "sidecar.istio.io/proxyCPU",
                "sidecar.istio.io/proxyCPULimit",
            ],
            (Mesh::Istio, _) => [
                "sidecar.istio.io/proxyMemory",
                "sidecar.istio.io/proxyMemoryLimit",
            ],
            (Mesh::Linkerd, "cpu") => [
                "config.linkerd.io/proxy-cpu-request",
                "config.linkerd.io/proxy-cpu-limit",
            ],
            (Mesh::Linkerd, _) => [
                "config.linkerd.io/proxy-memory-request",
                "config.linkerd.io/proxy-memory-limit",
            ],
            (Mesh::Dapr, "cpu") => ["dapr.io/sidecar-cpu-request", "dapr.io/sidecar-cpu-limit"],
            (Mesh::Dapr, _) => [
                "dapr.io/sidecar-memory-request",
                "dapr.io/sidecar-memory-limit",
            ],
        }
    }

    /// Whether the mesh, as installed by default, gives its proxy a request for `resource`.
    pub fn proxy_requests(self, resource: &str, pod: &Pod, namespace: Option<&Namespace>) -> bool {
        // Only Linkerd's pods inherit these annotations from their namespace.
        let inherited = match self {
            Mesh::Linkerd => namespace.map(|namespace| &namespace.annotations),
            Mesh::Istio | Mesh::Dapr => None,
        };
        let sets = |resource| {
            self.annotations(resource).iter().any(|key| {
                pod.annotations
                    .get(key)
                    .or_else(|| inherited?.get(key))
                    .is_some()
            })
        };
        sets(resource) || (self == Mesh::Istio && !sets("cpu") && !sets("memory"))
    }

    /// Whether the template's `container` only customises the proxy, so that the injector completes it.
    pub fn is_proxy(self, container: &Container) -> bool {
        container.name == self.proxy()
    }
}

fn istio_injects(pod: &Pod, namespace: Option<&Namespace>) -> bool {
    if pod.containers.iter().any(|container| container.placeholder) {
        return true;
    }
    let namespace_label = |key| namespace?.labels.get(key);
    let inject_label = pod.labels.get("sidecar.istio.io/inject");
    let webhook_is_called = match namespace_label("istio-injection") {
        Some(value) => value == "enabled",
        None => {
            namespace_label("istio.io/rev").is_some()
                || pod.labels.get("istio.io/rev").is_some()
                || inject_label == Some("true")
        }
    };
    if !webhook_is_called {
        return false;
    }
    match inject_label.or(pod.annotations.get("sidecar.istio.io/inject")) {
        Some(value) => ["", "y", "yes", "true", "on"].contains(&value.to_lowercase().as_str()),
        None => true,
    }
}

fn linkerd_injects(pod: &Pod, namespace: Option<&Namespace>) -> bool {
    let inject = pod
        .annotations
        .get("linkerd.io/inject")
        .or_else(|| namespace?.annotations.get("linkerd.io/inject"));
    matches!(inject, Some("enabled" | "ingress"))
}

/// The injector leaves a pod alone that brings its own sidecar.
fn dapr_injects(pod: &Pod) -> bool {
    let is_on = |value: &str| {
        ["y", "yes", "t", "true", "on", "1"].contains(&value.trim().to_lowercase().as_str())
    };
    pod.annotations.get("dapr.io/enabled").is_some_and(is_on)
        && pod.container(Mesh::Dapr.proxy()).is_none()
}
