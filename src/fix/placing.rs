//! Decides where in the files a finding's fix is made, and whether every object that is built from that place can take it.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use itertools::Itertools;
use jsonptr::{Pointer, PointerBuf};
use serde_json::Value as Json;

use super::charts::ChartFixes;
use super::files::{DocumentId, Files, Replacement};
use super::other_users::{is_partial, unchecked_users};
use super::refusal::Refusal;
use super::writers::{Inputs, Writer};
use crate::document::{placeholders, stream};
use crate::model::edit::Edit;
use crate::model::object::{Object, Origin};
use crate::repository::Repository;
use crate::repository::locate::written_values::WrittenValues;
use crate::repository::paths::real;
use crate::repository::render::helm::release::Release;
use crate::repository::source::RenderInputs;
use crate::rules::finding::Finding;

/// An object's source, the first byte of its document there, and its position in that.
pub type ObjectKey = (u32, u32, u32);

pub fn key_of(object: &Object) -> Option<ObjectKey> {
    object
        .meta
        .origin
        .0
        .map(|origin| (origin.source, origin.start, origin.item))
}

/// The findings that have a fix, by the object that it is for.
pub type Fixable<'f> = HashMap<ObjectKey, Vec<&'f Finding>>;

pub fn fixable(findings: &[Finding]) -> Fixable<'_> {
    let mut fixable = Fixable::default();
    for finding in findings.iter().filter(|finding| !finding.fix.is_empty()) {
        if let Some(key) = key_of(&finding.at.object) {
            fixable.entry(key).or_default().push(finding);
        }
    }
    fixable
}

/// One edit to one document.
pub struct Placed<'f> {
    pub document: DocumentId,
    pub text: String,
    /// The findings that it fixes: one for each object that it changes.
    pub fixes: Vec<&'f Finding>,
}

pub struct Placer<'a> {
    loaded: &'a Repository,
    paths: &'a [PathBuf],
    pub files: Files,
    /// Objects as they are rendered, with the fixes so far. Filled as they are needed.
    pub(super) manifests: HashMap<ObjectKey, Arc<Json>>,
    /// The sources that read each file, by its real path.
    readers: HashMap<PathBuf, Vec<usize>>,
    traced: HashSet<usize>,
    writers: HashMap<ObjectKey, Result<Vec<Writer>, Refusal>>,
    users: HashMap<Writer, Vec<&'a Object>>,
    unchecked_users: Option<BTreeMap<PathBuf, String>>,
    is_partial: Option<bool>,
    written: WrittenValues,
}

impl<'a> Placer<'a> {
    /// `paths` are those that `lint` was given.
    pub fn new(loaded: &'a Repository, paths: &'a [PathBuf]) -> Self {
        let mut readers = HashMap::<_, Vec<_>>::default();
        let mut real_paths = HashMap::default();
        for (number, source) in loaded.sources.iter().enumerate() {
            let mut files = match source.render_inputs() {
                Some(RenderInputs::Files { all, .. }) => all.clone(),
                Some(RenderInputs::Chart(_)) => Vec::new(),
                None => vec![source.path.clone()],
            };
            if !source.is_switched_off() {
                files.extend(
                    source
                        .releases()
                        .into_iter()
                        .flat_map(Release::values_files),
                );
            }
            for file in files.iter().unique() {
                readers
                    .entry(
                        real_paths
                            .entry(file.clone())
                            .or_insert_with(|| real(file))
                            .clone(),
                    )
                    .or_default()
                    .push(number);
            }
        }
        Placer {
            loaded,
            paths,
            files: Files::within(&loaded.boundary),
            manifests: HashMap::default(),
            readers,
            traced: HashSet::default(),
            writers: HashMap::default(),
            users: HashMap::default(),
            unchecked_users: None,
            is_partial: None,
            written: WrittenValues::default(),
        }
    }

    pub(super) fn readers_of(&self, file: &Path) -> &[usize] {
        self.readers.get(file).map_or(&[], Vec::as_slice)
    }

    /// Each finding's fix on its own, as a change to the text of a file. One that would be refused has none.
    pub fn replacements(mut self, findings: &[Finding]) -> Vec<Option<Replacement>> {
        let fixable = fixable(findings);
        let mut replace = |finding: &Finding| {
            let own = fixable
                .get(&key_of(&finding.at.object)?)?
                .iter()
                .find(|own| std::ptr::eq(**own, finding))?;
            let placed = self.place(own, &fixable).ok()?;
            self.files.replacement(&placed.document, &placed.text)
        };
        findings.iter().map(&mut replace).collect()
    }

