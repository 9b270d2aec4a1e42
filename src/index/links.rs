//! The hosts and Secrets that a workload names, and the database in the cluster that they lead to.

use std::collections::BTreeSet;
use std::sync::Arc;

use jsonptr::PointerBuf;

use super::keys::IndexKey;
use super::scale_target::ScaleTarget;
use super::variables::InContainer;
use super::view::View;
use crate::model::budget::Budget;
use crate::model::database::{ConnectionLimit, Database, Software};
use crate::model::env::ValueFrom;
use crate::model::kinds;
use crate::model::object::{Object, Spec, Typed};
use crate::model::referenced::Service;
use crate::model::selector::fits;
use crate::model::setting::{Setting, names_a_database, names_another_store};
use crate::model::workload::CustomResource;
use crate::text::Text;

/// The keys under which operators keep the address of the instance that takes writes.
const ADDRESS_KEYS: [&str; 5] = ["uri", "jdbc-uri", "host", "fqdn-uri", "fqdn-jdbc-uri"];
const LOCAL_HOSTS: [&str; 3] = ["localhost", "127.0.0.1", "0.0.0.0"];

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Name {
    Host(Text),
    Secret(Text),
}

/// A host or a Secret, and the field that names it.
pub struct Link<'a> {
    pub name: Name,
    /// Whether it looks like the way to a database, and not to a cache, a queue or an API.
    pub is_to_a_database: bool,
    /// Whether it is known to lead to one of those others.
    pub is_to_something_else: bool,
    /// For a Secret: whether the workload takes from it what an operator would keep an address under.
    pub gives_an_address: bool,
    pub object: &'a Arc<Object>,
    pub pointer: PointerBuf,
}

/// A database or pooler in the cluster.
#[derive(Clone, Copy)]
pub struct Endpoint<'a> {
    pub object: &'a Arc<Object>,
    pub limit: Option<&'a ConnectionLimit>,
    pub database: Option<&'a Database>,
}

impl Link<'_> {
    /// Whether it leads to a proxy in the pod itself.
    pub fn is_local(&self) -> bool {
        matches!(&self.name, Name::Host(host) if LOCAL_HOSTS.contains(&host.as_str()))
    }
}

impl std::fmt::Display for Name {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Name::Host(host) => write!(f, "the host {host}"),
            Name::Secret(name) => write!(f, "the Secret {name}"),
        }
    }
}

impl Budget {
    /// Whether its `match` lists `name`, as a workload in `namespace` means that.
    pub fn matches(&self, name: &Name, namespace: &str) -> bool {
        let lists = |patterns: &[Text], name: &str| {
            patterns
                .iter()
                .any(|pattern| fits(&pattern.to_lowercase(), name))
        };
        // The name of a Secret, or of a Service alone, means another one in each namespace.
        let is_admitted = self.admits(namespace);
        match name {
            Name::Secret(name) => is_admitted && lists(&self.secrets, name),
            Name::Host(host) if host.contains('.') => lists(&self.hosts, host),
            Name::Host(host) => {
                let in_full = ["", ".svc"].map(|suffix| format!("{host}.{namespace}{suffix}"));
                (is_admitted && lists(&self.hosts, host))
                    || in_full.iter().any(|host| lists(&self.hosts, host))
            }
        }
    }
}

/// The Service and the namespace, if `host` can be that of a Service as a pod in `namespace` names it.
pub fn service_of<'h>(host: &'h str, namespace: &'h str) -> Option<(&'h str, &'h str)> {
    match host.split('.').collect::<Vec<_>>()[..] {
        [service] => Some((service, namespace)),
        [service, namespace] | [service, namespace, "svc", ..] => Some((service, namespace)),
        _ => None,
    }
}

