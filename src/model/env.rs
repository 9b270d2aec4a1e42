//! Where a container's environment variables come from.

use serde::{Deserialize, Serialize};

use super::setting::Setting;
use crate::text::Text;

#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
pub struct Env {
    /// Its `env`, in order.
    pub variables: Vec<(Text, ValueFrom)>,
    /// Its `envFrom`, in order.
    pub imports: Vec<Import>,
    /// By their positions in `env`, the values that the kubelet may expand to a number, such as `$(SIZE)`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub to_expand: Vec<(usize, Text)>,
}

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
pub enum ValueFrom {
    Value(Setting),
    ConfigMap(Box<KeyRef>),
    Secret(Box<KeyRef>),
}

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
pub struct KeyRef {
    pub name: Text,
    pub key: Text,
    pub is_optional: bool,
}

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
pub struct Import {
    pub name: Text,
    pub prefix: Text,
    /// If not, it is a ConfigMap.
    pub is_secret: bool,
    #[serde(default)]
    pub is_optional: bool,
}

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
pub struct ConfigMap {
    pub data: Vec<(Text, Setting)>,
}

impl ConfigMap {
    pub fn get(&self, key: &str) -> Option<(&Text, &Setting)> {
        let (key, setting) = self.data.iter().find(|(own, _)| own == key)?;
        Some((key, setting))
    }
}

impl Env {
    /// The names of those that it reads.
    pub fn config_maps(&self) -> impl Iterator<Item = &Text> {
        let by_key = self.variables.iter().filter_map(|(_, from)| match from {
            ValueFrom::ConfigMap(reference) => Some(&reference.name),
            _ => None,
        });
        let imported = self.imports.iter().filter(|import| !import.is_secret);
        by_key.chain(imported.map(|import| &import.name))
    }
}
