//! What the webhook decides about one write.

use std::collections::BTreeSet;
use std::sync::Arc;

use crate::admission::cluster::ClusterError;
use crate::engine::results::Results;
use crate::model::id::Id;
use crate::model::kinds::{self, Kind};
use crate::model::object::Object;
use crate::model::raw::DecodeError;
use crate::model::release::ReleaseId;
use crate::model::{Replicas, Seconds};
use crate::policy::{EffectivePolicy, Mode, Policy, User};
use crate::rules::finding::{Downgrade, FieldRef, Finding, Unchecked};
use crate::text::Text;

#[derive(Debug, Default)]
pub struct Verdict {
    pub mode: Mode,
    pub results: Results,
    /// The declared claims and limits that could not be compared. The writer is told of these.
    pub unchecked_limits: Vec<Unchecked>,
    /// The new errors that pass only by an exemption, or as one step of a release or a sync.
    pub waived: Vec<Finding>,
    /// The objects that the change creates, and that an emergency exemption therefore cannot go on.
    pub created: Vec<Id>,
    /// The ReplicaSet whose pod template the write returns to.
    pub rollback_to: Option<Id>,
    /// The Helm releases in progress that its errors depend on, each with how long it still holds its room.
    pub releases_in_progress: Vec<(ReleaseId, Seconds)>,
    /// The object whose generated autoscaler a person is editing. KEDA will revert the edit.
    pub reverted_by: Option<Id>,
    /// The objects whose pending writes could lift its errors, by being stored or by lapsing.
    pub pending_neighbours: BTreeSet<Id>,
    pub not_judged: Option<NotJudged>,
    /// Why the latest pending writes were not known when it was denied.
    pub denied_without_journal: Option<NotJudged>,
    /// Whether an exemption could waive every error.
    pub exemptable: bool,
    pub exemption_limits: ExemptionLimits,
    /// Whether the writer is one of the policy's GitOps tools.
    pub is_by_git_ops: bool,
    /// It is made only if the mode enforces.
    pub cut: Option<Cut>,
}

/// A scale-up that gets fewer replicas than it asks for.
#[derive(Clone, Debug)]
pub struct Cut {
    pub workload: Arc<Object>,
    pub budget: Text,
    pub replicas: Replicas,
    pub message: String,
}

/// What the policy says about an emergency exemption for this writer.
#[derive(Debug, Default)]
pub struct ExemptionLimits {
    /// Whom to ask, if the writer may not grant one.
    pub grantors: Option<String>,
    pub longest: Option<Seconds>,
}

/// Why a write could not be judged in full.
#[derive(Clone, Debug, thiserror::Error)]
pub enum NotJudged {
    #[error("the request has no {0}")]
    MissingField(&'static str),
    #[error("cannot read the request's {0}: {1}")]
    Undecodable(&'static str, DecodeError),
    #[error("{0}, so its objects are checked one by one")]
    UnreadableRelease(&'static str),
    #[error("the cluster's state is still being read")]
    NotReady,
    #[error("cannot read {0}: {1}")]
    UndecodableNeighbour(Box<Id>, DecodeError),
    #[error(transparent)]
    Cluster(#[from] ClusterError),
    #[error("the watch of {} is behind the API server", .0.plural)]
    WatchBehind(&'static Kind),
    #[error("a watch is broken, so the cluster's state is not current")]
    StaleCache,
    #[error("other replicas kept changing the journal of pending writes")]
    Contention,
    #[error("its namespace has too many pending writes")]
    JournalFull,
    #[error("too many writes were waiting to be checked")]
    Backlog,
    #[error("the API server did not answer in time")]
    Deadline,
    #[error("an internal error")]
    Panic,
}

/// A verdict in one word.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Outcome {
    Allowed,
    Warned,
    /// Admitted only because the mode does not enforce.
    WouldDeny,
    Denied,
    NotJudged,
}

impl Verdict {
    pub fn of(
        results: Results,
        policy: &Policy,
        effective: &EffectivePolicy,
        user: &User,
    ) -> Verdict {
        let mut errors = results.findings.iter().filter(|finding| finding.is_error());
        let exempted = results.exempted.iter().map(|(finding, _)| finding);
        Verdict {
            mode: effective.mode,
            exemptable: errors.all(|finding| effective.settings.rule(&finding.rule).exemptable),
            exemption_limits: ExemptionLimits {
                grantors: policy.exemptions.refusing(user),
                longest: effective.settings.longest_exemptions.from_shared_limits,
            },
            waived: exempted
                .filter(|finding| finding.is_error())
                .cloned()
                .collect(),
            results,
            ..Verdict::default()
        }
    }

    pub fn unjudged(why: NotJudged) -> Verdict {
        Verdict {
            not_judged: Some(why),
            ..Verdict::default()
        }
    }

    /// The findings that deny the write if the mode enforces.
    pub fn errors(&self) -> impl Iterator<Item = &Finding> {
        self.results
            .findings
            .iter()
            .filter(|finding| finding.is_error())
    }

    /// The findings that never deny it.
    pub fn warnings(&self) -> impl Iterator<Item = &Finding> {
        self.results
            .findings
            .iter()
            .filter(|finding| !finding.is_error())
    }

    /// The names of the budgets that its errors depend on.
    pub fn budgets(&self) -> BTreeSet<&Text> {
        let ids = self.errors().flat_map(Finding::fields).map(FieldRef::id);
        ids.filter(|id| kinds::BUDGET.is(id))
            .map(|id| &id.name)
            .collect()
    }

    /// Turns the errors that `is_tolerated` picks into warnings.
    pub fn tolerate(&mut self, reason: Downgrade, is_tolerated: impl Fn(&Finding) -> bool) {
        for finding in &mut self.results.findings {
            if finding.is_error() && is_tolerated(finding) {
                finding.downgrade(reason);
            }
        }
    }

    /// One verdict on workloads that different overrides match. If any part denies, that part alone is the answer.
    pub fn and(mut self, other: Verdict) -> Verdict {
        if self.denies() != other.denies() {
            return if self.denies() { self } else { other };
        }
        self.mode = match (self.would_deny(), other.would_deny()) {
            (true, false) => self.mode,
            (false, true) => other.mode,
            _ => self.mode.max(other.mode),
        };
        self.exemptable &= other.exemptable;
        self.unchecked_limits.extend(other.unchecked_limits);
        self.waived.extend(other.waived);
        self.results = self.results.merge(other.results);
        self
    }

    pub fn would_deny(&self) -> bool {
        self.errors().next().is_some()
    }

    pub fn denies(&self) -> bool {
        self.mode == Mode::Enforce && self.would_deny()
    }

    pub fn enforced_cut(&self) -> Option<&Cut> {
        if self.mode == Mode::Enforce {
            self.cut.as_ref()
        } else {
            None
        }
    }

    pub fn outcome(&self) -> Outcome {
        if self.denies() {
            Outcome::Denied
        } else if self.not_judged.is_some() {
            Outcome::NotJudged
        } else if self.would_deny() {
            Outcome::WouldDeny
        } else if self.results.findings.is_empty()
            && self.unchecked_limits.is_empty()
            && self.cut.is_none()
        {
            Outcome::Allowed
        } else {
            Outcome::Warned
        }
    }

    /// Admits the write, since a denial might be false.
    pub fn give_up(&mut self, why: NotJudged) {
        for finding in &mut self.results.findings {
            finding.downgrade(Downgrade::NotJudged);
        }
        self.not_judged = Some(why);
    }
}
