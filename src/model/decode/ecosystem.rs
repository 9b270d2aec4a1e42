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
    matches!(mode.value, Data::Bool(false)) || mode.as_str() == Some("Off")
}

/// A target whose `apiVersion` is omitted is in its kind's usual group.
fn target(node: &Value, id: &Id) -> Option<Id> {
    let mut target = reference(node.present()?, &id.namespace);
    if let Some(kind) = kinds::named(&target.kind).filter(|_| node.get("apiVersion").is_null()) {
        target.group = kind.group.into();
    }
    Some(target)
}

/// `None` for one with no `targetRef`.
pub fn vpa<'a>(root: &'a Value, id: &Id) -> Read<'a, Option<Vpa>> {
    let spec = root.get("spec");
    let policies = spec
        .at(&["resourcePolicy", "containerPolicies"])
        .list()?
        .iter()
        .map(|policy| {
            let controls = match policy.get("controlledResources").present() {
                _ if is_off(policy.get("mode")) => Vec::new(),
                Some(listed) => listed.texts()?,
                None => vec!["cpu".into(), "memory".into()],
            };
            Ok(ContainerPolicy {
                container: policy.get("containerName").to_text(),
                controls,
                has_maximum: !policy.get("maxAllowed").entries().is_empty(),
            })
        });
    let (active, policies) = (
        !is_off(spec.at(&["updatePolicy", "updateMode"])),
        policies.collect::<Read<_>>()?,
    );
    Ok(target(spec.get("targetRef"), id).map(|target| Vpa {
        target,
        active,
        policies,
    }))
}

pub fn canary<'a>(root: &'a Value, id: &Id) -> Read<'a, Option<Canary>> {
    const MAX: &[&str] = &[
        "spec",
        "autoscalerRef",
        "primaryScalerReplicas",
        "maxReplicas",
    ];
    let primary_max = root.at(MAX).int()?;
    Ok(
        target(root.at(&["spec", "targetRef"]), id).map(|target| Canary {
            target,
            primary_max,
            primary_max_at: FieldPath::find(root, MAX),
        }),
    )
}
