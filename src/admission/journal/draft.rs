//! Judges changes one after another on a copy of the journal, to which it adds those that it admits.

use jiff::Timestamp;

use super::contents::{Journal, Record};
use super::pending::Pending;
use crate::admission::decide::step::{Decision, RoundState, Step};
use crate::admission::request::change::Change;
use crate::admission::state::ClusterState;
use crate::index::View;

pub struct Draft<'a> {
    state: &'a ClusterState,
    /// The objects of `state`, with the claims that were removed lately.
    cache: &'a View<'a>,
    pub journal: &'a mut Journal,
    pub pending: Pending,
    now: Timestamp,
}

impl Draft<'_> {
    /// Lends `work` a draft of `journal`.
    pub fn with<T>(
        journal: &mut Journal,
        state: &ClusterState,
        now: Timestamp,
        work: impl FnOnce(&mut Draft) -> T,
    ) -> T {
        journal.forget_finished(&state.index, now);
        let removed_claims = journal.removed_claims.layer(state, now);
        let stored = View::of(&state.index);
        let cache = &stored.with(&removed_claims);
        work(&mut Draft {
            state,
            cache,
            pending: Pending::of(journal, cache),
            journal,
            now,
        })
    }

    fn round(&self, can_wait: bool) -> RoundState<'_> {
        RoundState {
            state: self.state,
            cache: self.cache,
            journal: self.journal,
            pending: &self.pending,
            now: self.now,
            can_wait,
        }
    }

    pub fn next_step(&self, change: &Change, can_wait: bool) -> Step {
        change.next_step(&self.round(can_wait))
    }

    /// Adds what `decision` admits. `None` if that changes nothing.
    pub fn add(&mut self, change: &Change, decision: &mut Decision) -> Option<Record> {
        let record = change.record(decision, &self.round(false))?;
        if let Some(write) = &record.write {
            self.pending.add(self.cache, &write.object);
        }
        self.journal.add(&record).then_some(record)
    }
}
