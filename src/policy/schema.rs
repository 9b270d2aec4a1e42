//! The JSON Schema of a policy file, for editors.

use serde_json::{Map, Value, json};

use crate::rules::settings::ParamKind;
use crate::rules::{ALL, Rule};

fn closed(properties: Value) -> Value {
    json!({"type": "object", "additionalProperties": false, "properties": properties})
}

fn rule(rule: &Rule) -> Value {
    let mut properties = json!({"severity": {"enum": ["error", "warning", "off", false], "default": rule.severity}, "exemptable": {"type": "boolean", "default": true}});
    for param in rule.params {
        properties[param.name] = match param.kind {
            ParamKind::Switch => json!({"type": "boolean", "description": param.doc}),
            ParamKind::Number => json!({"type": "integer", "minimum": 0, "description": param.doc}),
            ParamKind::Duration => json!({"type": "string", "examples": ["90s", "24h", "7d"], "description": param.doc}),
        };
    }
    let mut schema = closed(properties);
    schema["description"] = rule.summary.into();
    schema
}

pub fn schema() -> Value {
    let texts = json!({"type": "array", "items": {"type": "string"}});
    let [mode, rules, cluster] = ["mode", "rules", "cluster"].map(|name| json!({"$ref": format!("#/definitions/{name}")}));
    let matcher = closed(
        json!({"namespaces": texts, "namespaceSelector": closed(json!({"matchLabels": {"type": "object"}, "matchExpressions": {"type": "array"}})), "users": texts, "groups": texts}),
    );
    let mut schema = closed(json!({
        "apiVersion": {"const": "scaleguard.dev/v1alpha1"},
        "kind": {"const": "Policy"},
        "metadata": {"type": "object"},
        "mode": mode, "rules": rules, "cluster": cluster,
        "overrides": {"type": "array", "items": closed(json!({"match": matcher, "mode": mode, "rules": rules, "cluster": cluster}))},
        "gitOps": closed(json!({"fieldManagers": texts, "workloadEdits": {"enum": ["enforce", "warn"]}})),
        "clusters": {"type": "object", "additionalProperties": texts, "description": "Groups of files and roots that lint judges as one cluster"},
    }));
    schema["$schema"] = "http://json-schema.org/draft-07/schema#".into();
    schema["title"] = "scaleguard policy".into();
    schema["definitions"] = json!({
        "mode": {"enum": ["enforce", "warn", "audit"]},
        "rules": closed(ALL.iter().map(|each| (each.id.to_string(), rule(each))).collect::<Map<_, _>>().into()),
        "cluster": closed(json!({
            "tolerance": {"type": "number", "minimum": 0, "exclusiveMaximum": 1},
            "defaultWindowSeconds": {"type": "integer", "minimum": 0, "maximum": 86400},
            "requestsInjected": {"type": "boolean"},
        })),
    });
    schema
}
