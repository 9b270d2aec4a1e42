//! Runs `kustomize build`, or the copy of it that kubectl has.

use std::path::Path;
use std::process::Command;

use serde_json::json;

use super::copy;
use super::helm_charts::HelmChart;
use super::inputs::KustomizeInputs;
use super::kustomization::{Kustomization, NAMES};
use super::left_out::{self, RemotePart};
use crate::repository::gap::Gap;
use crate::repository::render::copy::Copy;
use crate::repository::render::output::{Output, RenderError};
use crate::repository::render::program::{self, RunError};
use crate::repository::render::renders::Renders;
use crate::repository::render::scratch::Scratch;

const OFFLINE: &str = "is not fetched with --offline";

pub fn render(
    inputs: &KustomizeInputs,
    offline: bool,
    renders: &Renders,
) -> Result<Output, RenderError> {
    if let Some(error) = inputs
        .kustomizations
        .iter()
        .find_map(|each| each.error.clone())
    {
        return Err(error.into());
    }
    // Without a network, or without the right to read a remote base, the rest may still render.
    let (kustomizations, gaps) = renderable(inputs, |remote| {
        if offline {
            return Some(OFFLINE);
        }
        let can_be_fetched = renders.can_be_fetched(remote.address, || fetches(remote));
        (!can_be_fetched).then_some("could not be fetched")
    });
    let mut files = Copy::default();
    let folder = copy::write(&kustomizations, inputs, &mut files)?;
    let text = renders.once(files, &folder, &format!("kustomize {offline}"), |scratch| {
        run(scratch, &folder, offline)
    })?;
    Ok(Output { text, gaps })
}

/// Has Kustomize fetch one part alone, since its error for a whole root does not tell a fault in the root from one in the network.
fn fetches(remote: RemotePart) -> bool {
    let kustomization = if remote.may_be_a_base {
        json!({"resources": [remote.address]})
    } else {
        json!({"configMapGenerator": [{"name": "part", "files": [format!("part={}", remote.address)]}]})
    };
    let build = || {
        let scratch = Scratch::new()?;
        scratch.write(Path::new(NAMES[0]), kustomization.to_string())?;
        run(&scratch, Path::new("."), false)
    };
    match build() {
        Ok(_) => true,
        // A component cannot be built alone, but Kustomize has to fetch it to say so.
        Err(error) => error.to_string().contains("expected kind != 'Component'"),
    }
}

/// What would be missing from the output, if nothing were fetched.
pub fn gaps_offline(inputs: &KustomizeInputs) -> Vec<Gap> {
    renderable(inputs, |_| Some(OFFLINE)).1
}

/// Whether Kustomize would fetch something, which might hold an autoscaler.
pub fn has_remote_parts(inputs: &KustomizeInputs) -> bool {
    gaps_offline(inputs).len() > renderable(inputs, |_| None).1.len()
}

/// A remote part is left out too if `why_not_fetched` gives a reason.
fn renderable(
    inputs: &KustomizeInputs,
    why_not_fetched: impl Fn(RemotePart) -> Option<&'static str>,
) -> (Vec<Kustomization>, Vec<Gap>) {
    let mut kustomizations = inputs.kustomizations.clone();
    let mut gaps = Vec::from_iter(inputs.charts.iter().flat_map(HelmChart::gaps));
    for kustomization in &mut kustomizations {
        left_out::remove_unrenderable(kustomization, &inputs.boundary, &mut gaps);
        gaps.extend(left_out::remove_remote(
            kustomization,
            &inputs.boundary,
            &why_not_fetched,
        ));
    }
    if !gaps.is_empty() || !inputs.refused.is_empty() {
        for kustomization in &mut kustomizations {
            left_out::let_patches_miss(kustomization, &inputs.boundary);
        }
    }
    (kustomizations, gaps)
}

fn run(scratch: &Scratch, folder: &Path, offline: bool) -> Result<String, RenderError> {
    for (name, subcommand) in [("kustomize", "build"), ("kubectl", "kustomize")] {
        let mut command = Command::new(name);
        command.arg(subcommand).arg(scratch.path().join(folder));
        if offline {
            command.env("GIT_ALLOW_PROTOCOL", "none");
        } else {
            // A remote base can name a `file://` address in turn. With this, Git allows only the protocols of the network.
            command.env("GIT_PROTOCOL_FROM_USER", "0");
        }
        match program::run(&mut command, Some(scratch.path())) {
            Err(RunError::NotFound { .. }) => {}
            Err(RunError::Failed { program, stderr }) => {
                let stderr = stderr
                    .replace(copy::PARENT, "..")
                    .replace(copy::NO_BASE, "");
                return Err(RunError::Failed { program, stderr }.into());
            }
            result => return Ok(result?),
        }
    }
    Err(RenderError::NoKustomize)
}
