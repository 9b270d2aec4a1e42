//! The files that fixes edit, with their text in memory.

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use encoding_rs::Encoding;
use jsonptr::PointerBuf;
use serde_json::Value as Json;

use super::diff::{self, Diff};
use super::refusal::Refusal;
use super::{disk, editor};
use crate::document::stream;
use crate::model::edit::Edit;
use crate::repository::boundary::Boundary;
use crate::repository::paths::{real, shown};

const BYTE_ORDER_MARK: &str = "\u{feff}";

/// One YAML document of a file, or one that a string in such a document holds.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct DocumentId {
    /// Its real path.
    pub file: PathBuf,
    pub position: usize,
    pub inline: Option<PointerBuf>,
}

/// A part of a file, and what takes its place.
#[derive(Clone, Debug)]
pub struct Replacement {
    pub file: String,
    /// The line and column of its first character, counted from 1.
    pub start: (usize, usize),
    /// Those just after its last.
    pub end: (usize, usize),
    pub text: String,
}

#[derive(Clone)]
pub struct Files {
    boundary: Boundary,
    /// By real path.
    open: BTreeMap<PathBuf, File>,
}

#[derive(Clone)]
pub struct File {
    /// As reports show it.
    pub name: String,
    encoding: &'static Encoding,
    has_byte_order_mark: bool,
    /// Why no edit may be made to it.
    refusal: Option<Refusal>,
    pub documents: Vec<Document>,
}

#[derive(Clone)]
pub struct Document {
    /// The line that it started on before any edit.
    pub line: u32,
    original: Arc<str>,
    text: Arc<str>,
    /// Null if it cannot be parsed.
    pub tree: Arc<Json>,
}

impl Document {
    fn set(&mut self, text: Arc<str>) {
        if text != self.text {
            self.tree = editor::tree(&text).unwrap_or_default().into();
            self.text = text;
        }
    }
}

impl File {
    fn read(path: &Path) -> io::Result<File> {
        let (marked, encoding) = disk::read(path)?;
        let text = marked.strip_prefix(BYTE_ORDER_MARK).unwrap_or(&marked);
        if text.contains('\r') && !text.contains('\n') {
            return Err(io::Error::other("its lines end in a lone carriage return"));
        }
        let document = |document: stream::Document| {
            let own: Arc<str> = text[document.range].into();
            Document {
                line: document.line,
                tree: editor::tree(&own).unwrap_or_default().into(),
                original: own.clone(),
                text: own,
            }
        };
        let documents: Vec<_> = stream::split(text).into_iter().map(document).collect();
        // One MAC covers all the documents of a file, and also the values that are not encrypted.
        let refusal = if documents.iter().any(|each| each.tree["sops"].is_object()) {
            Some(Refusal::Encrypted)
        } else if std::fs::metadata(path)?.permissions().readonly() {
            Some(Refusal::ReadOnly)
        } else {
            None
        };
        Ok(File {
            name: shown(path),
            encoding,
            has_byte_order_mark: marked.len() > text.len(),
            refusal,
            documents,
        })
    }

    fn is_edited(&self) -> bool {
        self.documents
            .iter()
            .any(|document| document.text != document.original)
    }

    fn joined(&self, text_of: impl Fn(&Document) -> &str) -> String {
        let mark = if self.has_byte_order_mark {
            BYTE_ORDER_MARK
        } else {
            ""
        };
        std::iter::once(mark)
            .chain(self.documents.iter().map(text_of))
            .collect()
    }

    fn original(&self) -> String {
        self.joined(|document| &document.original)
    }

    fn text(&self) -> String {
        self.joined(|document| &document.text)
    }
}

impl Files {
    pub fn within(boundary: &Boundary) -> Files {
        Files {
            boundary: boundary.clone(),
            open: BTreeMap::new(),
        }
    }

