//! Where a container's environment variables come from.

use super::ignored_in_eq::IgnoredInEq;
use super::metric_source::Adapter;
use super::pool_names::is_part_of_a_pool;
use super::setting::Setting;
use crate::text::Text;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Env {
    /// Its `env`, in order.
    pub variables: Vec<(Text, ValueFrom)>,
    /// Its `envFrom`, in order.
    pub imports: Vec<Import>,
    pub complete_for: CompleteFor,
}

/// Set where the journal has left variables or keys out. Only of these names, and of a pool's, is it then known whether they are set.
pub type CompleteFor = IgnoredInEq<Option<Vec<Text>>>;

#[derive(Clone, Debug, PartialEq)]
pub enum ValueFrom {
    Value(Setting),
    ConfigMap(Box<KeyRef>),
    Secret(Box<KeyRef>),
}

#[derive(Clone, Debug, PartialEq)]
pub struct KeyRef {
    pub name: Text,
    pub key: Text,
    pub is_optional: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Import {
    pub name: Text,
    pub prefix: Text,
    /// If not, it is a ConfigMap.
    pub is_secret: bool,
    pub is_optional: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct ConfigMap {
    pub data: Vec<(Text, Setting)>,
    pub complete_for: CompleteFor,
    pub adapter: IgnoredInEq<Option<Box<Adapter>>>,
}

fn is_outside(complete_for: &CompleteFor, name: &str) -> bool {
    let Some(names) = &complete_for.0 else {
        return false;
    };
    !names.iter().any(|own| own == name) && !is_part_of_a_pool(name)
}

impl ConfigMap {
    /// Whether the journal may have left this key out.
    pub fn may_have_lost(&self, key: &str) -> bool {
        is_outside(&self.complete_for, key)
    }

    pub fn get(&self, key: &str) -> Option<(&Text, &Setting)> {
        let (key, setting) = self.data.iter().find(|(own, _)| own == key)?;
        Some((key, setting))
    }
}

impl Env {
    /// Whether the journal may have left this variable out.
    pub fn may_have_lost(&self, name: &str) -> bool {
        is_outside(&self.complete_for, name)
    }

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
