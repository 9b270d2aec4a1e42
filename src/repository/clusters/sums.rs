//! Which clusters draw from the same budgets.

use std::collections::{BTreeMap, BTreeSet};

use super::groups::RootGroup;
use crate::index::ScaleTarget;
use crate::model::id::Id;
use crate::model::loaded::{Certainty, Destination};
use crate::text::Text;

/// Clusters that draw from the same budgets: the roots with one destination, the regions of a group, or one alone.
pub struct Sum {
    pub name: Text,
    /// Their positions, in order.
    pub members: Vec<usize>,
    /// Whether they are regions, each of which runs its own copy of a workload.
    pub(super) counts_copies: bool,
    /// Why they may not belong together after all.
    pub(super) doubt: Option<&'static str>,
    /// Whether its members are also in a larger sum, which is in doubt.
    pub is_part_of_another: bool,
    /// Otherwise it is a chart with an autoscaler switched on that no values here switch on.
    pub is_deployed: bool,
}

/// Equal for what a sum counts once: a scale target, and among regions the position of the source that defines it.
pub type ConsumerKey = (Id, Option<u32>);

impl Sum {
    fn of(name: &Text, members: Vec<usize>) -> Sum {
        Sum {
            name: name.clone(),
            members,
            counts_copies: false,
            doubt: None,
            is_part_of_another: false,
            is_deployed: true,
        }
    }

    /// Each group is in at least one that is not in doubt. The plain files have the position after the last group.
    pub(super) fn all(groups: &[RootGroup]) -> Vec<Sum> {
        let mut by_policy = BTreeMap::<_, Vec<_>>::new();
        let mut by_destination = BTreeMap::<_, Vec<_>>::new();
        for (position, group) in groups.iter().enumerate() {
            if group.is_cluster {
                by_policy.entry(&group.name).or_default().push(position);
            } else if group.lends() {
                for destination in group.destinations {
                    by_destination
                        .entry(destination)
                        .or_default()
                        .push(position);
                }
            }
        }
        let mut sums = vec![Sum::of(&Text::default(), vec![groups.len()])];
        sums.extend(by_policy.into_iter().map(|(name, members)| Sum {
            counts_copies: true,
            ..Sum::of(name, members)
        }));
        for (destination, members) in by_destination {
            sums.extend(Sum::of_destination(destination, members, groups));
        }

        let members_where = |is_in_doubt: bool| -> BTreeSet<usize> {
            let chosen = sums.iter().filter(|sum| sum.doubt.is_some() == is_in_doubt);
            chosen.flat_map(|sum| sum.members.clone()).collect()
        };
        let (certain, in_doubt) = (members_where(false), members_where(true));
        for (position, group) in groups.iter().enumerate() {
            if !certain.contains(&position) {
                sums.push(Sum {
                    is_part_of_another: in_doubt.contains(&position),
                    is_deployed: group.certainty != Certainty::SwitchedOn,
                    ..Sum::of(&group.name, vec![position])
                });
            }
        }
        sums
    }

    fn of_destination(
        destination: &Destination,
        members: Vec<usize>,
        groups: &[RootGroup],
    ) -> Vec<Sum> {
        let name = destination.name();
        let mut certain = members.clone();
        let doubt = match destination {
            Destination::InCluster => {
                certain.clear();
                "this total covers every Application whose destination is in-cluster, and those may be different clusters"
            }
            Destination::Named(_) => {
                certain.retain(|member| groups[*member].certainty >= Certainty::ChartDefaults);
                "this total includes roots that may differ from what is really deployed"
            }
        };
        let is_in_doubt = members.len() > certain.len().max(1);
        let mut sums = Vec::new();
        if !certain.is_empty() {
            sums.push(Sum {
                is_part_of_another: is_in_doubt,
                ..Sum::of(&name, certain)
            });
        }
        if is_in_doubt {
            sums.push(Sum {
                doubt: Some(doubt),
                ..Sum::of(&name, members)
            });
        }
        sums
    }

    pub fn key_of(&self, consumer: &ScaleTarget) -> ConsumerKey {
        if self.counts_copies {
            return (consumer.id.clone(), source_of(consumer));
        }
        (consumer.id.clone(), None)
    }
}

pub(super) fn source_of(consumer: &ScaleTarget) -> Option<u32> {
    Some(consumer.members().last()?.meta.origin.0?.source)
}

/// For a budget in [`Clusters::spread_budgets`](super::Clusters::spread_budgets).
pub fn why_not_added_up(budget: &str, places: usize) -> String {
    format!(
        "the consumers of {budget} are in {places} roots or clusters, and each is counted alone; \
         to add them up, group the roots under `clusters` in the policy"
    )
}
