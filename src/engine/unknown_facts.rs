//! Finds the placeholders that keep a rule from judging a scale target.

use std::sync::Arc;

use crate::index::{IndexKey, ScaleTarget, View};
use crate::model::kinds;
use crate::model::object::Object;
use crate::rules::Rule;

/// The objects that bear on one scale target, and that leave something unknown.
#[derive(Default)]
pub struct UnknownFacts<'a>(Vec<&'a Arc<Object>>);

impl<'a> UnknownFacts<'a> {
    pub fn around(view: &View<'a>, target: &ScaleTarget<'a>) -> Self {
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
        for name in view.budgets_claimed(target) {
            objects.extend(view.budget(name).map(|budget| budget.object));
        }
        objects.retain(|object| !object.meta.unknown.is_empty());
        UnknownFacts(objects)
    }

    /// Why `rule` cannot run. `None` if all that it needs is known.
    pub fn reason_to_skip(&self, rule: &Rule) -> Option<String> {
        for object in &self.0 {
            if let Some(fact) = rule
                .needs
                .iter()
                .find(|fact| object.meta.unknown.has(**fact))
            {
                return Some(format!(
                    "{} is a placeholder in {}",
                    fact.words(),
                    object.meta.id
                ));
            }
        }
        None
    }
}
