//! What a manifest leaves unknown, because it has a placeholder where the value belongs.

/// Something that rules read, and that a placeholder can stand for.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Fact {
    MinReplicas,
    MaxReplicas,
    /// A workload's own `spec.replicas`.
    Replicas,
    /// The kind or API version in `scaleTargetRef`.
    TargetKind,
    Metrics,
    Behavior,
    /// Requests and limits, a LimitRange's defaults or a quota's amounts.
    Resources,
    Surge,
    /// A budget's capacity, or a claim on one.
    Budget,
    WarmUp,
    /// How many pods a PodDisruptionBudget keeps.
    Disruptions,
    Cooldown,
    /// Any other field that KEDA reads, such as a key of a trigger's metadata.
    KedaSetting,
}

impl Fact {
    /// As the subject of a sentence.
    pub fn words(self) -> &'static str {
        match self {
            Fact::MinReplicas => "the minimum",
            Fact::MaxReplicas => "the maximum",
            Fact::Replicas => "spec.replicas",
            Fact::TargetKind => "the target's kind",
            Fact::Metrics => "a metric",
            Fact::Behavior => "the scaling behavior",
            Fact::Resources => "an amount of a resource",
            Fact::Surge => "maxSurge",
            Fact::Budget => "a budget or a claim",
            Fact::WarmUp => "the warm-up",
            Fact::Disruptions => "the number of pods to keep",
            Fact::Cooldown => "cooldownPeriod",
            Fact::KedaSetting => "a setting of KEDA's",
        }
    }
}

/// A set of facts, one bit each.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Unknown(u16);

impl Unknown {
    pub fn add(&mut self, fact: Fact) {
        self.0 |= 1 << fact as u16;
    }

    pub fn has(self, fact: Fact) -> bool {
        self.0 & (1 << fact as u16) != 0
    }

    pub fn is_empty(self) -> bool {
        self.0 == 0
    }
}
