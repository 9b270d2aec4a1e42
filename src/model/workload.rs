//! Anything that an autoscaler can target or that runs pods.

use super::database::Database;
use super::field::FieldPath;
use super::id::Id;
use super::ignored_in_eq::IgnoredInEq;
use super::keda::trigger::Triggers;
use super::pod::Pod;
use super::selector::Selector;
use super::units::Replicas;
use crate::document::{Read, Value};

#[derive(Clone, Debug, PartialEq)]
pub struct Workload {
    /// `spec.replicas`, a Job's parallelism, or all the pods of a ScaledJob. `None` where the manifest cannot tell, as for a DaemonSet.
    pub replicas: Option<Replicas>,
    pub replicas_at: FieldPath,
    /// How many pods each of that field's count stands for: a ScaledJob's parallelism, and otherwise 1.
    pub pods_each: Replicas,
    /// `None` for a Rollout that takes its template from elsewhere, or a manifest that lacks one.
    pub pod: Option<Box<Pod>>,
    pub selector: Option<Selector>,
    pub surge: Surge,
    /// A Rollout's `workloadRef`.
    pub template_from: Option<Box<Id>>,
    /// Whether `workloadRef.scaleDown` has Argo Rollouts take that workload to zero replicas.
    pub scales_source_down: bool,
    /// Whether its manifest sets `spec.replicas`.
    pub pinned: bool,
    /// Whether its manifest sets that to 0.
    pub pinned_at_zero: bool,
    /// Whether it was a write to `/scale` that last set `spec.replicas`.
    pub was_scaled: IgnoredInEq<bool>,
    /// Those of a ScaledJob.
    pub triggers: Option<Box<Triggers>>,
    /// The value of its chart that switches on an autoscaler which is not rendered, such as `autoscaling.enabled`.
    pub unused_switch: IgnoredInEq<Option<Box<str>>>,
    /// Whether Helm runs it only around an install, an upgrade or a test.
    pub is_a_helm_hook: IgnoredInEq<bool>,
    /// Whether it is Cluster Autoscaler or Karpenter.
    pub adds_nodes: bool,
    /// For a ReplicaSet, the digest of its pod template.
    pub revision: Option<u64>,
}

/// The pods that a rollout runs on top of the wanted number.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Surge {
    None,
    Rolling(IntOrPercent),
    /// A canary with traffic routing, whose stable side stays at full size.
    Doubling,
    /// Even a small preview grows to full size before it is promoted.
    BlueGreen,
}

/// Kubernetes' int-or-percent.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum IntOrPercent {
    Pods(i64),
    Percent(i64),
}

impl IntOrPercent {
    pub fn read(value: &Value) -> Read<'_, Option<IntOrPercent>> {
        let Some(text) = value.as_str() else {
            return Ok(value.int()?.map(IntOrPercent::Pods));
        };
        if let Some(number) = text.strip_suffix('%')
            && let Ok(percent) = number.parse::<u32>()
        {
            return Ok(Some(IntOrPercent::Percent(percent.into())));
        }
        let problem = format!("must be a whole number or a percentage, not {value}");
        Err(value.mismatch(problem))
    }

    /// The share of `replicas`, rounded up.
    pub fn of(self, replicas: Replicas) -> Replicas {
        match self {
            IntOrPercent::Pods(pods) => pods.max(0),
            IntOrPercent::Percent(percent) => {
                replicas.saturating_mul(percent).saturating_add(99) / 100
            }
        }
    }
}

impl Surge {
    /// The most pods that run while `replicas` are being replaced.
    pub fn peak(self, replicas: Replicas) -> Replicas {
        match self {
            Surge::Rolling(share) if replicas > 0 => replicas.saturating_add(share.of(replicas)),
            Surge::Doubling | Surge::BlueGreen => replicas.saturating_mul(2),
            _ => replicas,
        }
    }
}

/// Identifies a pod template as the Deployment controller does when it looks for a ReplicaSet to return to.
pub fn revision(workload: &Value) -> u64 {
    workload
        .at(&["spec", "template"])
        .digest("pod-template-hash")
}

/// An object of a kind that scaleguard does not know, with no pod template. An autoscaler may still target it.
#[derive(Clone, Debug, PartialEq)]
pub struct CustomResource {
    /// `spec.replicas`, if it has such a number.
    pub replicas: Option<Replicas>,
    pub replicas_at: FieldPath,
    /// Set for the kinds of the database operators that scaleguard knows.
    pub database: Option<Box<Database>>,
}
