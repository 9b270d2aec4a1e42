//! A root: what is rendered as a whole.

use std::collections::BTreeSet;
use std::fmt::Debug;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::cache::RepositoryCache;
use super::gap::Gap;
use super::paths::{real, shown};
use super::render::helm::chart::CHART;
use super::render::helm::release::Release;
use super::render::kustomize::build;
use super::render::kustomize::helm_charts;
use super::render::kustomize::inputs::KustomizeInputs;
use super::render::kustomize::kustomization::Kustomization;
use crate::model::id::Id;
use crate::model::loaded::{Certainty, Destination, LoadedSource};
use crate::model::root_id::RootId;
use crate::text::Text;

#[derive(Clone, Debug)]
pub struct Root {
    pub id: RootId,
    pub folder: PathBuf,
    /// Stands in for an omitted namespace.
    pub namespace: String,
    pub renderer: Renderer,
    pub after_rendering: Option<Arc<dyn AfterRendering>>,
    pub certainty: Certainty,
    pub lineage: Lineage,
    /// The clusters that its deployers send it to.
    pub destinations: BTreeSet<Destination>,
    pub gaps: Vec<Gap>,
    /// The workloads whose `spec.replicas` a sync leaves alone. In each part, * stands for any run of characters.
    pub replicas_ignored: Vec<Id>,
}

#[derive(Clone, Debug)]
pub enum Renderer {
    Kustomize(Box<KustomizeInputs>),
    Helm(Box<Release>),
    /// Plain files, which Argo CD applies as they are.
    Directory(Vec<PathBuf>),
}

impl Renderer {
    pub fn kustomize(top: Kustomization, cache: &RepositoryCache) -> Renderer {
        let mut inputs = KustomizeInputs::of(top, &cache.found.boundary, &cache.bases);
        inputs.charts = helm_charts::of(&inputs, cache);
        Renderer::Kustomize(inputs.into())
    }
}

/// What a deployer does to the output of Helm or Kustomize.
pub trait AfterRendering: Debug + Send + Sync {
    fn apply(&self, output: &str) -> String;
}

/// How a root or a deployer was come to.
#[derive(Clone, Debug, Default)]
pub struct Lineage {
    /// The file or folder at the top of the chain of deployers. It tells one cluster's settings from another's.
    pub top: PathBuf,
    /// That as reports show it.
    pub top_name: Text,
    /// How many deployers lie above.
    pub depth: usize,
    /// Whether another cluster may well have a root of the same name.
    pub may_repeat: bool,
    /// The cluster that the deployer itself is applied to.
    pub destination: Option<Destination>,
    /// Whether it is read, but not reported on.
    pub is_context: bool,
}

impl Root {
    pub fn new(id: RootId, folder: &Path, namespace: &str, renderer: Renderer) -> Root {
        Root {
            id,
            folder: folder.into(),
            namespace: namespace.into(),
            gaps: match &renderer {
                Renderer::Kustomize(inputs) => inputs.refused.clone(),
                Renderer::Helm(release) => release.refused(),
                Renderer::Directory(_) => Vec::new(),
            },
            renderer,
            after_rendering: None,
            certainty: Certainty::AsDeployed,
            lineage: Lineage::default(),
            destinations: BTreeSet::new(),
            replicas_ignored: Vec::new(),
        }
    }

    pub fn release(&self) -> Option<&Release> {
        match &self.renderer {
            Renderer::Helm(release) => Some(release),
            _ => None,
        }
    }

    /// Its own, or those that its kustomizations inflate.
    pub fn releases(&self) -> Vec<&Release> {
        match &self.renderer {
            Renderer::Kustomize(inputs) => inputs.charts.iter().map(|it| &it.release).collect(),
            _ => Vec::from_iter(self.release()),
        }
    }

    pub fn has_a_remote_chart(&self) -> bool {
        self.release().is_some_and(|it| it.chart.remote.is_some())
    }

    /// The folders of the charts in this repository that it renders.
    pub fn chart_folders(&self) -> Vec<PathBuf> {
        let charts = self.releases().into_iter().map(|release| &release.chart);
        let here = charts.filter(|chart| chart.remote.is_none() && !chart.files.is_empty());
        here.map(|chart| chart.folder.clone()).collect()
    }