    pub(super) fn place<'f>(
        &mut self,
        finding: &'f Finding,
        fixable: &Fixable<'f>,
    ) -> Result<Placed<'f>, Refusal> {
        let mut placed = self.place_edits(&finding.at.object, &finding.fix, fixable)?;
        placed.fixes.insert(0, finding);
        Ok(placed)
    }

    /// Makes a patch to one object in memory. It must change no other object.
    pub fn patch(&mut self, object: &Object, mut edits: &[Edit]) -> Result<(), Refusal> {
        while let Some(first) = edits.first() {
            // Each field may be set in another file, but a conversion and what builds on it are one edit.
            let is_a_conversion = first.path().as_str() == "/apiVersion";
            let (together, rest) = edits.split_at(if is_a_conversion { edits.len() } else { 1 });
            let placed = self.place_edits(object, together, &Fixable::default())?;
            self.files.set(&placed.document, placed.text);
            self.note_edited(object, together)
                .ok_or(Refusal::NotWritten)?;
            edits = rest;
        }
        Ok(())
    }

    /// The object's manifest with the edits, which from now on stands for it.
    pub(super) fn note_edited(&mut self, object: &Object, edits: &[Edit]) -> Option<Arc<Json>> {
        let manifest = Arc::new(Edit::applied(edits, &*self.manifest(object)?)?);
        self.manifests.insert(key_of(object)?, manifest.clone());
        Some(manifest)
    }

    fn place_edits<'f>(
        &mut self,
        object: &Object,
        fix: &[Edit],
        fixable: &Fixable<'f>,
    ) -> Result<Placed<'f>, Refusal> {
        let key = key_of(object).ok_or(Refusal::NoFile)?;
        if self.loaded.loaded_sources[key.0 as usize].context {
            return Err(Refusal::Context);
        }
        let writers = self.writers_of(key);
        if !writers.as_ref().is_ok_and(|it| !it.is_empty()) {
            let charts = ChartFixes {
                loaded: self.loaded,
                readers: &self.readers,
                written: &self.written,
                is_partial: *self
                    .is_partial
                    .get_or_insert_with(|| is_partial(self.paths)),
            };
            if let Some(placed) = charts.place(object, fix, fixable, &mut self.files) {
                return placed;
            }
        }
        let writers = writers?;
        let manifest = self.manifest(object).ok_or(Refusal::NotWritten)?;
        let writer = self.choose(&writers, &manifest, fix)?;
        let edits = fix
            .iter()
            .map(|edit| self.in_document(edit, writer, &manifest));
        let edits = edits
            .collect::<Option<Vec<_>>>()
            .ok_or(Refusal::NotWritten)?;

        let mut fixes = Vec::new();
        for user in self.users_of(writer)? {
            if key_of(user) != Some(key) {
                fixes.extend(self.effect_on(user, writer, fix, fixable)?);
            }
        }
        let text = self.files.edited(&writer.document, &edits)?;
        Ok(Placed {
            document: writer.document.clone(),
            text,
            fixes,
        })
    }

    /// The finding of another object that the same edit fixes. `None` if a patch hides the edit from that object.
    fn effect_on<'f>(
        &mut self,
        user: &Object,
        writer: &Writer,
        fix: &[Edit],
        fixable: &Fixable<'f>,
    ) -> Result<Option<&'f Finding>, Refusal> {
        let key = key_of(user).ok_or(Refusal::NoFile)?;
        let writers = self.writers_of(key)?;
        let manifest = self.manifest(user).ok_or(Refusal::NotWritten)?;
        self.check_is_alone(writer, &writers, &manifest, fix)?;
        let wanted = leaf_edits(fix);
        let above: Vec<_> = writers
            .iter()
            .take_while(|other| *other != writer)
            .collect();
        let is_overridden = |edit: &Edit| {
            above
                .iter()
                .any(|other| self.find(other, &manifest, edit.path()).is_some())
        };
        if wanted
            .iter()
            .all(|edit| edit.removed().is_none() && is_overridden(edit))
        {
            return Ok(None);
        }
        let mut findings = fixable.get(&key).into_iter().flatten();
        let same = findings.find(|finding| leaf_edits(&finding.fix) == wanted);
        same.copied().map(Some).ok_or_else(|| {
            let root = self.loaded.loaded_sources[key.0 as usize].root_name();
            let root = root.as_deref().unwrap_or("the plain files");
            Refusal::NeededBy(format!("{} in {root}", user.meta.id).into())
        })
    }

    /// The writer whose value is the one that counts. A new field goes as far down towards the base as it can.
    fn choose<'w>(
        &self,
        writers: &'w [Writer],
        manifest: &Json,
        fix: &[Edit],
    ) -> Result<&'w Writer, Refusal> {
        let first = fix.first().ok_or(Refusal::NotWritten)?;
        let field = first.removed().unwrap_or(first.path());
        let chosen = if let Ok(rendered) = field.resolve(manifest) {
            let has_it = |writer: &&Writer| {
                self.find(writer, manifest, field)
                    .is_some_and(|(_, written)| written == *rendered)
            };
            writers.iter().find(has_it)
        } else {
            let parent = field.parent().ok_or(Refusal::NotWritten)?;
            let mut having = writers
                .iter()
                .filter(|writer| self.find(writer, manifest, parent).is_some());
            // A JSON patch replaces the whole of its field, and any patch the whole of a list that is not merged by name.
            let hides_the_rest = |writer: &&Writer| {
                !writer.covers.is_root() || is_in_a_replaced_list(manifest, parent)
            };
            having
                .clone()
                .find(hides_the_rest)
                .or_else(|| having.next_back())
        };
        let chosen = chosen.ok_or(Refusal::NotWritten)?;
        self.check_is_alone(chosen, writers, manifest, fix)?;
        Ok(chosen)
    }

    /// To take a field away would uncover a lower value or break a patch of it, and a patch must have its object's API version.
    fn check_is_alone(
        &self,
        writer: &Writer,
        writers: &[Writer],
        manifest: &Json,
        fix: &[Edit],
    ) -> Result<(), Refusal> {
        let version = fix
            .iter()
            .map(Edit::path)
            .filter(|path| path.as_str() == "/apiVersion");
        let fields: Vec<_> = fix
            .iter()
            .filter_map(Edit::removed)
            .chain(version)
            .collect();
        let sets_one = |other: &&Writer| {
            fields.iter().any(|field| {
                other.covers.starts_with(field) || self.find(other, manifest, field).is_some()
            })
        };
        match writers
            .iter()
            .filter(|other| *other != writer)
            .find(sets_one)
        {
            Some(other) => Err(Refusal::AlsoSetIn(self.files.name(&other.document).into())),
            None => Ok(()),
        }
    }

    /// Where in its document the writer has a field of the object, and the value there.
    fn find(
        &self,
        writer: &Writer,
        manifest: &Json,
        field: &Pointer,
    ) -> Option<(PointerBuf, Json)> {
        let tree = self.files.tree(&writer.document);
        let at = translate(writer, &tree, manifest, field)?;
        let value = at.resolve(&*tree).ok()?.clone();
        Some((at, value))
    }

    fn in_document(&self, edit: &Edit, writer: &Writer, manifest: &Json) -> Option<Edit> {
        let tree = self.files.tree(&writer.document);
        let own = |field: &Pointer| translate(writer, &tree, manifest, field);
        // The value of a JSON patch's operation can be changed, but without it the patch would be invalid.
        if edit.removed() == Some(&writer.covers) {
            return None;
        }
        Some(match edit {
            Edit::Add { path, value } => Edit::add(own(path)?, value.clone()),
            Edit::Replace { path, value } => Edit::replace(own(path)?, value.clone()),
            Edit::Remove { path } => Edit::Remove { path: own(path)? },
            Edit::Move { from, path } => Edit::Move {
                from: own(from)?,
                path: own(path)?,
            },
        })
    }

    fn manifest(&mut self, object: &Object) -> Option<Arc<Json>> {
        let key = key_of(object)?;
        if !self.manifests.contains_key(&key) {
            let Origin {
                source, start, end, ..
            } = object.meta.origin.0?;
            let roots = placeholders::parse(
                self.loaded.sources[source as usize]
                    .text
                    .get(start as usize..end as usize)?,
            )
            .ok()?;
            for (item, value) in stream::items(&roots).into_iter().enumerate() {
                self.manifests
                    .entry((source, start, item as u32))
                    .or_insert_with(|| value.to_json().into());
            }
        }
        self.manifests.get(&key).cloned()
    }

    fn writers_of(&mut self, key: ObjectKey) -> Result<Vec<Writer>, Refusal> {
        self.trace(key.0 as usize);
        self.writers
            .get(&key)
            .cloned()
            .unwrap_or(Err(Refusal::NotWritten))
    }

    /// Every object that is built from the writer, in any root.
    fn users_of(&mut self, writer: &Writer) -> Result<Vec<&'a Object>, Refusal> {
        let file = &writer.document.file;
        let unchecked = self.unchecked_users.get_or_insert_with(|| {
            unchecked_users(self.paths, &self.loaded.boundary, |kustomization| {
                self.readers.contains_key(kustomization)
            })
        });
        if let Some(user) = unchecked.get(file) {
            return Err(Refusal::UsedByUnchecked(user.clone()));
        }
        for source in self.readers_of(file).to_vec() {
            self.trace(source);
        }
        Ok(self.users.get(writer).cloned().unwrap_or_default())
    }

    /// Finds the writers of all the objects of one source, unless that was done before.
    fn trace(&mut self, number: usize) {
        if !self.traced.insert(number) {
            return;
        }
        let source = &self.loaded.sources[number];
        let inputs = match source.render_inputs() {
            Some(RenderInputs::Files { all, resources, .. }) => {
                Inputs::of_root(&mut self.files, all, resources)
            }
            Some(RenderInputs::Chart(_)) => Err(Refusal::Template),
            None => Inputs::of_plain_file(&mut self.files, &source.path),
        };
        for object in &self.loaded.loaded_sources[number].objects {
            let (Some(key), Some(origin)) = (key_of(object), object.meta.origin.0) else {
                continue;
            };
            let writers =
                inputs
                    .as_ref()
                    .map_err(Refusal::clone)
                    .map(|inputs| match source.rendered {
                        Some(_) => inputs.writers_of(&object.meta.id),
                        None => inputs.writers_at(origin.line, origin.item, &object.meta.id),
                    });
            for writer in writers.iter().flatten() {
                self.users.entry(writer.clone()).or_default().push(object);
            }
            self.writers.insert(key, writers);
        }
    }
}

