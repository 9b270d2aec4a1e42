//! Nodes, and which of them a pod may run on.

use super::quantity::Amounts;
use super::selector::{Labels, Selector};
use crate::text::Text;

#[derive(Clone, Debug, PartialEq)]
pub struct Node {
    pub labels: Labels,
    /// Those that keep pods off, and are not a passing condition.
    pub taints: Vec<Taint>,
    pub allocatable: Amounts,
}

/// A taint, or a toleration, in which an empty key or effect and an absent value match any.
#[derive(Clone, Debug, PartialEq)]
pub struct Taint {
    pub key: Text,
    pub value: Option<Text>,
    pub effect: Text,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Placement {
    pub node_selector: Labels,
    /// Required node affinity: any one term must match.
    pub terms: Vec<Selector>,
    pub tolerations: Vec<Taint>,
    /// Whether all its pods must run on the same node.
    pub is_one_node: bool,
}

impl Placement {
    pub fn allows(&self, node: &Node) -> bool {
        node.labels.contains_all(&self.node_selector)
            && (self.terms.is_empty() || self.terms.iter().any(|term| term.matches(&node.labels)))
            && node.taints.iter().all(|taint| self.tolerates(taint))
    }

    fn tolerates(&self, taint: &Taint) -> bool {
        self.tolerations.iter().any(|toleration| {
            (toleration.key.is_empty() || toleration.key == taint.key)
                && (toleration.value.is_none() || toleration.value == taint.value)
                && (toleration.effect.is_empty() || toleration.effect == taint.effect)
        })
    }
}
