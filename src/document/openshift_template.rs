//! Opens an OpenShift Template as `oc process` does when it is given no parameters.

use super::scalar;
use super::value::{Data, Value};
use crate::text::Text;

/// A longer value is a file's content, which no rule reads. Leaving it out keeps a Template from growing without bound.
const LONGEST_PARAMETER: usize = 1024;

/// Turns a Template into a List of its objects. A parameter without a default stays a placeholder.
pub fn open(root: &mut Value) {
    let is_template = root.get("kind").as_str() == Some("Template")
        && matches!(
            root.get("apiVersion").as_str(),
            Some("template.openshift.io/v1" | "v1")
        );
    if !is_template {
        return;
    }
    let defaults = defaults(root.get("parameters"));
    let mut objects = root.get("objects").items().to_vec();
    for object in &mut objects {
        object.edit_texts(&mut |value| fill(value, &defaults));
        name_the_api_group(object);
    }
    root.data = Data::Map(vec![
        ("kind".into(), Data::Text("List".into()).into()),
        ("items".into(), Data::List(objects).into()),
    ]);
}

fn defaults(parameters: &Value) -> Vec<(Text, Text)> {
    let mut defaults = Vec::new();
    for parameter in parameters.items() {
        let value = parameter.get("value").to_text();
        if !value.is_empty() && value.len() <= LONGEST_PARAMETER && !value.contains("${") {
            defaults.push((parameter.get("name").to_text(), value));
        }
    }
    defaults
}

/// `${NAME}` gives a string, and `${{NAME}}` whatever type the parameter's text has.
fn fill(value: &mut Value, defaults: &[(Text, Text)]) {
    let mut text = value.to_text().to_string();
    if !text.contains("${") {
        return;
    }
    for (name, default) in defaults {
        if text == format!("${{{{{name}}}}}") {
            value.data = scalar::resolve(default);
            return;
        }
        text = text.replace(&format!("${{{name}}}"), default);
    }
    value.data = Data::Text(text.into());
}

/// `oc` still takes a DeploymentConfig under its old, empty group.
fn name_the_api_group(object: &mut Value) {
    let is_old = object.get("kind").as_str() == Some("DeploymentConfig")
        && object.get("apiVersion").as_str() == Some("v1");
    if is_old && let Some(api_version) = object.get_mut("apiVersion") {
        api_version.data = Data::Text("apps.openshift.io/v1".into());
    }
}
