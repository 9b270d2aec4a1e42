//! Decodes nodes, and the fields that tie pods to them.

use crate::document::{Read, Value};
use crate::model::quantity::Amounts;
use crate::model::scheduling::{Node, Placement, Taint};
use crate::model::selector::{Labels, Operator, Requirement, Selector};

const HOSTNAME: &str = "kubernetes.io/hostname";
const REQUIRED: &str = "requiredDuringSchedulingIgnoredDuringExecution";
const REQUIRED_TERMS: &[&str] = &["affinity", "nodeAffinity", REQUIRED, "nodeSelectorTerms"];

pub fn node(root: &Value) -> Read<'_, Node> {
    let taints = root.at(&["spec", "taints"]).list()?;
    let status = root.get("status");
    let allocatable = status
        .get("allocatable")
        .present()
        .unwrap_or(status.get("capacity"));
    Ok(Node {
        labels: Labels::read(root.at(&["metadata", "labels"])),
        taints: taints.iter().map(taint).filter(keeps_pods_off).collect(),
        allocatable: Amounts::read(allocatable)?,
    })
}

/// Kubernetes' own taints stand for passing conditions, such as a node that is not ready.
fn keeps_pods_off(taint: &Taint) -> bool {
    taint.effect != "PreferNoSchedule" && !taint.key.starts_with("node.kubernetes.io/")
}

/// Reads a taint or a toleration.
fn taint(item: &Value) -> Taint {
    let value = match item.get("operator").as_str() {
        Some("Exists") => None,
        _ => Some(item.get("value").to_text()),
    };
    Taint {
        key: item.get("key").to_text(),
        value,
        effect: item.get("effect").to_text(),
    }
}

pub fn placement(spec: &Value) -> Read<'_, Placement> {
    let mut terms = Vec::new();
    for term in spec.at(REQUIRED_TERMS).list()? {
        let expressions = term.get("matchExpressions").list()?;
        terms.push(Selector {
            labels: Labels::default(),
            expressions: Requirement::read_all(expressions, "key")?,
        });
    }
    Ok(Placement {
        is_one_node: is_one_node(spec, &terms),
        node_selector: Labels::read(spec.get("nodeSelector")),
        terms,
        tolerations: spec.get("tolerations").items().iter().map(taint).collect(),
    })
}

/// Required pod affinity is taken to be to the workload's own pods, or to others that run on one node.
fn is_one_node(spec: &Value, terms: &[Selector]) -> bool {
    let names_one_node = |term: &Selector| {
        let mut expressions = term.expressions.iter();
        expressions.any(|each| {
            each.key == HOSTNAME && each.operator == Operator::In && each.values.len() == 1
        })
    };
    let affinities = spec.at(&["affinity", "podAffinity", REQUIRED]).items();
    !spec.get("nodeName").is_null()
        || !spec.at(&["nodeSelector", HOSTNAME]).is_null()
        || matches!(terms, [only] if names_one_node(only))
        || affinities
            .iter()
            .any(|term| term.get("topologyKey").as_str() == Some(HOSTNAME))
}
