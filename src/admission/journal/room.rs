//! Shares the journal between namespaces. Where room runs out, it is the namespace with the most that loses its oldest entry.

use std::collections::BTreeMap;

use crate::text::Text;

pub trait Entry {
    fn namespace(&self) -> &Text;

    /// In the unit of its list's [`Room`].
    fn size(&self) -> usize {
        1
    }
}

#[derive(Clone, Copy)]
pub struct Room {
    pub for_a_namespace: usize,
    pub for_all: usize,
}

impl Room {
    /// One namespace may have it all, until another needs some.
    pub const fn of(size: usize) -> Room {
        Room {
            for_a_namespace: size,
            for_all: size,
        }
    }

    /// Drops entries until the rest fit, and returns them. The oldest come first in `entries`.
    pub fn enforce<T: Entry>(self, entries: &mut Vec<T>) -> Vec<T> {
        // One that could never fit must not push the others out first.
        let is_too_large = |entry: &mut T| entry.size() > self.for_a_namespace;
        let mut dropped: Vec<_> = entries.extract_if(.., is_too_large).collect();
        let mut total: usize = entries.iter().map(T::size).sum();
        if total <= self.for_a_namespace {
            return dropped;
        }
        let mut sizes = BTreeMap::<Text, usize>::new();
        for entry in &*entries {
            *sizes.entry(entry.namespace().clone()).or_default() += entry.size();
        }
        while let Some((namespace, size)) = sizes.iter_mut().max_by_key(|(_, size)| **size)
            && (*size > self.for_a_namespace || total > self.for_all)
            && let Some(oldest) = entries
                .iter()
                .position(|entry| entry.namespace() == namespace)
        {
            let entry = entries.remove(oldest);
            *size -= entry.size();
            total -= entry.size();
            dropped.push(entry);
        }
        dropped
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    impl Entry for (Text, usize) {
        fn namespace(&self) -> &Text {
            &self.0
        }

        fn size(&self) -> usize {
            self.1
        }
    }

    #[test]
    fn a_namespace_within_an_even_share_loses_nothing_whatever_the_others_add() {
        for seed in 0..200 {
            let mut rng = fastrand::Rng::with_seed(seed);
            let room = Room {
                for_a_namespace: rng.usize(25..=100),
                for_all: 100,
            };
            let quiet = (Text::from("quiet"), 5);
            let mut entries = vec![quiet.clone(); 5];
            for _ in 0..100 {
                let noisy = rng.choice(["a", "b", "z"]).unwrap();
                entries.push((noisy.into(), rng.usize(1..150)));
                room.enforce(&mut entries);
                assert!(entries.iter().map(Entry::size).sum::<usize>() <= room.for_all);
                let of_noisy = entries.iter().filter(|entry| entry.0 == noisy);
                assert!(of_noisy.map(Entry::size).sum::<usize>() <= room.for_a_namespace);
            }
            assert_eq!(entries[..5], vec![quiet; 5], "seed {seed}");
        }
    }
}
