//! The errors that were let through only by an exemption, or as one step of a release or a sync. Fixing one earns no revert.

use jiff::Timestamp;

use super::room::{Entry, Room};
use crate::index::View;
use crate::index::reserved::PENDING_FOR;
use crate::model::id::Id;
use crate::model::limit::Limit;
use crate::rules::checks::budget_exceeded;
use crate::rules::finding::{Finding, Identity};
use crate::text::Text;

const ROOM: Room = Room::of(300);

#[derive(Clone, Debug, Default)]
pub struct Waivers(pub Vec<Waiver>);

#[derive(Clone, Debug)]
pub struct Waiver {
    pub identity: Identity,
    /// The scale target under which the error is found.
    pub target: Id,
    /// For a budget, what the consumer had of it without the waiver.
    pub demand_before: i128,
    /// When the write that fixes the error was admitted. The API server may ask about that write again, so the waiver stays a little longer.
    pub ended: Option<Timestamp>,
}

impl Entry for Waiver {
    fn namespace(&self) -> &Text {
        &self.target.namespace
    }
}

impl Waiver {
    /// `before` is the cluster without the change that adds the error.
    pub fn of(finding: &Finding, before: &View) -> Waiver {
        if let Some(limit) = finding.limit() {
            return Waiver::of_demand(
                &finding.owner,
                limit,
                before.demand_on(limit, &finding.owner),
            );
        }
        let member = finding.exemptable_on.first().unwrap_or(&finding.at.object);
        Waiver {
            identity: finding.identity(),
            target: member.checked_under().clone(),
            demand_before: 0,
            ended: None,
        }
    }

    pub fn of_demand(consumer: &Id, limit: &Limit, demand_before: i128) -> Waiver {
        Waiver {
            identity: budget_exceeded::identity(consumer, limit),
            target: consumer.clone(),
            demand_before,
            ended: None,
        }
    }
}

impl Waivers {
    pub fn add(&mut self, mut waiver: Waiver) {
        if let Some(earlier) = self.of(&waiver.identity) {
            waiver.demand_before = waiver.demand_before.min(earlier.demand_before);
        }
        self.0.retain(|other| other.identity != waiver.identity);
        self.0.push(waiver);
        ROOM.enforce(&mut self.0);
    }

    pub fn end(&mut self, identity: &Identity, now: Timestamp) {
        for waiver in self
            .0
            .iter_mut()
            .filter(|waiver| waiver.identity == *identity)
        {
            waiver.ended = Some(now);
        }
    }

    pub fn forget_ended(&mut self, now: Timestamp) {
        let is_recent = |ended| now.duration_since(ended).as_secs() < PENDING_FOR;
        self.0.retain(|waiver| waiver.ended.is_none_or(is_recent));
    }

    pub fn of(&self, identity: &Identity) -> Option<&Waiver> {
        self.0.iter().find(|waiver| waiver.identity == *identity)
    }

    pub fn in_force(&self) -> impl Iterator<Item = &Waiver> {
        self.0.iter().filter(|waiver| waiver.ended.is_none())
    }

    /// The consumers that were let past the budget's limit that has this subject.
    pub fn consumers_of(&self, subject: &str) -> impl Iterator<Item = &Id> {
        let identities = self.0.iter().map(|waiver| &waiver.identity);
        identities
            .filter(move |identity| {
                identity.rule == budget_exceeded::RULE.id && identity.subject == subject
            })
            .map(|identity| &identity.owner)
    }
}
