//! What to change so that a metric suits the observed usage, without causing another fault.

use super::evidence::Evidence;
use super::target_range;
use crate::hpa::ratio::ratio;
use crate::model::autoscaler::Target;
use crate::model::quantity::Milli;
use crate::rules::prelude::*;

/// Advice keeps a little distance from an exact threshold, so that rounding cannot undo it.
const MARGIN: f64 = 1.02;
/// Memory counts as flat if its 95th percentile is no more than this many times its 5th.
const FLAT: f64 = 1.1;

impl Evidence<'_> {
    /// Whether a pod's memory hardly moves. It is then no demand, since neither load nor more pods change it.
    pub fn is_flat_memory(&self) -> bool {
        let per_pod = self.series.per_pod;
        self.metric.resource == "memory" && per_pod.p95.0 as f64 <= per_pod.p5.0 as f64 * FLAT
    }

    pub fn advice_to_drop_the_metric(&self) -> String {
        let reason = "adding pods does not lower this use of memory";
        if self.autoscaler.metrics.len() > 1 {
            format!("{reason}: drop the memory metric")
        } else {
            format!(
                "{reason}: drop the memory metric, and scale on one that follows the load, such as CPU with a CPU request"
            )
        }
    }

    /// The least that a pod must use on target for the peak to fit the maximum, and for quiet times to leave it.
    pub fn least_that_settles(&self, cx: &Context) -> f64 {
        let max = self.autoscaler.max.max(1) as f64;
        let for_the_peak = self.series.total.p99.0 as f64 / max;
        if self.autoscaler.min.max(1) >= self.autoscaler.max {
            return for_the_peak;
        }
        let below_tolerance = max * (1.0 - cx.tolerance(&self.autoscaler).down) / MARGIN;
        let quiet_replicas = below_tolerance.min(max - 1.0).max(1.0);
        for_the_peak.max(self.series.total.p5.0 as f64 / quiet_replicas)
    }

    /// Changes to the request or the target, any one of which puts a pod that uses `per_pod` on target.
    pub fn remedies_for(&self, cx: &Context, per_pod: f64) -> Vec<String> {
        let passing = (1.0 + cx.tolerance(&self.autoscaler).up) * MARGIN;
        let (Some(request), Some(percent)) = (self.request, self.metric.percent()) else {
            let target = round_up(per_pod);
            let limit = self.limit_of_at_least(target.0 as f64 * passing);
            return vec![format!("target {}{limit}", self.show(target))];
        };
        let range = target_range::range(cx);
        let new_request = round_up(per_pod * 100.0 / percent as f64);
        // The controller rounds the utilization down to a whole percentage.
        let limit_percent = (percent as f64 * passing).ceil().max(100.0);
        let needed = new_request.0 as f64 * limit_percent / 100.0;
        let limit = match self.limit {
            // Such a target is in range only as a share of the limit, so the limit must move with the request.
            Some(limit) if percent > *range.end() => {
                let in_step = limit.0 as f64 * new_request.0 as f64 / request.0 as f64;
                format!(
                    " with a limit of {}",
                    self.show(round_up(in_step.max(needed)))
                )
            }
            _ => self.limit_of_at_least(needed),
        };
        let in_all = if self.requests_at.len() > 1 {
            " in all"
        } else {
            ""
        };
        let mut remedies = vec![format!("request {}{in_all}{limit}", self.show(new_request))];

        let new_target = (per_pod * 100.0 / request.0 as f64).ceil() as i64;
        let is_reachable = self.limit.is_none_or(|limit| {
            ratio(Target::Utilization(new_target), limit, self.request)
                .is_some_and(|ratio| cx.tolerance(&self.autoscaler).scales_up(ratio))
        });
        if range.contains(&new_target) && is_reachable {
            remedies.push(format!("target {new_target}%"));
        }
        remedies
    }

    /// The words that ask for a higher limit. Empty if there is none, or it is high enough.
    fn limit_of_at_least(&self, needed: f64) -> String {
        let needed = round_up(needed);
        match self.limit {
            Some(limit) if limit < needed => format!(" with a limit of {}", self.show(needed)),
            _ => String::new(),
        }
    }
}

/// Never zero, which is valid neither as a request to divide by nor as a target.
fn round_up(amount: f64) -> Milli {
    Milli(amount.ceil().max(1.0) as i64)
}
