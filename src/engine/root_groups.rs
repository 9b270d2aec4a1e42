//! Decides what `lint` takes as one cluster: all plain files, each root with those as context, or a group that the policy names.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use foldhash::{HashMap, HashSet};

use super::checker::{Checker, judged_under};
use super::namespaces;
use super::results::{Results, Scope};
use crate::index::{Index, View};
use crate::model::budget::Budget;
use crate::model::id::Id;
use crate::model::object::{Object, Spec, Typed};
use crate::rules::checks::budget_exceeded;
use crate::rules::finding::Unchecked;
use crate::text::Text;

type Objects = Vec<Arc<Object>>;

/// The objects of one file or one rendered root. Its position is its source's.
#[derive(Debug)]
pub struct LoadedSource {
    pub root: Option<Text>,
    pub path: PathBuf,
    pub objects: Objects,
    /// Given with `--with`.
    pub context: bool,
    /// The policy's group that it belongs to.
    pub cluster: Option<Text>,
}

/// A root or a group, which is judged on its own.
struct RootGroup {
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
type Grouped<'a> = (Option<usize>, &'a Arc<Object>);

/// Every object, under the id that it is judged under, without the namespace.
struct Directory<'a>(HashMap<Id, Vec<Grouped<'a>>>);

impl<'a> Directory<'a> {
    fn of(plain: &'a Objects, groups: &'a [RootGroup]) -> Self {
        let mut directory = HashMap::<_, Vec<_>>::default();
        let grouped =
            groups.iter().enumerate().flat_map(|(number, group)| group.objects.iter().map(move |object| (Some(number), object)));
        for (group, object) in plain.iter().map(|object| (None, object)).chain(grouped) {
            directory.entry(judged_under(object).in_namespace(&Text::default())).or_default().push((group, object));
        }
        Directory(directory)
    }

    /// What is or acts on `target`, where an omitted namespace fits any.
    fn around(&self, target: &Id) -> impl Iterator<Item = Grouped<'a>> {
        let fits = |other: &Text| *other == target.namespace || other.is_empty() || target.namespace.is_empty();
        self.0
            .get(&target.in_namespace(&Text::default()))
            .into_iter()
            .flatten()
            .copied()
            .filter(move |(_, object)| fits(&object.meta.id.namespace))
    }

    /// What a stage takes from the plain files, and from the one other root that defines a target that it lacks.
    fn lend_to(&self, own: usize, groups: &'a [RootGroup]) -> Objects {
        let mut lent = Vec::new();
        for target in groups[own].objects.iter().filter_map(|object| object.target()).collect::<BTreeSet<_>>() {
            let definers = self.around(target).filter(|(_, object)| is_workload(object)).map(|(group, _)| group);
            let definers: BTreeSet<_> =
                definers.filter(|group| group.is_none_or(|other| other == own || !groups[other].is_group)).collect();
            let template_source =
                definers.first().copied().flatten().filter(|template_source| definers.len() == 1 && *template_source != own);
            lent.extend(
                self.around(target).filter(|(group, _)| group.is_none() || *group == template_source).map(|(_, object)| object),
            );
            lent.extend(
                template_source
                    .into_iter()
                    .flat_map(|template_source| &groups[template_source].objects)
                    .filter(|object| object.target().is_none()),
            );
        }
        let mut ids: HashSet<_> = groups[own].objects.iter().map(|object| &object.meta.id).collect();
        lent.into_iter().filter(|object| ids.insert(&object.meta.id)).cloned().collect()
    }
}

/// The plain files with all context, and the stages.
fn sort(parts: &[LoadedSource]) -> (Objects, Vec<RootGroup>) {
    let (mut plain, mut groups) = (Vec::new(), BTreeMap::<_, Objects>::new());
    for (number, part) in parts.iter().enumerate() {
        match (&part.cluster, &part.root) {
            (Some(cluster), _) => groups.entry((cluster, None)).or_default(),
            (None, Some(root)) if !part.context => groups.entry((root, Some(number))).or_default(),
            _ => &mut plain,
        }
        .extend(part.objects.iter().cloned());
    }
    (
        plain,
        groups
            .into_iter()
            .map(|((name, number), objects)| RootGroup { name: name.clone(), is_group: number.is_none(), objects })
            .collect(),
    )
}

