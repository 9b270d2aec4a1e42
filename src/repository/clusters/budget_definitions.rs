//! Which definition of a budget applies to a root that has none of its own.

use std::collections::BTreeMap;
use std::sync::Arc;

use itertools::Itertools;

use super::groups::Grouped;
use crate::index::{Index, View};
use crate::model::budget::Budget;
use crate::model::loaded::LoadedSource;
use crate::model::object::{Object, Typed};
use crate::text::Text;

pub struct Definition<'a> {
    pub budget: Typed<'a, Budget>,
    /// The root or the plain file that has it.
    pub place: Text,
    /// The position of its group. `None` for a plain file.
    group: Option<usize>,
    /// Whether the workloads of its own root or folder use it, while another definition differs. It is then meant for those.
    is_for_its_own: bool,
}

pub struct BudgetDefinitions<'a>(BTreeMap<&'a Text, Vec<Definition<'a>>>);

impl<'a> BudgetDefinitions<'a> {
    pub fn of(grouped: &'a Grouped, sources: &[LoadedSource]) -> Self {
        let path_of =
            |object: &Object| LoadedSource::of(object, sources).map(|source| &source.path);
        let mut by_name = BTreeMap::<_, Vec<_>>::new();
        let mut add = |budget: Typed<'a, Budget>, place, group| {
            let definitions = by_name.entry(&budget.id().name).or_default();
            definitions.push(Definition {
                budget,
                place,
                group,
                is_for_its_own: false,
            });
        };
        for (position, group) in grouped.groups.iter().enumerate() {
            for budget in group.objects.iter().filter_map(Typed::of) {
                if group.lends() {
                    add(budget, group.name.clone(), Some(position));
                }
            }
        }
        for budget in grouped.plain.iter().filter_map(Typed::<Budget>::of) {
            let file = path_of(budget.object)
                .map(|path| path.strip_prefix(".").unwrap_or(path).display().to_string());
            add(budget, file.unwrap_or_default().into(), None);
        }

        for definitions in by_name.values_mut() {
            if definitions
                .iter()
                .map(|each| each.budget.spec())
                .all_equal()
            {
                continue;
            }
            for definition in definitions {
                let folder_of = |object: &Object| path_of(object).and_then(|path| path.parent());
                let own_folder = folder_of(definition.budget.object);
                let mut own: Index = match definition.group {
                    Some(group) => grouped.groups[group].objects.iter().cloned().collect(),
                    None => {
                        let beside = grouped.plain.iter();
                        let beside = beside.filter(|object| folder_of(object) == own_folder);
                        beside.cloned().collect()
                    }
                };
                own.insert(definition.budget.object.clone());
                definition.is_for_its_own = has_consumers(&View::of(&own), definition.budget);
            }
        }
        BudgetDefinitions(by_name)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn count(&self, name: &Text) -> usize {
        self.0.get(name).map_or(0, Vec::len)
    }

    /// The one for each name that applies where nothing tells them apart.
    pub fn by_default(&self) -> impl Iterator<Item = &'a Arc<Object>> {
        let largest = self.0.keys().map(|name| self.candidates(name, &[])[0]);
        largest.map(|definition| definition.budget.object)
    }

    /// The differing definitions that may apply to the groups at the sorted positions `together`, the largest first.
    pub fn candidates(&self, name: &Text, together: &[usize]) -> Vec<&Definition<'a>> {
        let is_among = |group| together.binary_search(&group).is_ok();
        let all = self.0.get(name).into_iter().flatten();
        let mut best = all.min_set_by_key(|each| {
            let is_from_outside = !each.group.is_some_and(is_among);
            (each.is_for_its_own, is_from_outside, each.group.is_some())
        });
        best.sort_by_key(|each| (each.budget.claimable(), each.budget.available()));
        best.reverse();
        best.dedup_by(|a, b| a.budget.spec() == b.budget.spec());
        best
    }
}

fn has_consumers(view: &View, budget: Typed<Budget>) -> bool {
    let consumers = view.consumers(&budget.id().name);
    consumers
        .iter()
        .any(|id| view.scale_target(id).members().next().is_some())
}
