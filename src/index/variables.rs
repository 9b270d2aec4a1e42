//! The value that a container's environment variable will have, with Kubernetes' precedence.

use std::sync::Arc;

use jsonptr::PointerBuf;

use super::scale_target::ScaleTarget;
use super::view::View;
use crate::model::env::{ConfigMap, KeyRef, ValueFrom};
use crate::model::id::Id;
use crate::model::kinds;
use crate::model::object::{Object, Typed};
use crate::model::pod::{Container, Pod, Role};
use crate::model::setting::Setting;
use crate::text::Text;

/// A value, and the field that holds it.
#[derive(Clone, Copy, Debug)]
pub struct Found<'a> {
    pub setting: &'a Setting,
    /// The workload or a ConfigMap.
    pub object: &'a Arc<Object>,
    place: Place<'a>,
}

#[derive(Clone, Copy, Debug)]
enum Place<'a> {
    Env {
        pod: &'a Pod,
        container: &'a Container,
        position: usize,
    },
    Key(&'a Text),
}

impl Found<'_> {
    /// `None` for a value in a ConfigMap.
    pub fn position_in_env(&self) -> Option<usize> {
        match self.place {
            Place::Env { position, .. } => Some(position),
            Place::Key(_) => None,
        }
    }

    pub fn pointer(&self) -> PointerBuf {
        match self.place {
            Place::Env {
                pod,
                container,
                position,
            } => pod.container_at(container, &format!("env/{position}/value")),
            Place::Key(key) => PointerBuf::from_tokens(["data", key]),
        }
    }
}

/// A source of variables that cannot be seen.
#[derive(Clone, Copy, Debug)]
pub enum Unseen<'a> {
    Secret(&'a Text),
    ConfigMap {
        name: &'a Text,
        is_optional: bool,
    },
    /// A workload or ConfigMap of which the journal has kept only a part.
    LeftOutOf(&'a Id),
}

impl std::fmt::Display for Unseen<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Unseen::Secret(name) => write!(f, "the Secret {name}"),
            Unseen::ConfigMap { name, .. } => write!(f, "the ConfigMap {name}"),
            Unseen::LeftOutOf(id) => write!(f, "a pending write of {id}"),
        }
    }
}

/// What a container's sources say of one variable.
#[derive(Default)]
pub(super) struct Sources<'a> {
    /// The visible value that wins.
    pub visible: Option<Found<'a>>,
    /// Those that would win over it if they had the variable, the strongest first.
    pub unseen: Vec<Unseen<'a>>,
    /// Whether an entry of `env` is certain to set it from the last of those.
    pub is_set_unseen: bool,
}

impl<'a> Sources<'a> {
    fn take_from(&mut self, config_map: Typed<'a, ConfigMap>, key: &str) {
        if config_map.may_have_lost(key) {
            self.unseen.push(Unseen::LeftOutOf(config_map.id()));
        }
        self.visible = config_map.spec().get(key).map(|(key, setting)| Found {
            setting,
            object: config_map.object,
            place: Place::Key(key),
        });
    }
}

/// One container of a workload.
#[derive(Clone, Copy)]
pub struct InContainer<'a> {
    pub workload: &'a Arc<Object>,
    pub pod: &'a Pod,
    pub container: &'a Container,
}

impl<'a> ScaleTarget<'a> {
    /// The main containers, then the sidecars.
    pub fn containers(&self) -> Vec<InContainer<'a>> {
        let Some((workload, pod)) = self.template() else {
            return Vec::new();
        };
        let mut containers: Vec<_> = pod.running_containers().collect();
        containers.sort_by_key(|container| container.role != Role::Main);
        containers
            .into_iter()
            .map(|container| InContainer {
                workload,
                pod,
                container,
            })
            .collect()
    }

    /// Those that its variables come from.
    pub fn config_maps(&self) -> Vec<Id> {
        self.template()
            .map(|(workload, _)| workload.config_maps())
            .unwrap_or_default()
    }
}

