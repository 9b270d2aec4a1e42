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
#[serde(rename_all = "camelCase")]
pub struct BudgetSpec {
    /// How much the dependency can take.
    #[schemars(range(min = 0))]
    capacity: i64,
    /// The part kept for migrations, administrators and clients outside the cluster.
    #[schemars(range(min = 0))]
    reserved: Option<i64>,
    /// What is counted, for messages: "connections".
    unit: Option<String>,
    /// The namespaces that may claim; * stands for any run of characters. All may if this is empty.
    namespaces: Option<Vec<String>>,
    /// Claims declared by the budget's owner, which no annotation can lower.
    consumers: Option<Vec<Consumer>>,
}

#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Consumer {
    namespace: String,
    api_group: Option<String>,
    kind: String,
    name: String,
    #[schemars(range(min = 0))]
    per_replica: i64,
}
