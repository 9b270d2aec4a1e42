//! Decodes the neighbours of an autoscaler that other projects define: VPAs and Flagger's Canaries.

use super::common::reference;
use crate::document::{Data, Read, Value};
use crate::model::canary::Canary;
use crate::model::field::FieldPath;
use crate::model::id::Id;
use crate::model::kinds;
use crate::model::vpa::{ContainerPolicy, Vpa};

/// YAML 1.1 reads an unquoted `Off` as false, which is still what its author meant.
fn is_off(mode: &Value) -> bool {
    matches!(mode.data, Data::Bool(false)) || mode.as_str() == Some("Off")
}

/// A target whose `apiVersion` is omitted is in its kind's usual group.
fn target(spec: &Value, id: &Id) -> Option<Id> {
    let written = spec.get("targetRef").present()?;
    let mut target = reference(written, &id.namespace);
    if written.get("apiVersion").is_null()
        && let Some(kind) = kinds::named(&target.kind)
    {
        target.group = kind.group.into();
    }
    Some(target)
}

/// `None` for one with no `targetRef`.
pub fn vpa<'a>(root: &'a Value, id: &Id) -> Read<'a, Option<Vpa>> {
    let spec = root.get("spec");
    let items = spec.at(&["resourcePolicy", "containerPolicies"]).list()?;
    let policies = items.iter().map(container_policy).collect::<Read<_>>()?;
    let Some(target) = target(spec, id) else {
        return Ok(None);
    };
    Ok(Some(Vpa {
        target,
        active: !is_off(spec.at(&["updatePolicy", "updateMode"])),
        policies,
    }))
}

fn container_policy(policy: &Value) -> Read<'_, ContainerPolicy> {
    let controls = if is_off(policy.get("mode")) {
        Vec::new()
    } else if let Some(listed) = policy.get("controlledResources").present() {
        listed.texts()?
    } else {
        vec!["cpu".into(), "memory".into()]
    };
    Ok(ContainerPolicy {
        container: policy.get("containerName").to_text(),
        controls,
        keeps_limits: policy.get("controlledValues").as_str() == Some("RequestsOnly"),
        has_maximum: !policy.get("maxAllowed").entries().is_empty(),
    })
}

pub fn canary<'a>(root: &'a Value, id: &Id) -> Read<'a, Option<Canary>> {
    const MAX: &str = "spec/autoscalerRef/primaryScalerReplicas/maxReplicas";
    let primary_max = root.at_path(MAX).int()?;
    let Some(target) = target(root.get("spec"), id) else {
        return Ok(None);
    };
    Ok(Some(Canary {
        target,
        primary_max,
        primary_max_at: FieldPath::find(root, MAX),
    }))
}
