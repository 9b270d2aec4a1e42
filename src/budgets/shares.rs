//! Each budget with its consumers: what they claim, where that comes from, and how far they may grow.

use std::cmp::Reverse;
use std::io::{self, Write};

use jiff::Timestamp;
use serde::Serialize;

use super::table;
use crate::engine::Checker;
use crate::index::Reference;
use crate::index::budgets::Claim;
use crate::index::{ScaleTarget, View};
use crate::model::Replicas;
use crate::model::amount::Amount;
use crate::model::budget::Budget;
use crate::model::id::Id;
use crate::model::object::Typed;
use crate::rules::checks::budget_exceeded;
use crate::rules::settings::LongestExemptions;
use crate::text::{Text, one_line};

const BAR_WIDTH: i128 = 20;

#[derive(PartialEq, Serialize)]
pub struct Shares {
    pub name: Text,
    pub capacity: i64,
    pub reserved: i64,
    #[serde(skip)]
    pub available: i128,
    pub unit: Text,
    pub claimed: i128,
    /// Whether `claimed` leaves out pods or a claim that no manifest tells.
    #[serde(rename = "claimedIsPartial")]
    pub is_partial: bool,
    pub consumers: Vec<Consumer>,
}

/// A number is null where no manifest tells it, and `note` then says why.
#[derive(PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Consumer {
    pub object: Reference,
    pub per_replica: Option<i64>,
    pub replicas: Option<Replicas>,
    pub demand: Option<i128>,
    pub max_replicas_that_fit: Option<i128>,
    /// Where the claim is declared, and where its variables are set.
    pub source: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub note: Option<String>,
}

/// What decides whether an exemption holds.
#[derive(Clone, Copy)]
pub struct Clock {
    pub now: Timestamp,
    pub longest_exemptions: LongestExemptions,
}

impl Clock {
    pub fn of(checker: Checker) -> Clock {
        Clock {
            now: checker.environment.now,
            longest_exemptions: checker.policy.exemptions.longest(),
        }
    }
}

impl Shares {
    pub fn of(view: &View, budget: Typed<Budget>, clock: Clock) -> Shares {
        let name = &budget.id().name;
        let total = view.budget_total(name);
        let claimed = total.demand;
        let of_one = |id: Id| Consumer::of(view, &view.scale_target(&id), budget, claimed, clock);
        let mut consumers: Vec<_> = view
            .consumers(name)
            .into_iter()
            .filter_map(of_one)
            .collect();
        consumers.sort_by_key(|consumer| Reverse(consumer.demand));
        Shares {
            name: name.clone(),
            capacity: budget.capacity,
            reserved: budget.reserved,
            available: budget.available().into(),
            unit: budget.unit.clone(),
            claimed,
            is_partial: total.unknown > 0,
            consumers,
        }
    }

    pub fn is_overspent(&self) -> bool {
        self.claimed > self.available
    }

    /// `orders-db: 240 of 120 connections claimed, overspent by 120`
    pub fn heading(&self) -> String {
        let at_least = if self.is_partial { "at least " } else { "" };
        let mut heading = format!(
            "{}: {at_least}{} of {} {} claimed",
            self.name, self.claimed, self.available, self.unit
        );
        if self.reserved > 0 {
            heading += &format!(" ({} less {} reserved)", self.capacity, self.reserved);
        }
        if self.is_overspent() {
            heading += &format!(", overspent by {at_least}{}", self.claimed - self.available);
        }
        heading
    }

    pub fn write(&self, with_bars: bool, out: &mut dyn Write) -> io::Result<()> {
        writeln!(out, "{}", one_line(&self.heading()))?;
        if self.consumers.is_empty() {
            return writeln!(out, "No workload claims it.");
        }
        let headings = [
            "CONSUMER",
            "CLAIM",
            "REPLICAS",
            "DEMAND",
            "SHARE",
            "MAY GROW TO",
            "FROM",
        ];
        let mut rows = vec![headings.map(String::from).to_vec()];
        rows.extend(
            self.consumers
                .iter()
                .map(|consumer| self.row(consumer, with_bars)),
        );
        table::write(&rows, out)
    }

