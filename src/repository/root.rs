//! A root: what is rendered as a whole, with the real `kustomize` or `helm`, and with no plugins or exec functions.

use std::path::{Path, PathBuf};

use super::cache::RepositoryCache;
use super::checkout::Checkout;
use super::destination;
use super::files::source::{RenderInputs, Source};
use super::flux::common_metadata;
use super::flux::substitute::{self, Variables};
use super::helm::chart::CHART;
use super::helm::release::Release;
use super::kustomize::build;
use super::kustomize::inputs::KustomizeInputs;
use super::not_read::{NotRead, Subject};
use super::output::{Gap, Output, RenderError};
use super::paths::{real, shown};
use super::private_values;
use super::program::RunError;
use crate::model::id::Id;
use crate::model::loaded::{Certainty, Destination};
use crate::model::selector::fits;
use crate::redact;

#[derive(Clone, Debug)]
pub enum Renderer {
    Kustomize {
        inputs: Box<KustomizeInputs>,
        /// What Flux substitutes in the output. `None` if it leaves that as it is.
        variables: Option<Variables>,
    },
    Helm(Box<Release>),
    /// Plain files, which Argo CD applies as they are.
    Directory(Vec<PathBuf>),
}

impl Renderer {
    pub fn kustomize(inputs: KustomizeInputs) -> Renderer {
        Renderer::Kustomize {
            inputs: Box::new(inputs),
            variables: None,
        }
    }

    fn refused(&self) -> Vec<Gap> {
        match self {
            Renderer::Kustomize { inputs, .. } => inputs.refused.clone(),
            Renderer::Helm(release) => release.refused(),
            Renderer::Directory(_) => Vec::new(),
        }
    }
}

#[derive(Clone, Debug)]
pub struct Root {
    pub name: String,
    pub folder: PathBuf,
    /// Stands in for an omitted namespace.
    pub namespace: String,
    pub renderer: Renderer,
    pub certainty: Certainty,
    /// The Application, Kustomization or HelmRelease. `None` for a folder that nothing here deploys.
    pub deployer: Option<Subject>,
    pub lineage: Lineage,
    pub destination: Option<Destination>,
    /// For a chart that nothing deploys, where its values come from.
    pub values_from: ValuesFrom,
    /// What is known to be missing before it is rendered.
    pub gaps: Vec<Gap>,
    /// What it names outside the boundary. This is told whether or not it is rendered, and may be why it fails.
    pub refused: Vec<Gap>,
    /// The workloads whose `spec.replicas` a sync leaves alone. In each part, * stands for any run of characters.
    pub replicas_ignored: Vec<Id>,
    /// The labels and annotations that a HelmRelease adds to what its chart renders.
    pub common_metadata: Option<serde_json::Value>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ValuesFrom {
    /// Its defaults, and whatever the command line adds.
    Defaults,
    FileBesideIt,
    Policy,
}

/// How a root or a deployer was come to.
#[derive(Clone, Debug, Default)]
pub struct Lineage {
    /// The file or folder at the top of the chain of deployers. It tells one cluster's settings from another's.
    pub top: PathBuf,
    /// That as reports show it.
    pub top_name: String,
    /// How many deployers lie above.
    pub depth: usize,
    /// Whether a chart or a deployer's root rendered the deployer, so that its name may well be used again.
    pub is_generated: bool,
    /// The cluster that the deployer itself is applied to.
    pub destination: Option<Destination>,
}

impl Lineage {
    pub fn from_the_top(top: PathBuf, top_name: String) -> Lineage {
        Lineage {
            destination: destination::of_cluster_folder(&top),
            top,
            top_name,
            ..Lineage::default()
        }
    }
}

impl Root {
    /// A root that is named after its folder.
    pub fn standalone(folder: &Path, namespace: &str, renderer: Renderer) -> Root {
        Root {
            name: shown(folder),
            folder: folder.into(),
            namespace: namespace.into(),
            refused: renderer.refused(),
            renderer,
            certainty: Certainty::AsDeployed,
            deployer: None,
            lineage: Lineage::default(),
            destination: None,
            values_from: ValuesFrom::Defaults,
            gaps: Vec::new(),
            replicas_ignored: Vec::new(),
            common_metadata: None,
        }
    }

    /// Marks a root whose source is at an address that `checkout` does not know as its own.
    pub fn taken_from(mut self, url: &str, checkout: &Checkout) -> Root {
        if checkout.is_another_repository(url) {
            self.certainty = Certainty::MayBeElsewhere;
            let reason = format!(
                "its source is {url}, which is no remote of this checkout, so the folder {} here may not be what it deploys",
                shown(&self.folder)
            );
            self.gaps.push(Gap::in_changes(reason));
        }
        self
    }

    pub fn release(&self) -> Option<&Release> {
        match &self.renderer {
            Renderer::Helm(release) => Some(release),
            _ => None,
        }
    }

    pub fn subject(&self) -> Subject {
        let kind = if self.release().is_some() {
            "Chart"
        } else {
            "Folder"
        };
        let own = || Subject::of_path(kind, &self.name);
        self.deployer.clone().unwrap_or_else(own)
    }

