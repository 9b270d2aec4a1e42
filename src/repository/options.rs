//! How a repository is to be read.

use std::path::PathBuf;

use globset::GlobSet;

use super::render::helm::release::Capabilities;
use super::render::helm::values::Values;
use super::render::renders::Renders;
use super::source::Placeholders;
use crate::text::Text;

#[derive(Clone, Default)]
pub struct Options {
    pub purpose: Purpose,
    /// The paths that are read as well, but not reported on.
    pub context: Vec<PathBuf>,
    /// Stands in for an omitted namespace.
    pub namespace: String,
    /// For every chart that nothing here deploys.
    pub values: Values,
    pub capabilities: Capabilities,
    pub charts: Vec<DeclaredRelease>,
    /// The folder that holds charts from other repositories.
    pub chart_cache: Option<PathBuf>,
    pub renders: Renders,
    pub exclude: Exclusions,
    /// The addresses of this repository, besides its Git remotes.
    pub repositories: Vec<String>,
    /// The policy's groups, each with its globs.
    pub clusters: Vec<(Text, GlobSet)>,
    /// No tool may fetch anything.
    pub offline: bool,
    /// Render even the roots that have no autoscaler in reach.
    pub every_root: bool,
    /// A workload can have an error although nothing scales it.
    pub every_workload: bool,
    /// Whatever cannot be read is an error.
    pub fail_on_unreadable: bool,
    /// Free each file's text once it is read, since nothing will be located or edited in it.
    pub drops_text: bool,
}

impl Options {
    pub fn for_a_cluster(self, namespace: Option<&str>) -> Options {
        Options {
            purpose: Purpose::Cluster,
            namespace: namespace.unwrap_or_default().into(),
            every_root: true,
            ..self
        }
    }
}

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Purpose {
    /// Judge as much as can be, and say what could not.
    #[default]
    Lint,
    /// Stand in for a cluster, which may be empty: all must be read, and every value known.
    Cluster,
}

impl Purpose {
    pub fn placeholders(self) -> Placeholders {
        match self {
            Purpose::Lint => Placeholders::Unknown,
            Purpose::Cluster => Placeholders::Literal,
        }
    }
}

/// Patterns as in `.gitignore`.
#[derive(Clone, Default)]
pub struct Exclusions {
    /// From the working folder, or from a folder that was named.
    pub flags: Vec<String>,
    /// From `policy_folder`.
    pub policy: Vec<String>,
    pub policy_folder: PathBuf,
}

/// How the policy says that a chart is installed.
#[derive(Clone)]
pub struct DeclaredRelease {
    pub folder: PathBuf,
    pub name: Option<String>,
    pub namespace: Option<String>,
    /// Each file as the policy writes it, and where it is.
    pub values: Vec<(Text, PathBuf)>,
}
