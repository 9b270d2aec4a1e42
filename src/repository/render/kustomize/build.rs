//! Runs `kustomize build`, or the copy of it that kubectl has.

use std::path::Path;
use std::process::Command;

use super::helm_charts::HelmChart;
use super::inputs::KustomizeInputs;
use super::kustomization::Kustomization;
use super::{copy, left_out};
use crate::repository::gap::Gap;
use crate::repository::render::output::{Output, RenderError};
use crate::repository::render::program::{self, RunError};
use crate::repository::render::renders::{Copy, Renders};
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
    let (kustomizations, gaps) = renderable(inputs, offline.then_some(OFFLINE));
    match build(inputs, &kustomizations, offline, renders) {
        Ok(text) => return Ok(Output { text, gaps }),
        Err(error) if offline || !has_remote_parts(inputs) => return Err(error),
        Err(_) => {}
    }
    // Without a network, or without the right to read a remote base, the rest may still render.
    let (kustomizations, gaps) = renderable(inputs, Some("could not be fetched"));
    let text = build(inputs, &kustomizations, true, renders)?;
    Ok(Output { text, gaps })
}

/// What would be missing from the output, if nothing were fetched.
pub fn gaps_offline(inputs: &KustomizeInputs) -> Vec<Gap> {
    renderable(inputs, Some(OFFLINE)).1
}

/// Whether Kustomize would fetch something, which might hold an autoscaler.
pub fn has_remote_parts(inputs: &KustomizeInputs) -> bool {
    gaps_offline(inputs).len() > renderable(inputs, None).1.len()
}

/// With `not_fetched`, remote parts are left out too, for that reason.
fn renderable(
    inputs: &KustomizeInputs,
    not_fetched: Option<&str>,
) -> (Vec<Kustomization>, Vec<Gap>) {
    let mut kustomizations = inputs.kustomizations.clone();
    let mut gaps = Vec::from_iter(inputs.charts.iter().flat_map(HelmChart::gaps));
    for kustomization in &mut kustomizations {
        left_out::remove_unrenderable(kustomization, &inputs.boundary, &mut gaps);
        if let Some(why) = not_fetched {
            gaps.extend(left_out::remove_remote(
                kustomization,
                &inputs.boundary,
                why,
            ));
        }
    }
    if !gaps.is_empty() || !inputs.refused.is_empty() {
        for kustomization in &mut kustomizations {
            left_out::let_patches_miss(kustomization, &inputs.boundary);
        }
    }
    (kustomizations, gaps)
}

fn build(
    inputs: &KustomizeInputs,
    kustomizations: &[Kustomization],
    offline: bool,
    renders: &Renders,
) -> Result<String, RenderError> {
    let mut files = Copy::default();
    let folder = copy::write(kustomizations, inputs, &mut files)?;
    let settings = format!("kustomize {offline}");
    renders.once(&files, &folder, &settings, |scratch| {
        run(scratch, &folder, offline)
    })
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
