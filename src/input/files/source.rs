//! One file's text, and the objects in it.

use std::fmt::Display;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rayon::prelude::*;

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

/// What a rendered text was made from.
#[derive(Debug)]
pub enum RenderInputs {
    /// A kustomization's files, from overlay down to base.
    Files(Vec<PathBuf>),
    /// The templates of the chart in the root's folder.
    Chart,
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
    pub fn documents(&self) -> Result<Vec<Value>, ReadError> {
        let mut items = Vec::new();
        for document in stream::split(&self.text) {
            let roots = self.parse(&document)?;
            items.extend(stream::items(&roots).into_iter().cloned());
        }
        Ok(items)
    }

    fn parse(&self, document: &Document) -> Result<Vec<Value>, ReadError> {
        yaml::parse(&self.text[document.range.clone()])
            .map_err(|error| self.error_in(document, error.offset, error.message))
    }

    fn error_in(&self, document: &Document, offset: usize, message: impl Display) -> ReadError {
        self.error_at(document.range.start, document.line, offset, message)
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
    pub fn error_at(
        &self,
        start: usize,
        line: u32,
        offset: usize,
        message: impl Display,
    ) -> ReadError {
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
                message: message.to_string(),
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
            .map(|document| self.decode(&document, number, namespace))
            .reduce(Contents::default, Contents::merge)
    }

    fn decode(&self, document: &Document, number: usize, namespace: &str) -> Contents {
        let mut contents = Contents::default();
        let roots = match self.parse(document) {
            Ok(roots) => roots,
            Err(error) => {
                contents.errors.push(error);
                return contents;
            }
        };
        for (position, item) in stream::items(&roots).into_iter().enumerate() {
            if is_kubernetes_object(item) {
                contents.seen += 1;
            } else {
                contents.skipped += 1;
            }
            match decode::object(item, namespace, Provenance::Manifest) {
                Ok(Some(mut object)) => {
                    object.meta.origin.0 = Some(Origin {
                        source: number as u32,
                        start: document.range.start as u32,
                        end: document.range.end as u32,
                        line: document.line,
                        item: position as u32,
                        digest: item.digest(""),
                    });
                    contents.objects.push(Arc::new(object));
                }
                Ok(None) => {}
                Err(mismatch) => {
                    let offset = mismatch.value.span.start as usize;
                    let error = self.error_in(document, offset, mismatch.describe(item));
                    contents.errors.push(error);
                }
            }
        }
        contents
    }
}

fn is_kubernetes_object(item: &Value) -> bool {
    item.get("kind").as_str().is_some()
        && item.get("apiVersion").as_str().is_some()
        && item.get("metadata").is_map()
}
