//! Renders a chart with `helm template`.

use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;

use itertools::Itertools;

use super::chart::{Absence, Chart};
use super::copy::{self, Copier};
use super::reading::{MOST_REPEATED_DEPENDENCIES, MOST_REPEATED_FILES};
use super::schemas::SchemaFilter;
use super::stand_ins::StandIns;
use crate::model::kinds;
use crate::repository::gap::{Effect, Gap};
use crate::repository::render::output::{Output, RenderError};
use crate::repository::render::program::{self, RunError};
use crate::repository::render::scratch::Scratch;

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

#[derive(Clone, Debug, Default)]
pub struct Values {
    pub files: Vec<PathBuf>,
    /// Values given in manifests, as YAML. They win over the files, and later ones over earlier ones.
    pub inline: Vec<String>,
    /// `KEY=VALUE` pairs, as `--set` takes them.
    pub set: Vec<String>,
    pub set_string: Vec<String>,
    /// Whether `files` take the place of the chart's own values.
    pub replace_defaults: bool,
}

impl Values {
    pub fn is_empty(&self) -> bool {
        self.files.is_empty()
            && self.inline.is_empty()
            && self.set.is_empty()
            && self.set_string.is_empty()
    }
}

#[derive(Clone, Debug)]
pub struct Release {
    pub chart: Arc<Chart>,
    pub name: String,
    pub values: Values,
    pub capabilities: Capabilities,
}

/// A pair for `--set`, in which Helm would read a bare comma as the start of another.
pub fn pair(key: &str, value: &str) -> String {
    if value.starts_with('{') && value.ends_with('}') {
        return format!("{key}={value}");
    }
    format!("{key}={}", value.replace(r"\,", ",").replace(',', r"\,"))
}

impl Release {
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
        gaps.extend(subject.map(|subject| {
            Gap::in_objects(format!("its {subject} absent: run `helm dependency build`"))
        }));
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

    pub fn render(&self, namespace: &str) -> Result<Output, RenderError> {
        let mut result = self.template(namespace, &StandIns::default());
        if result.is_err() && self.chart.tree().iter().any(|it| !it.absent.is_empty()) {
            for stand_ins in StandIns::for_chart(&self.chart) {
                result = result.or_else(|_| self.template(namespace, &stand_ins));
            }
        }
        result
    }

    fn template(&self, namespace: &str, stand_ins: &StandIns) -> Result<Output, RenderError> {
        let scratch = Scratch::new()?;
        let mut copier = Copier {
            scratch: &scratch,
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
            let reason = "a values schema is not applied, since it is no JSON or refers to another file or an address";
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
        for file in &self.values.files {
            command.arg(values_flag(file)?);
        }
        for (position, text) in self.values.inline.iter().enumerate() {
            let file = PathBuf::from(format!("inline-values-{position}.yaml"));
            scratch.write(&file, text)?;
            command.arg(values_flag(&scratch.path().join(file))?);
        }
        command.args(self.values.set.iter().map(|pair| format!("--set={pair}")));
        command.args(
            self.values
                .set_string
                .iter()
                .map(|pair| format!("--set-string={pair}")),
        );
        command
            .args(["--", &self.name])
            .arg(scratch.path().join(copy::FOLDER));

        match program::run(&mut command, scratch.path()) {
            Err(RunError::NotFound { .. }) => Err(RenderError::NoHelm),
            result => Ok(Output {
                text: result?,
                gaps,
            }),
        }
    }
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
