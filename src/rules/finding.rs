//! What a rule reports.

use std::sync::Arc;

use jsonptr::PointerBuf;
use serde::Serialize;

use super::Rule;
use crate::model::field::Edit;
use crate::model::id::Id;
use crate::model::object::Object;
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
        FieldRef { object: object.clone(), pointer, label: label.into() }
    }

    pub fn id(&self) -> &Id {
        &self.object.meta.id
    }
}

/// What makes two findings the same fault, whatever their text.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Identity {
    pub rule: &'static str,
    /// The autoscaler or consumer.
    pub owner: Id,
    /// The container, metric, budget or rival.
    pub subject: Text,
}

#[derive(Clone, Debug)]
pub struct Finding {
    pub rule: &'static Rule,
    pub owner: Id,
    pub subject: Text,
    /// How bad it is, as the rule's page defines that.
    pub magnitude: i128,
    /// As the policy sets it for the rule, before the mode applies.
    pub severity: Severity,
    pub message: String,
    pub help: String,
    /// The field to change.
    pub at: FieldRef,
    pub related: Vec<FieldRef>,
    pub fix: Vec<Edit>,
    /// The objects whose `ignore` annotation covers it.
    pub exemptable_on: Vec<Arc<Object>>,
    /// It breaks a limit that someone else set, so only an exemption with an expiry waives it.
    pub guarded: bool,
    /// It rests on another object's absence.
    pub absence: bool,
    /// The evidence does not bear a denial, whatever the policy says.
    pub only_warns: bool,
    /// It would be an error, but for the mode.
    pub softened: bool,
}

impl Finding {
    pub fn identity(&self) -> Identity {
        Identity { rule: self.rule.id, owner: self.owner.clone(), subject: self.subject.clone() }
    }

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

    pub fn add_related(&mut self, fields: impl IntoIterator<Item = FieldRef>) -> &mut Self {
        self.related.extend(fields);
        self
    }

    pub fn fix(&mut self, edit: Option<Edit>) -> &mut Self {
        self.fix.extend(edit);
        self
    }
}

/// A rule that lacked its facts.
#[derive(Clone, Debug)]
pub struct Unchecked {
    pub rule: &'static Rule,
    pub object: Arc<Object>,
    pub reason: Text,
}