    pub fn not_read(&self, gaps: &[Gap]) -> Vec<NotRead> {
        let mut subject = self.subject();
        if self.deployer.is_none() {
            subject.name = shown(&self.folder).into();
        }
        let not_read = |gap: &Gap| NotRead::new(subject.clone(), &gap.reason);
        gaps.iter().map(not_read).collect()
    }

    /// Every file that its objects can come from.
    pub fn files(&self) -> Vec<PathBuf> {
        match &self.renderer {
            Renderer::Kustomize { inputs, .. } => inputs.manifests.clone(),
            Renderer::Helm(release) => {
                [release.chart.sources(), release.values.files.clone()].concat()
            }
            Renderer::Directory(files) => files.clone(),
        }
    }

    /// The file that an annotation about the whole root goes on.
    pub fn main_file(&self) -> Option<PathBuf> {
        match &self.renderer {
            Renderer::Helm(_) => Some(self.folder.join(CHART)),
            _ => self.files().into_iter().next(),
        }
    }

    /// The real paths of the files and folders that it deploys, and that are therefore not checked on their own.
    pub fn deploys(&self) -> Vec<PathBuf> {
        let paths: Vec<_> = match &self.renderer {
            Renderer::Kustomize { inputs, .. } => {
                let folders = inputs.kustomizations.iter().map(|each| &each.folder);
                folders.chain(&inputs.resources).collect()
            }
            Renderer::Helm(_) => vec![&self.folder],
            Renderer::Directory(files) => files.iter().collect(),
        };
        paths.into_iter().map(|path| real(path)).collect()
    }

    /// Equal for two roots that render the same objects.
    pub fn identity(&self) -> String {
        let settings = match &self.renderer {
            Renderer::Kustomize { inputs, variables } => {
                format!("{} {variables:?}", inputs.kustomizations[0].document)
            }
            Renderer::Helm(release) => format!(
                "{} {:?} {:?}",
                release.name, release.values, release.capabilities
            ),
            Renderer::Directory(files) => format!("{files:?}"),
        };
        let folder = real(&self.folder);
        format!(
            "{} {folder:?} {} {settings} {:?} {:?}",
            self.name, self.namespace, self.replicas_ignored, self.common_metadata
        )
    }

    /// What its output would lack, told without rendering it.
    pub fn foreseen_gaps(&self) -> Vec<Gap> {
        let own = match &self.renderer {
            Renderer::Kustomize { inputs, .. } => build::gaps_offline(inputs),
            Renderer::Helm(release) => release.gaps(),
            Renderer::Directory(_) => Vec::new(),
        };
        [own, self.refused.clone()].concat()
    }

    pub fn ignores_replicas_of(&self, id: &Id) -> bool {
        self.replicas_ignored.iter().any(|pattern| {
            fits(&pattern.group, &id.group)
                && fits(&pattern.kind, &id.kind)
                && fits(&pattern.namespace, &id.namespace)
                && fits(&pattern.name, &id.name)
        })
    }

    pub fn render(&self, cache: &RepositoryCache) -> Result<Output, RenderError> {
        let mut result = self.run_renderer(cache);
        match &mut result {
            Ok(output) => output
                .gaps
                .extend(self.gaps.iter().chain(&self.refused).cloned()),
            Err(RenderError::Run(RunError::Failed { stderr, .. })) => {
                let folder = self.folder.to_string_lossy();
                *stderr = redact::tool_error(stderr, &self.private_values(), &folder);
            }
            Err(_) => {}
        }
        result
    }

    fn private_values(&self) -> Vec<String> {
        match &self.renderer {
            Renderer::Kustomize { inputs, .. } => private_values::of_kustomization(inputs),
            Renderer::Helm(release) => private_values::of_release(release),
            Renderer::Directory(_) => Vec::new(),
        }
    }

    fn run_renderer(&self, cache: &RepositoryCache) -> Result<Output, RenderError> {
        match &self.renderer {
            Renderer::Kustomize { inputs, variables } => {
                let mut output = build::render(inputs, cache.options.offline)?;
                if let Some(variables) = variables {
                    output.text = substitute::in_stream(&output.text, variables);
                }
                Ok(output)
            }
            Renderer::Helm(release) => {
                let mut output = release.render(&self.namespace)?;
                if let Some(metadata) = &self.common_metadata {
                    output.text = common_metadata::add_to_stream(&output.text, metadata);
                }
                Ok(output)
            }
            Renderer::Directory(files) => concatenate(files),
        }
    }

    pub fn render_inputs(&self) -> RenderInputs {
        match &self.renderer {
            Renderer::Helm(release) => {
                RenderInputs::Chart(release.chart.templates_by_name().into())
            }
            Renderer::Kustomize { inputs, .. } => RenderInputs::Files {
                all: inputs.manifests.clone(),
                resources: inputs.resources.clone(),
                inputs: inputs.data_files.clone(),
            },
            Renderer::Directory(files) => RenderInputs::Files {
                all: files.clone(),
                resources: files.clone(),
                inputs: Vec::new(),
            },
        }
    }
}

fn concatenate(files: &[PathBuf]) -> Result<Output, RenderError> {
    let mut text = String::new();
    for file in files {
        let source = Source::open(file)?;
        for document in crate::document::stream::split(&source.text) {
            text += "\n---\n";
            text += &source.text[document.range];
        }
    }
    Ok(Output {
        text,
        gaps: Vec::new(),
    })
}
