//! The objects that tell Argo CD and Flux what to deploy.

use crate::text::Text;

/// An Argo CD Application.
#[derive(Clone, Debug, PartialEq)]
pub struct Application {
    pub destination_namespace: Text,
    pub sources: Vec<ApplicationSource>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct ApplicationSource {
    pub repo_url: Text,
    pub path: Option<Text>,
    /// The name by which the other sources take values files from this one.
    pub reference: Option<Text>,
    /// Whether a plugin or Kustomize overrides change what the folder renders to.
    pub changes_output: bool,
    pub helm: HelmOptions,
}

/// The `helm` block of an Application's source.
#[derive(Clone, Debug, PartialEq)]
pub struct HelmOptions {
    pub release_name: Option<Text>,
    /// As YAML.
    pub inline_values: Option<String>,
    pub value_files: Vec<Text>,
    pub ignore_missing_value_files: bool,
    pub parameters: Vec<HelmParameter>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct HelmParameter {
    pub name: Text,
    pub value: Text,
    pub force_string: bool,
}

/// A Flux HelmRelease.
#[derive(Clone, Debug, PartialEq)]
pub struct HelmRelease {
    /// The kind of the object that the chart comes from, such as `GitRepository`.
    pub source_kind: Text,
    pub source_name: Text,
    /// The chart's path in a Git repository, or its name in a Helm repository.
    pub chart: Text,
    pub values_files: Vec<Text>,
    /// As YAML.
    pub inline_values: Option<String>,
    pub target_namespace: Option<Text>,
    pub release_name: Option<Text>,
    /// The first field that only Flux itself can apply.
    pub unsupported_field: Option<&'static str>,
}

/// A Flux GitRepository.
#[derive(Clone, Debug, PartialEq)]
pub struct GitRepository {
    pub url: Text,
}
