//! The roots that Flux's Kustomizations and HelmReleases deploy.

pub mod cluster_folder;
mod common_metadata;
mod helm_release;
mod kustomization;
mod lookup;
mod substitute;

use super::deployer::{Deployer, DeployerKind, NotRendered, Planned};
use crate::repository::root::Root;

pub const KINDS: &[DeployerKind] = &[
    DeployerKind {
        group: "kustomize.toolkit.fluxcd.io",
        name: "Kustomization",
        plan: |deployer, cache| planned(deployer, kustomization::root(deployer, cache)),
    },
    DeployerKind {
        group: "helm.toolkit.fluxcd.io",
        name: "HelmRelease",
        plan: |deployer, cache| planned(deployer, helm_release::root(deployer, cache)),
    },
];

/// Without a `kubeConfig`, a root goes to the cluster that its deployer is applied to.
fn planned(deployer: &Deployer, root: Option<Result<Root, NotRendered>>) -> Vec<Planned> {
    let mut planned = root.map(|root| root.map_err(|reason| deployer.skipped(reason)));
    if let Some(Ok(root)) = &mut planned
        && deployer.spec().get("kubeConfig").is_null()
    {
        root.destinations
            .extend(deployer.lineage.destination.clone());
    }
    Vec::from_iter(planned)
}