const MERGED_BY_NAME: [&str; 2] = ["containers", "initContainers"];

/// The pointer in the writer's document for a field of the rendered object. The field need not be there.
fn translate(writer: &Writer, tree: &Json, manifest: &Json, field: &Pointer) -> Option<PointerBuf> {
    let mut written = writer.at.clone();
    let mut rendered = writer.covers.clone();
    for token in field.strip_prefix(&writer.covers)?.tokens() {
        let is_merged = rendered
            .last()
            .is_some_and(|list| MERGED_BY_NAME.contains(&list.decoded().as_ref()));
        rendered.push_back(token.clone());
        if is_merged {
            let name = &rendered.resolve(manifest).ok()?["name"];
            let items = written.resolve(tree).ok()?.as_array()?;
            written.push_back(items.iter().position(|item| item["name"] == *name)?);
        } else {
            written.push_back(token);
        }
    }
    Some(written)
}

fn is_in_a_replaced_list(manifest: &Json, field: &Pointer) -> bool {
    std::iter::successors(Some(field), |field| field.parent()).any(|ancestor| {
        let is_merged = ancestor
            .last()
            .is_some_and(|key| MERGED_BY_NAME.contains(&key.decoded().as_ref()));
        !is_merged && ancestor.resolve(manifest).is_ok_and(Json::is_array)
    })
}

/// The same edits, with one for each value that is no map. Two objects that lack different parents of a field then have equal fixes.
pub fn leaf_edits(edits: &[Edit]) -> Vec<Edit> {
    let mut leaves = Vec::new();
    for edit in edits {
        match edit {
            Edit::Add {
                path,
                value: Json::Object(entries),
            }
            | Edit::Replace {
                path,
                value: Json::Object(entries),
            } => {
                let children = entries.iter().map(|(key, child)| {
                    Edit::add(path.with_trailing_token(key.as_str()), child.clone())
                });
                leaves.extend(leaf_edits(&children.collect::<Vec<_>>()));
            }
            Edit::Replace { path, value } => leaves.push(Edit::add(path.clone(), value.clone())),
            other => leaves.push(other.clone()),
        }
    }
    leaves
}
