//! Recognises Helm charts, and renders them with `helm template`.

use std::ffi::OsString;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::Command;

use tempfile::NamedTempFile;

use super::files::source::Source;
use super::program::{self, RunError};
use crate::document::yaml;

/// The file that makes a folder a chart.
pub const CHART: &str = "Chart.yaml";

#[derive(Clone, Debug, Default)]
pub struct HelmValues {
    pub files: Vec<PathBuf>,
    /// Values given in a manifest, as YAML.
    pub inline: Option<String>,
    /// `KEY=VALUE` pairs, as `--set` takes them.
    pub set: Vec<String>,
    pub set_string: Vec<String>,
}

#[derive(Debug, thiserror::Error)]
pub enum HelmError {
    #[error("rendering this needs helm, which is not on PATH")]
    NotInstalled,
    #[error(transparent)]
    ValuesFile(#[from] io::Error),
    #[error(transparent)]
    Run(RunError),
}

/// A library chart only lends templates to others, and cannot be rendered.
pub fn is_library(chart: &Path) -> bool {
    let Ok(source) = Source::open(&chart.join(CHART)) else {
        return false;
    };
    let documents = yaml::parse(&source.text).unwrap_or_default();
    documents
        .iter()
        .any(|document| document.get("type").as_str() == Some("library"))
}

pub fn template(
    chart: &Path,
    release: &str,
    namespace: &str,
    values: &HelmValues,
) -> Result<String, HelmError> {
    let mut inline = NamedTempFile::new()?;
    inline.write_all(values.inline.as_deref().unwrap_or_default().as_bytes())?;
    let namespace = if namespace.is_empty() {
        "default"
    } else {
        namespace
    };

    let mut command = Command::new("helm");
    command.args(["template", "--skip-tests"]);
    command.arg(format!("--namespace={namespace}"));
    for file in &values.files {
        command.arg(values_flag(file)?);
    }
    command.arg(values_flag(inline.path())?);
    for pair in &values.set {
        command.arg(format!("--set={pair}"));
    }
    for pair in &values.set_string {
        command.arg(format!("--set-string={pair}"));
    }
    command.args(["--", release]).arg(chart);

    match program::run(&mut command) {
        Ok(output) => Ok(output),
        Err(error) if error.is_not_found() => Err(HelmError::NotInstalled),
        Err(error) => Err(HelmError::Run(error)),
    }
}

fn values_flag(file: &Path) -> io::Result<OsString> {
    let mut flag = OsString::from("--values=");
    flag.push(std::path::absolute(file)?);
    Ok(flag)
}
