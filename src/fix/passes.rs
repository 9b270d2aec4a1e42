//! Applies fixes in memory and checks again, until no fix is left. One fix can make another needless, or bring one about.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::sync::Arc;

use foldhash::{HashMap, HashSet};

use super::files::Files;
use super::placing::{Fixable, ObjectKey, Placed, Placer, fixable, key_of};
use super::refusal::Refusal;
use crate::engine::Checker;
use crate::engine::results::Results;
use crate::lint;
use crate::model::edit::Edit;
use crate::model::id::Id;
use crate::model::kinds;
use crate::model::loaded::LoadedSource;
use crate::model::object::Object;
use crate::repository::Repository;
use crate::repository::source::{Placeholders, Source};
use crate::rules::finding::{Finding, FixSafety, Identity, Severity};
use crate::text::Text;

/// Each pass gives an object at most one fix.
const MOST_PASSES: usize = 50;

pub struct Fixer<'a> {
    pub checker: Checker<'a>,
    pub loaded: &'a Repository,
    /// Those that `lint` was given.
    pub paths: &'a [PathBuf],
    /// The least safe fixes that are wanted.
    pub up_to: FixSafety,
    /// By real path, the files that an earlier try showed to be beyond editing.
    pub left_alone: BTreeMap<PathBuf, Refusal>,
}

pub struct Outcome {
    pub files: Files,
    /// The edits that were made. One edit of a base fixes a finding in each of its overlays.
    pub edits: usize,
    /// The findings that are left although they have a wanted fix.
    pub refused: Vec<(Finding, Refusal)>,
    /// How many are left only because their fix is unsafe.
    pub unsafe_left: usize,
    /// The objects that each source should now have.
    expected: Vec<LoadedSource>,
    /// The sources that read each edited file.
    readers: Vec<(PathBuf, Vec<usize>)>,
}

type FixId = (Option<ObjectKey>, Identity);

fn id_of(finding: &Finding) -> FixId {
    (key_of(&finding.at.object), finding.identity())
}

/// What one pass did.
#[derive(Default)]
struct Pass {
    fixed: Vec<Finding>,
    edits: usize,
    refused: Vec<(Finding, Refusal)>,
}

impl Fixer<'_> {
    pub fn plan(&self) -> Outcome {
        let mut placer = Placer::new(self.loaded, self.paths);
        let mut sources = self.loaded.loaded_sources.clone();
        let mut results = lint::check(self.checker, &sources);
        let mut banned = HashMap::<FixId, Refusal>::default();
        let mut edits = 0;
        let mut refused = Vec::new();
        for _ in 0..MOST_PASSES {
            let before = (placer.files.clone(), placer.manifests.clone());
            let pass = self.pass(&mut placer, &results.findings, &banned);
            refused = pass.refused;
            if pass.fixed.is_empty() {
                break;
            }
            let (new_sources, mut harmful) = with_fixes(&sources, &mut placer, &pass.fixed);
            let new_results = lint::check(self.checker, &new_sources);
            harmful.extend(causes_of_new_errors(&results, &new_results, &pass.fixed));
            if harmful.is_empty() {
                sources = new_sources;
                results = new_results;
                edits += pass.edits;
            } else {
                placer.files.revert_to(before.0);
                placer.manifests = before.1;
                banned.extend(harmful);
            }
        }
        let is_unsafe =
            |finding: &&Finding| !finding.fix.is_empty() && finding.fix_safety > self.up_to;
        let fixable = fixable(&results.findings);
        let unsafe_places: BTreeSet<_> = results
            .findings
            .iter()
            .filter(is_unsafe)
            .filter_map(|finding| placer.place(finding, &fixable).ok())
            .map(|placed| (placed.document, placed.text))
            .collect();
        let readers = placer
            .files
            .changed()
            .map(|(path, _)| (path.clone(), placer.readers_of(path).to_vec()));
        Outcome {
            readers: readers.collect(),
            files: placer.files,
            edits,
            refused,
            unsafe_left: unsafe_places.len(),
            expected: sources,
        }
    }

    fn pass(
        &self,
        placer: &mut Placer,
        findings: &[Finding],
        banned: &HashMap<FixId, Refusal>,
    ) -> Pass {
        // An edit to a base is safe only if it is so for every root that shares it.
        let mut fixable = fixable(findings);
        for of_one_object in fixable.values_mut() {
            of_one_object.retain(|finding| finding.fix_safety <= self.up_to);
        }
        let mut wanted: Vec<_> = fixable.values().flatten().copied().collect();
        wanted.sort_by_key(|finding| {
            (
                key_of(&finding.at.object),
                self.checker.policy.rules.position(&finding.rule),
                finding.identity(),
            )
        });

        let mut pass = Pass::default();
        let mut edited = HashSet::default();
        let mut relieved_budgets = HashSet::default();
        for finding in wanted {
            // Each consumer's fix makes room for all, so the others may need none.
            let budget = finding
                .fields()
                .map(|field| field.id())
                .find(|id| kinds::BUDGET.is(id))
                .map(|id| (&finding.root, id));
            if edited.contains(&key_of(&finding.at.object))
                || budget.is_some_and(|budget| relieved_budgets.contains(&budget))
            {
                continue;
            }
            match self.place(placer, finding, &fixable, banned) {
                Ok(placed)
                    if placed
                        .fixes
                        .iter()
                        .any(|other| edited.contains(&key_of(&other.at.object))) => {}
                Ok(placed) => {
                    edited.extend(placed.fixes.iter().map(|other| key_of(&other.at.object)));
                    relieved_budgets.extend(budget);
                    placer.files.set(&placed.document, placed.text);
                    pass.fixed.extend(placed.fixes.into_iter().cloned());
                    pass.edits += 1;
                }
                Err(refusal) => pass.refused.push((finding.clone(), refusal)),
            }
        }
        pass
    }

    fn place<'f>(
        &self,
        placer: &mut Placer,
        finding: &'f Finding,
        fixable: &Fixable<'f>,
        banned: &HashMap<FixId, Refusal>,
    ) -> Result<Placed<'f>, Refusal> {
        let placed = placer.place(finding, fixable)?;
        let ban = placed
            .fixes
            .iter()
            .find_map(|fixed| banned.get(&id_of(fixed)));
        match ban.or(self.left_alone.get(&placed.document.file)) {
            Some(refusal) => Err(refusal.clone()),
            None => Ok(placed),
        }
    }
}

