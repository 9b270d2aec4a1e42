//! The value that a container's environment variable will have, with Kubernetes' precedence.

use std::sync::Arc;

use jsonptr::PointerBuf;

use super::scale_target::ScaleTarget;
use super::view::View;
use crate::model::amount::Variable;
use crate::model::env::{ConfigMap, KeyRef, ValueFrom};
use crate::model::id::Id;
use crate::model::kinds;
use crate::model::object::{Object, Typed};
use crate::model::pod::{Container, Pod, Role};
use crate::model::setting::{self, Setting};
use crate::text::Text;

/// The most `$(OTHER)` references that are followed for one variable, since each value can double them.
const MOST_REFERENCES: usize = 64;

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
    #[error("only the Secret {0} could set it, and scaleguard never reads one")]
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
    /// Whether the variable can never give a number while the manifests stay as they are.
    pub fn is_invalid(&self) -> bool {
        matches!(self, NoNumber::Secret(_)) || !self.may_have_a_number()
    }

    /// Whether the pods may well get a number, although none can be read.
    pub fn may_have_a_number(&self) -> bool {
        !matches!(
            self,
            NoNumber::Absent | NoNumber::NoContainer(_) | NoNumber::NotANumber
        )
    }

    /// Whether `??` stands in for it. It hides neither a misspelt container nor a value that is no number.
    pub fn takes_default(&self) -> bool {
        !matches!(self, NoNumber::NoContainer(_) | NoNumber::NotANumber)
    }
}

/// The number that a variable has.
#[derive(Clone, Copy, Debug)]
pub struct Number<'a> {
    pub value: i64,
    pub found: Found<'a>,
    pub overridable_by: Option<Unseen<'a>>,
}

/// A source of variables that cannot be seen.
#[derive(Clone, Copy, Debug)]
pub enum Unseen<'a> {
    Secret(&'a Text),
    ConfigMap { name: &'a Text, is_optional: bool },
}

impl std::fmt::Display for Unseen<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Unseen::Secret(name) => write!(f, "the Secret {name}"),
            Unseen::ConfigMap { name, .. } => write!(f, "the ConfigMap {name}"),
        }
    }
}

impl From<Unseen<'_>> for NoNumber {
    fn from(source: Unseen) -> NoNumber {
        match source {
            Unseen::Secret(name) => NoNumber::Secret(name.clone()),
            Unseen::ConfigMap { name, .. } => NoNumber::UnseenConfigMap(name.clone()),
        }
    }
}

/// What a container's sources say of one variable.
#[derive(Default)]
struct Sources<'a> {
    /// The visible value that wins.
    visible: Option<Found<'a>>,
    /// Those that would win over it if they had the variable, the strongest first.
    unseen: Vec<Unseen<'a>>,
    /// Whether an entry of `env` is certain to set it from the last of those.
    is_set_unseen: bool,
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

    /// The value in the first container that sets it, or in the one that it names.
    pub fn number_of(
        &self,
        target: &ScaleTarget<'a>,
        variable: &Variable,
    ) -> Result<Number<'a>, NoNumber> {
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
        let mut references_left = MOST_REFERENCES;
        self.number_in(
            &containers,
            &variable.name,
            usize::MAX,
            &mut references_left,
        )
    }

    /// Only the entries of `env` before the position `end` count.
    fn number_in(
        &self,
        containers: &[InContainer<'a>],
        name: &str,
        end: usize,
        references_left: &mut usize,
    ) -> Result<Number<'a>, NoNumber> {
        let mut unseen = Vec::new();
        for within in containers {
            let sources = self.look_up(*within, name, end);
            unseen.extend(sources.unseen);
            if sources.is_set_unseen {
                break;
            }
            let Some(found) = sources.visible else {
                continue;
            };
            // No pod starts without such a ConfigMap, so the value is not settled until that is there.
            let is_required = |source: &&Unseen| {
                matches!(
                    source,
                    Unseen::ConfigMap {
                        is_optional: false,
                        ..
                    }
                )
            };
            if let Some(required) = unseen.iter().find(is_required) {
                return Err((*required).into());
            }
            let mut number = self.expanded(*within, found, references_left)?;
            number.overridable_by = unseen.first().copied().or(number.overridable_by);
            return Ok(number);
        }
        // Unlike a Secret, a ConfigMap may yet be read.
        let likeliest = unseen
            .into_iter()
            .min_by_key(|source| matches!(source, Unseen::Secret(_)));
        Err(likeliest.map_or(NoNumber::Absent, NoNumber::from))
    }

    /// The kubelet expands `$(OTHER)` in `env` alone, from `envFrom` and the entries before it.
    fn expanded(
        &self,
        within: InContainer<'a>,
        found: Found<'a>,
        references_left: &mut usize,
    ) -> Result<Number<'a>, NoNumber> {
        let mut number = Number {
            value: 0,
            found,
            overridable_by: None,
        };
        match found.setting {
            Setting::Number(value) => {
                return Ok(Number {
                    value: *value,
                    ..number
                });
            }
            Setting::Connection(_) | Setting::Text => return Err(NoNumber::NotANumber),
            Setting::Unknown => {}
        }
        let Place::Env { position, .. } = found.place else {
            return Err(NoNumber::Computed);
        };
        let mut to_expand = within.container.env.iter().flat_map(|env| &env.to_expand);
        let Some((_, written)) = to_expand.find(|(own, _)| *own == position) else {
            return Err(NoNumber::Computed);
        };
        number.value = setting::expand(written, |other| {
            *references_left = references_left.checked_sub(1).ok_or(NoNumber::Computed)?;
            match self.number_in(&[within], other, position, references_left) {
                Ok(other) => {
                    number.found = other.found;
                    number.overridable_by = number.overridable_by.or(other.overridable_by);
                    Ok(other.value)
                }
                // The kubelet leaves such a reference as it is.
                Err(NoNumber::Absent) => Err(NoNumber::NotANumber),
                Err(reason) => Err(reason),
            }
        })?;
        Ok(number)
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
    fn look_up(&self, within: InContainer<'a>, name: &str, end: usize) -> Sources<'a> {
        let InContainer {
            workload,
            pod,
            container,
        } = within;
        let mut sources = Sources::default();
        let Some(env) = container.env.as_deref() else {
            return sources;
        };
        let under_key = |config_map: Typed<'a, ConfigMap>, key: &str| {
            let (key, setting) = config_map.spec().get(key)?;
            Some(Found {
                setting,
                object: config_map.object,
                place: Place::Key(key),
            })
        };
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
                        sources.visible = under_key(config_map, key);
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
                sources.visible = under_key(config_map, key);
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
