//! Whether Istio or Linkerd will add a proxy to a pod.

use super::object::Namespace;
use super::pod::{Container, Pod};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Mesh {
    Istio,
    Linkerd,
}

/// Whether a mesh reads this annotation. The others are not kept.
pub fn reads(key: &str) -> bool {
    key.starts_with("sidecar.istio.io/")
        || key.starts_with("config.linkerd.io/proxy-")
        || key == "linkerd.io/inject"
}

impl Mesh {
    pub fn injecting(pod: &Pod, namespace: Option<&Namespace>) -> Option<Mesh> {
        let label = |key| namespace.and_then(|namespace| namespace.labels.get(key));
        let asked = pod.labels.get("sidecar.istio.io/inject");
        let istio_hooked = match label("istio-injection") {
            Some(value) => value == "enabled",
            None => {
                label("istio.io/rev").is_some()
                    || pod.labels.get("istio.io/rev").is_some()
                    || asked == Some("true")
            }
        };
        let istio_wanted = asked
            .or(pod.annotations.get("sidecar.istio.io/inject"))
            .is_none_or(|value| {
                ["", "y", "yes", "true", "on"].contains(&value.to_lowercase().as_str())
            });
        let linkerd = pod
            .annotations
            .get("linkerd.io/inject")
            .or_else(|| namespace?.annotations.get("linkerd.io/inject"));
        if pod.host_network {
            None
        } else if (istio_hooked && istio_wanted)
            || pod.containers.iter().any(|container| container.placeholder)
        {
            Some(Mesh::Istio)
        } else {
            matches!(linkerd, Some("enabled" | "ingress")).then_some(Mesh::Linkerd)
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Mesh::Istio => "Istio",
            Mesh::Linkerd => "Linkerd",
        }
    }

    pub fn proxy(self) -> &'static str {
        match self {
            Mesh::Istio => "istio-proxy",
            Mesh::Linkerd => "linkerd-proxy",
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
        }
    }

    /// Whether the mesh, as installed by default, gives its proxy a request for `resource`.
    pub fn proxy_requests(self, resource: &str, pod: &Pod, namespace: Option<&Namespace>) -> bool {
        let inherited = namespace
            .filter(|_| self == Mesh::Linkerd)
            .map(|namespace| &namespace.annotations);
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
    pub fn completes(self, container: &Container) -> bool {
        container.name == self.proxy()
    }
}
