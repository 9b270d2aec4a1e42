//! Renders a chart with `helm template`.

use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Arc, LazyLock};

use itertools::Itertools;
use regex::Regex;

use super::chart::{Absence, Chart};
use super::copy::{self, Changes, Copier};
use super::reading::{MOST_REPEATED_DEPENDENCIES, MOST_REPEATED_FILES};
use crate::model::kinds;
use crate::repository::boundary::LEADS_OUTSIDE;
use crate::repository::files::source::Source;
use crate::repository::output::{Effect, Gap, Output, RenderError};
use crate::repository::paths::shown;
use crate::repository::program::{self, RunError};
use crate::repository::scan::mentions::Mentions;
use crate::repository::scratch::Scratch;

/// Without a cluster, some builds of Helm claim Kubernetes 1.20, and charts then pick APIs that are long gone.
const USUAL_KUBERNETES_VERSION: &str = "1.34.0";
/// How often a render is tried again, each time with one more stand-in for what an absent dependency would bring.
const MOST_RETRIES: usize = 20;

/// Helm knows the built-in groups by itself, but not the kinds in them, which charts ask for too.
const OTHER_KINDS: &[(&str, &str)] = &[
    ("keda.sh/v1alpha1", "TriggerAuthentication"),
    ("kafka.strimzi.io/v1beta2", "KafkaTopic"),
    ("networking.k8s.io/v1", "Ingress"),
    ("networking.k8s.io/v1", "NetworkPolicy"),
];

static TEMPLATE_NAME: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"[\w./-]+/templates/[\w./-]+").expect("the pattern is valid"));

static NIL_VALUE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"<\$?\.Values\.([\w.]+)>: nil pointer").expect("the pattern is valid")
});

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
        let mut gaps = Vec::new();
        for name in self.absent(Absence::Outside) {
            gaps.push(Gap::in_objects(format!(
                "its dependency {name} {LEADS_OUTSIDE}"
            )));
        }
        let charts = self.chart.tree().into_iter();
        let links =
            charts.flat_map(|chart| chart.outside.iter().map(|link| chart.folder.join(link)));
        for link in links.unique() {
            let link = shown(&link);
            gaps.push(Gap::in_changes(format!("its link {link} {LEADS_OUTSIDE}")));
        }
        gaps
    }

    pub fn render(&self, namespace: &str) -> Result<Output, RenderError> {
        let mut changes = Changes {
            without_defaults: self.values.replace_defaults,
            any_kubernetes_version: self.capabilities.kubernetes_version.is_none(),
            ..Changes::default()
        };
        let mut result = self.template(namespace, &changes);
        let tree = self.chart.tree();
        if tree.iter().any(|chart| !chart.absent.is_empty()) {
            for _ in 0..MOST_RETRIES {
                match &result {
                    Err(error) if self.work_around(&error.to_string(), &mut changes) => {}
                    _ => break,
                }
                result = self.template(namespace, &changes);
            }
        }
        let mut output = result?;
        output.gaps.extend(self.gaps());
        if !changes.stand_ins.is_empty() {
            output.gaps.push(Gap::in_changes(
                "it calls named templates of an absent dependency",
            ));
        }
        Ok(output)
    }

    /// An absent dependency takes its values and named templates with it. Returns whether another try may get further.
    fn work_around(&self, error: &str, changes: &mut Changes) -> bool {
        if let Some(read) = NIL_VALUE.captures(error) {
            let (key, _) = read[1].split_once('.').unwrap_or_default();
            if self.chart.is_absent_dependency(key) {
                return changes.dependency_values.insert(read[1].into());
            }
        }
        let mut names = TEMPLATE_NAME.find_iter(error);
        let mut templates = self.chart.templates_by_name();
        let template = names.find_map(|name| templates.remove(name.as_str().split_once('/')?.1));
        if let Some(template) = template.filter(|template| is_dispensable(template)) {
            return changes.without_templates.insert(template);
        }
        if !changes.stand_ins.is_empty() {
            return false;
        }
        changes.stand_ins = copy::stand_ins_for(&self.chart);
        !changes.stand_ins.is_empty()
    }

    fn template(&self, namespace: &str, changes: &Changes) -> Result<Output, RenderError> {
        let scratch = Scratch::new()?;
        let mut copier = Copier::new(changes, &scratch);
        copier.write(&self.chart)?;
        let mut gaps = Vec::new();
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

/// Whether leaving the template out hides nothing that a rule reads, and takes nothing from other templates.
fn is_dispensable(template: &Path) -> bool {
    let Ok(source) = Source::open(template) else {
        return false;
    };
    let mentions = Mentions::of(&source.text);
    let is_partial = template
        .file_name()
        .is_some_and(|name| name.as_encoded_bytes().starts_with(b"_"));
    !(is_partial || mentions.scaling || mentions.workload || mentions.claim || mentions.limit_range)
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
