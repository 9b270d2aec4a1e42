//! Finds the placeholders that keep a rule from judging a scale target.

use std::sync::Arc;

use crate::index::{IndexKey, ScaleTarget, View};
use crate::model::kinds;
use crate::model::object::Object;
use crate::model::unknown::Fact;
use crate::rules::Rule;

#[derive(Default)]
pub struct UnknownFacts<'a> {
    /// Those that bear on the scale target, and that leave something unknown.
    objects: Vec<&'a Arc<Object>>,
    is_scaled: bool,
    /// The autoscaler, or else the workload.
    listed_under: Option<&'a Arc<Object>>,
}

impl<'a> UnknownFacts<'a> {
    pub fn around(view: &View<'a>, target: &ScaleTarget<'a>) -> Self {
        if !view.may_have_placeholders() {
            return UnknownFacts::default();
        }
        let mut objects: Vec<_> = target.annotated_objects().collect();
        for kind in [
            &kinds::LIMIT_RANGE,
            &kinds::QUOTA,
            &kinds::DISRUPTION_BUDGET,
        ] {
            objects.extend(view.objects(&IndexKey::All {
                kind: kind.name.into(),
                namespace: target.id.namespace.clone(),
            }));
        }
        objects.extend(view.object(&kinds::NAMESPACE.id("", &target.id.namespace)));
        let claimed = view.budgets_claimed(target);
        for name in &claimed {
            objects.extend(view.budget(name).map(|budget| budget.object));
        }
        let has_limit = target
            .annotated_objects()
            .any(|object| object.meta.declared.max_replicas.is_some());
        objects.retain(|object| !object.meta.unknown.is_empty());

        // A workload that nothing scales, with no limit and no claim, has no rule to miss.
        let claims = |workload: &&Arc<Object>| {
            has_limit || !claimed.is_empty() || workload.meta.unknown.has(Fact::Budget)
        };
        let autoscaler = target
            .autoscalers
            .first()
            .map(|autoscaler| autoscaler.object);
        UnknownFacts {
            objects,
            is_scaled: autoscaler.is_some(),
            listed_under: autoscaler.or(target.object.filter(claims)),
        }
    }

    /// Why what `rule` finds cannot be relied on. `None` if all that it needs is known.
    pub fn reason_to_distrust(&self, rule: &Rule) -> Option<String> {
        if self.objects.is_empty() {
            return None;
        }
        let mut needs = rule.needs.iter().map(|fact| match fact {
            Fact::MinReplicas | Fact::MaxReplicas if !self.is_scaled => Fact::Replicas,
            fact => *fact,
        });
        needs.find_map(|fact| self.placeholder_for(fact))
    }

    /// Says which object has a placeholder for `fact`, if one does.
    pub fn placeholder_for(&self, fact: Fact) -> Option<String> {
        let object = self
            .objects
            .iter()
            .find(|object| object.meta.unknown.has(fact))?;
        Some(format!(
            "{} is a placeholder in {}",
            fact.words(),
            object.meta.id
        ))
    }

    pub fn is_listed_under(&self, object: &Arc<Object>) -> bool {
        self.listed_under
            .is_some_and(|own| Arc::ptr_eq(own, object))
    }
}
