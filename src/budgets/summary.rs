//! Each budget with its consumers: what they claim, where that comes from, and how far they may grow.

use std::cmp::Reverse;
use std::io::{self, Write};

use jiff::Timestamp;
use serde::Serialize;

use super::table;
use crate::engine::Checker;
use crate::index::budgets::{Claim, ClaimedBy};
use crate::index::limits::tightest;
use crate::index::reserved::Reserved;
use crate::index::{ScaleTarget, View};
use crate::model::Replicas;
use crate::model::amount::Amount;
use crate::model::budget::{self, Budget};
use crate::model::id::Id;
use crate::model::measure::{Measure, Measured, Measurements};
use crate::model::object::Typed;
use crate::model::reference::Reference;
use crate::rules::checks::budget_exceeded;
use crate::rules::settings::LongestExemptions;
use crate::text::{Text, one_line};

const BAR_WIDTH: i128 = 20;

#[derive(PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Summary {
    pub name: Text,
    /// The root, group or destination whose consumers these are. `None` for plain files and a live cluster.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cluster: Option<Text>,
    pub capacity: i64,
    pub reserved: i64,
    #[serde(skip)]
    pub available: i128,
    pub unit: Text,
    pub overcommit: f64,
    pub limit_scaling: bool,
    /// What is available, times the overcommit.
    #[serde(skip)]
    pub claimable: i128,
    #[serde(skip)]
    arithmetic: Option<String>,
    pub claimed: i128,
    /// Whether `claimed` leaves out pods or a claim that no manifest tells.
    #[serde(rename = "claimedIsPartial")]
    pub is_partial: bool,
    pub in_use: i128,
    /// Only with an overcommit.
    #[serde(skip_serializing_if = "Option::is_none")]
    peak: Option<Peak>,
    shares: Vec<Share>,
    pub consumers: Vec<Consumer>,
    /// The workloads that `match` finds, and that have no claim.
    pub uncounted: Vec<Reference>,
    #[serde(skip)]
    pub measure: Option<Box<Measure>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub measured: Option<Measured>,
    /// Why it could not be measured.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub not_measured: Option<String>,
}

/// The most that one consumer at its maximum comes to, beside all others at their minimums.
#[derive(PartialEq, Serialize)]
struct Peak {
    object: Reference,
    claimed: i128,
}

#[derive(PartialEq, Serialize)]
struct Share {
    namespaces: Vec<Text>,
    capacity: i64,
    claimed: i128,
}

/// A line below the consumers.
pub struct Remark {
    pub text: String,
    pub is_a_problem: bool,
}

/// A number is null where no manifest tells it, and `note` then says why.
#[derive(PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Consumer {
    #[serde(skip)]
    pub id: Id,
    pub object: Reference,
    #[serde(skip)]
    pub hpa: Option<Id>,
    pub per_replica: Option<i64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub measured_per_replica: Option<i64>,
    pub replicas: Option<Replicas>,
    pub demand: Option<i128>,
    pub in_use: Option<i128>,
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

impl Summary {
    pub fn of(view: &View, budget: Typed<Budget>, clock: Clock) -> Summary {
        let name = &budget.id().name;
        let total = view.budget_total(name);
        let of_one = |id: Id| Consumer::of(view, &view.scale_target(&id), budget, clock);
        let mut consumers: Vec<_> = view
            .consumers(name)
            .into_iter()
            .filter_map(of_one)
            .collect();
        consumers.sort_by_key(|consumer| Reverse(consumer.demand));
        let peak_of = |(id, spread): &(Id, i128)| Peak {
            object: view.scale_target(id).reference(),
            claimed: total.sum.least.saturating_add(*spread),
        };
        let share_of = |(position, share): (usize, &budget::Share)| Share {
            namespaces: share.namespaces.clone(),
            capacity: share.capacity,
            claimed: total.of_share(position),
        };
        Summary {
            name: name.clone(),
            cluster: None,
            capacity: budget.capacity,
            reserved: budget.reserved,
            available: budget.available().into(),
            unit: budget.unit.clone(),
            overcommit: budget.overcommit,
            limit_scaling: budget.limit_scaling,
            claimable: budget.claimable(),
            arithmetic: budget.arithmetic(),
            claimed: total.sum.most,
            is_partial: total.unknown > 0,
            in_use: total.sum.in_use,
            peak: if budget.is_overcommitted() {
                total.widest.0.first().map(peak_of)
            } else {
                None
            },
            shares: budget.shares.iter().enumerate().map(share_of).collect(),
            consumers,
            uncounted: uncounted(view, budget),
            measure: budget.measure.clone(),
            measured: None,
            not_measured: None,
        }
    }

