//! The errors that were fixed lately. They stay tolerated for the policy's `revertWindow`, so that a revert passes.

use jiff::Timestamp;

use super::room::{Entry, Room};
use crate::model::Seconds;
use crate::rules::finding::{Finding, Identity};
use crate::text::Text;

const ROOM: Room = Room::of(500);
/// How long after a fix a change to another consumer may be part of the same commit.
const SAME_COMMIT_WITHIN: Seconds = 15 * 60;

#[derive(Clone, Debug, Default)]
pub struct RecentlyFixed(pub Vec<FixedError>);

#[derive(Clone, Debug)]
pub struct FixedError {
    pub identity: Identity,
    pub magnitude: i128,
    /// For an overspent budget, its total before the fix. A revert may take it no higher.
    pub total: Option<i128>,
    pub at: Timestamp,
}

impl Entry for FixedError {
    fn namespace(&self) -> &Text {
        &self.identity.owner.namespace
    }
}

impl FixedError {
    fn is_within(&self, window: Seconds, now: Timestamp) -> bool {
        now.duration_since(self.at).as_secs() < window
    }

    fn is_of_limit(&self, subject: &str) -> bool {
        self.total.is_some() && self.identity.subject == subject
    }
}

impl RecentlyFixed {
    pub fn forget_older_than(&mut self, window: Seconds, now: Timestamp) {
        self.0.retain(|error| error.is_within(window, now));
    }

    pub fn add(&mut self, finding: &Finding, now: Timestamp) {
        let (identity, magnitude) = finding.fault();
        let total = finding.budget_total();
        self.0.retain(|other| {
            other.identity != identity || other.magnitude > magnitude || other.total > total
        });
        self.push(FixedError {
            identity,
            magnitude,
            total,
            at: now,
        });
    }

    /// One commit can fix a budget with its first write, and go on to lower other consumers. Its revert restores those too. So the
    /// first change to each consumer soon after a fix notes what it had then. Says whether this was that change.
    pub fn add_earlier_demand(
        &mut self,
        identity: &Identity,
        demand: i128,
        now: Timestamp,
    ) -> bool {
        let of_budget = self.0.iter().filter(|error| {
            error.is_of_limit(&identity.subject) && error.is_within(SAME_COMMIT_WITHIN, now)
        });
        let Some(fix) = of_budget.max_by_key(|error| (error.total, error.at)) else {
            return false;
        };
        if self
            .0
            .iter()
            .any(|error| error.identity == *identity && error.at == fix.at)
        {
            return false;
        }
        self.push(FixedError {
            identity: identity.clone(),
            magnitude: demand,
            ..fix.clone()
        });
        true
    }

    fn push(&mut self, error: FixedError) {
        self.0.push(error);
        ROOM.enforce(&mut self.0);
    }

    pub fn include_limit(&self, subject: &str) -> bool {
        self.0.iter().any(|error| error.is_of_limit(subject))
    }

    /// Whether `finding` only brings back one of them.
    pub fn cover(&self, finding: &Finding, window: Seconds, now: Timestamp) -> bool {
        let identity = finding.identity();
        self.0.iter().any(|error| {
            error.identity == identity
                && error.is_within(window, now)
                && finding.magnitude <= error.magnitude
                && error
                    .total
                    .is_none_or(|total| finding.budget_total().is_some_and(|now| now <= total))
        })
    }
}
