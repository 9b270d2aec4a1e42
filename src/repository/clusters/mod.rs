//! Decides which objects are deployed together.

mod adding_up;
mod budget_definitions;
pub mod choice;
mod cluster;
mod groups;
mod neighbours;
pub(super) mod policy_groups;
mod regions;
pub mod sums;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use foldhash::HashSet;
use itertools::Itertools;

use self::budget_definitions::BudgetDefinitions;
pub use self::cluster::{Borrowed, BudgetReading, Cluster};
use self::groups::{Grouped, RootGroup};
use self::neighbours::Neighbours;
use self::sums::Sum;
use crate::index::Index;
use crate::model::loaded::{Certainty, LoadedSource};
use crate::model::object::{Object, Typed, address};
use crate::model::referenced::KafkaTopic;
use crate::model::{Replicas, omitted_namespaces};
use crate::text::Text;

pub struct Clusters {
    /// What every cluster can read: the plain files, and the budgets and Kafka topics of all roots.
    pub shared: Index,
    /// The plain files come last.
    pub all: Vec<Cluster>,
    /// The objects of each root or group and of the plain files, without what they borrow.
    pub own_objects: Vec<Vec<Arc<Object>>>,
    /// The clusters whose use of a budget is added up.
    pub sums: Vec<Sum>,
    /// By a budget's name, over how many sums its consumers are spread, where that is more than one.
    pub spread_budgets: BTreeMap<Text, usize>,
}

/// The objects of an input that has no root and no group. `None` for any other.
pub fn only_plain_files(sources: &[LoadedSource]) -> Option<Vec<Arc<Object>>> {
    let is_plain = |source| groups::key_of(source, 0).is_none();
    sources
        .iter()
        .all(is_plain)
        .then(|| Grouped::of(sources).plain)
}

impl Clusters {
    pub fn of(sources: &[LoadedSource]) -> Clusters {
        Clusters::before(sources, &[])
    }

    /// For an earlier revision. A cluster also sees what the others draw from the budgets that it only claims `later`.
    pub fn before(sources: &[LoadedSource], later: &[Cluster]) -> Clusters {
        let grouped = Grouped::of(sources);
        let definitions = BudgetDefinitions::of(&grouped, sources);
        let shared: Index = topics_of_roots(&grouped.groups)
            .chain(&grouped.plain)
            .chain(definitions.by_default())
            .cloned()
            .collect();
        let mut all = with_what_they_borrow(&grouped);
        let sums = Sum::all(&grouped.groups);
        let later = later.iter().into_group_map_by(|cluster| &cluster.name);
        if !definitions.is_empty() {
            for cluster in &mut all {
                cluster.claimed = adding_up::budgets_claimed(cluster, &shared);
                let same = later.get(&cluster.name).into_iter().flatten();
                cluster
                    .claimed
                    .extend(same.flat_map(|it| it.claimed.clone()));
            }
        }
        let adding_up = adding_up::AddingUp {
            clusters: &all,
            shared: &shared,
            definitions: &definitions,
            sources,
        };
        let spread_budgets = adding_up.spread_budgets(&sums, &grouped.groups);
        let readings: Vec<_> = (0..sums.len())
            .flat_map(|position| adding_up.readings(&sums, position))
            .collect();
        for (position, reading) in readings {
            all[position].readings.push(reading);
        }
        for cluster in &mut all {
            cluster
                .readings
                .sort_by_key(|reading| reading.doubt.is_some());
        }
        let groups = grouped.groups.into_iter().map(|group| group.objects);
        Clusters {
            shared,
            all,
            own_objects: groups.chain([grouped.plain]).collect(),
            sums,
            spread_budgets,
        }
    }
}

fn with_what_they_borrow(grouped: &Grouped) -> Vec<Cluster> {
    let neighbours = Neighbours::of(grouped);
    let mut all = Vec::new();
    let mut borrowed = HashSet::default();
    for (position, group) in grouped.groups.iter().enumerate() {
        let taken = neighbours.of_group(position);
        let mut objects: Vec<_> = taken.iter().map(|each| each.object.clone()).collect();
        if group.certainty != Certainty::SwitchedOn {
            borrowed.extend(objects.iter().map(address));
        }
        objects.extend(group.objects.iter().cloned());
        omitted_namespaces::pair(&mut objects);
        let repeated = objects.iter().filter(|object| group.only_repeats(object));
        all.push(Cluster {
            name: group.name.clone(),
            checked_elsewhere: repeated.map(address).collect(),
            objects,
            layer: neighbours.hidden_from(position),
            borrowed: taken,
            claimed: BTreeSet::new(),
            readings: Vec::new(),
        });
    }
    // What a root has borrowed is checked there. All else is checked here, whatever the roots define.
    all.push(Cluster {
        name: Text::default(),
        objects: grouped.plain.clone(),
        layer: neighbours.of_plain(&grouped.plain).into_iter().collect(),
        borrowed: Vec::new(),
        checked_elsewhere: borrowed,
        claimed: BTreeSet::new(),
        readings: Vec::new(),
    });
    all
}

/// A topic is often deployed with its Kafka cluster, and not with its consumers. Of several with one name, an index keeps
/// the last, so the largest comes last. That cannot give a false error.
fn topics_of_roots<'a>(groups: &'a [RootGroup]) -> impl Iterator<Item = &'a Arc<Object>> {
    let lending = groups.iter().filter(|group| group.lends());
    let objects = lending.flat_map(|group| &group.objects);
    let mut topics: Vec<_> = objects.filter_map(Typed::<KafkaTopic>::of).collect();
    topics.sort_by_key(|topic| topic.partitions.unwrap_or(Replicas::MAX));
    topics.into_iter().map(|topic| topic.object)
}