    pub fn add_measurement(&mut self, measurements: &Measurements) {
        let Some(measurement) = measurements.get(&self.name) else {
            return;
        };
        self.measured = measurement.server.clone().ok();
        self.not_measured = measurement.server.clone().err();
        for consumer in &mut self.consumers {
            consumer.measured_per_replica = measurement.pools.get(&consumer.id).copied();
        }
    }

    /// Whether any of its limits is exceeded.
    pub fn is_overspent(&self) -> bool {
        self.claimed > self.claimable
            || self
                .peak
                .as_ref()
                .is_some_and(|peak| peak.claimed > self.available)
            || self
                .shares
                .iter()
                .any(|share| share.claimed > share.capacity.into())
    }

    /// `240 of 120 connections claimed (125 less 5 reserved), overspent by 120`
    fn amounts(&self, claimed: i128, capacity: i128, arithmetic: Option<&str>) -> String {
        let at_least = if self.is_partial { "at least " } else { "" };
        let mut text = format!("{at_least}{claimed} of {capacity} {} claimed", self.unit);
        if let Some(arithmetic) = arithmetic {
            text += &format!(" ({arithmetic})");
        }
        if claimed > capacity {
            text += &format!(", overspent by {at_least}{}", claimed - capacity);
        }
        text
    }

    pub fn heading(&self) -> String {
        let place = self.cluster.as_ref().map(|name| format!(" in {name}"));
        format!(
            "{}{}: {}",
            self.name,
            place.unwrap_or_default(),
            self.amounts(self.claimed, self.claimable, self.arithmetic.as_deref())
        )
    }

    pub fn remarks(&self) -> Vec<Remark> {
        let mut remarks = Vec::new();
        let mut add = |text, is_a_problem| remarks.push(Remark { text, is_a_problem });
        let (in_use, available) = (self.in_use, self.available);
        if !self.consumers.is_empty() {
            let held = if self.limit_scaling {
                " Scale-ups are cut to what fits."
            } else {
                ""
            };
            add(
                format!("In use, by spec.replicas: {in_use} of {available}.{held}"),
                in_use > available,
            );
        }
        if self.overcommit > 1.0 && !self.limit_scaling {
            add(
                format!(
                    "It is overcommitted and has no limitScaling, so nothing keeps its use within {available}."
                ),
                true,
            );
        }
        if let Some(Peak { object, claimed }) = &self.peak {
            let amounts = self.amounts(*claimed, available, None);
            add(
                format!(
                    "With {object} at its maximum and all others at their minimums: {amounts}."
                ),
                *claimed > available,
            );
        }
        for Share {
            namespaces,
            capacity,
            claimed,
        } in &self.shares
        {
            let capacity = i128::from(*capacity);
            add(
                format!(
                    "The share of {}: {}.",
                    namespaces.join(", "),
                    self.amounts(*claimed, capacity, None)
                ),
                *claimed > capacity,
            );
        }
        for object in &self.uncounted {
            add(
                format!("{object} connects to it, but has no claim and is not counted."),
                true,
            );
        }
        remarks.extend(self.remarks_on_measurements());
        remarks
    }

