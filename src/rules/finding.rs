//! What a rule reports.

use std::sync::Arc;

use jsonptr::PointerBuf;
use serde::Serialize;

use crate::model::autoscaler::Autoscaler;
use crate::model::edit::Edit;
use crate::model::field;
use crate::model::id::Id;
use crate::model::limit::Limit;
use crate::model::object::{Object, Typed};
use crate::text::Text;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    Off,
    Warning,
    Error,
}

impl Severity {
    pub fn word(self) -> &'static str {
        match self {
            Severity::Off => "off",
            Severity::Warning => "warning",
            Severity::Error => "error",
        }
    }
}

/// A field of an object, and what to say beside it.
#[derive(Clone, Debug)]
pub struct FieldRef {
    pub object: Arc<Object>,
    pub pointer: PointerBuf,
    pub label: String,
}

impl FieldRef {
    pub fn new(object: &Arc<Object>, pointer: PointerBuf, label: impl Into<String>) -> FieldRef {
        FieldRef {
            object: object.clone(),
            pointer,
            label: label.into(),
        }
    }

    pub fn id(&self) -> &Id {
        &self.object.meta.id
    }
}

/// Names the autoscaler in a finding that points elsewhere.
pub fn autoscaler_at(autoscaler: Typed<Autoscaler>) -> FieldRef {
    FieldRef::new(
        autoscaler.object,
        field::pointer("spec/scaleTargetRef/name"),
        "scaled here",
    )
}

/// What makes two findings the same fault, whatever their text.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Identity {
    /// The id of the rule.
    pub rule: Text,
    /// The autoscaler or consumer.
    pub owner: Id,
    /// The container, metric, budget or rival.
    pub subject: Text,
}

#[derive(Clone, Debug)]
pub struct Finding {
    /// The id of the rule.
    pub rule: Text,
    pub owner: Id,
    pub subject: Text,
    /// How bad it is, as the rule's page defines that.
    pub magnitude: i128,
    /// For an overspent budget, the limit and what all its consumers come to. `magnitude` is then the owner's part of that.
    pub overspent: Option<Box<(Limit, i128)>>,
    /// As the policy sets it for the rule. [`Self::severity`] is what this finding has.
    pub rule_severity: Severity,
    pub downgraded: Option<Downgrade>,
    pub basis: Basis,
    pub message: String,
    pub help: String,
    /// The field to change.
    pub at: FieldRef,
    pub related: Vec<FieldRef>,
    /// A patch for the object that `at` points into. Empty unless there is one plain remedy.
    pub fix: Vec<Edit>,
    pub fix_safety: FixSafety,
    /// The objects whose `ignore` annotation covers it.
    pub exemptable_on: Vec<Arc<Object>>,
    /// The root or group of roots in which `lint` found it. Empty for plain files and for a live cluster.
    pub root: Text,
    /// What it is called in stored baselines and fingerprints, where its subject has another name now.
    pub former: Option<Box<Identity>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum FixSafety {
    /// It only says in another way what already runs.
    Safe,
    Unsafe,
}

/// What a finding depends on.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Basis {
    /// The fields that it points at.
    Fields,
    /// Another object's absence.
    MissingObject,
    /// A limit on a Namespace or DownstreamBudget. Someone else set that, so only an exemption with an expiry waives it.
    SharedLimit,
}

/// Why a finding is a warning although its rule's severity is error.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Downgrade {
    /// The rule cannot be certain that this is broken.
    Uncertain,
    /// The policy's mode is `warn` or `audit`.
    Mode,
    /// The baseline tolerates it.
    Baseline,
    /// The write did not introduce it or make it worse.
    NotNew,
    /// One of two rival autoscalers says that it replaces the other.
    Replacement,
    /// It depends on another object, which the GitOps tool may be about to change too.
    GitOpsSync,
    /// The cluster had this fault until lately, so the write only reverts its cure.
    Revert,
    /// It is part of a Helm release that was admitted as a whole.
    Release,
    /// The write could not be judged in full, so a denial might be false.
    NotJudged,
}

impl Finding {
    pub fn identity(&self) -> Identity {
        Identity {
            rule: self.rule.clone(),
            owner: self.owner.clone(),
            subject: self.subject.clone(),
        }
    }

    pub fn stored_identity(&self) -> Identity {
        let former = self.former.as_deref().cloned();
        former.unwrap_or_else(|| self.identity())
    }

    /// What tells whether a later finding is the same fault, and whether it is worse.
    pub fn fault(&self) -> (Identity, i128) {
        (self.identity(), self.magnitude)
    }

    pub fn severity(&self) -> Severity {
        if self.downgraded.is_some() {
            Severity::Warning
        } else {
            self.rule_severity
        }
    }

    /// The severity that it would have if the mode were `enforce`.
    pub fn severity_when_enforcing(&self) -> Severity {
        if self.downgraded == Some(Downgrade::Mode) {
            self.rule_severity
        } else {
            self.severity()
        }
    }

    /// Whether it denies if the mode enforces.
    pub fn is_error(&self) -> bool {
        self.severity_when_enforcing() == Severity::Error
    }

    /// Turns an error into a warning. The first reason stays, unless that was only the mode.
    pub fn downgrade(&mut self, reason: Downgrade) -> &mut Self {
        if self.is_error() {
            self.downgraded = Some(reason);
        }
        self
    }

    pub fn basis(&mut self, basis: Basis) -> &mut Self {
        self.basis = basis;
        self
    }

    /// The field to change, then the related ones.
    pub fn fields(&self) -> impl Iterator<Item = &FieldRef> {
        std::iter::once(&self.at).chain(&self.related)
    }

    pub fn subject(&mut self, subject: impl Into<Text>) -> &mut Self {
        self.subject = subject.into();
        self
    }

    pub fn magnitude(&mut self, magnitude: impl Into<i128>) -> &mut Self {
        self.magnitude = magnitude.into();
        self
    }

    pub fn overspends(&mut self, limit: Limit, total: i128) -> &mut Self {
        self.subject = limit.subject();
        self.overspent = Some(Box::new((limit, total)));
        self
    }

    pub fn limit(&self) -> Option<&Limit> {
        self.overspent.as_deref().map(|(limit, _)| limit)
    }

    pub fn budget_total(&self) -> Option<i128> {
        self.overspent.as_deref().map(|(_, total)| *total)
    }

    pub fn add_related(&mut self, fields: impl IntoIterator<Item = FieldRef>) -> &mut Self {
        self.related.extend(fields);
        self
    }

    /// A fix is unsafe unless [`Self::fix_is_safe_if`] says otherwise.
    pub fn fix(&mut self, edits: impl IntoIterator<Item = Edit>) -> &mut Self {
        self.fix.extend(edits);
        self
    }

    pub fn fix_is_safe_if(&mut self, changes_nothing_that_runs: bool) -> &mut Self {
        if changes_nothing_that_runs {
            self.fix_safety = FixSafety::Safe;
        }
        self
    }
}

/// A rule that lacked its facts.
#[derive(Clone, Debug)]
pub struct Unchecked {
    /// The id of the rule.
    pub rule: Text,
    pub object: Arc<Object>,
    pub reason: Text,
    /// What it lacks comes from a cluster, and manifests are not expected to hold it.
    pub needs_cluster: bool,
}
