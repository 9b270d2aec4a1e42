//! How far the budgets with `limitScaling` let a consumer scale up now. The webhook, `simulate` and `diagnose` all go by this.

use super::checks::budget_exceeded;
use super::prelude::*;
use super::support::consumer::{self, Consumer};
use crate::index::ScaleTarget;
use crate::model::Replicas;

/// That of the Event which the webhook creates on a workload that it holds back.
pub const EVENT_REASON: &str = "ScaleUpLimited";
const MOST_HOLDERS_NAMED: usize = 3;

#[derive(Clone, Debug)]
pub struct ScalingLimit {
    pub budget: Text,
    /// Never fewer than the consumer's minimum, or than one.
    pub pods: Replicas,
    /// `others use 160 of its 200 connections (shop/web has 120, shop/worker has 40)`
    pub holders: String,
}

/// The lowest. `None` if no budget limits the scaling of `target`, or if it is exempted.
pub fn of<'a>(cx: &Context<'a>, target: &ScaleTarget<'a>) -> Option<ScalingLimit> {
    let rule = &budget_exceeded::RULE.id;
    let longest = cx.settings.longest_exemptions.from_shared_limits;
    if cx.settings.rule(rule).exemptable
        && target
            .exemption_from(rule, cx.environment.now, longest)
            .is_some()
    {
        return None;
    }
    let names = cx.view.budgets_claimed(target).into_iter();
    let consumers = names.filter_map(|name| consumer::on(cx, target, name).ok()?);
    consumers
        .filter(|consumer| consumer.budget.limit_scaling && consumer.is_admitted())
        .map(|consumer| on_one_budget(cx, &consumer))
        .min_by_key(|limit| limit.pods)
}

fn on_one_budget(cx: &Context, consumer: &Consumer) -> ScalingLimit {
    let Consumer {
        target,
        budget,
        claim,
        bound,
        total,
        ..
    } = consumer;
    let name = &budget.id().name;
    let stored = total.sum.in_use - claim.at(target.replicas_in_use(*bound));
    let growths = cx.environment.reserved.on_budget(name);
    let others = growths
        .values()
        .map(|growth| growth.in_use)
        .fold(stored, i128::saturating_add);
    let room = (i128::from(budget.available()) - others).max(0);
    let fit = (room / i128::from(claim.per_replica)) as Replicas;

    let mut holders = format!(
        "others use {others} of its {} {}",
        budget.available(),
        budget.unit
    );
    let busiest = total
        .busiest
        .apart_from(&target.id)
        .filter(|(_, in_use)| *in_use > 0);
    let mut named: Vec<_> = busiest
        .take(MOST_HOLDERS_NAMED)
        .map(|(id, in_use)| format!("{} has {in_use}", id.path()))
        .collect();
    if others > stored {
        named.push(format!("{} were granted just now", others - stored));
    }
    if !named.is_empty() {
        holders += &format!(" ({})", named.join(", "));
    }
    ScalingLimit {
        budget: name.clone(),
        pods: fit.max(target.fewest_in_use(*bound)),
        holders,
    }
}

impl ScalingLimit {
    /// Says that a workload which asks for more stays at `replicas`.
    pub fn holding_at(&self, replicas: Replicas) -> String {
        format!(
            "{} {} since {}",
            self.budget,
            holds_it_at(replicas),
            self.holders
        )
    }
}

pub fn holds_it_at(replicas: Replicas) -> String {
    format!("holds it at {},", text::count(replicas, "replica"))
}