impl Checker<'_> {
    pub fn check_sources(&self, parts: &[LoadedSource], paths: &[&Path]) -> Results {
        let (mut plain, groups) = sort(parts);
        namespaces::pair(&mut plain);
        let mut results =
            if groups.is_empty() { self.check_objects(&plain, paths) } else { self.check_groups(&plain, &groups, paths) };
        if parts.iter().any(|part| part.context) {
            results.retain(|object| object.meta.origin.0.is_some_and(|origin| !parts[origin.source as usize].context));
        }
        results
    }

    fn check_groups(&self, plain: &Objects, groups: &[RootGroup], paths: &[&Path]) -> Results {
        // Of several budgets of one name, a root that has none of its own gets the largest: that cannot give a false error.
        let mut budgets: Objects = groups
            .iter()
            .filter(|group| !group.is_group)
            .flat_map(|group| &group.objects)
            .filter(|object| is_budget(object))
            .cloned()
            .collect();
        budgets.sort_by_key(|budget| Typed::<Budget>::of(budget).map(|budget| budget.available()));
        let base: Index = budgets.iter().chain(plain).cloned().collect();
        let (base, directory) = (View::of(&base), Directory::of(plain, groups));

        let is_grouped = |id: &Id| directory.around(id).any(|(group, object)| group.is_some() && object.target().is_some());
        let mut results = self.check_scope(&Scope {
            name: "",
            below: Some(&base),
            objects: plain,
            paths,
            skip: &|object| is_budget(object) || is_grouped(judged_under(object)),
        });
        let mut claimants = BTreeMap::<&Text, (&Arc<Object>, BTreeSet<&Text>)>::new();
        for (number, group) in groups.iter().enumerate() {
            let mut objects = [directory.lend_to(number, groups), group.objects.clone()].concat();
            namespaces::pair(&mut objects);
            results = results.merge(self.check_scope(&Scope {
                name: &group.name,
                below: Some(&base),
                objects: &objects,
                paths,
                skip: &|object| is_budget(object),
            }));

            let layer: Index = objects.iter().cloned().collect();
            let view = base.with(&layer);
            let claimed = group
                .objects
                .iter()
                .filter(|object| !group.is_group && is_workload(object))
                .flat_map(|workload| view.budgets_claimed(&view.scale_target(&workload.meta.id)));
            for budget in claimed.filter_map(|name| base.budget(name)).filter(|budget| {
                layer.get(budget.id()).is_none() || budgets.iter().filter(|other| other.meta.id == *budget.id()).count() == 1
            }) {
                claimants.entry(&budget.id().name).or_insert((budget.object, BTreeSet::new())).1.insert(&group.name);
            }
        }
        let spanning = claimants.into_iter().filter(|(_, (_, roots))| roots.len() > 1);
        results.unchecked.extend(spanning.map(|(name, (budget, roots))| Unchecked {
            rule: &budget_exceeded::RULE,
            object: budget.clone(),
            reason: format!("the consumers of {name} span {} roots, so each root is checked alone; to sum them, group the roots under `clusters` in the policy", roots.len()).into(),
        }));

        // A budget may name consumers in any root.
        let mut all: Objects = plain.iter().chain(groups.iter().flat_map(|group| &group.objects)).cloned().collect();
        namespaces::pair(&mut all);
        let everything: Index = all.iter().cloned().collect();
        let own_budgets = std::iter::once(plain)
            .chain(groups.iter().map(|group| &group.objects))
            .map(|objects| objects.iter().filter(|object| is_budget(object)).cloned().collect::<Objects>());
        own_budgets.fold(results, |results, objects| {
            results.merge(self.check_scope(&Scope {
                name: "",
                below: Some(&View::of(&everything)),
                objects: &objects,
                paths,
                skip: &|_| false,
            }))
        })
    }
}
