//! The values that a release is given, and what they come to.

use std::path::{Path, PathBuf};

use serde_json::{Value as Json, json};

use super::chart::{Chart, as_json, set_value};
use crate::repository::source::Source;
use crate::text::Text;

/// The way to a value. A list's items go by their positions.
pub type Keys = Vec<Text>;

#[derive(Clone, Debug, Default)]
pub struct Values {
    /// Later ones win over earlier ones.
    pub layers: Vec<Layer>,
    /// `KEY=VALUE` pairs, as `--set` takes them. They win over the layers.
    pub set: Vec<String>,
    pub set_string: Vec<String>,
    /// Whether the layers take the place of the chart's own values.
    pub replace_defaults: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Layer {
    File(PathBuf),
    /// YAML that a manifest holds.
    Inline(String),
}

/// A pair for `--set`, in which Helm would read a bare comma as the start of another.
pub fn pair(key: &str, value: &str) -> String {
    if value.starts_with('{') && value.ends_with('}') {
        return format!("{key}={value}");
    }
    format!("{key}={}", value.replace(r"\,", ",").replace(',', r"\,"))
}

impl Layer {
    pub fn file(&self) -> Option<&Path> {
        match self {
            Layer::File(file) => Some(file),
            Layer::Inline(_) => None,
        }
    }

    pub fn to_json(&self) -> Json {
        as_json(match self {
            Layer::File(file) => Source::open(file),
            Layer::Inline(text) => Ok(Source::of("", text.as_str())),
        })
    }
}

impl Values {
    pub fn of_files(files: impl IntoIterator<Item = PathBuf>) -> Values {
        Values {
            layers: files.into_iter().map(Layer::File).collect(),
            ..Values::default()
        }
    }

    pub fn is_empty(&self) -> bool {
        self.layers.is_empty() && self.set.is_empty() && self.set_string.is_empty()
    }

    pub fn add_inline(&mut self, yaml: impl ToString) {
        self.layers.push(Layer::Inline(yaml.to_string()));
    }

    pub fn files(&self) -> Vec<PathBuf> {
        let files = self.layers.iter().filter_map(Layer::file);
        files.map(Path::to_owned).collect()
    }

    /// The layers, and on top of them one for all the pairs.
    pub fn all_layers(&self) -> Vec<Layer> {
        let mut pairs = json!({});
        let all = self.set.iter().chain(&self.set_string);
        for (key, value) in all.filter_map(|pair| pair.split_once('=')) {
            let value = serde_json::from_str(value).unwrap_or_else(|_| value.into());
            set_value(&mut pairs, key.split('.'), value);
        }
        let mut layers = self.layers.clone();
        if pairs != json!({}) {
            layers.push(Layer::Inline(pairs.to_string()));
        }
        layers
    }

    /// What the templates of `chart` see.
    pub fn merged(&self, chart: &Chart) -> Json {
        let mut values = if self.replace_defaults {
            chart.defaults_of_subcharts()
        } else {
            chart.defaults().clone()
        };
        let layers = self.all_layers().into_iter().map(|layer| layer.to_json());
        for layer in layers.filter(Json::is_object) {
            json_patch::merge(&mut values, &layer);
        }
        values
    }
}

/// The entries of a map, or the items of a list.
pub fn children(parent: &Json) -> Vec<(Text, &Json)> {
    match parent {
        Json::Object(entries) => entries.iter().map(|(key, it)| (key.into(), it)).collect(),
        Json::Array(items) => (0..)
            .map(|at: u32| at.to_string().into())
            .zip(items)
            .collect(),
        _ => Vec::new(),
    }
}

pub fn value_at<'a>(top: &'a Json, keys: &[Text]) -> Option<&'a Json> {
    keys.iter().try_fold(top, |parent, key| match parent {
        Json::Array(items) => items.get(key.parse::<usize>().ok()?),
        _ => parent.get(key.as_str()),
    })
}

/// A template may put a number in quotes, or take them off.
pub fn is_same(a: &Json, b: &Json) -> bool {
    match (a, b) {
        (Json::Object(a), Json::Object(b)) => {
            let has = |(key, own)| b.get(key).is_some_and(|other| is_same(own, other));
            a.len() == b.len() && a.iter().all(has)
        }
        (Json::Array(a), Json::Array(b)) => {
            a.len() == b.len() && a.iter().zip(b).all(|(a, b)| is_same(a, b))
        }
        (Json::String(text), other) | (other, Json::String(text))
            if other.is_number() || other.is_boolean() =>
        {
            text.parse::<Json>().is_ok_and(|parsed| parsed == *other)
        }
        _ => a == b,
    }
}
