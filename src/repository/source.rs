//! One file's text, and the objects in it.

use std::borrow::Cow;
use std::fmt::Display;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use rayon::prelude::*;

use super::lines::{Lines, Position};
use super::paths::shown;
use super::render::helm::release::Release;
use super::render::kustomize::helm_charts::HelmChart;
use crate::document::stream::{self, Document};
use crate::document::yaml::AliasAllowance;
use crate::document::{ReadError, Value, placeholders, yaml};
use crate::model::decode::{self, Provenance, StandIns};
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
    /// Made for the first error or finding.
    lines: OnceLock<Lines>,
}

#[derive(Debug)]
pub struct Rendered {
    pub root: Text,
    /// Whether it has an autoscaler only because `lint` switched that on.
    pub is_switched_off: bool,
    pub render_inputs: RenderInputs,
}

/// What a rendered text was made from.
#[derive(Debug)]
pub enum RenderInputs {
    Files {
        /// A kustomization's files, from overlay down to base.
        all: Vec<PathBuf>,
        /// Those that are neither patches nor kustomizations.
        resources: Vec<PathBuf>,
        /// Generators' data and plugins' settings, which are not among `all`.
        inputs: Vec<PathBuf>,
        charts: Vec<HelmChart>,
    },
    Chart(Box<Release>),
}

/// What becomes of a value such as `${MAX}`.
#[derive(Clone, Copy, PartialEq)]
pub enum Placeholders {
    /// The field is unknown, and the rest of the object is read.
    Unknown,
    /// It is text like any other.
    Literal,
}

impl Source {
    pub fn of(path: impl Into<PathBuf>, text: impl Into<String>) -> Source {
        Source {
            path: path.into(),
            text: text.into(),
            rendered: None,
            lines: OnceLock::new(),
        }
    }

    pub fn rendered(self, rendered: Rendered) -> Source {
        Source {
            rendered: Some(Box::new(rendered)),
            ..self
        }
    }

    pub fn render_inputs(&self) -> Option<&RenderInputs> {
        Some(&self.rendered.as_ref()?.render_inputs)
    }

    pub fn document(&self, origin: Origin) -> Option<&str> {
        self.text.get(origin.start as usize..origin.end as usize)
    }

    pub fn is_switched_off(&self) -> bool {
        self.rendered.as_ref().is_some_and(|it| it.is_switched_off)
    }

    /// Those that its text was rendered from.
    pub fn releases(&self) -> Vec<&Release> {
        match self.render_inputs() {
            Some(RenderInputs::Files { charts, .. }) => {
                charts.iter().map(|it| &it.release).collect()
            }
            Some(RenderInputs::Chart(release)) => vec![release],
            None => Vec::new(),
        }
    }

    pub(super) fn position(&self, offset: usize) -> Position {
        self.lines
            .get_or_init(|| Lines::of(&self.text))
            .position(offset)
    }

    /// Every document as a tree, with lists opened.
    pub fn documents(&self) -> Result<Vec<Value>, ReadError> {
        self.documents_within(&mut AliasAllowance::default())
    }

    /// The same, for a caller that keeps the documents of many files.
    pub fn documents_within(
        &self,
        allowance: &mut AliasAllowance,
    ) -> Result<Vec<Value>, ReadError> {
        let mut items = Vec::new();
        for document in stream::split(&self.text) {
            let roots = self.parse(&document)?;
            allowance
                .spend(&roots, document.range.len())
                .map_err(|problem| self.error_in(&document, 0, problem))?;
            items.extend(stream::items(&roots).into_iter().cloned());
        }
        Ok(items)
    }

    /// The objects whose kinds start with one of `kinds`. A document that is broken has none.
    pub fn objects_of_kinds(&self, kinds: &[&str]) -> Vec<Value> {
        let mut objects = Vec::new();
        let mut allowance = AliasAllowance::default();
        for document in stream::split(&self.text) {
            let text = &self.text[document.range];
            if !kinds.iter().any(|kind| text.contains(kind)) {
                continue;
            }
            let roots = yaml::parse(text)
                .or_else(|_| placeholders::parse(text))
                .unwrap_or_default();
            if allowance.spend(&roots, text.len()).is_err() {
                continue;
            }
            for item in stream::items(&roots) {
                let kind = item.get("kind").to_text();
                if kinds.iter().any(|wanted| kind.starts_with(wanted)) {
                    objects.push(item.clone());
                }
            }
        }
        objects
    }

    fn parse(&self, document: &Document) -> Result<Vec<Value>, ReadError> {
        yaml::parse(&self.text[document.range.clone()])
            .map_err(|error| self.error_in(document, error.offset, error.message))
    }

    fn error_in(&self, document: &Document, offset: usize, message: impl Display) -> ReadError {
        self.error_at(document.range.start + offset, message)
    }

    /// Reads a file, or standard input for `-`.
    pub fn open(path: &Path) -> Result<Source, ReadError> {
        if path == Path::new("-") {
            return Source::read(shown(path).into(), std::io::stdin().lock(), 0);
        }
        let file =
            std::fs::File::open(path).map_err(|error| ReadError::in_file(path.display(), error))?;
        let size = file.metadata().map_or(0, |metadata| metadata.len());
        Source::read(path.into(), file, size)
    }

    /// For a second look at a file. A pipe has given all that it had, and opening it again could block.
    pub fn reopen(path: &Path) -> Option<Source> {
        if path.is_file() {
            Source::open(path).ok()
        } else {
            None
        }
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

    pub fn error_at(&self, offset: usize, message: impl Display) -> ReadError {
        let line = self.position(offset).line;
        match &self.rendered {
            Some(rendered) => ReadError::in_file(
                &rendered.root,
                format!("on line {line} of its rendered output, {message}"),
            ),
            None => ReadError {
                line: Some(line),
                ..ReadError::in_file(self.name(), message)
            },
        }
    }

    /// The path as reports show it.
    pub fn name(&self) -> String {
        shown(&self.path)
    }

    /// Decodes every document. `namespace` stands in for an omitted one.
    pub fn contents(&self, namespace: &str, placeholders: Placeholders) -> Contents {
        let documents = stream::split(&self.text).into_par_iter();
        documents
            .map(|document| self.decode(&document, namespace, placeholders))
            .reduce(Contents::default, Contents::merge)
    }

    fn decode(&self, document: &Document, namespace: &str, placeholders: Placeholders) -> Contents {
        let mut contents = Contents::default();
        let text = &self.text[document.range.clone()];
        let parsed = match placeholders {
            Placeholders::Unknown => placeholders::parse(text),
            Placeholders::Literal => yaml::parse(text),
        };
        let has_placeholders = placeholders == Placeholders::Unknown && placeholders::is_in(text);
        let roots = match parsed {
            Ok(roots) => roots,
            Err(error) => {
                contents
                    .errors
                    .push(self.error_in(document, error.offset, error.message));
                return contents;
            }
        };
        for (position, item) in stream::items(&roots).into_iter().enumerate() {
            if is_kubernetes_object(item) {
                contents.seen += 1;
            } else {
                contents.skipped += 1;
            }
            let mut filled = Cow::Borrowed(item);
            let stand_ins = if has_placeholders {
                StandIns::put_into(filled.to_mut())
            } else {
                StandIns::default()
            };
            match decode::object(&filled, namespace, Provenance::Manifest) {
                Ok(Some(mut object)) => {
                    stand_ins.mark(&mut object);
                    object.meta.origin.0 = Some(Origin {
                        source: 0,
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
                    let error = self.error_in(document, offset, mismatch.describe(&filled));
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
