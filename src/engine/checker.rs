//! Runs every rule that is on against one scale target or one object.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::sync::Arc;

use super::unknown_facts::UnknownFacts;
use crate::index::{IndexKey, View};
use crate::model::autoscaler::Autoscaler;
use crate::model::id::Id;
use crate::model::kinds;
use crate::model::object::{Object, Spec, Typed};
use crate::model::selector::Labels;
use crate::policy::{EffectivePolicy, Policy, Subject, User};
use crate::rules::context::{Context, Environment, ResolvedTarget};
use crate::rules::custom::AutoscalerView;
use crate::rules::finding::{FieldRef, Finding, Severity};
use crate::rules::reporter::{Reported, Reporter};
use crate::rules::settings::Settings;
use crate::rules::{Check, Rule, RuleSet};

#[derive(Clone, Copy)]
pub struct Checker<'a> {
    pub policy: &'a Policy,
    pub environment: &'a Environment,
    pub user: Option<&'a User>,
}

impl<'a> Checker<'a> {
    /// The mode and settings for the object `id`.
    pub fn effective(&self, view: &View, id: &Id) -> Cow<'a, EffectivePolicy> {
        let namespace = if kinds::NAMESPACE.is(id) {
            &id.name
        } else {
            &id.namespace
        };
        let mut subject = Subject {
            namespace,
            namespace_labels: view
                .namespace(namespace)
                .map(|namespace| &namespace.spec().labels),
            kinds: Vec::new(),
            labels: Labels::default(),
            user: self.user,
        };
        if self.policy.matches_objects() {
            let target_id = view.object(id).map_or(id, |object| object.checked_under());
            let target = view.scale_target(target_id);
            subject.kinds.push(&target_id.kind);
            subject
                .kinds
                .extend(target.members().map(|member| member.meta.id.kind.as_str()));
            subject.labels = target.labels();
        }
        self.policy.effective(&subject)
    }

    /// Sorts scale targets by what applies to them. Those that the same overrides match stay together.
    pub fn by_policy(
        &self,
        view: &View,
        targets: BTreeSet<Id>,
    ) -> Vec<(Cow<'a, EffectivePolicy>, BTreeSet<Id>)> {
        let mut groups = Vec::<(Cow<EffectivePolicy>, BTreeSet<Id>)>::new();
        for target in targets {
            let effective = self.effective(view, &target);
            match groups
                .iter_mut()
                .find(|(other, _)| other.overrides == effective.overrides)
            {
                Some((_, members)) => members.extend([target]),
                None => groups.push((effective, BTreeSet::from([target]))),
            }
        }
        groups
    }

    /// What custom rules see of `autoscaler`.
    pub fn view_of(&self, view: &View, autoscaler: Typed<Autoscaler>) -> AutoscalerView {
        let effective = self.effective(view, autoscaler.id());
        let cx = Context {
            view,
            environment: self.environment,
            settings: &effective.settings,
        };
        let resolved = cx.resolve(&autoscaler.target);
        let unknown_facts = UnknownFacts::around(view, &resolved.target);
        AutoscalerView::of(&cx, &resolved, autoscaler, &|fact| {
            unknown_facts.placeholder_for(fact)
        })
    }

    pub fn check_all(&self, view: &View, ids: &BTreeSet<Id>, settings: &Settings) -> Reported {
        let mut reported = Reported::default();
        for id in ids {
            self.check(view, id, settings, &mut reported);
        }
        reported
    }

    /// Checks the workload `id` with its autoscalers, or the object `id` if it is of another kind.
    pub fn check(&self, view: &View, id: &Id, settings: &Settings, reported: &mut Reported) {
        let cx = Context {
            view,
            environment: self.environment,
            settings,
        };
        let mut run = RuleRunner {
            cx: &cx,
            rules: &self.policy.rules,
            unknown_facts: UnknownFacts::default(),
            reported,
        };
        if let Some(object) = view.object(id)
            && !object.is_scalable()
        {
            run.on_object(object, &[object]);
        }

        let found_before = run.reported.findings.len();
        let resolved = cx.resolve(id);
        run.unknown_facts = UnknownFacts::around(view, &resolved.target);
        let annotated_objects: Vec<_> = resolved.target.annotated_objects().collect();
        for autoscaler in &resolved.target.autoscalers {
            run.on_autoscaler(&resolved, *autoscaler);
        }
        run.on_scale_target(&resolved, &annotated_objects);
        for member in resolved.target.members() {
            run.on_object(member, &annotated_objects);
        }
        for neighbour in view.objects(&IndexKey::Naming(id.clone())) {
            if matches!(neighbour.spec, Spec::Vpa(_) | Spec::Canary(_)) {
                run.on_object(neighbour, &[&[neighbour], &annotated_objects[..]].concat());
            }
        }
        for finding in &mut reported.findings[found_before..] {
            name_the_operator(finding);
        }
    }
}

/// Runs the checks of each sort, and gives each a reporter.
struct RuleRunner<'r, 'a> {
    cx: &'r Context<'a>,
    rules: &'r RuleSet,
    unknown_facts: UnknownFacts<'a>,
    reported: &'r mut Reported,
}