    /// Reads the file unless that was done before. Returns its real path too.
    pub fn open(&mut self, path: &Path) -> Result<(PathBuf, &File), Refusal> {
        let key = real(path);
        if !self.open.contains_key(&key) {
            if !path.is_file() {
                return Err(Refusal::NoFile);
            }
            if !self.boundary.holds(path) {
                return Err(Refusal::Outside);
            }
            let file = File::read(path).map_err(|error| Refusal::Unreadable(error.to_string()))?;
            self.open.insert(key.clone(), file);
        }
        Ok((key.clone(), &self.open[&key]))
    }

    pub fn name(&self, id: &DocumentId) -> &str {
        &self.open[&id.file].name
    }

    fn document(&self, id: &DocumentId) -> &Document {
        &self.open[&id.file].documents[id.position]
    }

    pub fn tree(&self, id: &DocumentId) -> Arc<Json> {
        let outer = &self.document(id).tree;
        match &id.inline {
            Some(at) => {
                let text = at.resolve(&**outer).ok().and_then(Json::as_str);
                text.and_then(editor::tree).unwrap_or_default().into()
            }
            None => outer.clone(),
        }
    }

    /// The text that the file's document would have after the edits.
    pub fn edited(&self, id: &DocumentId, edits: &[Edit]) -> Result<String, Refusal> {
        if let Some(refusal) = &self.open[&id.file].refusal {
            return Err(refusal.clone());
        }
        let text = &self.document(id).text;
        match &id.inline {
            Some(at) => editor::edit_inline(text, at, edits),
            None => editor::edit(text, edits),
        }
    }

    pub fn set(&mut self, id: &DocumentId, text: String) {
        if let Some(file) = self.open.get_mut(&id.file) {
            file.documents[id.position].set(text.into());
        }
    }

    /// Forgets the edits that were made since `earlier` was cloned. The files that were read since stay open.
    pub fn revert_to(&mut self, mut earlier: Files) {
        for (path, file) in &mut self.open {
            match earlier.open.remove(path) {
                Some(old) => *file = old,
                None => file
                    .documents
                    .iter_mut()
                    .for_each(|document| document.set(document.original.clone())),
            }
        }
    }

    /// `text` is what [`Self::edited`] gave. `None` for a document that shares a line with another.
    pub fn replacement(&self, id: &DocumentId, text: &str) -> Option<Replacement> {
        let documents = &self.open[&id.file].documents;
        let own = &documents[id.position];
        let starts_a_line = id.position == 0 || documents[id.position - 1].text.ends_with('\n');
        let ends_a_line = id.position + 1 == documents.len() || own.text.ends_with('\n');
        if !starts_a_line || !ends_a_line {
            return None;
        }
        let (bytes, text) = diff::replacement(&own.text, text)?;
        let position = |offset: usize| {
            let before = &own.text[..offset];
            let last_line = before.rsplit('\n').next().unwrap_or_default();
            let line = own.line + stream::newlines(before);
            (line as usize, last_line.chars().count() + 1)
        };
        Some(Replacement {
            file: self.name(id).into(),
            start: position(bytes.start),
            end: position(bytes.end),
            text: text.into(),
        })
    }

    /// By real path.
    pub fn changed(&self) -> impl Iterator<Item = (&PathBuf, &File)> {
        self.open.iter().filter(|(_, file)| file.is_edited())
    }

    pub fn diff(&self) -> Diff {
        let mut diff = Diff::default();
        for (_, file) in self.changed() {
            diff.add(&file.name, &file.original(), &file.text());
        }
        diff
    }

    /// Writes all the changed files or, as far as it can, none.
    pub fn write(&self) -> io::Result<()> {
        for (written, (path, file)) in self.changed().enumerate() {
            if let Err(error) = disk::replace(path, &file.original(), &file.text(), file.encoding) {
                self.restore_first(written)?;
                return Err(io::Error::other(format!(
                    "cannot write {}: {error}",
                    file.name
                )));
            }
        }
        Ok(())
    }

    /// Undoes [`Self::write`].
    pub fn restore(&self) -> io::Result<()> {
        self.restore_first(usize::MAX)
    }

    fn restore_first(&self, count: usize) -> io::Result<()> {
        self.changed().take(count).try_for_each(|(path, file)| {
            disk::replace(path, &file.text(), &file.original(), file.encoding)
        })
    }
}
