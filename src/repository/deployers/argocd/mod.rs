//! The roots that Argo CD's Applications and ApplicationSets deploy.

mod application;
mod application_set;
mod generators;
pub mod go_template;
mod helm_options;
mod kustomize_options;
mod template;

use super::deployer::DeployerKind;

pub const KINDS: &[DeployerKind] = &[
    DeployerKind {
        group: "argoproj.io",
        name: "Application",
        plan: application::plan,
    },
    DeployerKind {
        group: "argoproj.io",
        name: "ApplicationSet",
        plan: application_set::plan,
    },
];