    /// Every file that its objects can come from.
    pub fn files(&self) -> Vec<PathBuf> {
        let mut files = match &self.renderer {
            Renderer::Kustomize(inputs) => inputs.manifests.clone(),
            Renderer::Helm(_) => Vec::new(),
            Renderer::Directory(files) => files.clone(),
        };
        files.extend(self.releases().into_iter().flat_map(Release::files));
        files
    }

    /// The files of this repository in which the values of a deployer that it renders may be written, those that apply last first.
    pub fn written_files(&self) -> Vec<PathBuf> {
        let mut files = Vec::new();
        match &self.renderer {
            Renderer::Kustomize(inputs) => {
                files.extend([&inputs.manifests[..], &inputs.data_files].concat())
            }
            Renderer::Helm(_) => {}
            Renderer::Directory(own) => files.clone_from(own),
        }
        for release in self.releases() {
            files.extend(release.declared.iter().flat_map(|it| it.files.to_vec()));
            let own = release.files().into_iter().rev();
            files.extend(own.filter(|file| release.chart.remote_with(file).is_none()));
        }
        files
    }

    /// The file that an annotation about the whole root goes on.
    pub fn main_file(&self) -> Option<PathBuf> {
        match &self.renderer {
            Renderer::Helm(_) if self.has_a_remote_chart() => Some(self.lineage.top.clone()),
            Renderer::Helm(_) => Some(self.folder.join(CHART)),
            _ => self.files().into_iter().next(),
        }
    }

    /// The files and folders that it takes in whole, and that could otherwise be checked on their own.
    pub fn inputs(&self) -> Vec<PathBuf> {
        match &self.renderer {
            Renderer::Kustomize(inputs) => {
                let folders = inputs.kustomizations.iter().map(|each| &each.folder);
                let own = folders.chain(&inputs.resources).cloned();
                own.chain(self.chart_folders()).collect()
            }
            Renderer::Helm(_) => self.chart_folders(),
            Renderer::Directory(files) => files.clone(),
        }
    }

    /// Equal for two roots that render the same objects.
    pub fn identity(&self) -> String {
        let settings = match &self.renderer {
            Renderer::Kustomize(inputs) => inputs.kustomizations[0].document.to_string(),
            Renderer::Helm(release) => {
                let Release {
                    name,
                    values,
                    capabilities,
                    chart,
                    ..
                } = &**release;
                format!("{name} {values:?} {capabilities:?} {:?}", chart.remote)
            }
            Renderer::Directory(files) => format!("{files:?}"),
        };
        let (name, folder) = (self.id.name(), real(&self.folder));
        let edits = (&self.replicas_ignored, &self.after_rendering);
        format!("{name} {folder:?} {} {settings} {edits:?}", self.namespace)
    }

    /// What its output would lack, told without rendering it.
    pub fn foreseen_gaps(&self) -> Vec<Gap> {
        let mut gaps = match &self.renderer {
            Renderer::Kustomize(inputs) => build::gaps_offline(inputs),
            Renderer::Helm(release) => release.gaps(),
            Renderer::Directory(_) => Vec::new(),
        };
        gaps.extend(self.gaps.iter().filter(|gap| gap.leads_outside).cloned());
        gaps
    }
}

impl From<Root> for LoadedSource {
    fn from(root: Root) -> LoadedSource {
        // A baseline may hold entries under the names that its folders have as roots of their own.
        let folders = match &root.renderer {
            Renderer::Kustomize(inputs) if root.id.is_a_deployer() => {
                Vec::from_iter(inputs.kustomizations.iter().map(|each| &each.folder))
            }
            _ if root.has_a_remote_chart() => Vec::new(),
            _ => vec![&root.folder],
        };
        let mut other_root_names = Vec::from_iter(folders.into_iter().map(|it| shown(it).into()));
        other_root_names.push(root.id.short_name());
        other_root_names.retain(|name| *name != root.id.name());
        let release = root.release().map(|release| release.name.as_str().into());
        LoadedSource {
            other_root_names,
            release: if root.id.is_a_deployer() {
                None
            } else {
                release
            },
            certainty: root.certainty,
            destinations: root.destinations,
            root: Some(root.id),
            ..LoadedSource::default()
        }
    }
}
