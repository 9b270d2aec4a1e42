//! Decodes a Namespace and the objects that govern its pods.

use crate::document::{Read, Value};
use crate::model::effective_pod::LimitRange;
use crate::model::id::Id;
use crate::model::mesh;
use crate::model::namespace::{DisruptionBudget, Quota};
use crate::model::object::Namespace;
use crate::model::pod::Resources;
use crate::model::quantity::Amounts;
use crate::model::selector::{Labels, Operator, Requirement, Selector};
use crate::model::workload::IntOrPercent;

pub fn namespace(root: &Value, id: &Id) -> Namespace {
    const NAME: &str = "kubernetes.io/metadata.name";
    let mut labels = Labels::read_some(root.at(&["metadata", "labels"]), |key| key != NAME);
    labels.0.push((NAME.into(), id.name.clone()));
    Namespace {
        labels,
        annotations: Labels::read_some(root.at(&["metadata", "annotations"]), mesh::reads),
    }
}

pub fn limit_range(root: &Value) -> Read<'_, LimitRange> {
    let mut defaults = Resources::default();
    let items = root.at(&["spec", "limits"]).list()?;
    // `Amounts` answers with the first entry of a name, so the last item and the strongest field go first.
    for item in items.iter().rev() {
        if item.get("type").as_str() != Some("Container") {
            continue;
        }
        for key in ["defaultRequest", "default", "max", "min"] {
            let amounts = Amounts::read(item.get(key))?.0;
            if key == "default" || key == "max" {
                defaults.limits.0.extend(amounts.clone());
            }
            defaults.requests.0.extend(amounts);
        }
    }
    Ok(LimitRange { defaults })
}

pub fn quota(root: &Value) -> Read<'_, Quota> {
    let spec = root.get("spec");
    let mut scopes = Vec::new();
    for name in spec.get("scopes").texts()? {
        scopes.push(Requirement {
            key: name,
            operator: Operator::Exists,
            values: Vec::new(),
        });
    }
    let expressions = spec.at(&["scopeSelector", "matchExpressions"]).list()?;
    let hard = Amounts::read(spec.get("hard"))?;
    scopes.extend(Requirement::read_all(expressions, "scopeName")?);
    Ok(Quota { hard, scopes })
}

pub fn disruption<'a>(root: &'a Value, api_version: &str) -> Read<'a, DisruptionBudget> {
    let spec = root.get("spec");
    let mut selector = spec
        .get("selector")
        .present()
        .map(Selector::read)
        .transpose()?;
    // An empty selector picks every pod in policy/v1, and none in the beta.
    if api_version != "policy/v1" && selector == Some(Selector::default()) {
        selector = None;
    }
    Ok(DisruptionBudget {
        selector,
        min_available: IntOrPercent::read(spec.get("minAvailable"))?,
        max_unavailable: IntOrPercent::read(spec.get("maxUnavailable"))?,
    })
}
