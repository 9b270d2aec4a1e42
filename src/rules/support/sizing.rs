//! The bounds that a workload's total demand calls for. The usage rules, `diagnose` and `simulate` all take their numbers from here.
//!
//! It goes by the total, since an HPA holds the usage of each pod steady whatever the demand.

use crate::index::{ScaleTarget, SelectorOf, View};
use crate::model::Replicas;
use crate::model::namespace::DisruptionBudget;
use crate::model::object::Typed;
use crate::model::usage::Percentiles;

/// One pod has no spare.
const LEAST_MINIMUM: Replicas = 2;

/// In the metric's milli-units, for all pods together.
#[derive(Clone, Copy, Debug)]
pub struct Demand {
    pub quiet: f64,
    pub peak: f64,
}

impl Demand {
    pub fn of(total: Percentiles) -> Demand {
        Demand {
            quiet: total.p5.0 as f64,
            peak: total.p99.0 as f64,
        }
    }

    /// The replicas that carry the peak. `at_target` is what one pod carries on target.
    pub fn maximum(self, at_target: f64) -> Replicas {
        (self.peak / at_target).ceil() as Replicas
    }

    /// The replicas that carry the quiet hours, and that still let a node be drained. `None` unless that is below `min`.
    pub fn lower_minimum<'a>(
        self,
        at_target: f64,
        min: Replicas,
        view: &View<'a>,
        target: &ScaleTarget<'a>,
    ) -> Option<Replicas> {
        let labels = target.template().map(|(_, pod)| &pod.labels);
        let selecting = labels.map(|labels| {
            view.selecting(SelectorOf::DisruptionBudget, &target.id.namespace, labels)
        });
        let budgets: Vec<_> = selecting
            .into_iter()
            .flatten()
            .filter_map(Typed::<DisruptionBudget>::of)
            .collect();
        let least = ((self.quiet / at_target).ceil() as Replicas).max(LEAST_MINIMUM);
        let keeps_drains_going = |replicas: &Replicas| {
            budgets
                .iter()
                .all(|it| it.allows_eviction(*replicas) || !it.allows_eviction(min))
        };
        (least..min).take(10_000).find(keeps_drains_going)
    }
}
