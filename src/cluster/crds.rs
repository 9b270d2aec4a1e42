//! Our custom resources, as the types that their definitions are generated from.

use kube::CustomResource;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// One database or API, shared by any number of workloads.
#[derive(CustomResource, Clone, Debug, Deserialize, Serialize, JsonSchema)]
#[kube(
    group = "scaleguard.dev",
    version = "v1alpha1",
    kind = "DownstreamBudget",
    doc = "The capacity of one database or API, shared by any number of workloads."
)]
#[kube(printcolumn = r#"{"name":"Capacity","type":"integer","jsonPath":".spec.capacity"}"#)]
#[kube(printcolumn = r#"{"name":"Claimed","type":"integer","jsonPath":".status.claimed"}"#)]
#[kube(printcolumn = r#"{"name":"Consumers","type":"integer","jsonPath":".status.consumers"}"#)]
#[kube(printcolumn = r#"{"name":"Unit","type":"string","jsonPath":".spec.unit"}"#)]
#[kube(printcolumn = r#"{"name":"In-Use","type":"integer","jsonPath":".status.inUse"}"#)]
#[kube(status = "BudgetStatus")]
#[schemars(extend("x-kubernetes-validations" = [{
    "rule": "!has(self.defaultPerReplica) || (has(self.match) && ((has(self.match.hosts) && size(self.match.hosts) > 0) || (has(self.match.secrets) && size(self.match.secrets) > 0)))",
    "message": "defaultPerReplica needs hosts or secrets under match, which find the workloads that it is for",
}]))]
#[serde(rename_all = "camelCase")]
pub struct BudgetSpec {
    /// How much the dependency can take.
    #[schemars(range(min = 0))]
    capacity: i64,
    /// The part kept for migrations, administrators and clients outside the cluster.
    #[schemars(range(min = 0))]
    reserved: Option<i64>,
    /// What is counted, for messages. Claims are compared with pools only if this is unset or speaks of connections.
    unit: Option<String>,
    /// The namespaces that may claim, with * as a wildcard. All may if this is empty. A claim from another is an error, and uses no capacity.
    namespaces: Option<Vec<String>>,
    /// The owner's own claims, each with namespace, kind, name, perhaps apiGroup, and perReplica or perReplicaFrom. No annotation can lower them.
    consumers: Option<Vec<Consumer>>,
    /// The hosts and secrets by which workloads reach it, so that one without a claim is noticed.
    r#match: Option<Match>,
    /// What a pod uses, for a workload that match finds and that has neither a claim above 0 nor a recognised pool.
    #[schemars(range(min = 0))]
    default_per_replica: Option<i64>,
    /// The consumers' maximums together may reach this many times what is available. 1 by default.
    #[schemars(range(min = 1))]
    overcommit: Option<f64>,
    /// Cuts each scale-up to the replicas that fit now. Needs the chart value webhook.limitScaling.
    limit_scaling: Option<bool>,
    /// Each has namespaces and a capacity, in which their maximums must also fit.
    shares: Option<Vec<Share>>,
    measure: Option<Measure>,
}

/// How Prometheus shows the server's real limit and use. Measurements never deny.
#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
#[schemars(extend("x-kubernetes-validations" = [{
    "rule": "has(self.preset) ? !has(self.limit) && !has(self.used) : has(self.limit) && has(self.used) && !has(self.labels)",
    "message": "measure needs either a preset with its labels, or both limit and used",
}]))]
struct Measure {
    /// postgres, cloudnativepg, pgbouncer, mysql or redis.
    #[schemars(regex(pattern = "^(postgres|cloudnativepg|pgbouncer|mysql|redis)$"))]
    preset: Option<String>,
    /// The labels that pick the server's series.
    labels: Option<std::collections::BTreeMap<String, String>>,
    /// A PromQL query for the server's limit.
    limit: Option<String>,
    /// A PromQL query for what is in use.
    used: Option<String>,
}

/// The maximums of the consumers in these namespaces must also fit in this capacity, with no overcommit.
#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
struct Share {
    #[schemars(length(min = 1))]
    namespaces: Vec<String>,
    #[schemars(range(min = 0))]
    capacity: i64,
}

/// In a name, * stands for any run of characters.
#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
struct Match {
    hosts: Option<Vec<String>>,
    /// By name only. No Secret is ever read.
    secrets: Option<Vec<String>>,
}

#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(extend("anyOf" = [{"required": ["perReplica"]}, {"required": ["perReplicaFrom"]}]))]
struct Consumer {
    namespace: String,
    api_group: Option<String>,
    kind: String,
    name: String,
    #[schemars(range(min = 0))]
    per_replica: Option<i64>,
    /// Sums and products of whole numbers and the consumer's variables: env.DB_POOL * env.WORKERS.
    per_replica_from: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct BudgetStatus {
    /// What all consumers can draw at their maximums.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub claimed: Option<i64>,
    /// What they draw at their present replicas.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub in_use: Option<i64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub consumers: Option<i64>,
    /// Those with the most demand, largest first.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub largest_consumers: Option<Vec<LargeConsumer>>,
    /// Written only by scaleguard 0.1.0. It is kept and ignored.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reservations: Option<Vec<Reservation>>,
}

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
pub struct LargeConsumer {
    pub namespace: String,
    pub kind: String,
    pub name: String,
    /// Its claim times its maximum replicas.
    pub demand: i64,
}

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Reservation {
    pub consumer: Reference,
    pub per_replica: i64,
    pub replicas: i64,
    /// The object being written.
    pub object: Reference,
    pub uid: String,
    /// The resource version that the write replaces; empty for a create.
    pub replaces_version: String,
    pub expires: String,
}

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Reference {
    pub api_group: String,
    pub kind: String,
    pub namespace: String,
    pub name: String,
}

#[derive(CustomResource, Clone, Debug, Deserialize, Serialize, JsonSchema)]
#[kube(
    group = "scaleguard.dev",
    version = "v1alpha1",
    kind = "WorkloadUsage",
    namespaced,
    doc = "What a workload's pods were seen to use."
)]
#[kube(printcolumn = r#"{"name":"Target","type":"string","jsonPath":".spec.targetRef.name"}"#)]
#[kube(printcolumn = r#"{"name":"Samples","type":"integer","jsonPath":".spec.samples"}"#)]
#[kube(printcolumn = r#"{"name":"Ended","type":"date","jsonPath":".spec.to"}"#)]
#[serde(rename_all = "camelCase")]
pub struct UsageSpec {
    target_ref: TargetRef,
    #[schemars(extend("format" = "date-time"))]
    from: String,
    #[schemars(extend("format" = "date-time"))]
    to: String,
    /// The number of instants observed.
    samples: i64,
    cpu: Option<Observed>,
    memory: Option<Observed>,
}

#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct TargetRef {
    api_version: String,
    kind: String,
    name: String,
}

#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
struct Observed {
    #[serde(flatten)]
    pod: Series,
    containers: Option<Vec<ContainerSeries>>,
}

#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
struct ContainerSeries {
    name: String,
    #[serde(flatten)]
    series: Series,
}

#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Series {
    /// The mean of the ready pods at each instant.
    per_pod: Percentiles,
    /// Their sum at each instant.
    total: Percentiles,
}

#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
struct Percentiles {
    p5: Quantity,
    p50: Quantity,
    p95: Quantity,
    p99: Quantity,
}

/// A quantity, such as 80m, 0.5 or 512Mi.
#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
#[schemars(extend("x-kubernetes-preserve-unknown-fields" = true))]
struct Quantity(serde_json::Value);