impl<'a> RuleRunner<'_, 'a> {
    fn on_autoscaler(&mut self, resolved: &ResolvedTarget<'a>, autoscaler: Typed<'a, Autoscaler>) {
        // An exemption on one autoscaler does not cover its rival.
        let mut exemptable_on = vec![autoscaler.object];
        exemptable_on.extend(resolved.target.object);
        exemptable_on.extend(resolved.target.template_source.map(|source| source.object));
        let cx = self.cx;
        self.for_each_check(
            autoscaler.object,
            autoscaler.id(),
            &exemptable_on,
            |check| matches!(check, Check::Autoscaler(_)),
            |rule, check, reporter| {
                let Check::Autoscaler(check) = check else {
                    return;
                };
                match cx.environment.forbidden_among(rule.reads) {
                    Some(kind) => reporter.forbidden(kind),
                    None => check(cx, resolved, autoscaler, reporter),
                }
            },
        );
        self.run_custom_rules(resolved, autoscaler, &exemptable_on);
    }

    fn run_custom_rules(
        &mut self,
        resolved: &ResolvedTarget<'a>,
        autoscaler: Typed<'a, Autoscaler>,
        exemptable_on: &[&Arc<Object>],
    ) {
        let custom = self.rules.custom();
        let mut evaluation = None;
        for rule in &custom.rules {
            let rule_settings = self.cx.settings.rule(&rule.id);
            if rule_settings.severity == Severity::Off {
                continue;
            }
            let evaluation = evaluation.get_or_insert_with(|| {
                let placeholder_for = |fact| self.unknown_facts.placeholder_for(fact);
                custom.evaluation(AutoscalerView::of(
                    self.cx,
                    resolved,
                    autoscaler,
                    &placeholder_for,
                ))
            });
            let mut reporter = Reporter {
                rule: &rule.id,
                rule_settings,
                object: autoscaler.object,
                owner: autoscaler.id(),
                exemptable_on,
                reported: self.reported,
            };
            rule.check(self.cx, resolved, autoscaler, evaluation, &mut reporter);
        }
    }

    fn on_scale_target(
        &mut self,
        resolved: &ResolvedTarget<'a>,
        annotated_objects: &[&Arc<Object>],
    ) {
        let Some(first) = annotated_objects.first() else {
            return;
        };
        let cx = self.cx;
        self.for_each_check(
            first,
            &resolved.target.id,
            annotated_objects,
            |check| matches!(check, Check::ScaleTarget(_)),
            |_, check, reporter| {
                if let Check::ScaleTarget(check) = check {
                    check(cx, resolved, reporter);
                }
            },
        );
    }

    fn on_object(&mut self, object: &'a Arc<Object>, exemptable_on: &[&Arc<Object>]) {
        let cx = self.cx;
        self.for_each_check(
            object,
            &object.meta.id,
            exemptable_on,
            |check| matches!(check, Check::Object(_)),
            |_, check, reporter| {
                if let Check::Object(check) = check {
                    check(cx, object, reporter);
                }
            },
        );
    }

    fn for_each_check(
        &mut self,
        object: &Arc<Object>,
        owner: &Id,
        exemptable_on: &[&Arc<Object>],
        is_of_the_sort: impl Fn(&Check) -> bool,
        run: impl Fn(&Rule, &Check, &mut Reporter),
    ) {
        for rule in self.rules.iter() {
            let distrust = self.unknown_facts.reason_to_distrust(rule);
            if distrust.is_none() && !rule.checks.iter().any(&is_of_the_sort) {
                continue;
            }
            let rule_settings = self.cx.settings.rule(&rule.id);
            if rule_settings.severity == Severity::Off {
                continue;
            }
            let mut reporter = Reporter {
                rule: &rule.id,
                rule_settings,
                object,
                owner,
                exemptable_on,
                reported: self.reported,
            };
            let found_before = reporter.reported.findings.len();
            let unchecked_before = reporter.reported.unchecked.len();
            for check in rule.checks {
                run(rule, check, &mut reporter);
            }
            if let Some(reason) = distrust {
                reporter.reported.findings.truncate(found_before);
                let has_own_reason = reporter.reported.unchecked.len() > unchecked_before;
                if !has_own_reason && self.unknown_facts.is_listed_under(object) {
                    reporter.unchecked(reason);
                }
            }
        }
    }
}

/// An operator reverts edits to what it generates. Where it generates the autoscaler, and also the object that the finding
/// points at, the finding names the operator's own object as the one to change.
fn name_the_operator(finding: &mut Finding) {
    let Some(owner) = &finding.at.object.meta.owner else {
        return;
    };
    let is_generated_autoscaler = |field: &FieldRef| {
        field.object.meta.owner.is_some() && matches!(field.object.spec, Spec::Autoscaler(_))
    };
    if !finding.fields().any(is_generated_autoscaler) {
        return;
    }
    finding.help = format!(
        "{} is generated by {owner}, so make the change there: {}",
        finding.at.id(),
        finding.help
    );
    finding.fix.clear();
}
