//! Gives the roots of the earlier revision the names that they have in the later one, so that to move a folder changes nothing.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use foldhash::HashMap;

use crate::model::loaded::{Certainty, LoadedSource};

pub struct Aligned {
    /// The earlier sources in their places, and after them an empty one for each root that is new.
    pub sources: Vec<LoadedSource>,
    /// For each later source, its position among those. `None` for a plain file.
    pub counterparts: Vec<Option<usize>>,
}

pub fn with(earlier: &[LoadedSource], later: &[LoadedSource]) -> Aligned {
    let mut counterparts = vec![None; later.len()];
    let mut is_taken = vec![false; earlier.len()];
    let mut by_id = BTreeMap::<_, Vec<_>>::new();
    for (position, source) in earlier
        .iter()
        .enumerate()
        .rev()
        .filter(|(_, it)| it.root.is_some())
    {
        by_id
            .entry((&source.root, &source.destinations))
            .or_default()
            .push(position);
    }
    for (source, counterpart) in later.iter().zip(&mut counterparts) {
        *counterpart = by_id
            .get_mut(&(&source.root, &source.destinations))
            .and_then(Vec::pop);
        if let Some(position) = counterpart {
            is_taken[*position] = true;
        }
    }
    for (old, new) in by_likeness(earlier, later, &is_taken, &counterparts) {
        if !is_taken[old] && counterparts[new].is_none() {
            (is_taken[old], counterparts[new]) = (true, Some(old));
        }
    }

    let mut sources = earlier.to_vec();
    for (source, counterpart) in later
        .iter()
        .zip(&mut counterparts)
        .filter(|(it, _)| it.root.is_some())
    {
        let position = *counterpart.get_or_insert_with(|| {
            sources.push(LoadedSource {
                objects: Vec::new(),
                ..source.clone()
            });
            sources.len() - 1
        });
        let own = &mut sources[position];
        (own.root, own.cluster) = (source.root.clone(), source.cluster.clone());
    }
    Aligned {
        sources,
        counterparts,
    }
}

/// The pairs of a root that went and one that came, where both have objects of the same names. The most alike come first.
fn by_likeness(
    earlier: &[LoadedSource],
    later: &[LoadedSource],
    is_taken: &[bool],
    counterparts: &[Option<usize>],
) -> Vec<(usize, usize)> {
    let mut gone = HashMap::<_, Vec<_>>::default();
    for (position, source) in earlier.iter().enumerate() {
        if source.root.is_some() && !is_taken[position] {
            for object in &source.objects {
                gone.entry(&object.meta.id)
                    .or_default()
                    .push((position, object));
            }
        }
    }
    let is_off = |source: &LoadedSource| source.certainty == Certainty::SwitchedOn;
    let mut likeness = BTreeMap::<(usize, usize), (usize, usize)>::new();
    for (new, source) in later.iter().enumerate() {
        if source.root.is_none() || counterparts[new].is_some() {
            continue;
        }
        for object in &source.objects {
            for (old, other) in gone.get(&object.meta.id).into_iter().flatten() {
                // What goes to another cluster is new there.
                if earlier[*old].destinations == source.destinations
                    && is_off(&earlier[*old]) == is_off(source)
                {
                    let (equal, named_alike) = likeness.entry((*old, new)).or_default();
                    *equal += usize::from(*other == object);
                    *named_alike += 1;
                }
            }
        }
    }
    let mut pairs = Vec::from_iter(likeness);
    pairs.sort_by_key(|(_, likeness)| Reverse(*likeness));
    pairs.into_iter().map(|(pair, _)| pair).collect()
}

impl Aligned {
    /// Each deployed root as it was and as it is, and the plain files as one.
    pub fn pairs<'a>(&'a self, later: &'a [LoadedSource]) -> Vec<[Vec<&'a LoadedSource>; 2]> {
        let is_deployed =
            |source: &&LoadedSource| !source.context && source.certainty != Certainty::SwitchedOn;
        let plain = |all: &'a [LoadedSource]| {
            Vec::from_iter(
                all.iter()
                    .filter(|it| it.root.is_none())
                    .filter(is_deployed),
            )
        };
        let by_counterpart: HashMap<_, _> = self.counterparts.iter().copied().zip(later).collect();
        let roots = self
            .sources
            .iter()
            .enumerate()
            .filter(|(_, it)| it.root.is_some() && is_deployed(it));
        let roots = roots.map(|(at, old)| {
            [
                vec![old],
                Vec::from_iter(by_counterpart.get(&Some(at)).copied()),
            ]
        });
        [[plain(&self.sources), plain(later)]]
            .into_iter()
            .chain(roots)
            .collect()
    }
}
