//! The roots that Flux's Kustomizations and HelmReleases deploy.

pub mod cluster_folder;
mod common_metadata;
mod helm_release;
mod kustomization;
mod lookup;
pub mod substitute;

use super::deployer::{Deployer, DeployerKind, Planned};

pub const KINDS: &[DeployerKind] = &[
    DeployerKind {
        group: "kustomize.toolkit.fluxcd.io",
        name: "Kustomization",
        plan: |deployer, cache| {
            let root = kustomization::root(deployer, cache);
            planned(
                deployer,
                root.map(|it| it.map_err(|why| deployer.skipped(why))),
            )
        },
    },
    DeployerKind {
        group: "helm.toolkit.fluxcd.io",
        name: "HelmRelease",
        plan: |deployer, cache| planned(deployer, helm_release::root(deployer, cache)),
    },
];

/// Without a `kubeConfig`, a root goes to the cluster that its deployer is applied to.
fn planned(deployer: &Deployer, mut planned: Option<Planned>) -> Vec<Planned> {
    if let Some(Ok(root)) = &mut planned
        && deployer.spec().get("kubeConfig").is_null()
    {
        root.destinations
            .extend(deployer.lineage.destination.clone());
    }
    Vec::from_iter(planned)
}
