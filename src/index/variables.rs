//! The value that a container's environment variable will have, with Kubernetes' precedence.

use std::sync::Arc;

use jsonptr::PointerBuf;

use super::scale_target::ScaleTarget;
use super::view::View;
use crate::model::amount::Variable;
use crate::model::env::{ConfigMap, ValueFrom};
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

/// Why a variable gives no number.
#[derive(Clone, Debug, thiserror::Error)]
pub enum NoNumber {
    #[error("the Secret {0} may set it")]
    Secret(Text),
    #[error("the ConfigMap {0} may set it, and was not read")]
    UnseenConfigMap(Text),
    #[error("it is filled in from elsewhere")]
    Computed,
    #[error("the pod template is not known")]
    NoTemplate,
    #[error("no container sets it")]
    Absent,
    #[error("no running container is called {0}")]
    NoContainer(Text),
    #[error("its value is no whole number")]
    NotANumber,
}

impl NoNumber {
    /// Whether the manifests prove it. If not, the variable may well have a number.
    pub fn is_certain(&self) -> bool {
        matches!(
            self,
            NoNumber::Absent | NoNumber::NoContainer(_) | NoNumber::NotANumber
        )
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
    fn config_map(&self, workload: &Object, name: &Text) -> Result<Typed<'a, ConfigMap>, NoNumber> {
        let in_namespace = |namespace: &str| self.get(&kinds::CONFIG_MAP.id(namespace, name));
        let found = in_namespace(&workload.meta.id.namespace).or_else(|| in_namespace(""));
        found.ok_or_else(|| NoNumber::UnseenConfigMap(name.clone()))
    }

    /// The value in the first container that sets it, or in the one that it names.
    pub fn number_of(
        &self,
        target: &ScaleTarget<'a>,
        variable: &Variable,
    ) -> Result<(i64, Found<'a>), NoNumber> {
        let mut containers = target.containers();
        if containers.is_empty() {
            return Err(NoNumber::NoTemplate);
        }
        if let Some(name) = &variable.container {
            containers.retain(|each| each.container.name == *name);
            if containers.is_empty() {
                return Err(NoNumber::NoContainer(name.clone()));
            }
        }
        for container in containers {
            if let Some(found) = self.variable(container, &variable.name)? {
                return match found.setting {
                    Setting::Number(number) => Ok((*number, found)),
                    Setting::Unknown => Err(NoNumber::Computed),
                    Setting::Connection(_) | Setting::Text => Err(NoNumber::NotANumber),
                };
            }
        }
        Err(NoNumber::Absent)
    }

    /// `env` wins over `envFrom`, and in each the later entry wins. `None` if the container certainly lacks the variable.
    pub fn variable(
        &self,
        within: InContainer<'a>,
        name: &str,
    ) -> Result<Option<Found<'a>>, NoNumber> {
        self.look_up(within, name, Unseen::MaySetIt)
    }

    /// Every variable whose value can be seen. An unseen import could override any of them, so this serves only for guesses.
    pub fn visible_variables(&self, within: InContainer<'a>) -> Vec<(Text, Found<'a>)> {
        let Some(env) = within.container.env.as_deref() else {
            return Vec::new();
        };
        let mut names: Vec<_> = env.variables.iter().map(|(name, _)| name.clone()).collect();
        for import in env.imports.iter().filter(|import| !import.is_secret) {
            if let Ok(config_map) = self.config_map(within.workload, &import.name) {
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
                self.look_up(within, &name, Unseen::Ignored).ok()??,
            ))
        };
        names.into_iter().filter_map(look_up).collect()
    }

    fn look_up(
        &self,
        within: InContainer<'a>,
        name: &str,
        unseen: Unseen,
    ) -> Result<Option<Found<'a>>, NoNumber> {
        let InContainer {
            workload,
            pod,
            container,
        } = within;
        let Some(env) = container.env.as_deref() else {
            return Ok(None);
        };
        let under_key = |config_map: Typed<'a, ConfigMap>, key: &str| {
            let (key, setting) = config_map.spec().get(key)?;
            Some(Found {
                setting,
                object: config_map.object,
                place: Place::Key(key),
            })
        };
        let entries = env.variables.iter().enumerate().rev();
        for (position, (_, from)) in entries.filter(|(_, (own, _))| own == name) {
            match from {
                ValueFrom::Value(setting) => {
                    let place = Place::Env {
                        pod,
                        container,
                        position,
                    };
                    return Ok(Some(Found {
                        setting,
                        object: workload,
                        place,
                    }));
                }
                ValueFrom::Secret(reference) => {
                    return Err(NoNumber::Secret(reference.name.clone()));
                }
                ValueFrom::ConfigMap(reference) => {
                    let found =
                        under_key(self.config_map(workload, &reference.name)?, &reference.key);
                    if found.is_some() || !reference.is_optional {
                        return Ok(found);
                    }
                }
            }
        }
        for import in env.imports.iter().rev() {
            let Some(key) = name.strip_prefix(import.prefix.as_str()) else {
                continue;
            };
            let source = if import.is_secret {
                Err(NoNumber::Secret(import.name.clone()))
            } else {
                self.config_map(workload, &import.name)
            };
            match source.map(|config_map| under_key(config_map, key)) {
                Ok(Some(found)) => return Ok(Some(found)),
                Err(reason) if unseen == Unseen::MaySetIt => return Err(reason),
                Ok(None) | Err(_) => {}
            }
        }
        Ok(None)
    }
}

/// What is made of an imported Secret, or an imported ConfigMap that was not read.
#[derive(Clone, Copy, PartialEq)]
enum Unseen {
    MaySetIt,
    Ignored,
}
