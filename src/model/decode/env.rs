//! Decodes a container's environment, and ConfigMaps. Neither can fail: a field of the wrong type is unknown.

use crate::document::Value;
use crate::model::env::{CompleteFor, ConfigMap, Env, Import, KeyRef, ValueFrom};
use crate::model::ignored_in_eq::IgnoredInEq;
use crate::model::setting::Setting;
use crate::text::Text;

/// `None` for a container with no variables.
pub fn env(container: &Value) -> Option<Box<Env>> {
    let variables = container.get("env").items();
    let env = Env {
        variables: variables.iter().map(variable).collect(),
        complete_for: CompleteFor::default(),
        imports: container
            .get("envFrom")
            .items()
            .iter()
            .map(import)
            .collect(),
    };
    if env == Env::default() {
        None
    } else {
        Some(Box::new(env))
    }
}

fn variable(item: &Value) -> (Text, ValueFrom) {
    let name = item.get("name").to_text();
    let key_ref = |key| {
        let reference = item.at(&["valueFrom", key]).present()?;
        Some(Box::new(KeyRef {
            name: reference.get("name").to_text(),
            key: reference.get("key").to_text(),
            is_optional: reference.get("optional").is_true(),
        }))
    };
    let from = if let Some(reference) = key_ref("configMapKeyRef") {
        ValueFrom::ConfigMap(reference)
    } else if let Some(reference) = key_ref("secretKeyRef") {
        ValueFrom::Secret(reference)
    } else if item.get("valueFrom").is_null() {
        ValueFrom::Value(Setting::of_variable(&name, &item.get("value").to_text()))
    } else {
        ValueFrom::Value(Setting::Unknown)
    };
    (name, from)
}

fn import(item: &Value) -> Import {
    let config_map = item.get("configMapRef").present();
    let source = config_map.unwrap_or(item.get("secretRef"));
    Import {
        name: source.get("name").to_text(),
        prefix: item.get("prefix").to_text(),
        is_secret: config_map.is_none(),
        is_optional: source.get("optional").is_true(),
    }
}

pub fn config_map(root: &Value) -> ConfigMap {
    let entries = root.get("data").entries().iter();
    let mut data: Vec<_> = entries
        .map(|(key, value)| (key.clone(), Setting::of(key, &value.to_text())))
        .collect();
    // The API server sorts the keys, and a manifest must equal what is stored of it.
    data.sort_by(|(a, _), (b, _)| a.cmp(b));
    ConfigMap {
        data,
        complete_for: CompleteFor::default(),
        adapter: IgnoredInEq(super::metric_sources::adapter(root).map(Box::new)),
    }
}

pub fn mounted_secrets(pod_spec: &Value) -> Vec<Text> {
    let mut names = Vec::new();
    for volume in pod_spec.get("volumes").items() {
        names.extend(
            volume
                .at(&["secret", "secretName"])
                .as_str()
                .map(Text::from),
        );
        for source in volume.at(&["projected", "sources"]).items() {
            names.extend(source.at(&["secret", "name"]).as_str().map(Text::from));
        }
    }
    names
}
