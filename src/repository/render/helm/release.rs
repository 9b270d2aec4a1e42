//! Renders a chart with `helm template`.

use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;

use itertools::Itertools;
use serde_json::Value as Json;

use super::chart::{Absence, Chart, VALUES};
use super::copy::{self, Copier};
use super::reading::{MOST_REPEATED_DEPENDENCIES, MOST_REPEATED_FILES};
use super::schemas::SchemaFilter;
use super::stand_ins::StandIns;
use super::values::{Layer, Values};
use crate::model::kinds;
use crate::redact;
use crate::repository::gap::{Effect, Gap};
use crate::repository::render::copy::Copy;
use crate::repository::render::output::{Output, RenderError};
use crate::repository::render::private_values;
use crate::repository::render::program::{self, RunError};
use crate::repository::render::renders::Renders;
use crate::text::Text;

/// Without a cluster, some builds of Helm claim Kubernetes 1.20, and charts then pick APIs that are long gone.
const USUAL_KUBERNETES_VERSION: &str = "1.34.0";
/// Helm knows the built-in groups by itself, but not the kinds in them, which charts ask for too.
const OTHER_KINDS: &[(&str, &str)] = &[
    ("keda.sh/v1alpha1", "TriggerAuthentication"),
    ("kafka.strimzi.io/v1beta2", "KafkaTopic"),
    ("networking.k8s.io/v1", "Ingress"),
    ("networking.k8s.io/v1", "NetworkPolicy"),
];

/// What charts find in `.Capabilities`.
#[derive(Clone, Debug, Default)]
pub struct Capabilities {
    pub kubernetes_version: Option<String>,
    pub api_versions: Vec<String>,
}

#[derive(Clone, Debug)]
pub struct Release {
    pub chart: Arc<Chart>,
    pub name: String,
    pub values: Values,
    pub capabilities: Capabilities,
    /// `None` for a chart that nothing here deploys.
    pub declared: Option<Declared>,
}

/// Where the object that asks for a release is written, and with it the inline values.
#[derive(Clone, Debug)]
pub struct Declared {
    /// That of the Application, the HelmRelease or the entry under `helmCharts`.
    pub name: Text,
    /// All that it may have been built from, those that apply last first.
    pub files: Arc<Vec<PathBuf>>,
}

impl Release {
    pub fn merged_values(&self) -> Json {
        self.values.merged(&self.chart)
    }

    /// Every file in which one of its values may be written.
    pub fn values_files(&self) -> Vec<PathBuf> {
        let defaults = self
            .chart
            .tree()
            .into_iter()
            .filter_map(|it| it.file(VALUES));
        let inline = self.declared.iter().flat_map(|it| it.files.to_vec());
        defaults.chain(inline).chain(self.values.files()).collect()
    }

    /// Every file that its objects can come from.
    pub fn files(&self) -> Vec<PathBuf> {
        [self.chart.sources(), self.values.files()].concat()
    }

    fn absent(&self, why: Absence) -> Vec<&str> {
        let all = self
            .chart
            .tree()
            .into_iter()
            .flat_map(|chart| &chart.absent);
        let names = all.filter(|(_, own)| *own == why);
        names.map(|(name, _)| name.as_str()).unique().collect()
    }

    /// What it lacks although nothing was refused.
    pub fn gaps(&self) -> Vec<Gap> {
        let mut gaps = Vec::new();
        let subject = match self.absent(Absence::NotFetched).as_slice() {
            [] => None,
            [name] => Some(format!("dependency {name} is")),
            names => Some(format!("dependencies {} are", names.join(", "))),
        };
        gaps.extend(
            subject.map(|subject| {
                Gap::in_objects(format!("its {subject} absent: use --fetch-charts"))
            }),
        );
        if !self.absent(Absence::Repeated).is_empty() {
            gaps.push(Gap::in_objects(format!(
                "its dependencies repeat more than {MOST_REPEATED_DEPENDENCIES} times, so some are rendered in only one place"
            )));
        }
        if self
            .chart
            .tree()
            .iter()
            .any(|chart| chart.has_skipped_links)
        {
            gaps.push(Gap::in_changes(format!(
                "its links repeat more than {MOST_REPEATED_FILES} files, so some are not followed"
            )));
        }
        gaps
    }

    pub fn refused(&self) -> Vec<Gap> {
        let dependencies = self.absent(Absence::Outside).into_iter();
        let dependencies = dependencies
            .map(|name| Gap::outside(&format!("its dependency {name}"), Effect::MissingObjects));
        let charts = self.chart.tree().into_iter();
        let links =
            charts.flat_map(|chart| chart.outside.iter().map(|link| chart.folder.join(link)));
        let links = links
            .unique()
            .map(|link| Gap::link(&link, Effect::ChangedObjects));
        dependencies.chain(links).collect()
    }

