//! Finds what in the files makes up each object: its resource, and the Kustomize patches that apply to it.

use std::path::{Path, PathBuf};

use jsonptr::{Pointer, PointerBuf};
use regex::Regex;
use serde_json::Value as Json;

use super::files::{DocumentId, Files};
use super::refusal::Refusal;
use crate::document::placeholders;
use crate::model::field::pointer;
use crate::model::id::Id;
use crate::repository::paths::joined;
use crate::repository::render::kustomize::kustomization::{self, PATCH_FIELDS};

/// A value in a file that gives an object some of its fields.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Writer {
    pub document: DocumentId,
    /// Where the value is in that document.
    pub at: PointerBuf,
    /// The field of the object that it stands for. That is the root, except in a JSON patch and the like.
    pub covers: PointerBuf,
}

/// What a plain file or a root is made of.
#[derive(Default)]
pub struct Inputs {
    resources: Vec<Resource>,
    /// Those that apply last come first.
    patches: Vec<Patch>,
}

struct Resource {
    writer: Writer,
    kind: String,
    name: String,
    namespace: String,
    /// The line that its document starts on, and its position among that document's objects.
    place: (u32, u32),
}

struct Patch {
    writer: Writer,
    /// Empty for any.
    kind: String,
    name: PatchedName,
}

#[derive(Clone)]
enum PatchedName {
    Any,
    Exactly(String),
    Matching(Regex),
}

fn text<'a>(value: &'a Json, path: &str) -> &'a str {
    value
        .pointer(path)
        .and_then(Json::as_str)
        .unwrap_or_default()
}

/// Where the objects of a document are, with every `List` opened.
fn objects_in(tree: &Json, at: PointerBuf, found: &mut Vec<PointerBuf>) {
    match tree["items"].as_array() {
        Some(items) if text(tree, "/kind").ends_with("List") => {
            for (index, item) in items.iter().enumerate() {
                objects_in(
                    item,
                    at.with_trailing_token("items").with_trailing_token(index),
                    found,
                );
            }
        }
        _ if tree.is_null() => {}
        _ => found.push(at),
    }
}

fn documents_of(files: &mut Files, path: &Path) -> Result<Vec<(DocumentId, u32)>, Refusal> {
    let (real, file) = files.open(path)?;
    let id = |position| DocumentId {
        file: real.clone(),
        position,
        inline: None,
    };
    Ok(file
        .documents
        .iter()
        .enumerate()
        .map(|(position, document)| (id(position), document.line))
        .collect())
}

impl Inputs {
    pub fn of_plain_file(files: &mut Files, path: &Path) -> Result<Inputs, Refusal> {
        let mut inputs = Inputs::default();
        inputs.add_resources(files, path)?;
        Ok(inputs)
    }

    /// `all` goes from overlay down to base.
    pub fn of_root(
        files: &mut Files,
        all: &[PathBuf],
        resources: &[PathBuf],
    ) -> Result<Inputs, Refusal> {
        let mut inputs = Inputs::default();
        for path in resources {
            inputs.add_resources(files, path)?;
        }
        for path in all
            .iter()
            .filter(|path| kustomization::is_file(path) && !resources.contains(path))
        {
            for (document, _) in documents_of(files, path)? {
                inputs.add_kustomization(files, path, &document);
            }
        }
        Ok(inputs)
    }

    fn add_resources(&mut self, files: &mut Files, path: &Path) -> Result<(), Refusal> {
        for (document, line) in documents_of(files, path)? {
            let tree = files.tree(&document);
            let mut found = Vec::new();
            objects_in(&tree, PointerBuf::root(), &mut found);
            for (item, at) in found.into_iter().enumerate() {
                let field = |path| text(&tree, &format!("{at}{path}")).to_owned();
                self.resources.push(Resource {
                    kind: field("/kind"),
                    name: field("/metadata/name"),
                    namespace: field("/metadata/namespace"),
                    place: (line, item as u32),
                    writer: Writer {
                        document: document.clone(),
                        at,
                        covers: PointerBuf::root(),
                    },
                });
            }
        }
        Ok(())
    }

