//! How much of one DownstreamBudget one workload can use, and how much the other workloads leave it.

use std::cmp::Reverse;
use std::sync::Arc;

use crate::index::bound::Bound;
use crate::index::budget_total::BudgetTotal;
use crate::index::budgets::{Claim, ClaimedBy};
use crate::index::limits::{self, LimitUse};
use crate::index::numbers::Number;
use crate::index::{ScaleTarget, View};
use crate::model::Replicas;
use crate::model::amount::{Amount, Variable};
use crate::model::budget::Budget;
use crate::model::declarations::USES;
use crate::model::id::Id;
use crate::model::limit::LimitKind;
use crate::model::object::Object;
use crate::rules::prelude::*;

pub struct Consumer<'s, 'a> {
    pub target: &'s ScaleTarget<'a>,
    pub budget: Typed<'a, Budget>,
    pub claim: Claim<'a>,
    /// The most replicas that the target runs outside a rollout.
    pub bound: Bound<'a>,
    /// The demand of all the budget's consumers, including this one.
    pub total: Arc<BudgetTotal>,
    /// Those of the budget that it counts towards.
    pub limits: Vec<LimitUse>,
}

/// Why a claim cannot be compared with its budget.
#[derive(Debug, thiserror::Error)]
pub enum DemandUnknown {
    #[error("budget {0} was not found")]
    BudgetNotFound(Text),
    #[error("the manifests do not say how many pods {0} runs")]
    ReplicasUnknown(Id),
    #[error("{0}")]
    ClaimUnknown(String),
}

/// When a workload exceeds a budget.
#[derive(Clone, Copy)]
pub enum Exceeded {
    AtMaximum,
    InRollout,
}

/// The scale target as a consumer of the budget `name`. `None` if it claims none of it.
pub fn on<'s, 'a>(
    cx: &Context<'a>,
    target: &'s ScaleTarget<'a>,
    name: &Text,
) -> Result<Option<Consumer<'s, 'a>>, DemandUnknown> {
    let claim = match cx.view.claim(target, name) {
        Some(claim) if claim.per_replica > 0 => claim,
        _ => {
            return match cx.view.unknown_claim(target, name) {
                Some(unknown) => Err(DemandUnknown::ClaimUnknown(unknown.to_string())),
                None => Ok(None),
            };
        }
    };
    // A default would stand in for a value that the pods do have.
    if cx.environment.lacks_variables && claim.bound_amount().is_some() {
        return Err(DemandUnknown::ClaimUnknown(
            "the claim follows a variable, and none was saved".into(),
        ));
    }
    let Some(budget) = cx.view.budget(name) else {
        return Err(DemandUnknown::BudgetNotFound(name.clone()));
    };
    let Some(bound) = target.bound() else {
        return Err(DemandUnknown::ReplicasUnknown(target.id.clone()));
    };
    Ok(Some(Consumer {
        target,
        budget,
        claim,
        bound,
        total: cx.view.budget_total(name),
        limits: cx
            .view
            .limits_for(budget, &target.id, &cx.environment.reserved),
    }))
}

/// The scale target as a consumer of each budget that it uses. One that is not known is reported as unchecked.
pub fn all<'s, 'a>(
    cx: &Context<'a>,
    target: &'s ScaleTarget<'a>,
    reporter: &mut Reporter,
) -> Vec<Consumer<'s, 'a>> {
    let mut consumers = Vec::new();
    for name in cx.view.budgets_claimed(target) {
        match on(cx, target, name) {
            Ok(Some(consumer)) if consumer.bound.replicas > 0 => {
                // Another claim on the same budget may be larger.
                if let Some(unknown) = cx.view.unknown_claim(target, name) {
                    reporter.unchecked(unknown.to_string());
                }
                if let Some(note) = cx.view.note_on_overrides(target, consumer.claim) {
                    reporter.unchecked(note);
                }
                if target.id.namespace.is_empty() && !consumer.budget.shares.is_empty() {
                    reporter.unchecked(format!(
                        "it has no namespace, so none of the shares of {name} was applied"
                    ));
                }
                if cx.environment.lacks_other_namespaces {
                    reporter.unchecked(format!(
                        "the consumers of {name} in other namespaces could not be read"
                    ));
                }
                consumers.push(consumer);
            }
            Ok(_) => {}
            Err(reason) => reporter.unchecked(reason.to_string()),
        }
    }
    consumers
}

/// The field that sets a scale target's most replicas.
pub fn replicas_at(bound: Bound, label: impl Into<String>) -> FieldRef {
    FieldRef::new(bound.object, bound.pointer(), label)
}

/// Where a claim is declared: in the budget's entry for `consumer`, or in an annotation.
pub fn declared_at(
    amount: &Amount,
    declared_by: &Arc<Object>,
    consumer: &Id,
    label: String,
) -> FieldRef {
    let entry =
        Typed::<Budget>::of(declared_by).and_then(|budget| budget.spec().declared_for(consumer));
    let mut claims = entry.into_iter().flat_map(|entry| &entry.claims);
    let pointer = match claims.find(|claim| claim.amount.as_ref() == Ok(amount)) {
        Some(claim) => field::pointer(&claim.at),
        None => field::annotation(USES),
    };
    FieldRef::new(declared_by, pointer, label)
}

pub fn claim_at(claim: Claim, consumer: &Id) -> FieldRef {
    let label = format!("{} per replica", claim.per_replica);
    match claim.by {
        ClaimedBy::Amount(amount) => declared_at(amount, claim.declared_by, consumer, label),
        ClaimedBy::Removed => FieldRef::new(
            claim.declared_by,
            field::annotation(USES),
            label + ", until it was removed",
        ),
        ClaimedBy::Default | ClaimedBy::Pool => {
            let label = if claim.by == ClaimedBy::Pool {
                label + ", by its pool"
            } else {
                label
            };
            FieldRef::new(
                claim.declared_by,
                field::pointer("spec/defaultPerReplica"),
                label,
            )
        }
    }
}