/// The sources with the fixes applied to their objects, and the fixes that leave an object unreadable.
fn with_fixes(
    sources: &[LoadedSource],
    placer: &mut Placer,
    fixed: &[Finding],
) -> (Vec<LoadedSource>, Vec<(FixId, Refusal)>) {
    let by_object: HashMap<_, _> = fixed
        .iter()
        .map(|finding| (key_of(&finding.at.object), finding))
        .collect();
    let mut sources = sources.to_vec();
    let mut harmful = Vec::new();
    for object in sources.iter_mut().flat_map(|source| &mut source.objects) {
        let Some(finding) = by_object.get(&key_of(object)) else {
            continue;
        };
        match with_fix(object, placer, &finding.fix) {
            Some(fixed) => *object = Arc::new(fixed),
            None => harmful.push((id_of(finding), Refusal::Layout)),
        }
    }
    (sources, harmful)
}

fn with_fix(object: &Object, placer: &mut Placer, fix: &[Edit]) -> Option<Object> {
    let manifest = placer.note_edited(object, fix)?;
    let namespace = &object.meta.id.namespace;
    let decoded = Source::of("", manifest.to_string()).contents(namespace, Placeholders::Unknown);
    let mut fixed = decoded.objects.first()?.moved_to(namespace);
    let mut origin = object.meta.origin.0?;
    origin.digest = fixed.meta.origin.0?.digest;
    fixed.meta.origin.0 = Some(origin);
    Some(fixed)
}

/// Blames a new error on the fixes around the same workload, or on all of them if there is none.
fn causes_of_new_errors(
    before: &Results,
    after: &Results,
    fixed: &[Finding],
) -> Vec<(FixId, Refusal)> {
    let is_error = |finding: &&Finding| finding.severity_when_enforcing() == Severity::Error;
    let mut known = HashMap::<(&Text, Identity), i128>::default();
    for finding in before.to_tolerate().filter(is_error) {
        let worst = known
            .entry((&finding.root, finding.identity()))
            .or_insert(finding.magnitude);
        *worst = finding.magnitude.max(*worst);
    }
    let is_new = |finding: &&Finding| {
        known
            .get(&(&finding.root, finding.identity()))
            .is_none_or(|worst| finding.magnitude > *worst)
    };
    let mut causes = Vec::new();
    for error in after.findings.iter().filter(is_error).filter(is_new) {
        let near = |object: &Object| -> [Id; 2] {
            [object.meta.id.clone(), object.checked_under().clone()]
        };
        let involved: Vec<_> = error
            .fields()
            .flat_map(|field| near(&field.object))
            .chain([error.owner.clone()])
            .collect();
        let is_near = |fix: &&Finding| near(&fix.at.object).iter().any(|id| involved.contains(id));
        let mut blamed: Vec<_> = fixed.iter().filter(is_near).collect();
        if blamed.is_empty() {
            blamed.extend(fixed);
        }
        causes.extend(
            blamed
                .into_iter()
                .map(|fix| (id_of(fix), Refusal::NewError(error.rule.clone()))),
        );
    }
    causes
}

impl Outcome {
    /// The edited files of each root that did not render as planned. `loaded` was read after they were written.
    pub fn surprises(&self, loaded: &Repository) -> BTreeMap<PathBuf, Refusal> {
        fn sorted(source: &LoadedSource) -> Vec<&Arc<Object>> {
            let mut objects: Vec<_> = source.objects.iter().collect();
            objects.sort_by_key(|object| &object.meta.id);
            objects
        }
        let mut surprises = BTreeMap::new();
        for (file, readers) in &self.readers {
            for expected in readers.iter().map(|number| &self.expected[*number]) {
                let Some(root) = &expected.root else { continue };
                let mut rendered = loaded
                    .loaded_sources
                    .iter()
                    .filter(|source| source.root == expected.root);
                if !rendered.any(|source| sorted(source) == sorted(expected)) {
                    surprises.insert(file.clone(), Refusal::RendersOtherwise(root.name()));
                }
            }
        }
        surprises
    }
}
