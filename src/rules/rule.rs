//! What a rule is: its id, its manual page, its parameters and its checks.

use std::sync::Arc;

use super::context::{Context, ResolvedTarget};
use super::finding::Severity;
use super::params::AnyParam;
use super::reporter::Reporter;
use crate::model::autoscaler::Autoscaler;
use crate::model::kinds::Kind;
use crate::model::object::{Object, Typed};
use crate::model::unknown::Fact;
use crate::text::Text;

#[derive(Clone, Debug)]
pub struct Rule {
    pub id: Text,
    /// What applies where the policy sets none.
    pub severity: Severity,
    pub summary: &'static str,
    /// Markdown: why it matters, what counts as worse, and a bad and a good example, which run as tests.
    pub page: &'static str,
    pub params: &'static [AnyParam],
    /// The ids of the rules whose findings make this one's redundant.
    pub symptom_of: &'static [&'static str],
    /// What it cannot judge without. Where a manifest has a placeholder for one of these, the rule is unchecked.
    pub needs: &'static [Fact],
    /// The kinds that it needs besides those that are always watched.
    pub reads: &'static [&'static Kind],
    pub about: About,
    /// Most autoscalers have its warning, and for one reason. A report for people gives it one line, and the webhook repeats it only to a write
    /// that changes `behavior`.
    pub is_said_once: bool,
    pub admission: AtAdmission,
    pub checks: &'static [Check],
}

/// What a rule has where its own file says nothing.
pub static DEFAULTS: Rule = Rule {
    id: Text::new_static(""),
    severity: Severity::Warning,
    summary: "",
    page: "",
    params: &[],
    symptom_of: &[],
    needs: &[],
    reads: &[],
    about: About::Other,
    is_said_once: false,
    admission: AtAdmission::DenyIfNewOrWorse,
    checks: &[],
};

/// The kind of trouble that a rule finds.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum About {
    MissingRequest,
    RivalAutoscaler,
    /// Something other than an autoscaler sets the replicas.
    SecondWriter,
    /// Requests, limits or a target that do not suit the usage.
    WrongSize,
    MisleadingMetric,
    Other,
}

/// What the webhook does with a rule's findings.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum AtAdmission {
    /// An error denies the write that introduces it or makes it worse.
    DenyIfNewOrWorse,
    /// As [`Self::DenyIfNewOrWorse`], for a fault between two autoscalers. The finding points at the one that is being written,
    /// and only warns if one of them says that it replaces the other. The rival must be the first related field.
    DenyNewRival,
    /// As [`Self::DenyIfNewOrWorse`], and unlike the other rules it answers every write to `/scale` by a person.
    AlsoOnScale,
    /// The webhook does not watch all that it reads, and so refuses a policy that makes it an error.
    CannotDeny,
}

#[derive(Debug)]
pub enum Check {
    /// Runs for each autoscaler.
    Autoscaler(for<'a> fn(&Context<'a>, &ResolvedTarget<'a>, Typed<'a, Autoscaler>, &mut Reporter)),
    /// Runs for each workload, and for each target that is missing.
    ScaleTarget(for<'a> fn(&Context<'a>, &ResolvedTarget<'a>, &mut Reporter)),
    /// Runs for each object of any kind.
    Object(for<'a> fn(&Context<'a>, &'a Arc<Object>, &mut Reporter)),
}
