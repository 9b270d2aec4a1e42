//! One custom rule: what it checks, and how it reads in the list of rules.

use super::evaluation::Evaluation;
use super::expression::Expression;
use super::view_fields::{NAMESPACE, ViewField, WORKLOAD};
use crate::model::autoscaler::Autoscaler;
use crate::model::field;
use crate::model::object::Typed;
use crate::rules::context::{Context, ResolvedTarget};
use crate::rules::finding::{FieldRef, Severity};
use crate::rules::reporter::Reporter;
use crate::text::{self, Text};

#[derive(Debug)]
pub struct CustomRule {
    pub id: Text,
    pub severity: Severity,
    pub when: Option<Expression>,
    pub require: Expression,
    pub message: String,
    pub help: Option<String>,
    pub at: ViewField,
}

impl CustomRule {
    pub(super) fn expressions(&self) -> impl Iterator<Item = &Expression> {
        self.when.iter().chain([&self.require])
    }

    pub(super) fn reads(&self) -> impl Iterator<Item = ViewField> {
        self.expressions()
            .flat_map(|expression| expression.analysis.reads.iter().copied())
    }

    /// The body of its page, in Markdown.
    pub fn page(&self) -> String {
        let mut page = String::from("The policy defines this rule.\n");
        let indented = |expression: &Expression| expression.source.replace('\n', "\n    ");
        if let Some(when) = &self.when {
            page += &format!("\nIt applies when:\n\n    {}\n", indented(when));
        }
        page += &format!("\nIt requires:\n\n    {}\n", indented(&self.require));
        if let Some(help) = &self.help {
            page += &format!("\nWhat to do: {help}\n");
        }
        page
    }

    pub fn check<'a>(
        &self,
        cx: &Context<'a>,
        resolved: &ResolvedTarget<'a>,
        autoscaler: Typed<'a, Autoscaler>,
        evaluation: &Evaluation,
        reporter: &mut Reporter,
    ) {
        match self.is_broken(evaluation) {
            Ok(true) => {}
            Ok(false) => return,
            Err(reason) => return reporter.unchecked(reason),
        }
        let locate = |field, label| locate(field, label, cx, resolved, autoscaler);
        let own = || {
            FieldRef::new(
                autoscaler.object,
                field::pointer("metadata/name"),
                "this autoscaler",
            )
        };
        let at = locate(self.at, "this breaks the rule").unwrap_or_else(own);
        // A write to any of these objects can bring the finding about.
        let mut related = vec![own()];
        for variable in [WORKLOAD, NAMESPACE] {
            let fields = self.reads().filter(|field| field.variable() == variable);
            let mut located = fields.filter_map(|field| locate(field, "the rule reads this"));
            related.extend(located.find(|field| field.id() != autoscaler.id()));
        }
        related.retain(|field| field.id() != at.id());
        let help = match &self.help {
            Some(help) => help.clone(),
            None => format!(
                "the policy requires {}",
                text::one_line(&self.require.source)
            ),
        };
        reporter
            .report(at, self.message.clone(), help)
            .magnitude(evaluation.shortfall(&self.require))
            .add_related(related);
    }

    /// An error is the reason that the rule is unchecked.
    fn is_broken(&self, evaluation: &Evaluation) -> Result<bool, String> {
        let applies = match &self.when {
            Some(when) => evaluation.holds(when),
            None => Ok(true),
        };
        if applies == Ok(false) {
            return Ok(false);
        }
        match evaluation.holds(&self.require) {
            // A requirement that is met is met whether or not the rule applies.
            Ok(true) => Ok(false),
            Ok(false) => applies,
            Err(reason) => applies.and(Err(reason)),
        }
    }
}

/// Where a field of the view is written. `None` if its object was not found.
fn locate<'a>(
    of_view: ViewField,
    label: &str,
    cx: &Context<'a>,
    resolved: &ResolvedTarget<'a>,
    autoscaler: Typed<'a, Autoscaler>,
) -> Option<FieldRef> {
    let own = autoscaler.object;
    let (object, pointer) = match of_view {
        ViewField::Kind => (own, field::pointer("kind")),
        ViewField::Name | ViewField::NamespaceName => (own, field::pointer("metadata/name")),
        ViewField::Labels => (own, field::pointer("metadata/labels")),
        ViewField::MinReplicas => (own, autoscaler.min_at.pointer()),
        ViewField::MaxReplicas => (own, autoscaler.max_at.pointer()),
        ViewField::Metrics | ViewField::Triggers if autoscaler.keda().is_some() => {
            (own, field::pointer("spec/triggers"))
        }
        ViewField::Metrics | ViewField::Triggers => (own, field::pointer("spec/metrics")),
        ViewField::Behavior => (own, autoscaler.behavior_at("")),
        ViewField::WorkloadKind | ViewField::WorkloadName => {
            (own, field::pointer("spec/scaleTargetRef"))
        }
        ViewField::WorkloadLabels => (resolved.target.object?, field::pointer("metadata/labels")),
        ViewField::Containers => {
            return Some(
                resolved
                    .pods
                    .as_ref()
                    .ok()?
                    .template_at("spec/containers", label),
            );
        }
        ViewField::NamespaceLabels => (
            cx.view.namespace(&autoscaler.id().namespace)?.object,
            field::pointer("metadata/labels"),
        ),
    };
    Some(FieldRef::new(object, pointer, label))
}