    pub fn render(&self, namespace: &str, renders: &Renders) -> Result<Output, RenderError> {
        let mut result = self.template(namespace, &StandIns::default(), renders);
        if result.is_err() && self.chart.tree().iter().any(|it| !it.absent.is_empty()) {
            for stand_ins in StandIns::for_chart(&self.chart) {
                result = result.or_else(|_| self.template(namespace, &stand_ins, renders));
            }
        }
        if let Err(RenderError::Run(RunError::Failed { stderr, .. })) = &mut result {
            let folder = self.chart.folder.to_string_lossy();
            *stderr = redact::tool_error(stderr, &private_values::of_release(self), &folder);
        }
        result
    }

    fn template(
        &self,
        namespace: &str,
        stand_ins: &StandIns,
        renders: &Renders,
    ) -> Result<Output, RenderError> {
        let mut files = Copy::default();
        let mut copier = Copier {
            copy: &mut files,
            without_defaults: self.values.replace_defaults,
            any_kubernetes_version: self.capabilities.kubernetes_version.is_none(),
            stand_ins,
            schemas: SchemaFilter::default(),
        };
        copier.write(&self.chart)?;
        let mut gaps = self.gaps();
        if !stand_ins.named_templates.is_empty() {
            gaps.push(Gap::in_changes(
                "it calls named templates of an absent dependency",
            ));
        }
        if copier.schemas.has_left_one_out {
            let reason = "a values schema is not applied, since it is not JSON, or refers to another file or an address";
            gaps.push(Gap::new(reason, Effect::None));
        }

        let mut command = Command::new("helm");
        command.args(["template", "--skip-tests"]);
        let namespace = if namespace.is_empty() {
            "default"
        } else {
            namespace
        };
        command.arg(format!("--namespace={namespace}"));
        let version = self.capabilities.kubernetes_version.as_deref();
        command.arg(format!(
            "--kube-version={}",
            version.unwrap_or(USUAL_KUBERNETES_VERSION)
        ));
        for api_version in known_api_versions()
            .iter()
            .chain(&self.capabilities.api_versions)
        {
            command.arg(format!("--api-versions={api_version}"));
        }
        command.args(self.values.set.iter().map(|pair| format!("--set={pair}")));
        let strings = self.values.set_string.iter();
        command.args(strings.map(|pair| format!("--set-string={pair}")));
        let settings = format!("{command:?} {}", self.name);

        // Helm reads a file where it is, so that its error names that. The copy is for the digest.
        let mut layers = Vec::new();
        for (position, layer) in self.values.layers.iter().enumerate() {
            let name = PathBuf::from(format!("inline-values-{position}.yaml"));
            match layer {
                Layer::File(file) => files.write(&name, digestible(file)),
                Layer::Inline(text) => files.write(&name, text.as_str()),
            }
            layers.push((layer.file(), name));
        }
        let text = renders.once(files, Path::new(copy::FOLDER), &settings, |scratch| {
            for (file, name) in layers {
                command.arg(values_flag(file.unwrap_or(&scratch.path().join(name)))?);
            }
            command.args(["--", &self.name]);
            match program::run(
                command.arg(scratch.path().join(copy::FOLDER)),
                Some(scratch.path()),
            ) {
                Err(RunError::NotFound { .. }) => Err(RenderError::NoHelm),
                result => Ok(result?),
            }
        })?;
        Ok(Output { text, gaps })
    }
}

/// Helm names the template in a comment above each document: `# Source: shop/templates/hpa.yaml`. The chart's own name is left off.
pub fn template_name(document: &str) -> Option<&str> {
    let mut lines = document.lines();
    let (_, name) = lines.find_map(|line| line.strip_prefix("# Source: ")?.split_once('/'))?;
    Some(name.trim_end())
}

/// Those of every kind that scaleguard reads, both as `GROUP/VERSION` and as `GROUP/VERSION/KIND`.
/// OpenShift's is left out, since a chart that finds it takes the cluster for OpenShift.
fn known_api_versions() -> Vec<String> {
    let read = kinds::ALL
        .iter()
        .filter(|kind| ***kind != kinds::DEPLOYMENT_CONFIG);
    let read = read.map(|kind| (kind.api_version(), kind.name));
    let others = OTHER_KINDS
        .iter()
        .map(|(api_version, kind)| (api_version.to_string(), *kind));
    read.chain(others)
        .flat_map(|(api_version, kind)| [format!("{api_version}/{kind}"), api_version])
        .collect()
}

/// Helm splits the flag's value at commas, unless it is quoted as in CSV.
fn values_flag(file: &Path) -> io::Result<OsString> {
    let path = std::path::absolute(file)?;
    Ok(format!(
        "--values=\"{}\"",
        path.display().to_string().replace('"', "\"\"")
    )
    .into())
}

/// A pipe can be read only once, and a missing file is Helm's to refuse, so for those the name stands in.
fn digestible(file: &Path) -> Vec<u8> {
    let content = file.is_file().then(|| std::fs::read(file).ok());
    content
        .flatten()
        .unwrap_or_else(|| file.display().to_string().into())
}