impl<'a> Consumer<'_, 'a> {
    /// Whether the budget accepts claims from the target's namespace.
    pub fn is_admitted(&self) -> bool {
        self.budget.admits(&self.target.id.namespace)
    }

    /// What the target uses at its most replicas.
    pub fn own_demand(&self) -> i128 {
        self.claim.at(self.bound.replicas)
    }

    pub fn tightest(&self) -> &LimitUse {
        limits::tightest(&self.limits)
    }

    /// What the other consumers leave for its maximum. It is negative if they exceed a limit on their own.
    pub fn room(&self) -> i128 {
        self.tightest().room()
    }

    pub fn pods_that_fit(&self) -> Replicas {
        (self.room().max(0) / i128::from(self.claim.per_replica)) as Replicas
    }

    /// The most replicas that still fit with a rollout's extra pods on top.
    pub fn replicas_that_fit_a_rollout(&self) -> Replicas {
        // Each rollout strategy adds pods in its own way, so this is a binary search and not a formula.
        let pods = self.pods_that_fit();
        let mut fits = 0;
        let mut too_many = pods.saturating_add(1);
        while too_many - fits > 1 {
            let middle = fits + (too_many - fits) / 2;
            if self.target.peak(middle) <= pods {
                fits = middle;
            } else {
                too_many = middle;
            }
        }
        fits
    }

    /// `12 replicas x 20 connections = 240`.
    pub fn demand_text(&self, count: Replicas, noun: &str) -> String {
        format!(
            "{} x {} {} = {}",
            text::count(count, noun),
            self.claim.per_replica,
            self.budget.unit,
            self.claim.at(count)
        )
    }

    /// `api can open 240 connections, but orders-db allows 120`, with the other consumers' demand if they have any.
    pub fn exceeded_message(&self, on: &LimitUse, demand: i128, when: Exceeded) -> String {
        let (name, unit) = (&self.target.id.name, &self.budget.unit);
        let verb = if unit == "connections" { "open" } else { "use" };
        let mut message = format!("{name} can {verb} {demand} {unit}");
        if let Exceeded::InRollout = when {
            message += " during a rollout";
        }
        let others = on.others;
        if !on.counts_the_maximum {
            message += " at its minimum";
        }
        if others != 0 {
            message += &match &on.limit.kind {
                LimitKind::Whole => format!(" and other consumers {others}"),
                LimitKind::Share(_) => format!(" and others in its share {others}"),
                LimitKind::Peak(_) if on.counts_the_maximum => {
                    format!(" and other consumers {others} at their minimums")
                }
                LimitKind::Peak(other) => format!(
                    " and other consumers {others} when {} is at its maximum",
                    other.path()
                ),
            };
            let at_least = if self.total.unknown > 0 {
                "at least "
            } else {
                ""
            };
            message += &format!(", {at_least}{} in all", demand.saturating_add(others));
        }
        message
            + &format!(
                ", but {} allows {}",
                self.budget.id().name,
                self.capacity_text(on)
            )
    }

    fn capacity_text(&self, on: &LimitUse) -> String {
        let (budget, capacity) = (self.budget, on.capacity);
        match (&on.limit.kind, budget.arithmetic()) {
            (LimitKind::Share(namespaces), _) => {
                format!("{capacity} to the share of {}", namespaces.join(", "))
            }
            (LimitKind::Peak(_), _) if budget.reserved > 0 => {
                format!(
                    "{capacity} at one time ({} less {} reserved)",
                    budget.capacity, budget.reserved
                )
            }
            (LimitKind::Peak(_), _) => format!("{capacity} at one time"),
            (LimitKind::Whole, Some(arithmetic)) => format!("{capacity} ({arithmetic})"),
            (LimitKind::Whole, None) => capacity.to_string(),
        }
    }

    pub fn claim_at(&self) -> FieldRef {
        claim_at(self.claim, &self.target.id)
    }

    /// The fields that set the variables that the claim follows, the largest value first.
    pub fn variables_at(&self, view: &View<'a>) -> Vec<FieldRef> {
        if self.claim.by == ClaimedBy::Pool
            && let Some(pool) = view.only_pool(self.target)
        {
            let label = format!("a pool of {}", pool.size);
            return vec![FieldRef::new(
                pool.found.object,
                pool.found.pointer(),
                label,
            )];
        }
        let mut numbers = view.numbers_in(self.target, self.claim);
        numbers.sort_by_key(|(_, number)| Reverse(number.value));
        let field_of = |(variable, number): (&Variable, Number)| {
            let label = format!("{} is {}", variable.name, number.value);
            FieldRef::new(number.found.object, number.found.pointer(), label)
        };
        numbers.into_iter().map(field_of).collect()
    }

    /// What the field that sets the most replicas may be, for there to be at most `pods`.
    pub fn count_for(&self, pods: Replicas) -> Replicas {
        pods / self.bound.pods_each
    }

    pub fn capacity_at(&self, on: &LimitUse) -> FieldRef {
        let share = match &on.limit.kind {
            LimitKind::Share(namespaces) => self.budget.spec().share(namespaces),
            _ => None,
        };
        let pointer = match share {
            Some((position, _)) => field::pointer(&format!("spec/shares/{position}/capacity")),
            None => field::pointer("spec/capacity"),
        };
        FieldRef::new(self.budget.object, pointer, "declared here")
    }
}