    fn add_kustomization(&mut self, files: &mut Files, path: &Path, document: &DocumentId) {
        let tree = files.tree(document);
        let entries = |field: &str| {
            tree[field]
                .as_array()
                .cloned()
                .unwrap_or_default()
                .into_iter()
                .enumerate()
                .rev()
        };
        let own = |at: String, covers: &str| Writer {
            document: document.clone(),
            at: pointer(&at),
            covers: pointer(covers),
        };
        for (index, entry) in entries("replicas") {
            self.patches.push(Patch {
                writer: own(format!("replicas/{index}/count"), "spec/replicas"),
                kind: String::new(),
                name: PatchedName::Exactly(text(&entry, "/name").into()),
            });
        }
        for field in PATCH_FIELDS {
            for (index, entry) in entries(field) {
                let target = &entry["target"];
                if !target["version"].is_null() {
                    self.add_patch(
                        own(format!("{field}/{index}/target/version"), "apiVersion"),
                        target,
                        &Json::Null,
                    );
                }
                let inline = |at: String| {
                    vec![DocumentId {
                        inline: Some(pointer(&at)),
                        ..document.clone()
                    }]
                };
                let documents = match kustomization::written_paths(&entry).first() {
                    Some(relative) => {
                        let found =
                            documents_of(files, &joined(&path.with_file_name(""), relative));
                        found
                            .unwrap_or_default()
                            .into_iter()
                            .rev()
                            .map(|(document, _)| document)
                            .collect()
                    }
                    None if entry.is_string() => inline(format!("{field}/{index}")),
                    None => inline(format!("{field}/{index}/patch")),
                };
                for patch in documents {
                    self.add_patch_document(&files.tree(&patch), &patch, target);
                }
            }
        }
    }

    fn add_patch_document(&mut self, tree: &Json, document: &DocumentId, target: &Json) {
        let writer = |at, covers| Writer {
            document: document.clone(),
            at,
            covers,
        };
        if tree.is_object() {
            self.add_patch(writer(PointerBuf::root(), PointerBuf::root()), target, tree);
        }
        for (index, operation) in tree
            .as_array()
            .map_or(&[][..], Vec::as_slice)
            .iter()
            .enumerate()
            .rev()
        {
            if let Ok(covers) = Pointer::parse(text(operation, "/path")) {
                self.add_patch(
                    writer(pointer(&format!("{index}/value")), covers.to_buf()),
                    target,
                    &Json::Null,
                );
            }
        }
    }

    /// Without a `target`, a strategic merge patch names its own object.
    fn add_patch(&mut self, writer: Writer, target: &Json, patch: &Json) {
        let (kind, name) = if target.is_null() {
            (
                text(patch, "/kind"),
                PatchedName::Exactly(text(patch, "/metadata/name").into()),
            )
        } else {
            let pattern = target["name"]
                .as_str()
                .and_then(|name| Regex::new(&format!("^(?:{name})$")).ok());
            (
                text(target, "/kind"),
                pattern.map_or(PatchedName::Any, PatchedName::Matching),
            )
        };
        // A kind may be a pattern too.
        let kind = if kind.chars().all(char::is_alphanumeric) {
            kind
        } else {
            ""
        };
        self.patches.push(Patch {
            writer,
            kind: kind.into(),
            name,
        });
    }

    /// The writer of an object of a plain file, by the line of its document and its position there.
    pub fn writers_at(&self, line: u32, item: u32, id: &Id) -> Vec<Writer> {
        let first = self
            .resources
            .partition_point(|resource| resource.place.0 < line);
        let mut on_line = self.resources[first..]
            .iter()
            .take_while(|resource| resource.place.0 == line);
        let found = on_line.find(|resource| {
            resource.place.1 == item && resource.kind == id.kind && resource.name == id.name
        });
        found
            .map(|resource| resource.writer.clone())
            .into_iter()
            .collect()
    }

    /// The writers of a rendered object, from the one that wins down to its resource. Empty if it has no resource, or it cannot be told which.
    pub fn writers_of(&self, id: &Id) -> Vec<Writer> {
        // Kustomize may have given the name a prefix or suffix, and Flux may have filled it in.
        let mut candidates: Vec<_> = self
            .resources
            .iter()
            .filter(|resource| {
                resource.kind == id.kind && placeholders::may_become(&resource.name, &id.name)
            })
            .collect();
        let fit = |resource: &Resource| (resource.name.len(), resource.namespace == id.namespace);
        candidates.sort_by_key(|resource| std::cmp::Reverse(fit(resource)));
        candidates.dedup_by(|a, b| a.writer == b.writer);
        let resource = match candidates[..] {
            [best, next, ..] if fit(best) == fit(next) => return Vec::new(),
            [best, ..] => best,
            [] => return Vec::new(),
        };
        let applies = |patch: &&Patch| {
            let has_the_name = match &patch.name {
                PatchedName::Any => true,
                PatchedName::Exactly(name) => {
                    name.contains(&resource.name) && placeholders::may_become(name, &id.name)
                }
                PatchedName::Matching(pattern) => {
                    pattern.is_match(&resource.name) || pattern.is_match(&id.name)
                }
            };
            has_the_name && (patch.kind.is_empty() || patch.kind == id.kind)
        };
        let patches = self
            .patches
            .iter()
            .filter(applies)
            .map(|patch| &patch.writer);
        patches.chain([&resource.writer]).cloned().collect()
    }
}
