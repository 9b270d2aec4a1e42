//! Decides which values a fix for a chart's object goes into, and whether every release that has those values can take it.

use std::path::PathBuf;

use foldhash::HashMap;

use super::files::Files;
use super::placing::{Fixable, Placed, key_of, leaf_edits};
use super::refusal::Refusal;
use super::values::{self, Place, Setting};
use crate::model::edit::Edit;
use crate::model::object::Object;
use crate::repository::Repository;
use crate::repository::locate::trace_helm::Traced;
use crate::repository::locate::written_values::WrittenValues;
use crate::repository::paths::real;
use crate::repository::render::helm::release::Release;
use crate::rules::finding::Finding;

pub struct ChartFixes<'a> {
    pub loaded: &'a Repository,
    /// The sources that read each file, by its real path.
    pub readers: &'a HashMap<PathBuf, Vec<usize>>,
    pub written: &'a WrittenValues,
    /// Whether there may be releases that this run did not read.
    pub is_partial: bool,
}

impl<'a> ChartFixes<'a> {
    /// `None` if no chart rendered the object.
    pub fn place<'f>(
        &self,
        object: &Object,
        fix: &[Edit],
        fixable: &Fixable<'f>,
        files: &mut Files,
    ) -> Option<Result<Placed<'f>, Refusal>> {
        let traced = self.traced(object)?;
        if self.loaded.sources[key_of(object)?.0 as usize].is_switched_off() {
            return Some(Err(Refusal::SwitchedOff));
        }
        let settings = values::settings(&traced, &leaf_edits(fix));
        Some(
            settings
                .and_then(|it| self.place_settings(object, traced.release, &it, fixable, files)),
        )
    }

    fn traced(&self, object: &Object) -> Option<Traced<'a>> {
        let origin = object.meta.origin.0?;
        let source = &self.loaded.sources[origin.source as usize];
        Traced::of(
            source,
            source.document(origin)?,
            &self.loaded.manifest_of(object)?,
        )
    }

    /// The line that sets a value is edited, unless another release needs that as it is. The release then overrides it in its own values.
    fn place_settings<'f>(
        &self,
        object: &Object,
        release: &Release,
        settings: &[Setting],
        fixable: &Fixable<'f>,
        files: &mut Files,
    ) -> Result<Placed<'f>, Refusal> {
        let may_share_defaults = self.is_partial && release.declared.is_some();
        let present = Place::of_present(release, settings, self.written, files)
            .filter(|place| !(place.is_a_default && may_share_defaults));
        let own = Place::of_own(release, settings, self.written, files);
        let mut edit = |place: Place| {
            let mut fixes = self.others_fixed(&place, release, settings, fixable, files)?;
            fixes.retain(|other| key_of(&other.at.object) != key_of(object));
            let edits = place.edits(settings, &files.tree(&place.document));
            Ok(Placed {
                text: files.edited(&place.document, &edits.ok_or(Refusal::NoValues)?)?,
                document: place.document,
                fixes,
            })
        };
        match present.map(&mut edit) {
            Some(Err(needed @ Refusal::NeededBy(_))) => own.and_then(edit).map_err(|_| needed),
            Some(result) => result,
            None => own.and_then(edit),
        }
    }

    /// Each release that the edit would change must have a finding that asks for just that.
    fn others_fixed<'f>(
        &self,
        place: &Place,
        own: &Release,
        settings: &[Setting],
        fixable: &Fixable<'f>,
        files: &mut Files,
    ) -> Result<Vec<&'f Finding>, Refusal> {
        let name = |release: &Release| release.declared.as_ref().map(|it| it.name.clone());
        let mut fixed = Vec::new();
        for number in self.readers.get(&place.document.file).into_iter().flatten() {
            let loaded = &self.loaded.loaded_sources[*number];
            for release in self.loaded.sources[*number].releases() {
                let is_own = std::ptr::eq(release, own);
                let is_apart = place.is_in_its_deployer && name(release) != name(own);
                if !is_own && (is_apart || !self.reaches(place, release, settings, files)) {
                    continue;
                }
                let findings = loaded
                    .objects
                    .iter()
                    .filter_map(|it| fixable.get(&key_of(it)?));
                let asks_for_it = |finding: &&Finding| {
                    let traced = self.traced(&finding.at.object);
                    let traced = traced.filter(|it| std::ptr::eq(it.release, release));
                    traced.is_some_and(|it| {
                        values::settings(&it, &leaf_edits(&finding.fix))
                            .is_ok_and(|it| it == settings)
                    })
                };
                let before = fixed.len();
                fixed.extend(findings.flatten().copied().filter(asks_for_it));
                // Where the autoscaler is off, its values change nothing.
                if fixed.len() == before
                    && !is_own
                    && loaded.objects.iter().any(|it| it.defines_scaling())
                {
                    return Err(Refusal::NeededBy(loaded.root_name().unwrap_or_default()));
                }
            }
        }
        Ok(fixed)
    }

    /// Whether the release would have the values that are put in `place`.
    fn reaches(
        &self,
        place: &Place,
        release: &Release,
        settings: &[Setting],
        files: &mut Files,
    ) -> bool {
        match Place::of_present(release, settings, self.written, files) {
            Some(present) if present.is_same_as(place) => true,
            Some(present) if !present.is_a_default => false,
            _ => {
                let own = Place::of_own(release, settings, self.written, files);
                place.is_a_default
                    || own.is_ok_and(|own| own.is_same_as(place))
                    || release
                        .values
                        .files()
                        .iter()
                        .any(|it| real(it) == place.document.file)
            }
        }
    }
}