impl<'a> View<'a> {
    /// The scale targets of all workloads that have a pod template.
    pub fn all_scale_targets(&self) -> Vec<ScaleTarget<'a>> {
        let workloads = self
            .every_object()
            .into_iter()
            .filter(|object| matches!(object.spec, Spec::Workload(_)));
        let ids: BTreeSet<_> = workloads.map(|workload| &workload.meta.id).collect();
        ids.into_iter().map(|id| self.scale_target(id)).collect()
    }

    /// A database's own pods name its Secret too, so they have none.
    pub fn links(&self, target: &ScaleTarget<'a>) -> Vec<Link<'a>> {
        let Some((workload, pod)) = target.template().filter(|(_, pod)| pod.server.is_none())
        else {
            return Vec::new();
        };
        let mut links: Vec<_> = target
            .containers()
            .into_iter()
            .flat_map(|within| self.links_in(within))
            .collect();
        links.extend(pod.mounted_secrets.iter().map(|name| Link {
            name: Name::Secret(name.clone()),
            is_to_a_database: false,
            is_to_something_else: names_another_store(name),
            gives_an_address: false,
            object: workload,
            pointer: pod.at("spec/volumes"),
        }));
        links
    }

    pub fn links_in(&self, within: InContainer<'a>) -> Vec<Link<'a>> {
        let mut links = Vec::new();
        for (name, found) in self.visible_variables(within) {
            let Setting::Connection(connection) = found.setting else {
                continue;
            };
            links.extend(connection.hosts.iter().map(|host| {
                Link {
                    name: Name::Host(host.clone()),
                    is_to_a_database: connection
                        .has_database_scheme
                        .unwrap_or_else(|| names_a_database(&name)),
                    is_to_something_else: connection
                        .has_database_scheme
                        .map_or_else(|| names_another_store(&name), |has_one| !has_one),
                    gives_an_address: false,
                    object: found.object,
                    pointer: found.pointer(),
                }
            }));
        }
        let Some(env) = within.container.env.as_deref() else {
            return links;
        };
        let mut add_secret = |name: &Text, is_to_a_database, gives_an_address, field: String| {
            links.push(Link {
                name: Name::Secret(name.clone()),
                is_to_a_database,
                is_to_something_else: names_another_store(name),
                gives_an_address,
                object: within.workload,
                pointer: within.pod.container_at(within.container, &field),
            });
        };
        for (position, (variable, from)) in env.variables.iter().enumerate() {
            if let ValueFrom::Secret(secret) = from {
                let field = format!("env/{position}/valueFrom/secretKeyRef/name");
                add_secret(
                    &secret.name,
                    names_a_database(variable),
                    ADDRESS_KEYS.contains(&secret.key.as_str()),
                    field,
                );
            }
        }
        for (position, import) in env
            .imports
            .iter()
            .enumerate()
            .filter(|(_, import)| import.is_secret)
        {
            add_secret(
                &import.name,
                names_a_database(&import.name),
                true,
                format!("envFrom/{position}/secretRef/name"),
            );
        }
        links
    }

    /// The one way in which a container reaches a database. A host wins, since a Secret may hold only the password for it.
    /// `None` if it names several, or a proxy in its own pod.
    pub fn database_link(&self, within: InContainer<'a>) -> Option<Link<'a>> {
        let namespace = &within.workload.meta.id.namespace;
        let mut links = self.links_in(within);
        links.retain(|link| link.is_to_a_database || self.endpoint(link, namespace).is_some());
        if links.iter().any(|link| matches!(link.name, Name::Host(_))) {
            links.retain(|link| matches!(link.name, Name::Host(_)));
        } else if links
            .iter()
            .any(|link| self.endpoint(link, namespace).is_some())
        {
            links.retain(|link| self.endpoint(link, namespace).is_some());
        }
        let first = links.pop()?;
        let is_the_only_one = links.iter().all(|other| other.name == first.name);
        (is_the_only_one && !first.is_local()).then_some(first)
    }

    pub fn endpoint(&self, link: &Link, namespace: &str) -> Option<Endpoint<'a>> {
        match &link.name {
            Name::Host(host) => {
                let (service, namespace) = service_of(host, namespace)?;
                self.behind_service(service, namespace)
            }
            Name::Secret(name) if link.gives_an_address => self
                .of_an_operator(namespace, |database| {
                    database.secrets.iter().any(|pattern| fits(pattern, name))
                }),
            Name::Secret(_) => None,
        }
    }

    pub fn behind_service(&self, service: &str, namespace: &str) -> Option<Endpoint<'a>> {
        let by_operator = self.of_an_operator(namespace, |database| {
            database.services.iter().any(|own| own == service)
        });
        by_operator.or_else(|| self.server_behind(service, namespace, Software::Database))
    }

    /// The Redis in the cluster that `link` leads to. No pool of a database counts towards its limit.
    pub fn redis_behind(&self, link: &Link, namespace: &str) -> Option<Endpoint<'a>> {
        let Name::Host(host) = &link.name else {
            return None;
        };
        let (service, namespace) = service_of(host, namespace)?;
        self.server_behind(service, namespace, Software::Redis)
    }

    fn of_an_operator(
        &self,
        namespace: &str,
        is_wanted: impl Fn(&Database) -> bool,
    ) -> Option<Endpoint<'a>> {
        let resources = self.linked::<CustomResource>(&IndexKey::Databases(namespace.into()));
        resources.into_iter().find_map(|resource| {
            let database = resource
                .spec()
                .database
                .as_deref()
                .filter(|database| is_wanted(database))?;
            Some(Endpoint {
                object: resource.object,
                limit: database.limit.as_ref(),
                database: Some(database),
            })
        })
    }

    fn server_behind(
        &self,
        service: &str,
        namespace: &str,
        software: Software,
    ) -> Option<Endpoint<'a>> {
        let service: Typed<Service> = self.get(&kinds::SERVICE.id(namespace, service))?;
        let selected =
            Vec::from_iter(self.selected(&service.id().namespace, service.selector.as_ref()?));
        let [id] = &selected[..] else {
            return None;
        };
        let target = self.scale_target(id);
        let (object, pod) = target.template()?;
        // Several instances share the connections in a way that no manifest tells.
        let server = pod
            .server
            .as_ref()
            .filter(|server| server.software == software)?;
        let limit = server
            .limit
            .as_ref()
            .filter(|_| target.most_replicas() == Some(1));
        Some(Endpoint {
            object,
            limit,
            database: None,
        })
    }
}
