//! Decides what `lint` takes as one cluster: all plain files, each root with those as context, or a group that the policy names.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use foldhash::{HashMap, HashSet};

use super::survey::{Scene, Survey};
use super::{Judge, judged_under, namespaces};
use crate::index::{Index, View};
use crate::model::Text;
use crate::model::budget::Budget;
use crate::model::id::Id;
use crate::model::object::{Object, Spec, Typed};
use crate::rules::budget_exceeded;
use crate::rules::finding::Unchecked;

type Objects = Vec<Arc<Object>>;

/// The objects of one file or one rendered root. Its position is its source's.
#[derive(Debug)]
pub struct Part {
    pub root: Option<Text>,
    pub path: PathBuf,
    pub objects: Objects,
    /// Given with `--with`.
    pub context: bool,
    /// The policy's group that it belongs to.
    pub cluster: Option<Text>,
}

/// A root or a group, which is judged on its own.
struct Stage {
    name: Text,
    is_group: bool,
    objects: Objects,
}

fn is_budget(object: &Object) -> bool {
    matches!(object.spec, Spec::Budget(_))
}

fn is_workload(object: &Object) -> bool {
    matches!(object.spec, Spec::Workload(_))
}

/// An object with its stage. The plain files have none.
type Staged<'a> = (Option<usize>, &'a Arc<Object>);

/// Every object, under the id that it is judged under, without the namespace.
struct Directory<'a>(HashMap<Id, Vec<Staged<'a>>>);

impl<'a> Directory<'a> {
    fn of(plain: &'a Objects, stages: &'a [Stage]) -> Self {
        let mut directory = HashMap::<_, Vec<_>>::default();
        let staged =
            stages.iter().enumerate().flat_map(|(number, stage)| stage.objects.iter().map(move |object| (Some(number), object)));
        for (stage, object) in plain.iter().map(|object| (None, object)).chain(staged) {
            directory.entry(judged_under(object).in_namespace(&Text::default())).or_default().push((stage, object));
        }
        Directory(directory)
    }

    /// What is or acts on `target`, where an omitted namespace fits any.
    fn around(&self, target: &Id) -> impl Iterator<Item = Staged<'a>> {
        let fits = |other: &Text| *other == target.namespace || other.is_empty() || target.namespace.is_empty();
        self.0
            .get(&target.in_namespace(&Text::default()))
            .into_iter()
            .flatten()
            .copied()
            .filter(move |(_, object)| fits(&object.meta.id.namespace))
    }

    /// What a stage takes from the plain files, and from the one other root that defines a target that it lacks.
    fn lend_to(&self, own: usize, stages: &'a [Stage]) -> Objects {
        let mut lent = Vec::new();
        for target in stages[own].objects.iter().filter_map(|object| object.target()).collect::<BTreeSet<_>>() {
            let definers = self.around(target).filter(|(_, object)| is_workload(object)).map(|(stage, _)| stage);
            let definers: BTreeSet<_> =
                definers.filter(|stage| stage.is_none_or(|other| other == own || !stages[other].is_group)).collect();
            let lender = definers.first().copied().flatten().filter(|lender| definers.len() == 1 && *lender != own);
            lent.extend(self.around(target).filter(|(stage, _)| stage.is_none() || *stage == lender).map(|(_, object)| object));
            lent.extend(lender.into_iter().flat_map(|lender| &stages[lender].objects).filter(|object| object.target().is_none()));
        }
        let mut ids: HashSet<_> = stages[own].objects.iter().map(|object| &object.meta.id).collect();
        lent.into_iter().filter(|object| ids.insert(&object.meta.id)).cloned().collect()
    }
}

/// The plain files with all context, and the stages.
fn sort(parts: &[Part]) -> (Objects, Vec<Stage>) {
    let (mut plain, mut stages) = (Vec::new(), BTreeMap::<_, Objects>::new());
    for (number, part) in parts.iter().enumerate() {
        match (&part.cluster, &part.root) {
            (Some(cluster), _) => stages.entry((cluster, None)).or_default(),
            (None, Some(root)) if !part.context => stages.entry((root, Some(number))).or_default(),
            _ => &mut plain,
        }
        .extend(part.objects.iter().cloned());
    }
    (
        plain,
        stages
            .into_iter()
            .map(|((name, number), objects)| Stage { name: name.clone(), is_group: number.is_none(), objects })
            .collect(),
    )
}

