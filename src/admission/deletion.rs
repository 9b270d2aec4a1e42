//! A delete is never denied. It is reviewed only so that the faults that go with the object stay tolerated.

use std::sync::Arc;

use kube::core::admission::Operation;

use super::mended;
use super::request::Request;
use super::state::ClusterState;
use super::step::{Decision, Reads, Situation, Step};
use super::write::decode_old_object;
use crate::engine::Checker;
use crate::index::{Index, View};
use crate::model::decode::OwnLabels;
use crate::model::object::Object;
use crate::model::raw::{Version, version_of};
use crate::policy::{Policy, User};
use crate::rules::finding::Finding;

#[derive(Clone)]
pub struct DeletionReview {
    object: Arc<Object>,
    version: Version,
    user: User,
    pub policy: Arc<Policy>,
    pub reads: Reads,
}

impl DeletionReview {
    /// `None` unless the request deletes a workload, or something that acts on one, that a person could create again.
    pub fn of(request: &mut Request, policy: &Arc<Policy>) -> Option<DeletionReview> {
        if request.operation != Operation::Delete || request.dry_run {
            return None;
        }
        let own_labels = OwnLabels::keep_if(policy.reads_labels());
        let object = decode_old_object(request, own_labels).ok()??;
        if object.only_states_facts() || object.meta.owner.is_some() {
            return None;
        }
        Some(DeletionReview {
            object,
            version: request.objects.with_old_object(version_of),
            user: request.user.clone(),
            policy: policy.clone(),
            reads: Reads::default(),
        })
    }

    pub fn mended(&self, state: &ClusterState) -> Vec<Finding> {
        let cache = View::of(&state.index);
        let [before, after] =
            [Some(&self.object), None].map(|object| Index::with_only(&self.object.meta.id, object));
        let checker = Checker {
            policy: &self.policy,
            environment: &state.environment(),
            user: Some(&self.user),
        };
        mended::between(
            checker,
            &cache.with(&before),
            &cache.with(&after),
            &[&self.object],
        )
    }

    pub fn next_step(&self, situation: &Situation) -> Step {
        let mut decision = Decision::default();
        // Helm deletes last, and the faults in the middle of a release were never tolerated.
        if !situation
            .journal
            .plans
            .include_deleting(&self.object.meta.id)
        {
            decision.mended = self.mended(situation.state);
        }
        self.reads.conclude(
            situation.state,
            decision,
            Some((&self.object, self.version)),
        )
    }
}
