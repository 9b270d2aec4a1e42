//! The autoscaler that is simulated, among the objects around it. It answers what a tuning would do to its pods and to the rules.

use std::collections::BTreeSet;

use super::tuning::{Tunable, Tuning};
use super::workload::{Options, SimulatedWorkload};
use crate::engine::Checker;
use crate::index::View;
use crate::model::Replicas;
use crate::model::autoscaler::Autoscaler;
use crate::model::object::Typed;
use crate::policy::baseline::KnownFindings;
use crate::rules::checks::{budget_exceeded, quota_exceeded};
use crate::rules::context::Context;
use crate::rules::finding::{Finding, Severity};
use crate::rules::settings::Settings;
use crate::rules::support::replica_limits::most_allowed;
use crate::rules::support::sizing::Demand;

pub struct Subject<'a> {
    checker: Checker<'a>,
    view: &'a View<'a>,
    settings: &'a Settings,
    pub tunable: Tunable<'a>,
    /// As the manifests have it.
    pub workload: SimulatedWorkload,
    known: KnownFindings,
}

impl<'a> Subject<'a> {
    /// `autoscaler` must have a metric.
    pub fn new(
        checker: Checker<'a>,
        view: &'a View<'a>,
        autoscaler: Typed<'a, Autoscaler>,
        settings: &'a Settings,
        options: Options,
    ) -> Self {
        let cx = Context {
            view,
            environment: checker.environment,
            settings,
        };
        let workload = SimulatedWorkload::new(&cx, autoscaler, options);
        let mut subject = Subject {
            checker,
            view,
            settings,
            tunable: Tunable::of(
                autoscaler,
                &cx.resolve(&autoscaler.target),
                workload.main_metric().position,
            ),
            workload,
            known: KnownFindings::default(),
        };
        // Some findings are hidden only while it cannot scale. To let it scale does not cause them.
        let able_to_scale = Tuning {
            max: (autoscaler.min >= autoscaler.max).then_some(autoscaler.min + 1),
            ..Tuning::default()
        };
        let mut findings = subject.findings(&Tuning::default());
        if able_to_scale.max.is_some() {
            let uncovered = subject.findings(&able_to_scale).into_iter();
            findings.extend(uncovered.filter(|finding| {
                finding.overspent.is_none() && finding.rule_severity != Severity::Error
            }));
        }
        subject.known = findings.iter().map(Finding::fault).collect();
        subject
    }

    pub fn tuned(&self, tuning: &Tuning) -> SimulatedWorkload {
        let layer = self.tunable.layer(tuning);
        let view = self.view.with(&layer);
        let cx = Context {
            view: &view,
            environment: self.checker.environment,
            settings: self.settings,
        };
        let autoscaler = view
            .get(self.tunable.autoscaler.id())
            .expect("the layer holds it");
        let mut tuned = SimulatedWorkload::new(&cx, autoscaler, self.workload.options);
        tuned.keep_assumptions_of(&self.workload);
        tuned
    }

    pub fn findings(&self, tuning: &Tuning) -> Vec<Finding> {
        let layer = self.tunable.layer(tuning);
        let targets = BTreeSet::from([self.tunable.autoscaler.target.clone()]);
        self.checker
            .check_all(&self.view.with(&layer), &targets, self.settings)
            .findings
    }

    /// The findings that rule a tuning out: any that is new or worse, and any old error that a tuning could fix.
    pub fn objections(&self, tuning: &Tuning) -> Vec<Finding> {
        let autoscaler = self.tunable.autoscaler;
        let tuned_fields = [
            autoscaler.max_at.pointer(),
            autoscaler.behavior_at("scaleDown/stabilizationWindowSeconds"),
            autoscaler.metrics[self.tunable.main_metric].at.clone(),
        ];
        let objects = |finding: &Finding| {
            let is_a_limit =
                finding.rule == budget_exceeded::RULE.id || finding.rule == quota_exceeded::RULE.id;
            let is_tuned =
                finding.at.id() == autoscaler.id() && tuned_fields.contains(&finding.at.pointer);
            is_a_limit
                || !self.known.covers(finding)
                || (is_tuned && finding.severity() == Severity::Error)
        };
        self.findings(tuning).into_iter().filter(objects).collect()
    }

    pub fn lower_minimum(&self, demand: Demand, at_target: f64, min: Replicas) -> Option<Replicas> {
        let target = self.view.scale_target(&self.tunable.autoscaler.target);
        demand.lower_minimum(at_target, min, self.view, &target)
    }

    /// The most replicas that the declared budgets allow, even where the policy has switched their rule off.
    pub fn most_allowed(&self) -> Option<Replicas> {
        let cx = Context {
            view: self.view,
            environment: self.checker.environment,
            settings: self.settings,
        };
        most_allowed(
            &cx,
            &self.view.scale_target(&self.tunable.autoscaler.target),
        )
    }
}
