//! One consumer's share of one DownstreamBudget, as the two budget rules see it.

use std::sync::Arc;

use super::prelude::*;
use crate::index::claims::{Claim, DEMAND};
use crate::index::{Sum, Unit};
use crate::model::Replicas;
use crate::model::budget::Budget;
use crate::model::declarations::USES;

pub struct Spending<'s, 'a> {
    pub unit: &'s Unit<'a>,
    pub budget: Typed<'a, Budget>,
    pub claim: Claim<'a>,
    pub replicas: Replicas,
    pub sum: Arc<Sum>,
    /// Reserved for other writes that are not known to be stored.
    pub held: i128,
}

/// The unit's claim on the budget `name`, or why it cannot be counted. `None` if it claims nothing.
pub fn on<'s, 'a>(cx: &Context<'a>, unit: &'s Unit<'a>, name: &Text) -> Option<Result<Spending<'s, 'a>, String>> {
    let claim = cx.view.claim(unit, name).filter(|claim| claim.per_replica > 0)?;
    Some(match (cx.view.budget(name), unit.most_replicas()) {
        (Some(budget), Some(replicas)) => {
            Ok(Spending { unit, budget, claim, replicas, sum: cx.view.demand(name), held: cx.view.held(name, &cx.world.pending) })
        }
        (None, _) => Err(format!("budget {name} was not found")),
        (_, None) => Err(format!("no manifest tells how many pods {} runs", unit.id)),
    })
}

/// All the unit's claims. One that cannot be counted is unchecked.
pub fn of<'s, 'a>(cx: &Context<'a>, unit: &'s Unit<'a>, sink: &mut Sink) -> Vec<Spending<'s, 'a>> {
    let counted = cx
        .view
        .budgets_claimed(unit)
        .into_iter()
        .filter_map(|name| on(cx, unit, name)?.map_err(|reason| sink.unchecked(reason)).ok());
    counted.filter(|spending| spending.replicas > 0).collect()
}

/// The field that sets the unit's most replicas, with its name.
pub fn replicas_at(unit: &Unit, label: impl Into<String>) -> Option<(Place, &'static str)> {
    unit.bound().map(|bound| (Place::new(bound.object, bound.slot.pointer(), label), bound.slot.name()))
}

impl Spending<'_, '_> {
    pub fn own(&self) -> i128 {
        self.claim.at(self.replicas)
    }

    pub fn others(&self) -> i128 {
        self.sum.total(DEMAND) - self.own() + self.held
    }

    /// What the other consumers leave.
    pub fn room(&self) -> i128 {
        i128::from(self.budget.available()) - self.others()
    }

    /// The most pods that fit the room.
    pub fn pods_that_fit(&self) -> Replicas {
        (self.room().max(0) / i128::from(self.claim.per_replica)) as Replicas
    }

    /// The most replicas that fit the room during a rollout.
    pub fn replicas_that_fit_a_rollout(&self) -> Replicas {
        let pods = self.pods_that_fit();
        let (mut fits, mut too_many) = (0, pods.saturating_add(1));
        while too_many - fits > 1 {
            let middle = fits + (too_many - fits) / 2;
            if self.unit.peak(middle) <= pods { fits = middle } else { too_many = middle }
        }
        fits
    }

    /// `12 replicas x 20 connections = 240`.
    pub fn product(&self, count: Replicas, noun: &str) -> String {
        format!("{} x {} {} = {}", words::count(count, noun), self.claim.per_replica, self.budget.unit, self.claim.at(count))
    }

    /// `api can open 240 connections, but orders-db allows 120`, with the other consumers' part where there is one.
    pub fn overspent(&self, own: i128, when: &str) -> String {
        let (budget, unit) = (self.budget, &self.budget.unit);
        let verb = if unit == "connections" { "open" } else { "use" };
        let others = match self.others() {
            0 => String::new(),
            others => format!(" and other consumers {others}, {} in all", own + others),
        };
        let reserved =
            if budget.reserved > 0 { format!(" ({} less {} reserved)", budget.capacity, budget.reserved) } else { String::new() };
        format!(
            "{} can {verb} {own} {unit}{when}{others}, but {} allows {}{reserved}",
            self.unit.id.name,
            budget.id().name,
            budget.available()
        )
    }

    pub fn claim_at(&self) -> Place {
        let pointer =
            match self.budget.declared_for(&self.unit.id).filter(|_| Arc::ptr_eq(self.claim.declared_by, self.budget.object)) {
                Some(declared) => slot::pointer(&format!("spec/consumers/{}/perReplica", declared.index)),
                None => slot::annotation(USES),
            };
        Place::new(self.claim.declared_by, pointer, format!("{} a replica", self.claim.per_replica))
    }

    pub fn places(&self) -> [Place; 2] {
        [self.claim_at(), Place::new(self.budget.object, slot::pointer("spec/capacity"), "declared here")]
    }
}
