//! Runs the rules under a policy. `lint`, `audit` and admission all judge through this.

mod duplicates;
pub mod namespaces;
pub mod survey;
pub mod tolerated;
pub mod triage;

use std::borrow::Cow;
use std::sync::Arc;

use crate::index::View;
use crate::model::id::Id;
use crate::model::kinds;
use crate::model::object::Object;
use crate::policy::{Effective, Policy, User};
use crate::rules::context::{Context, Outcome, Sink, World};
use crate::rules::finding::Severity;
use crate::rules::settings::Settings;
use crate::rules::{ALL, Check, Rule};

#[derive(Clone, Copy)]
pub struct Judge<'a> {
    pub policy: &'a Policy,
    pub world: &'a World,
    pub user: Option<&'a User>,
}

fn enabled_checks(settings: &Settings) -> impl Iterator<Item = (&'static Rule, &'static Check)> {
    let enabled = ALL.iter().zip(&settings.rules).filter(|(_, own)| own.severity != Severity::Off);
    enabled.flat_map(|(rule, _)| rule.checks.iter().map(|check| (*rule, check)))
}

impl<'a> Judge<'a> {
    /// The mode and settings for the object `id`.
    pub fn effective(&self, view: &View, id: &Id) -> Cow<'a, Effective> {
        let namespace = if kinds::NAMESPACE.is(id) { &id.name } else { &id.namespace };
        self.policy.effective(namespace, view.namespace(namespace).map(|namespace| &namespace.spec().labels), self.user)
    }

    /// Judges the workload `id` with its autoscalers, or the object `id` if it is of another kind.
    pub fn judge(&self, view: &View, id: &Id, settings: &Settings, outcome: &mut Outcome) {
        let cx = Context { view, world: self.world, settings };
        if let Some(object) = view.object(id).filter(|object| object.target() != Some(id)) {
            check_object(&cx, object, &[object], outcome);
        }
        let scaled = cx.scaled(id);
        let members: Vec<_> = scaled.unit.members().collect();
        let Some(first) = members.first() else { return };
        for autoscaler in &scaled.unit.autoscalers {
            let pair: Vec<_> =
                [autoscaler.object].into_iter().chain(scaled.unit.workload.map(|workload| workload.object)).collect();
            for (rule, check) in enabled_checks(settings) {
                if let Check::Autoscaler(check) = check {
                    check(
                        &cx,
                        &scaled,
                        *autoscaler,
                        &mut Sink {
                            rule,
                            settings,
                            object: autoscaler.object,
                            owner: autoscaler.id(),
                            exemptors: &pair,
                            outcome,
                        },
                    );
                }
            }
        }
        for (rule, check) in enabled_checks(settings) {
            if let Check::Unit(check) = check {
                check(&cx, &scaled, &mut Sink { rule, settings, object: first, owner: id, exemptors: &members, outcome });
            }
        }
        for member in &members {
            check_object(&cx, member, &members, outcome);
        }
    }
}

fn check_object<'a>(cx: &Context<'a>, object: &'a Arc<Object>, exemptors: &[&Arc<Object>], outcome: &mut Outcome) {
    for (rule, check) in enabled_checks(cx.settings) {
        if let Check::Object(check) = check {
            check(cx, object, &mut Sink { rule, settings: cx.settings, object, owner: &object.meta.id, exemptors, outcome });
        }
    }
}

/// The id under which `object` is judged.
pub fn judged_under(object: &Object) -> &Id {
    object.target().unwrap_or(&object.meta.id)
}
