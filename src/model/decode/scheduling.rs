//! Decodes nodes, and the fields that tie pods to them.

use crate::document::{Read, Value};
use crate::model::quantity::Amounts;
use crate::model::scheduling::{Node, Placement, Taint};
use crate::model::selector::{Labels, Requirement, Selector};

fn taint(node: &Value) -> Taint {
    let value =
        (node.get("operator").as_str() != Some("Exists")).then(|| node.get("value").to_text());
    Taint {
        key: node.get("key").to_text(),
        value,
        effect: node.get("effect").to_text(),
    }
}

pub fn node(root: &Value) -> Read<'_, Node> {
    let taints = root.at(&["spec", "taints"]).list()?.iter().map(taint);
    let status = root.get("status");
    Ok(Node {
        labels: Labels::read(root.at(&["metadata", "labels"])),
        taints: taints
            .filter(|taint| {
                taint.effect != "PreferNoSchedule" && !taint.key.starts_with("node.kubernetes.io/")
            })
            .collect(),
        allocatable: Amounts::read(
            status
                .get("allocatable")
                .present()
                .unwrap_or(status.get("capacity")),
        )?,
    })
}

pub fn placement(spec: &Value) -> Read<'_, Placement> {
    let terms = spec
        .at(&[
            "affinity",
            "nodeAffinity",
            "requiredDuringSchedulingIgnoredDuringExecution",
            "nodeSelectorTerms",
        ])
        .list()?
        .iter()
        .map(|term| {
            let expressions = term
                .get("matchExpressions")
                .list()?
                .iter()
                .map(|item| Requirement::read(item, "key"));
            Ok(Selector {
                labels: Labels::default(),
                expressions: expressions.collect::<Read<_>>()?,
            })
        });
    Ok(Placement {
        node_selector: Labels::read(spec.get("nodeSelector")),
        terms: terms.collect::<Read<_>>()?,
        tolerations: spec.get("tolerations").items().iter().map(taint).collect(),
    })
}
