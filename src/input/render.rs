//! Runs the real `kustomize` and `helm`, with no plugins and no exec functions.

use std::ffi::OsString;
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use tempfile::NamedTempFile;

use super::files::source::{MAX_BYTES, Rendered, Source};
use super::files::trace::RenderInputs;
use super::kustomize;
use crate::document::ReadError;
use crate::text::clip;

const TIMEOUT: Duration = Duration::from_secs(120);

#[derive(Clone, Debug, Default)]
pub struct HelmValues {
    pub files: Vec<PathBuf>,
    /// Values given in a manifest, as YAML.
    pub inline: Option<String>,
    /// `KEY=VALUE` pairs, as `--set` takes them.
    pub set: Vec<String>,
    pub set_string: Vec<String>,
}

#[derive(Clone, Debug)]
pub enum Renderer {
    Kustomize,
    Helm { release: String, values: HelmValues },
}

#[derive(Clone, Debug)]
pub struct Root {
    pub name: String,
    pub folder: PathBuf,
    pub namespace: String,
    pub renderer: Renderer,
}

impl Root {
    pub fn render(&self) -> Result<Source, ReadError> {
        // An absolute path can be taken for neither a flag nor a remote address.
        let folder = std::path::absolute(&self.folder)
            .map_err(|error| ReadError::in_file(&self.name, error))?;
        let (text, render_inputs) = match &self.renderer {
            Renderer::Kustomize => (
                kustomize(&folder),
                RenderInputs::Files(kustomize::render_inputs(&self.folder)),
            ),
            Renderer::Helm { release, values } => (
                helm(&folder, release, &self.namespace, values),
                RenderInputs::Chart,
            ),
        };
        let text = text.map_err(|error| ReadError::in_file(&self.name, error))?;
        Ok(Source {
            path: self.folder.clone(),
            text,
            rendered: Some(Box::new(Rendered {
                root: self.name.as_str().into(),
                render_inputs,
            })),
        })
    }
}

fn is_missing(result: &io::Result<String>) -> bool {
    result
        .as_ref()
        .is_err_and(|error| error.kind() == ErrorKind::NotFound)
}

fn kustomize(folder: &Path) -> io::Result<String> {
    let mut attempts = [["kustomize", "build"], ["kubectl", "kustomize"]]
        .into_iter()
        .map(|[program, verb]| run(Command::new(program).arg(verb).arg(folder)));
    attempts
        .find(|result| !is_missing(result))
        .unwrap_or_else(|| {
            Err(io::Error::other(
                "rendering this needs kustomize or kubectl, and neither is on PATH",
            ))
        })
}

fn helm(chart: &Path, release: &str, namespace: &str, values: &HelmValues) -> io::Result<String> {
    let mut inline = NamedTempFile::new()?;
    inline.write_all(values.inline.as_deref().unwrap_or_default().as_bytes())?;
    let mut command = Command::new("helm");
    command.args([
        "template",
        "--skip-tests",
        &format!(
            "--namespace={}",
            if namespace.is_empty() {
                "default"
            } else {
                namespace
            }
        ),
    ]);
    for file in values
        .files
        .iter()
        .map(PathBuf::as_path)
        .chain([inline.path()])
    {
        command.arg(OsString::from_iter([
            "--values=".into(),
            std::path::absolute(file)?.into_os_string(),
        ]));
    }
    command
        .args(values.set.iter().map(|pair| format!("--set={pair}")))
        .args(
            values
                .set_string
                .iter()
                .map(|pair| format!("--set-string={pair}")),
        );
    let output = run(command.args(["--", release]).arg(chart));
    if is_missing(&output) {
        Err(io::Error::other(
            "rendering this needs helm, which is not on PATH",
        ))
    } else {
        output
    }
}

/// The program's output. It goes through files, so that no pipe can fill while we watch the time.
fn run(command: &mut Command) -> io::Result<String> {
    let (stdout, stderr, started) = (NamedTempFile::new()?, NamedTempFile::new()?, Instant::now());
    let program = command.get_program().display().to_string();
    let mut child = command
        .stdin(Stdio::null())
        .stdout(stdout.reopen()?)
        .stderr(stderr.reopen()?)
        .spawn()?;
    let status = loop {
        let too_much = stdout.as_file().metadata()?.len() > MAX_BYTES;
        match child.try_wait()? {
            Some(status) if !too_much => break status,
            None if !too_much && started.elapsed() < TIMEOUT => {
                std::thread::sleep(Duration::from_millis(5))
            }
            _ => {
                child.kill().and_then(|()| child.wait())?;
                return Err(io::Error::other(format!(
                    "{program} passed the limit of {} s or {} MiB",
                    TIMEOUT.as_secs(),
                    MAX_BYTES >> 20
                )));
            }
        }
    };
    let read = |file: &NamedTempFile| {
        std::fs::read(file).map(|bytes| String::from_utf8_lossy(&bytes).into_owned())
    };
    if status.success() {
        read(&stdout)
    } else {
        Err(io::Error::other(format!(
            "{program} failed: {}",
            clip(read(&stderr)?.trim(), 1000)
        )))
    }
}
