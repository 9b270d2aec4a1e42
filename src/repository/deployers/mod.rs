//! The objects that tell Argo CD or Flux what to deploy, and the roots that they name.

pub mod argocd;
pub mod deployer;
pub mod flux;
pub mod following;

use self::deployer::DeployerKind;

/// One line for each tool.
const KINDS: &[&[DeployerKind]] = &[argocd::KINDS, flux::KINDS];

/// The kinds that deployers look up by name.
pub const LOOKED_UP: &[&str] = &[
    "ConfigMap",
    "GitRepository",
    "HelmRepository",
    "OCIRepository",
    "HelmChart",
];

pub fn kinds() -> impl Iterator<Item = &'static DeployerKind> {
    KINDS.iter().copied().flatten()
}