    fn remarks_on_measurements(&self) -> Vec<Remark> {
        let mut remarks = Vec::new();
        let mut add = |text, is_a_problem| remarks.push(Remark { text, is_a_problem });
        if let Some(why) = &self.not_measured {
            add(format!("Not measured: {why}."), true);
        }
        if let Some(measured) = &self.measured {
            let Measured {
                limit,
                peak_used,
                peak_explained,
                unexplained,
                ..
            } = measured;
            add(
                format!(
                    "Measured: the server allows {limit}. Its use peaked at {peak_used}, and the claims account for up to {peak_explained}."
                ),
                false,
            );
            let is_too_large = measured.is_below(self.capacity, self.reserved);
            if is_too_large {
                add(
                    format!(
                        "The capacity of {} is more than the server allows.",
                        self.capacity
                    ),
                    true,
                );
            }
            if *unexplained > 0 {
                add(
                    format!("Its use stayed {unexplained} above what the claims account for."),
                    true,
                );
            }
            // It would rest on claims or a capacity that are wrong.
            if let Some(times) = measured
                .safe_overcommit
                .filter(|_| *unexplained == 0 && !is_too_large)
            {
                add(
                    format!(
                        "By the highest use at any one time, an overcommit of {times} would have been safe."
                    ),
                    false,
                );
            }
        }
        for consumer in &self.consumers {
            if let Some((pool, claim)) = consumer.measured_per_replica.zip(consumer.per_replica) {
                add(
                    format!(
                        "{} claims {claim}, and its pods have a pool of {pool}.",
                        consumer.object
                    ),
                    pool > claim,
                );
            }
        }
        remarks
    }

    pub fn write(&self, with_bars: bool, out: &mut dyn Write) -> io::Result<()> {
        writeln!(out, "{}", one_line(&self.heading()))?;
        if self.consumers.is_empty() {
            writeln!(out, "No workload claims it.")?;
        } else {
            self.write_consumers(with_bars, out)?;
        }
        self.remarks()
            .iter()
            .try_for_each(|remark| writeln!(out, "{}", one_line(&remark.text)))
    }

    fn write_consumers(&self, with_bars: bool, out: &mut dyn Write) -> io::Result<()> {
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
        clock: Clock,
    ) -> Option<Consumer> {
        let name = &budget.id().name;
        let claim = view.claim(target, name);
        let source = match claim {
            Some(claim) => source(view, target, claim),
            None => {
                let (amount, declared_by) = target.amounts_claimed(view, name).next()?;
                format!("{amount}, on {}", declared_by.meta.id)
            }
        };
        let bound = target.bound();
        let is_admitted = budget.admits(&target.id.namespace);
        let counted = if is_admitted { claim.zip(bound) } else { None };
        let fit = counted.and_then(|(claim, bound)| {
            let limits = view.limits_for(budget, &target.id, &Reserved::default());
            tightest(&limits)
                .room()
                .max(0)
                .checked_div(claim.at(bound.pods_each))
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
            id: target.id.clone(),
            object: target.reference(),
            hpa: target.autoscalers.first().map(|it| it.hpa_id(it.id())),
            per_replica: claim.map(|claim| claim.per_replica),
            measured_per_replica: None,
            replicas: bound.map(|bound| bound.replicas),
            demand: counted.map(|(claim, bound)| claim.at(bound.replicas)),
            in_use: counted.map(|(claim, bound)| claim.at(target.replicas_in_use(bound))),
            max_replicas_that_fit: fit,
            source,
            note,
        })
    }
}

/// `env.DB_POOL, on Deployment api; DB_POOL=20 in ConfigMap settings`
fn source<'a>(view: &View<'a>, target: &ScaleTarget<'a>, claim: Claim<'a>) -> String {
    let written = match (claim.by, view.only_pool(target)) {
        (ClaimedBy::Pool, Some(pool)) => {
            return format!(
                "its pool; {}={} in {}",
                pool.name, pool.size, pool.found.object.meta.id
            );
        }
        (ClaimedBy::Default, _) => "defaultPerReplica".into(),
        _ => claim
            .bound_amount()
            .map_or("typed".into(), Amount::to_string),
    };
    let mut source = format!("{written}, on {}", claim.declared_by.meta.id);
    for (variable, number) in view.numbers_in(target, claim) {
        source += &format!(
            "; {}={} in {}",
            variable.name, number.value, number.found.object.meta.id
        );
    }
    source
}

fn uncounted(view: &View, budget: Typed<Budget>) -> Vec<Reference> {
    if !budget.has_match() {
        return Vec::new();
    }
    let mut targets = view.all_scale_targets();
    targets.retain(|target| view.link_without_claim(budget, target).is_some());
    targets.iter().map(ScaleTarget::reference).collect()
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
