//! A delete is never denied. It is reviewed so that the errors that go with the object stay tolerated, and its claims stay counted.

use std::sync::Arc;

use jiff::Timestamp;
use kube::core::admission::Operation;

use super::effects::Effects;
use super::states::States;
use super::step::{Decision, Reads, RoundState, Step};
use crate::admission::journal::contents::Journal;
use crate::admission::request::parse::Request;
use crate::admission::request::write::decode_old_object;
use crate::admission::state::ClusterState;
use crate::engine::Checker;
use crate::index::{Index, View};
use crate::model::kinds;
use crate::model::object::Object;
use crate::model::raw::{Version, version_of};
use crate::policy::{Policy, User};
use crate::rules::context::Environment;

#[derive(Clone)]
pub struct DeletionReview {
    pub object: Arc<Object>,
    version: Version,
    user: User,
    pub policy: Arc<Policy>,
    pub reads: Reads,
}

impl DeletionReview {
    /// `None` unless the request deletes a workload, or something that acts on one.
    pub fn of(request: &Request, policy: &Arc<Policy>) -> Option<DeletionReview> {
        if request.operation != Operation::Delete || request.dry_run {
            return None;
        }
        let object = decode_old_object(request).ok()??;
        // What KEDA has generated has only copies of annotations, which may be out of date.
        let owner = object.meta.owner.as_deref();
        let is_generated = owner.is_some_and(kinds::is_autoscaler) && !object.is_scalable();
        if object.is_context_only() || is_generated {
            return None;
        }
        Some(DeletionReview {
            object,
            version: version_of(&request.old_object),
            user: request.user.clone(),
            policy: policy.clone(),
            reads: Reads::default(),
        })
    }

    pub fn needs_the_journal(&self, state: &ClusterState, now: Timestamp) -> bool {
        let cache = View::of(&state.index);
        let layer = Index::with_only(&self.object.meta.id, Some(&self.object));
        let before = cache.with(&layer);
        let is_a_consumer = !before
            .budgets_claimed(&before.scale_target(self.object.checked_under()))
            .is_empty();
        let fixed = || {
            self.effects(&cache, &state.environment(now), &Journal::default())
                .fixed
        };
        self.policy.revert_window > 0 && (is_a_consumer || !fixed().is_empty())
    }

    pub fn next_step(&self, round: &RoundState) -> Step {
        let likeliest = round.cache.with(round.pending.newest_layer());
        // A claim that goes with the object stays with the amount that it has now.
        let unread = round.unread(&likeliest, &self.object);
        if let Some(step) = self.reads.step(unread.into_iter()) {
            return step;
        }
        let decision = Decision {
            effects: self.effects(&likeliest, &round.environment(), round.journal),
            ..Decision::default()
        };
        self.reads
            .conclude(round, decision, Some((&self.object, self.version)))
    }

    fn effects(&self, cluster: &View, environment: &Environment, journal: &Journal) -> Effects {
        let checker = Checker {
            policy: &self.policy,
            environment,
            user: Some(&self.user),
        };
        let states = States::of(checker, cluster, &[], std::slice::from_ref(&self.object));
        let mut effects = Effects::of(
            checker,
            cluster,
            &states,
            &journal.recently_fixed,
            &journal.waivers,
        );
        // No person would create again what a controller owns.
        if self.object.meta.owner.is_some() {
            effects.fixed.clear();
        }
        effects
    }
}
