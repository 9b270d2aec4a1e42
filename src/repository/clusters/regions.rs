//! Splits a group in which two roots deploy the same workload. One cluster cannot run it twice, so those are two regions.

use foldhash::HashSet;
use itertools::Itertools;

use crate::model::id::Id;
use crate::model::loaded::LoadedSource;

pub struct Region {
    /// Positions among all sources.
    pub sources: Vec<usize>,
    /// Those of them that the first region has too.
    pub repeated: Vec<usize>,
}

/// There is at least one. Nothing tells where a source runs that shares no workload with another, so every region has it.
pub fn of(members: &[usize], sources: &[LoadedSource]) -> Vec<Region> {
    let workloads_of = |member: &usize| -> HashSet<&Id> {
        let source = &sources[*member];
        if source.root.is_none() {
            return HashSet::default();
        }
        let workloads = source.objects.iter().filter(|object| object.is_scalable());
        workloads.map(|object| &object.meta.id).collect()
    };
    let roots_by_workload = members.iter().flat_map(workloads_of).counts();

    let mut everywhere = Vec::new();
    let mut regions: Vec<(Vec<usize>, HashSet<&Id>)> = vec![Default::default()];
    for member in members {
        let workloads = workloads_of(member);
        if workloads.iter().all(|id| roots_by_workload[id] == 1) {
            everywhere.push(*member);
        } else if let Some((own, taken)) = regions
            .iter_mut()
            .find(|(_, taken)| taken.is_disjoint(&workloads))
        {
            own.push(*member);
            taken.extend(workloads);
        } else {
            regions.push((vec![*member], workloads));
        }
    }
    let region = |(position, (own, _)): (usize, (Vec<usize>, _))| Region {
        sources: own.into_iter().merge(everywhere.clone()).collect(),
        repeated: if position == 0 {
            Vec::new()
        } else {
            everywhere.clone()
        },
    };
    regions.into_iter().enumerate().map(region).collect()
}
