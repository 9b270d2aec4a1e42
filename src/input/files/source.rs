//! One file's text, and the objects in it.

use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rayon::prelude::*;

use super::trace::RenderInputs;
use crate::document::stream::{self, Document, newlines};
use crate::document::{ReadError, Value, yaml};
use crate::model::decode::{self, Provenance};
use crate::model::loaded::Contents;
use crate::model::object::Origin;
use crate::text::Text;

/// The largest file or stream.
pub const MAX_BYTES: u64 = 256 << 20;

#[derive(Debug)]
pub struct Source {
    pub path: PathBuf,
    pub text: String,
    /// Set where the text is a tool's output, and `path` the root's folder.
    pub rendered: Option<Box<Rendered>>,
}

#[derive(Debug)]
pub struct Rendered {
    pub root: Text,
    pub render_inputs: RenderInputs,
}

impl Source {
    pub fn of(path: impl Into<PathBuf>, text: impl Into<String>) -> Source {
        Source {
            path: path.into(),
            text: text.into(),
            rendered: None,
        }
    }

    /// Every document as a tree, with lists opened.
    pub fn nodes(&self) -> Result<Vec<Value>, ReadError> {
        let mut nodes = Vec::new();
        for Document { range, line } in stream::split(&self.text) {
            let roots = yaml::parse(&self.text[range.clone()])
                .map_err(|error| self.error_at(range.start, line, error.offset, error.message))?;
            nodes.extend(stream::items(&roots).into_iter().cloned());
        }
        Ok(nodes)
    }

    /// Reads a file, or standard input for `-`.
    pub fn open(path: &Path) -> Result<Source, ReadError> {
        if path == Path::new("-") {
            return Source::read("<stdin>".into(), std::io::stdin().lock(), 0);
        }
        let file =
            std::fs::File::open(path).map_err(|error| ReadError::in_file(path.display(), error))?;
        let size = file.metadata().map_or(0, |metadata| metadata.len());
        Source::read(path.into(), file, size)
    }

    fn read(path: PathBuf, reader: impl Read, size: u64) -> Result<Source, ReadError> {
        let mut bytes = Vec::new();
        if size <= MAX_BYTES {
            bytes.reserve_exact(size as usize);
            reader
                .take(MAX_BYTES + 1)
                .read_to_end(&mut bytes)
                .map_err(|error| ReadError::in_file(path.display(), error))?;
        }
        if size.max(bytes.len() as u64) > MAX_BYTES {
            return Err(ReadError::in_file(
                path.display(),
                format!("is larger than the limit of {} MiB", MAX_BYTES >> 20),
            ));
        }
        Ok(Source::of(path, encoding_rs::UTF_8.decode(&bytes).0))
    }

    /// An error at byte `offset` of the document that starts at byte `start`, on `line`.
    pub fn error_at(&self, start: usize, line: u32, offset: usize, message: String) -> ReadError {
        let before = self.text.get(start..start + offset).unwrap_or_default();
        let line = line + newlines(before);
        match &self.rendered {
            Some(rendered) => ReadError::in_file(
                &rendered.root,
                format!("on line {line} of its rendered output, {message}"),
            ),
            None => ReadError {
                file: self.name(),
                line: Some(line),
                message,
            },
        }
    }

    /// The path as reports show it.
    pub fn name(&self) -> String {
        self.path
            .strip_prefix(".")
            .unwrap_or(&self.path)
            .display()
            .to_string()
    }

    /// Decodes every document. `number` is this source's position in the run, and `namespace` stands in for an omitted one.
    pub fn contents(&self, number: usize, namespace: &str) -> Contents {
        let documents = stream::split(&self.text).into_par_iter();
        documents
            .map(|document| self.document(&document, number, namespace))
            .reduce(Contents::default, Contents::merge)
    }

    fn document(&self, document: &Document, number: usize, namespace: &str) -> Contents {
        let mut contents = Contents::default();
        let error_at =
            |offset, message| self.error_at(document.range.start, document.line, offset, message);
        let roots = yaml::parse(&self.text[document.range.clone()]).unwrap_or_else(|error| {
            contents.errors.push(error_at(error.offset, error.message));
            Vec::new()
        });
        for (item, node) in stream::items(&roots).into_iter().enumerate() {
            let is_object = node.get("kind").as_str().is_some()
                && node.get("apiVersion").as_str().is_some()
                && node.get("metadata").is_map();
            *(if is_object {
                &mut contents.seen
            } else {
                &mut contents.skipped
            }) += 1;
            match decode::object(node, namespace, Provenance::Manifest) {
                Ok(Some(mut object)) => {
                    let (start, end) = (document.range.start as u32, document.range.end as u32);
                    object.meta.origin.0 = Some(Origin {
                        source: number as u32,
                        start,
                        end,
                        line: document.line,
                        item: item as u32,
                        digest: node.digest(""),
                    });
                    contents.objects.push(Arc::new(object));
                }
                Ok(None) => {}
                Err(mismatch) => contents.errors.push(error_at(
                    mismatch.node.span.start as usize,
                    mismatch.describe(node),
                )),
            }
        }
        contents
    }
}
