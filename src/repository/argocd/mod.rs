//! The roots that Argo CD's Applications and ApplicationSets deploy.

pub mod application;
pub mod application_set;
mod generators;
mod go_template;
mod helm_options;
mod kustomize_options;
mod template;
