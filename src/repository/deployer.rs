//! An object that tells Argo CD or Flux what to deploy. Its schema is not ours to check, so a field of the wrong type is absent.

use std::path::Path;
use std::sync::Arc;

use super::destination;
use super::files::source::Source;
use super::not_read::Subject;
use super::root::{Lineage, Renderer, Root};
use crate::document::Value;
use crate::model::id::group_of;
use crate::text::Text;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    Application,
    ApplicationSet,
    Kustomization,
    HelmRelease,
}

#[derive(Clone, Debug)]
pub struct Deployer {
    pub kind: Kind,
    pub document: Value,
    pub subject: Subject,
    pub lineage: Lineage,
    /// The ConfigMaps and GitRepositories that were written or rendered with it.
    pub beside: Arc<Vec<Value>>,
}

/// Why what a deployer names cannot be rendered from this checkout.
#[derive(Debug, thiserror::Error)]
pub enum NotRendered {
    #[error("its source is {0}, not this repository")]
    OtherRepository(Text),
    #[error("its source {0} is not in this repository")]
    MissingSource(Text),
    #[error("its values file {0} is not in this repository")]
    MissingValuesFile(Text),
    #[error("its chart is not in this repository")]
    RemoteChart,
    #[error("its source is not a Git repository, but of kind {0}")]
    OtherSource(Text),
    #[error("its {0} generator is not run")]
    Generator(Text),
    #[error("its template cannot be filled in: {0}")]
    Template(String),
    #[error("its generators give more than {0} Applications")]
    TooManyApplications(usize),
    #[error("it lies below more than {0} other deployers")]
    TooDeep(usize),
}

impl Deployer {
    /// `namespace` stands in for an omitted one.
    pub fn all_in(source: &Source, namespace: &str, lineage: &Lineage) -> Vec<Deployer> {
        let kinds = [
            "Application",
            "Kustomization",
            "HelmRelease",
            "ConfigMap",
            "GitRepository",
        ];
        let objects = source.objects_of_kinds(&kinds);
        let (deployers, beside): (Vec<_>, _) = objects
            .into_iter()
            .partition(|object| kind_of(object).is_some());
        let beside = Arc::new(beside);
        let with = |document| Deployer::of(document, namespace, lineage, &beside);
        deployers.into_iter().filter_map(with).collect()
    }

    pub fn of(
        document: Value,
        namespace: &str,
        lineage: &Lineage,
        beside: &Arc<Vec<Value>>,
    ) -> Option<Deployer> {
        let metadata = document.get("metadata");
        let subject = Subject {
            api_version: document.get("apiVersion").to_text(),
            kind: document.get("kind").to_text(),
            namespace: metadata
                .get("namespace")
                .as_str()
                .unwrap_or(namespace)
                .into(),
            name: metadata
                .get("name")
                .present()
                .unwrap_or(metadata.get("generateName"))
                .to_text(),
        };
        Some(Deployer {
            kind: kind_of(&document)?,
            document,
            subject,
            lineage: lineage.clone(),
            beside: beside.clone(),
        })
    }

    pub fn spec(&self) -> &Value {
        self.document.get("spec")
    }

    pub fn root(&self, folder: &Path, namespace: &str, renderer: Renderer) -> Root {
        Root {
            name: format!("{}/{}", self.subject.kind, self.subject.name),
            deployer: Some(self.subject.clone()),
            lineage: self.lineage.clone(),
            destination: match self.kind {
                Kind::Application => destination::of_application(self.spec()),
                _ => destination::of_flux(self.spec(), self.lineage.destination.as_ref()),
            },
            ..Root::standalone(folder, namespace, renderer)
        }
    }
}

fn kind_of(object: &Value) -> Option<Kind> {
    match (
        group_of(object.get("apiVersion").as_str()?),
        object.get("kind").as_str()?,
    ) {
        ("argoproj.io", "Application") => Some(Kind::Application),
        ("argoproj.io", "ApplicationSet") => Some(Kind::ApplicationSet),
        ("kustomize.toolkit.fluxcd.io", "Kustomization") => Some(Kind::Kustomization),
        ("helm.toolkit.fluxcd.io", "HelmRelease") => Some(Kind::HelmRelease),
        _ => None,
    }
}
