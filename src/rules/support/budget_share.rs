//! One consumer's share of one DownstreamBudget, as the two budget rules see it.

use std::sync::Arc;

use crate::index::ScaleTarget;
use crate::index::budgets::Claim;
use crate::index::totals::BudgetTotal;
use crate::model::Replicas;
use crate::model::budget::Budget;
use crate::model::declarations::USES;
use crate::rules::prelude::*;

pub struct BudgetShare<'s, 'a> {
    pub target: &'s ScaleTarget<'a>,
    pub budget: Typed<'a, Budget>,
    pub claim: Claim<'a>,
    pub replicas: Replicas,
    pub total: Arc<BudgetTotal>,
    /// Reserved for other writes that are not known to be stored.
    pub held: i128,
}

/// The scale target's claim on the budget `name`, or why it cannot be counted. `None` if it claims nothing.
pub fn on<'s, 'a>(
    cx: &Context<'a>,
    target: &'s ScaleTarget<'a>,
    name: &Text,
) -> Option<Result<BudgetShare<'s, 'a>, String>> {
    let claim = cx
        .view
        .claim(target, name)
        .filter(|claim| claim.per_replica > 0)?;
    Some(match (cx.view.budget(name), target.most_replicas()) {
        (Some(budget), Some(replicas)) => Ok(BudgetShare {
            target,
            budget,
            claim,
            replicas,
            total: cx.view.budget_total(name),
            held: cx.view.held(name, &cx.environment.pending),
        }),
        (None, _) => Err(format!("budget {name} was not found")),
        (_, None) => Err(format!(
            "no manifest tells how many pods {} runs",
            target.id
        )),
    })
}

/// All the scale target's claims. One that cannot be counted is unchecked.
pub fn of<'s, 'a>(
    cx: &Context<'a>,
    target: &'s ScaleTarget<'a>,
    reporter: &mut Reporter,
) -> Vec<BudgetShare<'s, 'a>> {
    let counted = cx
        .view
        .budgets_claimed(target)
        .into_iter()
        .filter_map(|name| {
            on(cx, target, name)?
                .map_err(|reason| reporter.unchecked(reason))
                .ok()
        });
    counted.filter(|share| share.replicas > 0).collect()
}

/// The field that sets the scale target's most replicas, with its name.
pub fn replicas_at(
    target: &ScaleTarget,
    label: impl Into<String>,
) -> Option<(FieldRef, &'static str)> {
    target.bound().map(|bound| {
        (
            FieldRef::new(bound.object, bound.field.pointer(), label),
            bound.field.name(),
        )
    })
}

impl BudgetShare<'_, '_> {
    pub fn own(&self) -> i128 {
        self.claim.at(self.replicas)
    }

    pub fn others(&self) -> i128 {
        self.total.demand - self.own() + self.held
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
            if self.target.peak(middle) <= pods {
                fits = middle
            } else {
                too_many = middle
            }
        }
        fits
    }

    /// `12 replicas x 20 connections = 240`.
    pub fn product(&self, count: Replicas, noun: &str) -> String {
        format!(
            "{} x {} {} = {}",
            text::count(count, noun),
            self.claim.per_replica,
            self.budget.unit,
            self.claim.at(count)
        )
    }

    /// `api can open 240 connections, but orders-db allows 120`, with the other consumers' part where there is one.
    pub fn overspent(&self, own: i128, when: &str) -> String {
        let (budget, unit) = (self.budget, &self.budget.unit);
        let verb = if unit == "connections" { "open" } else { "use" };
        let others = match self.others() {
            0 => String::new(),
            others => format!(" and other consumers {others}, {} in all", own + others),
        };
        let reserved = if budget.reserved > 0 {
            format!(" ({} less {} reserved)", budget.capacity, budget.reserved)
        } else {
            String::new()
        };
        format!(
            "{} can {verb} {own} {unit}{when}{others}, but {} allows {}{reserved}",
            self.target.id.name,
            budget.id().name,
            budget.available()
        )
    }

    pub fn claim_at(&self) -> FieldRef {
        let pointer = match self
            .budget
            .declared_for(&self.target.id)
            .filter(|_| Arc::ptr_eq(self.claim.declared_by, self.budget.object))
        {
            Some(declared) => {
                field::pointer(&format!("spec/consumers/{}/perReplica", declared.index))
            }
            None => field::annotation(USES),
        };
        FieldRef::new(
            self.claim.declared_by,
            pointer,
            format!("{} a replica", self.claim.per_replica),
        )
    }

    pub fn fields(&self) -> [FieldRef; 2] {
        [
            self.claim_at(),
            FieldRef::new(
                self.budget.object,
                field::pointer("spec/capacity"),
                "declared here",
            ),
        ]
    }
}
