//! The cluster that a deployer sends its root to.

use std::path::Path;

use super::paths::{folder_of, git_top, real, shown};
use crate::document::{Value, placeholders};
use crate::model::loaded::Destination;

/// The folder that `flux bootstrap` puts into that of a cluster.
const FLUX_SYSTEM: &str = "flux-system";

/// For a Kustomization or a HelmRelease that is itself applied to `around`. `None` if nothing tells.
pub fn of_flux(spec: &Value, around: Option<&Destination>) -> Option<Destination> {
    if !spec.get("kubeConfig").is_null() {
        return None;
    }
    around.cloned()
}

pub fn of_application(spec: &Value) -> Option<Destination> {
    let written = ["name", "server"].map(|key| spec.at(&["destination", key]).to_text());
    let name = written.into_iter().find(|name| !name.is_empty())?;
    match name.trim_end_matches('/') {
        "in-cluster" | "https://kubernetes.default.svc" => Some(Destination::InCluster),
        name if placeholders::is_in(name) => None,
        name => Some(Destination::Named(name.into())),
    }
}

/// The Flux cluster folder that `file` is in: one that has `flux-system`, or one below a folder called `clusters`.
pub fn of_cluster_folder(file: &Path) -> Option<Destination> {
    let mut folder = folder_of(file);
    // What lies above the checkout says nothing.
    if let Some(top) = git_top(file)
        && let Ok(inside) = real(&folder).strip_prefix(real(&top))
    {
        folder = inside.into();
    }
    let is_bootstrapped = folder.ends_with(FLUX_SYSTEM) && folder.pop();
    let is_below_clusters = folder
        .ancestors()
        .skip(1)
        .any(|above| above.ends_with("clusters"));
    let name = Some(shown(&folder)).filter(|name| !name.is_empty());
    (is_bootstrapped || is_below_clusters)
        .then(|| Destination::Named(name.unwrap_or(".".into()).into()))
}
