//! What rules read of the triggers of a ScaledObject or ScaledJob. Metadata can hold passwords, so little of its text is kept.

use jsonptr::PointerBuf;

use super::authentication::AuthenticationRef;
use super::promql::Query;
use crate::model::field;
use crate::model::reading::Reading;
use crate::model::selector::Labels;
use crate::model::spec_error::SpecError;
use crate::redact;
use crate::text::Text;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Triggers {
    pub list: Vec<Trigger>,
    /// The container that `*FromEnv` keys read. `None` is the first.
    pub env_container: Option<Text>,
    /// With a formula, the triggers' own thresholds and activation values count for nothing.
    pub formula: Option<Formula>,
    /// Whether the last pod goes when no trigger is active.
    pub reaches_zero: bool,
    /// What KEDA would refuse or never run, in the whole object.
    pub faults: Vec<SpecError>,
    /// What only some releases of KEDA, or some servers, refuse.
    pub possible_faults: Vec<SpecError>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Formula {
    pub target: Option<f64>,
    pub activation: f64,
    pub metric_type: MetricType,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Trigger {
    /// Its position in `spec.triggers`.
    pub index: usize,
    /// Its `type`.
    pub scaler: Text,
    pub metric_type: MetricType,
    pub threshold: Option<f64>,
    /// It is active while its value is above this.
    pub activation: f64,
    /// The key that sets that, if one is written.
    pub activation_key: Option<Text>,
    pub reading: Reading,
    /// The hosts that it connects to, each with its key.
    pub hosts: Vec<(Text, Text)>,
    /// Each `*FromEnv` key with the variable that it names. `None` for a value that is no name, and may be a password.
    pub variables: Vec<(Text, Option<Text>)>,
    /// The keys that its scaler ignores, each with the one that was probably meant, which may be empty.
    pub ignored_keys: Vec<(Text, Text)>,
    pub detail: Detail,
    pub authentication: Option<AuthenticationRef>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum MetricType {
    /// The value is divided by the number of pods. This is KEDA's default.
    AverageValue,
    Value,
}

/// What is kept for only some scalers.
#[derive(Clone, Debug, PartialEq)]
pub enum Detail {
    None,
    /// The query, or why it cannot be read.
    Prometheus(Result<Query, Text>),
    Kafka {
        /// Empty if it reads every topic of its consumer group, or a variable names them.
        topics: Vec<Text>,
        allows_idle_consumers: bool,
    },
    /// The labels of the pods that a `kubernetes-workload` trigger counts.
    Pods(Labels),
}

/// People put the password itself under `passwordFromEnv`, and no form tells it from a variable's name.
pub fn may_be_a_password(key: &str, name: &str) -> bool {
    redact::names_a_secret(key) || name.contains(char::is_lowercase)
}

impl Trigger {
    pub fn is_cpu_or_memory(&self) -> bool {
        super::scalers::is_cpu_or_memory(&self.scaler)
    }

    /// The pointer to one of its fields, such as `metadata/query`.
    pub fn at(&self, path: &str) -> PointerBuf {
        field::pointer(&format!("spec/triggers/{}/{path}", self.index))
    }

    pub fn metadata_at(&self, key: &str) -> PointerBuf {
        self.at("metadata").with_trailing_token(key)
    }
}

impl Triggers {
    /// CPU and memory neither wake a workload nor keep it awake.
    pub fn that_activate(&self) -> impl Iterator<Item = &Trigger> {
        self.list
            .iter()
            .filter(|trigger| !trigger.is_cpu_or_memory())
    }
}
