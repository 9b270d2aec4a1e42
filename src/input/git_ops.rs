//! Finds the roots that the Applications and HelmReleases among some manifests deploy.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::checkout::{Checkout, NotRendered};
use super::render::Root;
use super::{argocd, flux};
use crate::model::loaded::LoadedSource;
use crate::model::object::{Object, Spec};

#[derive(Default)]
pub struct Deployed {
    pub roots: Vec<Root>,
    /// The real paths of the folders that they name.
    folders: BTreeSet<PathBuf>,
    pub unrendered: Vec<(Arc<Object>, NotRendered)>,
}

impl Deployed {
    /// Whether an Application or HelmRelease names `folder`.
    pub fn includes(&self, folder: &Path) -> bool {
        folder
            .canonicalize()
            .is_ok_and(|real| self.folders.contains(&real))
    }
}

/// `paths` are those that the manifests were found under.
pub fn find(sources: &[LoadedSource], paths: &[PathBuf]) -> Deployed {
    let mut deployed = Deployed::default();
    // Looking at the checkout runs git, which most runs do not need.
    let checkout = std::cell::LazyCell::new(|| Checkout::around(paths));
    let mut seen = BTreeSet::new();
    for object in sources.iter().flat_map(|source| &source.objects) {
        let deploys = matches!(
            object.spec,
            Spec::Application(_) | Spec::ApplicationSet | Spec::HelmRelease(_)
        );
        // Several overlays may render the very same Application.
        if !deploys || !seen.insert(object.meta.origin.0.map(|origin| origin.digest)) {
            continue;
        }
        let id = &object.meta.id;
        let folders = &mut deployed.folders;
        let roots = match &object.spec {
            Spec::Application(application) => {
                let root =
                    |source| argocd::root(id, application, source, &checkout, folders).transpose();
                application.sources.iter().filter_map(root).collect()
            }
            Spec::HelmRelease(release) => {
                vec![flux::root(id, release, sources, &checkout, folders)]
            }
            _ => vec![Err(NotRendered::Generators)],
        };
        for root in roots {
            match root {
                Ok(root) => deployed.roots.push(root),
                Err(reason) => deployed.unrendered.push((object.clone(), reason)),
            }
        }
    }
    deployed
}
