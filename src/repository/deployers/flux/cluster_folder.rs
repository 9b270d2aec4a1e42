//! The cluster that Flux applies a file to.

use std::path::Path;

use crate::model::loaded::Destination;
use crate::repository::paths::{folder_of, git_top, real, shown};

/// The folder that `flux bootstrap` puts into that of a cluster.
const FLUX_SYSTEM: &str = "flux-system";

/// The Flux cluster folder that `file` is in: one that has `flux-system`, or one below a folder called `clusters`.
pub fn around(file: &Path) -> Option<Destination> {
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
