//! Decodes Argo CD's and Flux's objects. Their schemas are not ours to check, so a field of the wrong type is absent.

use crate::document::Value;
use crate::model::git_ops::{
    Application, ApplicationSource, GitRepository, HelmOptions, HelmParameter, HelmRelease,
};
use crate::model::kinds::GitOpsDecoder;
use crate::model::object::Spec;
use crate::text::Text;

pub fn decode(decoder: GitOpsDecoder, root: &Value) -> Spec {
    let spec = root.get("spec");
    match decoder {
        GitOpsDecoder::Application => Spec::Application(Box::new(application(spec))),
        GitOpsDecoder::ApplicationSet => Spec::ApplicationSet,
        GitOpsDecoder::HelmRelease => Spec::HelmRelease(Box::new(helm_release(spec))),
        GitOpsDecoder::GitRepository => Spec::GitRepository(GitRepository {
            url: spec.get("url").to_text(),
        }),
    }
}

fn application(spec: &Value) -> Application {
    let sources = spec
        .get("sources")
        .items()
        .iter()
        .chain(spec.get("source").present());
    Application {
        destination_namespace: spec.at(&["destination", "namespace"]).to_text(),
        sources: sources.map(application_source).collect(),
    }
}

fn application_source(source: &Value) -> ApplicationSource {
    let overrides = ["patches", "components", "replicas"];
    let has_overrides = overrides
        .iter()
        .any(|key| source.get("kustomize").child(key).is_some());
    ApplicationSource {
        repo_url: source.get("repoURL").to_text(),
        path: optional_text(source.get("path")),
        reference: source.get("ref").present().map(Value::to_text),
        changes_output: has_overrides || !source.get("plugin").is_null(),
        helm: helm_options(source.get("helm")),
    }
}

fn helm_options(helm: &Value) -> HelmOptions {
    let parameters = helm
        .get("parameters")
        .items()
        .iter()
        .map(|parameter| HelmParameter {
            name: parameter.get("name").to_text(),
            value: parameter.get("value").to_text(),
            force_string: parameter.get("forceString").is_true(),
        });
    let values_text = helm.get("values").as_str().map(String::from);
    HelmOptions {
        release_name: optional_text(helm.get("releaseName")),
        inline_values: as_yaml(helm.get("valuesObject")).or(values_text),
        value_files: helm
            .get("valueFiles")
            .items()
            .iter()
            .filter_map(optional_text)
            .collect(),
        ignore_missing_value_files: helm.get("ignoreMissingValueFiles").is_true(),
        parameters: parameters.collect(),
    }
}

fn helm_release(spec: &Value) -> HelmRelease {
    let chart = spec.at(&["chart", "spec"]);
    let unsupported = ["valuesFrom", "postRenderers"];
    HelmRelease {
        source_kind: chart.at(&["sourceRef", "kind"]).to_text(),
        source_name: chart.at(&["sourceRef", "name"]).to_text(),
        chart: chart.get("chart").to_text(),
        values_files: chart
            .get("valuesFiles")
            .items()
            .iter()
            .map(Value::to_text)
            .collect(),
        inline_values: as_yaml(spec.get("values")),
        target_namespace: optional_text(spec.get("targetNamespace")),
        release_name: optional_text(spec.get("releaseName")),
        unsupported_field: unsupported
            .into_iter()
            .find(|key| !spec.get(key).items().is_empty()),
    }
}

fn optional_text(value: &Value) -> Option<Text> {
    value.as_str().map(Text::from)
}

/// JSON is valid YAML.
fn as_yaml(values: &Value) -> Option<String> {
    Some(values.present()?.to_json().to_string())
}
