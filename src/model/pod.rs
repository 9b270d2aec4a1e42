//! A pod template as written.

use jsonptr::PointerBuf;

use super::database::Server;
use super::env::Env;
use super::field;
use super::ignored_in_eq::IgnoredInEq;
use super::quantity::{Amounts, Milli};
use super::scheduling::Placement;
use super::selector::Labels;
use crate::text::Text;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Pod {
    /// The template's path in its object, such as `spec/template`.
    pub path: Text,
    pub labels: Labels,
    /// Only the annotations that a service mesh reads, and ours, which do not belong here.
    pub annotations: Labels,
    /// Init containers first, in their order.
    pub containers: Vec<Container>,
    /// Pod-level resources.
    pub resources: Resources,
    pub overhead: Amounts,
    pub host_network: bool,
    pub placement: Placement,
    pub priority_class: Text,
    /// Whether `activeDeadlineSeconds` is set.
    pub has_deadline: bool,
    /// The names of the Secrets among its volumes.
    pub mounted_secrets: Vec<Text>,
    /// The PersistentVolumeClaims that its containers mount.
    pub volume_claims: Vec<MountedClaim>,
    /// Set if it runs a database server.
    pub server: Option<Box<Server>>,
    /// Whether it runs PgBouncer.
    pub has_pooler: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct MountedClaim {
    pub claim: Text,
    /// The name of the volume, and its position in `volumes`.
    pub volume: Text,
    pub index: usize,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Resources {
    pub requests: Amounts,
    pub limits: Amounts,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Container {
    pub name: Text,
    pub role: Role,
    /// Its position in `containers` or `initContainers`.
    pub index: u16,
    pub resources: Resources,
    /// `image: auto`, which Istio's injector fills in.
    pub placeholder: bool,
    pub readiness_probe: bool,
    pub startup_probe: bool,
    pub pre_stop: bool,
    pub has_lifecycle: IgnoredInEq<bool>,
    /// It lists no port, and its name or its command says that it takes work from a queue.
    pub is_a_worker: IgnoredInEq<bool>,
    pub jvm: bool,
    /// The name of a scheduler that it starts, and of which only one may run.
    pub scheduler: Option<Text>,
    pub env: Option<Box<Env>>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Role {
    Main,
    /// An init container that keeps running.
    Sidecar,
    Init,
}

impl Pod {
    pub fn at(&self, path: &str) -> PointerBuf {
        field::pointer(&format!("{}/{path}", self.path))
    }

    pub fn container_at(&self, container: &Container, path: &str) -> PointerBuf {
        let list = if container.role == Role::Main {
            "containers"
        } else {
            "initContainers"
        };
        self.at(&format!("spec/{list}/{}/{path}", container.index))
    }

    /// The containers whose usage and requests the HPA controller adds up.
    pub fn running_containers(&self) -> impl Iterator<Item = &Container> {
        self.containers
            .iter()
            .filter(|container| container.role != Role::Init)
    }

    pub fn container(&self, name: &str) -> Option<&Container> {
        self.running_containers()
            .find(|container| container.name == name)
    }

    /// What the containers need together: the running ones, or the heaviest init step. `None` if none has an amount.
    pub fn aggregate(&self, amount: impl Fn(&Container) -> Option<Milli>) -> Option<Milli> {
        let mut running: Option<Milli> = None;
        let mut heaviest = None;
        for container in &self.containers {
            let Some(own) = amount(container) else {
                continue;
            };
            // An init container runs beside the sidecars that started before it.
            let together = Some(running.unwrap_or_default() + own);
            if container.role == Role::Init {
                heaviest = heaviest.max(together)
            } else {
                running = together
            }
        }
        running.max(heaviest)
    }
}

impl Resources {
    /// A limit without a request becomes the request.
    pub fn own_request(&self, resource: &str) -> Option<Milli> {
        self.requests
            .get(resource)
            .or_else(|| self.limits.get(resource))
    }
}