impl<'a> View<'a> {
    /// A manifest that omits its namespace may be applied to the workload's.
    fn config_map(&self, workload: &Object, name: &Text) -> Option<Typed<'a, ConfigMap>> {
        let in_namespace = |namespace: &str| self.get(&kinds::CONFIG_MAP.id(namespace, name));
        in_namespace(&workload.meta.id.namespace).or_else(|| in_namespace(""))
    }

    /// `None` if the container certainly lacks the variable.
    pub fn variable(
        &self,
        within: InContainer<'a>,
        name: &str,
    ) -> Result<Option<Found<'a>>, Unseen<'a>> {
        let sources = self.look_up(within, name, usize::MAX);
        match sources.unseen.first() {
            Some(source) => Err(*source),
            None => Ok(sources.visible),
        }
    }

    /// Every variable whose value can be seen. An unseen import could override any of them, so this serves only for guesses.
    pub fn visible_variables(&self, within: InContainer<'a>) -> Vec<(Text, Found<'a>)> {
        let Some(env) = within.container.env.as_deref() else {
            return Vec::new();
        };
        let mut names: Vec<_> = env.variables.iter().map(|(name, _)| name.clone()).collect();
        for import in env.imports.iter().filter(|import| !import.is_secret) {
            if let Some(config_map) = self.config_map(within.workload, &import.name) {
                let of_interest = config_map
                    .data
                    .iter()
                    .filter(|(_, setting)| *setting != Setting::Text);
                names.extend(of_interest.map(|(key, _)| format!("{}{key}", import.prefix).into()));
            }
        }
        names.sort();
        names.dedup();
        let look_up = |name: Text| {
            Some((
                name.clone(),
                self.look_up(within, &name, usize::MAX).visible?,
            ))
        };
        names.into_iter().filter_map(look_up).collect()
    }

    /// `env` wins over `envFrom`, and in each the later entry wins. Only the entries of `env` before the position `end` count.
    pub(super) fn look_up(&self, within: InContainer<'a>, name: &str, end: usize) -> Sources<'a> {
        let InContainer {
            workload,
            pod,
            container,
        } = within;
        let mut sources = Sources::default();
        let Some(env) = container.env.as_deref() else {
            return sources;
        };
        if env.may_have_lost(name) {
            sources.unseen.push(Unseen::LeftOutOf(&workload.meta.id));
        }
        let entries = env.variables.iter().enumerate().take(end).rev();
        for (position, (_, from)) in entries.filter(|(_, (own, _))| own == name) {
            let is_optional = match from {
                ValueFrom::Value(setting) => {
                    let place = Place::Env {
                        pod,
                        container,
                        position,
                    };
                    sources.visible = Some(Found {
                        setting,
                        object: workload,
                        place,
                    });
                    return sources;
                }
                ValueFrom::Secret(reference) => {
                    sources.unseen.push(Unseen::Secret(&reference.name));
                    reference.is_optional
                }
                ValueFrom::ConfigMap(reference) => {
                    let KeyRef {
                        name,
                        key,
                        is_optional,
                    } = &**reference;
                    if let Some(config_map) = self.config_map(workload, name) {
                        sources.take_from(config_map, key);
                        if sources.visible.is_some() || !is_optional {
                            return sources;
                        }
                    } else {
                        sources.unseen.push(Unseen::ConfigMap {
                            name,
                            is_optional: *is_optional,
                        });
                    }
                    *is_optional
                }
            };
            if !is_optional {
                sources.is_set_unseen = true;
                return sources;
            }
        }
        for import in env.imports.iter().rev() {
            let Some(key) = name.strip_prefix(import.prefix.as_str()) else {
                continue;
            };
            if import.is_secret {
                sources.unseen.push(Unseen::Secret(&import.name));
            } else if let Some(config_map) = self.config_map(workload, &import.name) {
                sources.take_from(config_map, key);
                if sources.visible.is_some() {
                    break;
                }
            } else {
                sources.unseen.push(Unseen::ConfigMap {
                    name: &import.name,
                    is_optional: import.is_optional,
                });
            }
        }
        sources
    }
}
