//! Renders a kustomization or a chart with the real `kustomize` or `helm`, with no plugins and no exec functions.

use std::fmt::Display;
use std::path::PathBuf;

use super::files::source::{RenderInputs, Rendered, Source};
use super::helm::HelmValues;
use super::{helm, kustomize, kustomize_build};
use crate::document::ReadError;

#[derive(Clone, Debug)]
pub enum Renderer {
    Kustomize,
    Helm { release: String, values: HelmValues },
}

/// A folder that is rendered as a whole.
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
        let folder = std::path::absolute(&self.folder).map_err(|error| self.error(error))?;
        let text = match &self.renderer {
            Renderer::Kustomize => {
                kustomize_build::run(&folder).map_err(|error| self.error(error))?
            }
            Renderer::Helm { release, values } => {
                helm::template(&folder, release, &self.namespace, values)
                    .map_err(|error| self.error(error))?
            }
        };
        let render_inputs = match self.renderer {
            Renderer::Kustomize => RenderInputs::Files(kustomize::render_inputs(&self.folder)),
            Renderer::Helm { .. } => RenderInputs::Chart,
        };
        Ok(Source {
            path: self.folder.clone(),
            text,
            rendered: Some(Box::new(Rendered {
                root: self.name.as_str().into(),
                render_inputs,
            })),
        })
    }

    fn error(&self, cause: impl Display) -> ReadError {
        ReadError::in_file(&self.name, cause)
    }
}
