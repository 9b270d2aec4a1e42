//! The files that fixes edit: their text in memory, and its way back to the disk in the same encoding.

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE, WINDOWS_1252};
use jsonptr::PointerBuf;
use serde_json::Value as Json;
use similar::TextDiff;

use super::editor;
use super::refusal::Refusal;
use crate::document::stream;
use crate::input::boundary::Boundary;
use crate::input::paths::{real, shown};
use crate::model::edit::Edit;

/// One YAML document of a file, or one that a string in such a document holds.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct DocumentId {
    /// Its real path.
    pub file: PathBuf,
    pub position: usize,
    pub inline: Option<PointerBuf>,
}

/// Whole lines of a file, and what takes their place.
#[derive(Clone, Debug)]
pub struct Replacement {
    pub file: String,
    /// Counted from 1.
    pub first_line: usize,
    /// The line and column just after what is replaced.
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
    bytes: Arc<[u8]>,
    encoding: &'static Encoding,
    has_byte_order_mark: bool,
    is_read_only: bool,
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
        let bytes = std::fs::read(path)?;
        let mark = Encoding::for_bom(&bytes);
        // Windows-1252 gives every byte back, so a comment in any other encoding survives it.
        let unmarked = if str::from_utf8(&bytes).is_ok() {
            UTF_8
        } else {
            WINDOWS_1252
        };
        let (text, encoding, is_damaged) = unmarked.decode(&bytes);
        if is_damaged {
            return Err(io::Error::other(format!(
                "it is not valid {}",
                encoding.name()
            )));
        }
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
        Ok(File {
            name: shown(path),
            encoding,
            has_byte_order_mark: mark.is_some(),
            is_read_only: std::fs::metadata(path)?.permissions().readonly(),
            documents: stream::split(&text).into_iter().map(document).collect(),
            bytes: bytes.as_slice().into(),
        })
    }

    fn is_edited(&self) -> bool {
        self.documents
            .iter()
            .any(|document| document.text != document.original)
    }

    fn joined(&self, text_of: impl Fn(&Document) -> &str) -> String {
        let mark = if self.has_byte_order_mark {
            "\u{feff}"
        } else {
            ""
        };
        std::iter::once(mark)
            .chain(self.documents.iter().map(text_of))
            .collect()
    }

    fn encoded(&self) -> Vec<u8> {
        let text = self.joined(|document| &document.text);
        // encoding_rs reads UTF-16, but does not write it.
        if self.encoding == UTF_16LE {
            text.encode_utf16().flat_map(u16::to_le_bytes).collect()
        } else if self.encoding == UTF_16BE {
            text.encode_utf16().flat_map(u16::to_be_bytes).collect()
        } else {
            self.encoding.encode(&text).0.into()
        }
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
        if self.open[&id.file].is_read_only {
            return Err(Refusal::ReadOnly);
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
        let old: Vec<_> = own.text.split_inclusive('\n').collect();
        let new: Vec<_> = text.split_inclusive('\n').collect();
        let same_before = old.iter().zip(&new).take_while(|(a, b)| a == b).count();
        let from_the_end = old[same_before..]
            .iter()
            .rev()
            .zip(new[same_before..].iter().rev());
        let same_after = from_the_end.take_while(|(a, b)| a == b).count();
        let up_to_the_end = old[..old.len() - same_after].concat();
        let last_line = up_to_the_end.rsplit('\n').next().unwrap_or_default();
        (starts_a_line && ends_a_line).then(|| Replacement {
            file: self.name(id).into(),
            first_line: own.line as usize + same_before,
            end: (
                own.line as usize + stream::newlines(&up_to_the_end) as usize,
                last_line.chars().count() + 1,
            ),
            text: new[same_before..new.len() - same_after].concat(),
        })
    }

    /// By real path.
    pub fn changed(&self) -> impl Iterator<Item = (&PathBuf, &File)> {
        self.open.iter().filter(|(_, file)| file.is_edited())
    }

    /// A unified diff, as `git apply` takes it.
    pub fn diff(&self) -> String {
        let mut diff = String::new();
        for (_, file) in self.changed() {
            let old = file.joined(|document| &document.original);
            let new = file.joined(|document| &document.text);
            let name = file.name.trim_start_matches('/');
            diff += &TextDiff::from_lines(&old, &new)
                .unified_diff()
                .header(&format!("a/{name}"), &format!("b/{name}"))
                .to_string();
        }
        diff
    }

    /// Writes all the changed files or, as far as it can, none.
    pub fn write(&self) -> io::Result<()> {
        for (written, (path, file)) in self.changed().enumerate() {
            if let Err(error) = replace(path, &file.bytes, &file.encoded()) {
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
        self.changed()
            .take(count)
            .try_for_each(|(path, file)| replace(path, &file.encoded(), &file.bytes))
    }
}

/// Renames a new file over the old, so that no reader and no crash ever sees half of it.
fn replace(path: &Path, expected: &[u8], bytes: &[u8]) -> io::Result<()> {
    if std::fs::read(path)? != expected {
        return Err(io::Error::other("something else changed it meanwhile"));
    }
    let mut new = tempfile::NamedTempFile::new_in(path.with_file_name(""))?;
    new.write_all(bytes)?;
    let old = std::fs::metadata(path)?;
    new.as_file().set_permissions(old.permissions())?;
    // Only root may give a file away. It matters there, since CI containers often edit a user's checkout as root.
    #[cfg(unix)]
    {
        use std::os::unix::fs::{MetadataExt, fchown};
        let _ = fchown(new.as_file(), Some(old.uid()), Some(old.gid()));
    }
    new.as_file().sync_all()?;
    new.persist(path)?;
    Ok(())
}
