//! Decides whether a higher maximum would help, and how high the budgets let it go.

use super::calculation::Calculation;
use super::decision::{Action, Decision};
use super::metric;
use super::pod_health::{self, CpuShare};
use super::proposal::MetricProposal;
use super::state::AutoscalerState;
use crate::model::Replicas;
use crate::rules::support::consumer;
use crate::rules::support::replica_limits::most_allowed;
use crate::simulate::metric::SimulatedMetric;

/// The metric that asks for the most. Without the pods, that goes by the readings in the status.
fn highest<'c>(
    state: &AutoscalerState,
    calculation: &'c Calculation,
) -> Option<(&'c MetricProposal, Replicas)> {
    if let Some(wanted) = calculation.wanted {
        return Some((calculation.metrics.iter().find(|it| it.wins)?, wanted));
    }
    let is_usable = state.status.has_reason("TooManyReplicas") && state.forbidden().is_empty();
    let proposals = calculation
        .metrics
        .iter()
        .filter(|it| is_usable && it.unchecked)
        .filter_map(|it| {
            let ratio = it.reported? as f64 / metric::target_reading(&it.metric).max(1) as f64;
            Some((
                it,
                (ratio * state.current_replicas as f64).ceil() as Replicas,
            ))
        });
    proposals.max_by_key(|(_, wanted)| *wanted)
}

/// Each new pod would hold as much memory as the others, and so lower nothing.
pub fn memory_of_idle_pods(state: &AutoscalerState, calculation: &Calculation) -> Option<String> {
    let (winner, wanted) = highest(state, calculation)?;
    let holds_pods = metric::name(&winner.metric) == "memory"
        && wanted >= state.current_replicas
        && wanted > state.hpa.min;
    let share = CpuShare::of(state).filter(|share| holds_pods && share.is_idle())?;
    Some(format!(
        "memory asks for {wanted} replicas while {share}: idle pods hold that memory, and more of them would too"
    ))
}

pub fn at_the_maximum(state: &AutoscalerState, calculation: &Calculation) -> Option<Decision> {
    let (winner, wanted) =
        highest(state, calculation).filter(|(_, wanted)| *wanted > state.hpa.max)?;
    let max = state.hpa.max;
    let mut evidence = vec![format!(
        "the metrics ask for {wanted} replicas, and the maximum is {max}"
    )];
    // One reading is no basis for a bound, unless it is so high that the observed peak is out of date.
    let tolerance = 1.0 + state.cx.tolerance(&state.hpa).up;
    let observed = for_the_observed_peak(state, winner)
        .filter(|needed| *needed > max && wanted as f64 <= *needed as f64 * tolerance);
    evidence.extend(observed.map(|needed| format!("the observed peak needs {needed}")));
    let wanted = observed.unwrap_or(wanted);
    let decision = |action, advice: &str| Some(Decision::new(action, advice, &evidence));
    if metric::name(&winner.metric) == "memory" && CpuShare::of(state).is_none() {
        return decision(
            Action::CannotTell,
            "check that the pods are busy before you raise the maximum: more pods do not lower the memory that idle ones hold",
        );
    }
    if state.pods.is_empty()
        && pod_health::running(state).is_some_and(|running| running < state.current_replicas)
    {
        return decision(
            Action::CannotTell,
            "some replicas are not ready: export the pods, to see whether they crash",
        );
    }
    match allowed(state) {
        Err(budget) => decision(
            Action::CannotTell,
            &format!(
                "ask the owner of {budget} whether it can take {wanted} replicas: you cannot see all the workloads that use it"
            ),
        ),
        Ok(None) => decision(
            Action::RaiseBound,
            &format!(
                "raise the maximum to {wanted}, if its dependencies can take it: no budget is declared"
            ),
        ),
        Ok(Some(allowed)) if allowed > max => decision(
            Action::RaiseBound,
            &format!(
                "raise the maximum to {}, which the declared budget has room for",
                wanted.min(allowed)
            ),
        ),
        Ok(Some(_)) => decision(
            Action::RecalibrateRequests,
            "give each pod a larger request: the declared budget has no room for more replicas",
        ),
    }
}

fn for_the_observed_peak(state: &AutoscalerState, proposal: &MetricProposal) -> Option<Replicas> {
    let usage = state.cx.view.usage_of(&state.resolved.target).pop()?;
    let metric = SimulatedMetric::new(0, &proposal.metric, None, &state.resolved, Some(&usage));
    Some(metric.observed?.total.maximum(metric.at_target))
}

/// The most replicas that fit. A budget's status counts the consumers that are not available. The error is a budget whose room is unknown.
fn allowed(state: &AutoscalerState) -> Result<Option<Replicas>, String> {
    let (cx, target) = (state.cx, &state.resolved.target);
    let mut allowed = most_allowed(cx, target);
    for name in cx.view.budgets_claimed(target) {
        let Some(consumer) = consumer::on(cx, target, name).map_err(|_| name.to_string())? else {
            continue;
        };
        let documents = state.bundle.documents.iter();
        let mut budgets = documents.filter(|it| {
            it.get("kind").to_text() == consumer.budget.id().kind
                && super::bundle::name_of(it) == name
        });
        let claimed = budgets.find_map(|it| it.at(&["status", "claimed"]).int().ok()?);
        // Nothing says how much of a share is taken.
        if cx.environment.lacks_other_namespaces
            && (claimed.is_none() || !consumer.budget.shares.is_empty())
        {
            return Err(name.to_string());
        }
        let unseen = (i128::from(claimed.unwrap_or(0)) - consumer.total.sum.most).max(0);
        let fit = (consumer.room() - unseen).max(0) / i128::from(consumer.claim.per_replica);
        allowed = allowed.map(|allowed| allowed.min(fit as Replicas));
    }
    Ok(allowed)
}
