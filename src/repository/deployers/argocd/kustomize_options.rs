//! Applies the `kustomize` block of an Application's source.

use serde_json::{Value as Json, json};

use crate::document::{Data, Value};
use crate::repository::gap::{Effect, Gap};
use crate::repository::render::kustomize::kustomization::Kustomization;
use crate::text::Text;

/// Argo CD runs `kustomize edit` on the folder's own kustomization. Returns what is not applied here.
pub fn apply(kustomization: &mut Kustomization, overrides: &Value) -> Option<Gap> {
    for field in ["namePrefix", "nameSuffix", "namespace"] {
        if let Some(value) = overrides
            .get(field)
            .as_str()
            .filter(|value| !value.is_empty())
        {
            kustomization.set(field, value.into());
        }
    }
    let mut maps = vec!["commonAnnotations"];
    if !overrides.get("labelWithoutSelector").is_true() {
        maps.push("commonLabels");
    } else if let Some(labels) = overrides.get("commonLabels").present() {
        let on_templates = overrides.get("labelIncludeTemplates").is_true();
        kustomization.append(
            "labels",
            [json!({"pairs": labels.to_json(), "includeTemplates": on_templates})],
        );
    }
    for field in maps {
        if overrides.get(field).is_map() {
            let mut merged = kustomization.document[field].clone();
            json_patch::merge(&mut merged, &overrides.get(field).to_json());
            kustomization.set(field, merged);
        }
    }
    kustomization.append(
        "images",
        overrides
            .get("images")
            .items()
            .iter()
            .map(|image| image_entry(&image.to_text())),
    );
    kustomization.append_components(overrides);
    kustomization.append(
        "patches",
        overrides.get("patches").items().iter().map(Value::to_json),
    );

    // Argo CD takes a count as a number or as a string, and Kustomize only as a number.
    let mut replicas = overrides.get("replicas").items().to_vec();
    for count in replicas
        .iter_mut()
        .filter_map(|entry| entry.get_mut("count"))
    {
        if let Ok(number) = count.to_text().parse() {
            count.data = Data::Int(number);
        }
    }
    kustomization.append("replicas", replicas.iter().map(Value::to_json));

    let has_a_variable = |(_, value): &(Text, Value)| value.to_text().contains('$');
    let is_substituted = overrides.get("commonAnnotationsEnvsubst").is_true()
        && overrides
            .get("commonAnnotations")
            .entries()
            .iter()
            .any(has_a_variable);
    is_substituted.then(|| {
        Gap::new(
            "the variables in its commonAnnotations are not filled in",
            Effect::None,
        )
    })
}

/// `[OLD=]NAME[:TAG][@DIGEST]`, as `kustomize edit set image` takes it.
fn image_entry(written: &str) -> Json {
    let (old, new) = written.split_once('=').unwrap_or(("", written));
    let (new, digest) = new.split_once('@').unwrap_or((new, ""));
    // A registry's port is no tag.
    let (name, tag) = new
        .rsplit_once(':')
        .filter(|(_, tag)| !tag.contains('/'))
        .unwrap_or((new, ""));
    let old = if old.is_empty() { name } else { old };
    let fields = [
        ("name", old),
        ("newName", name),
        ("newTag", tag),
        ("digest", digest),
    ];
    fields
        .into_iter()
        .filter(|(_, value)| !["", "*"].contains(value))
        .collect()
}