    fn row(&self, consumer: &Consumer, with_bar: bool) -> Vec<String> {
        let shown = |number: Option<i128>| number.map_or("-".into(), |number| number.to_string());
        let percent = consumer
            .demand
            .and_then(|demand| demand.saturating_mul(100).checked_div(self.available));
        let mut share = percent.map_or("-".into(), |percent| format!("{percent:>3}%"));
        if let Some(percent) = percent.filter(|_| with_bar) {
            share = format!("{} {share}", bar(percent));
        }
        let note = consumer.note.as_ref().map(|note| format!("; {note}"));
        vec![
            consumer.object.to_string(),
            shown(consumer.per_replica.map(i128::from)),
            shown(consumer.replicas.map(i128::from)),
            shown(consumer.demand),
            share,
            shown(consumer.max_replicas_that_fit),
            consumer.source.clone() + &note.unwrap_or_default(),
        ]
    }
}

impl Consumer {
    /// `None` for what has no claim of its own, such as a Job that a CronJob runs.
    fn of<'a>(
        view: &View<'a>,
        target: &ScaleTarget<'a>,
        budget: Typed<Budget>,
        claimed: i128,
        clock: Clock,
    ) -> Option<Consumer> {
        let name = &budget.id().name;
        let (amount, declared_by) = target.amounts_claimed(view, name).next()?;
        let claim = view.claim(target, name);
        let bound = target.bound();
        let is_admitted = budget.admits(&target.id.namespace);
        let demand = claim
            .zip(bound)
            .map(|(claim, bound)| claim.at(bound.replicas))
            .filter(|_| is_admitted);
        let fit = claim
            .zip(bound)
            .zip(demand)
            .and_then(|((claim, bound), demand)| {
                let room = i128::from(budget.available()) - (claimed - demand);
                room.max(0).checked_div(claim.at(bound.pods_each))
            });

        let exemption = target.exemption_from(
            &budget_exceeded::RULE.id,
            clock.now,
            clock.longest_exemptions.from_shared_limits,
        );
        let note = if !is_admitted {
            Some("not counted: the budget does not admit its namespace".into())
        } else if let Some(unresolved) = view.unresolved_claims(target, name).first() {
            Some(unresolved.to_string())
        } else if bound.is_none() {
            Some("no manifest tells how many pods it runs".into())
        } else {
            let overrides = claim.and_then(|claim| view.note_on_overrides(target, claim));
            let exempted =
                exemption.map(|until| format!("exempted until {}", until.strftime("%Y-%m-%d")));
            overrides
                .into_iter()
                .chain(exempted)
                .reduce(|first, second| format!("{first}; {second}"))
        };
        Some(Consumer {
            object: Reference::to_target(target),
            per_replica: claim.map(|claim| claim.per_replica),
            replicas: bound.map(|bound| bound.replicas),
            demand,
            max_replicas_that_fit: fit,
            source: claim.map_or_else(
                || format!("{amount}, on {}", declared_by.meta.id),
                |claim| source(view, target, claim),
            ),
            note,
        })
    }
}

/// `env.DB_POOL, on Deployment api; DB_POOL=20 in ConfigMap settings`
fn source<'a>(view: &View<'a>, target: &ScaleTarget<'a>, claim: Claim<'a>) -> String {
    let written = claim
        .bound_amount()
        .map_or("typed".into(), Amount::to_string);
    let mut source = format!("{written}, on {}", claim.declared_by.meta.id);
    for (variable, number) in view.numbers_in(target, claim) {
        source += &format!(
            "; {}={} in {}",
            variable.name, number.value, number.found.object.meta.id
        );
    }
    source
}

fn bar(percent: i128) -> String {
    let filled = percent.min(100) * BAR_WIDTH / 100;
    "█".repeat(filled as usize) + &"░".repeat((BAR_WIDTH - filled) as usize)
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_bar_keeps_its_width_and_is_full_when_overspent() {
        for (percent, filled) in [(0, 0), (61, 12), (100, 20), (i128::MAX, 20)] {
            let bar = super::bar(percent);
            assert_eq!(
                (bar.matches('█').count(), bar.chars().count()),
                (filled, 20)
            );
        }
    }
}
