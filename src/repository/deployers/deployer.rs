//! An object that tells Argo CD or Flux what to deploy. Its schema is not ours to check, so a field of the wrong type is absent.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::flux::cluster_folder;
use super::{LOOKED_UP, kinds};
use crate::document::{ReadError, Value};
use crate::model::id::group_of;
use crate::model::loaded::Certainty;
use crate::model::reference::Reference;
use crate::model::root_id::RootId;
use crate::repository::cache::RepositoryCache;
use crate::repository::find::discover::File;
use crate::repository::find::scan::mentions::Mentions;
use crate::repository::gap::Gap;
use crate::repository::paths::{folder_of, shown};
use crate::repository::render::helm::release::{Declared, Release};
use crate::repository::root::{Lineage, Renderer, Root};
use crate::repository::skipped::{Place, Reason, Skipped};
use crate::repository::source::Source;
use crate::text::Text;

/// A chain of deployers that renames what it deploys in each round would otherwise never end.
const DEEPEST: usize = 10;

pub struct DeployerKind {
    pub group: &'static str,
    pub name: &'static str,
    pub plan: fn(&Deployer, &RepositoryCache) -> Vec<Planned>,
}

pub type Planned = Result<Root, Box<Skipped>>;

#[derive(Clone)]
pub struct Deployer {
    kind: &'static DeployerKind,
    pub document: Value,
    pub object: Reference,
    pub lineage: Lineage,
    /// What it may look up, among the objects that were written or rendered with it.
    pub beside: Arc<Vec<Value>>,
    /// The files that it may have been built from.
    pub written_in: Arc<Vec<PathBuf>>,
}

/// Why what a deployer names cannot be rendered from this checkout.
#[derive(Clone, Debug, thiserror::Error)]
pub enum NotRendered {
    #[error("its source is {0}, not this repository")]
    OtherRepository(Text),
    #[error("its source {0} is not in this repository")]
    MissingSource(Text),
    #[error("its values file {0} is not in this repository")]
    MissingValuesFile(Text),
    #[error("its chart is from another repository, and is not in the cache: use --fetch-charts")]
    NotInCache,
    #[error("its chart has no address that Helm can pull from")]
    NoChartAddress,
    #[error("{0}")]
    ChartFails(String),
    #[error("its source is not a Git repository, but of kind {0}")]
    OtherSource(Text),
    #[error("its {0} generator is not run")]
    Generator(Text),
    #[error("its template cannot be filled in: {0}")]
    Template(String),
    #[error("its generators give more than {0} Applications")]
    TooManyApplications(usize),
    #[error("it is nested in more than {0} levels of Argo CD or Flux objects")]
    TooDeep(usize),
}

impl NotRendered {
    /// What would reach an autoscaler in it.
    pub fn help(&self) -> &'static str {
        match self {
            NotRendered::NotInCache => "run with --fetch-charts",
            NotRendered::MissingSource(_) | NotRendered::MissingValuesFile(_) => {
                "also give lint the folder that holds it, or pipe the rendered chart to `scaleguard lint -`"
            }
            _ => "render the chart with these values, and pipe that to `scaleguard lint -`",
        }
    }
}

impl Deployer {
    /// Those that `source` has as they are written.
    pub fn all_in_file(source: &Source, file: &File, cache: &RepositoryCache) -> Vec<Deployer> {
        let lineage = Lineage {
            top: file.path.clone(),
            top_name: source.name().into(),
            destination: cluster_folder::around(&file.path),
            is_context: file.is_context,
            ..Lineage::default()
        };
        Deployer::all_in(
            source,
            &cache.options.namespace,
            &lineage,
            vec![file.path.clone()],
        )
    }

    /// Those in a root's output.
    pub fn all_below(root: &Root, output: &Source) -> Vec<Deployer> {
        if root.certainty == Certainty::SwitchedOn || !Mentions::of(&output.text).deployer {
            return Vec::new();
        }
        let mut lineage = root.lineage.clone();
        if root.id.is_a_deployer() {
            lineage.depth += 1;
            lineage.destination = root.destinations.first().cloned();
        } else {
            lineage.top = root.main_file().unwrap_or_default();
            lineage.top_name = root.id.name();
            lineage.destination = cluster_folder::around(&lineage.top);
        }
        lineage.may_repeat = !matches!(root.id, RootId::Folder(_));
        Deployer::all_in(output, &root.namespace, &lineage, root.written_files())
    }