impl Judge<'_> {
    pub fn survey_parts(&self, parts: &[Part], paths: &[&Path]) -> Survey {
        let (mut plain, stages) = sort(parts);
        namespaces::pair(&mut plain);
        let mut survey = if stages.is_empty() { self.survey(&plain, paths) } else { self.survey_stages(&plain, &stages, paths) };
        if parts.iter().any(|part| part.context) {
            survey.retain(|object| object.meta.origin.0.is_some_and(|origin| !parts[origin.source as usize].context));
        }
        survey
    }

    fn survey_stages(&self, plain: &Objects, stages: &[Stage], paths: &[&Path]) -> Survey {
        // Of several budgets of one name, a root that has none of its own gets the largest: that cannot give a false error.
        let mut budgets: Objects = stages
            .iter()
            .filter(|stage| !stage.is_group)
            .flat_map(|stage| &stage.objects)
            .filter(|object| is_budget(object))
            .cloned()
            .collect();
        budgets.sort_by_key(|budget| Typed::<Budget>::of(budget).map(|budget| budget.available()));
        let base: Index = budgets.iter().chain(plain).cloned().collect();
        let (base, directory) = (View::of(&base), Directory::of(plain, stages));

        let is_staged = |id: &Id| directory.around(id).any(|(stage, object)| stage.is_some() && object.target().is_some());
        let mut survey = self.survey_scene(&Scene {
            name: "",
            below: Some(&base),
            objects: plain,
            paths,
            skip: &|object| is_budget(object) || is_staged(judged_under(object)),
        });
        let mut claimants = BTreeMap::<&Text, (&Arc<Object>, BTreeSet<&Text>)>::new();
        for (number, stage) in stages.iter().enumerate() {
            let mut objects = [directory.lend_to(number, stages), stage.objects.clone()].concat();
            namespaces::pair(&mut objects);
            survey = survey.merge(self.survey_scene(&Scene {
                name: &stage.name,
                below: Some(&base),
                objects: &objects,
                paths,
                skip: &|object| is_budget(object),
            }));

            let layer: Index = objects.iter().cloned().collect();
            let view = base.with(&layer);
            let claimed = stage
                .objects
                .iter()
                .filter(|object| !stage.is_group && is_workload(object))
                .flat_map(|workload| view.budgets_claimed(&view.unit(&workload.meta.id)));
            for budget in claimed.filter_map(|name| base.budget(name)).filter(|budget| {
                layer.get(budget.id()).is_none() || budgets.iter().filter(|other| other.meta.id == *budget.id()).count() == 1
            }) {
                claimants.entry(&budget.id().name).or_insert((budget.object, BTreeSet::new())).1.insert(&stage.name);
            }
        }
        let spanning = claimants.into_iter().filter(|(_, (_, roots))| roots.len() > 1);
        survey.unchecked.extend(spanning.map(|(name, (budget, roots))| Unchecked {
            rule: &budget_exceeded::RULE,
            object: budget.clone(),
            reason: format!("the consumers of {name} span {} roots, so each root is checked alone; to sum them, group the roots under `clusters` in the policy", roots.len()).into(),
        }));

        // A budget may name consumers in any root.
        let mut all: Objects = plain.iter().chain(stages.iter().flat_map(|stage| &stage.objects)).cloned().collect();
        namespaces::pair(&mut all);
        let everything: Index = all.iter().cloned().collect();
        let own_budgets = std::iter::once(plain)
            .chain(stages.iter().map(|stage| &stage.objects))
            .map(|objects| objects.iter().filter(|object| is_budget(object)).cloned().collect::<Objects>());
        own_budgets.fold(survey, |survey, objects| {
            survey.merge(self.survey_scene(&Scene {
                name: "",
                below: Some(&View::of(&everything)),
                objects: &objects,
                paths,
                skip: &|_| false,
            }))
        })
    }
}