    /// `namespace` stands in for an omitted one.
    fn all_in(
        source: &Source,
        namespace: &str,
        lineage: &Lineage,
        written_in: Vec<PathBuf>,
    ) -> Vec<Deployer> {
        let wanted = Vec::from_iter(kinds().map(|kind| kind.name).chain(LOOKED_UP.to_vec()));
        let (deployers, beside): (Vec<_>, _) = source
            .objects_of_kinds(&wanted)
            .into_iter()
            .partition(|object| kind_of(object).is_some());
        let (beside, written_in) = (Arc::new(beside), Arc::new(written_in));
        let with = |document| Deployer::of(document, namespace, lineage, &beside, &written_in);
        deployers.into_iter().filter_map(with).collect()
    }

    pub fn of(
        document: Value,
        namespace: &str,
        lineage: &Lineage,
        beside: &Arc<Vec<Value>>,
        written_in: &Arc<Vec<PathBuf>>,
    ) -> Option<Deployer> {
        let field = |key| document.at(&["metadata", key]);
        let name = field("name").present().unwrap_or(field("generateName"));
        let object = Reference {
            api_version: document.get("apiVersion").to_text(),
            kind: document.get("kind").to_text(),
            namespace: field("namespace").as_str().unwrap_or(namespace).into(),
            name: name.to_text(),
        };
        Some(Deployer {
            kind: kind_of(&document)?,
            document,
            object,
            lineage: lineage.clone(),
            beside: beside.clone(),
            written_in: written_in.clone(),
        })
    }

    pub fn spec(&self) -> &Value {
        self.document.get("spec")
    }

    fn id(&self) -> RootId {
        RootId::Deployer {
            object: self.object.clone(),
            under: None,
        }
    }

    pub fn plan(&self, cache: &RepositoryCache) -> Vec<Planned> {
        if self.lineage.depth > DEEPEST {
            return vec![Err(self.skipped(NotRendered::TooDeep(DEEPEST)))];
        }
        (self.kind.plan)(self, cache)
    }

    /// `url` is the address of the repository that has `folder`.
    pub fn root(
        &self,
        (url, folder): (&str, &Path),
        namespace: &str,
        renderer: Renderer,
        cache: &RepositoryCache,
    ) -> Root {
        let mut root = Root::new(self.id(), folder, namespace, renderer);
        root.lineage = self.lineage.clone();
        // This root takes the place of the files that it deploys, so it is reported on if any of them is.
        let is_reported = |path: &_| cache.file(path).is_some_and(|file| !file.is_context);
        root.lineage.is_context =
            self.lineage.is_context && !root.files().iter().any(|path| is_reported(path));
        if cache.checkout().is_another_repository(url) {
            root.certainty = Certainty::MayBeElsewhere;
            root.gaps.push(Gap::in_changes(format!(
                "its source is {url}, which matches none of this checkout's Git remotes, so the folder {} here may not be what it deploys",
                shown(folder)
            )));
        }
        root
    }

    pub fn declared(&self) -> Option<Declared> {
        Some(Declared {
            name: self.object.name.clone(),
            files: self.written_in.clone(),
        })
    }

    /// What stands for the folder of a chart from another repository, where roots are told apart or grouped by their folders.
    pub fn folder(&self) -> PathBuf {
        folder_of(&self.lineage.top)
    }

    /// For a release that cannot be rendered. Its values still show what it switches on.
    pub fn skipped_with(&self, reason: NotRendered, release: Option<Release>) -> Box<Skipped> {
        let mut skipped = self.skipped(reason);
        skipped.releases.extend(release);
        skipped
    }

    pub fn skipped(&self, reason: NotRendered) -> Box<Skipped> {
        let error = ReadError::in_file(self.id().name(), &reason);
        let mut skipped = Skipped::new(Place::Root(self.id()), Reason::NotHere, error);
        skipped.help = Some(reason.help());
        let paths = [
            "metadata/name",
            "spec/releaseName",
            "spec/values/fullnameOverride",
            "spec/chart/spec/chart",
            "spec/source/chart",
            "spec/source/helm/releaseName",
        ];
        skipped.names = paths
            .map(|path| self.document.at_path(path).to_text())
            .into();
        skipped.names.retain(|name| !name.is_empty());
        Box::new(skipped)
    }
}

fn kind_of(object: &Value) -> Option<&'static DeployerKind> {
    let group = group_of(object.get("apiVersion").as_str()?);
    kinds().find(|kind| kind.group == group && object.get("kind").as_str() == Some(kind.name))
}
