//! The kinds that scaleguard knows by name.

use super::id::Id;

#[derive(Debug, PartialEq, Eq, Hash)]
pub struct Kind {
    pub group: &'static str,
    pub version: &'static str,
    pub name: &'static str,
    pub plural: &'static str,
    pub namespaced: bool,
}

const fn namespaced(group: &'static str, version: &'static str, name: &'static str, plural: &'static str) -> Kind {
    Kind { group, version, name, plural, namespaced: true }
}

const fn cluster_wide(group: &'static str, version: &'static str, name: &'static str, plural: &'static str) -> Kind {
    Kind { group, version, name, plural, namespaced: false }
}

pub const HPA: Kind = namespaced("autoscaling", "v2", "HorizontalPodAutoscaler", "horizontalpodautoscalers");
pub const SCALED_OBJECT: Kind = namespaced("keda.sh", "v1alpha1", "ScaledObject", "scaledobjects");
pub const DEPLOYMENT: Kind = namespaced("apps", "v1", "Deployment", "deployments");
pub const STATEFUL_SET: Kind = namespaced("apps", "v1", "StatefulSet", "statefulsets");
pub const DAEMON_SET: Kind = namespaced("apps", "v1", "DaemonSet", "daemonsets");
pub const REPLICA_SET: Kind = namespaced("apps", "v1", "ReplicaSet", "replicasets");
pub const REPLICATION_CONTROLLER: Kind = namespaced("", "v1", "ReplicationController", "replicationcontrollers");
pub const JOB: Kind = namespaced("batch", "v1", "Job", "jobs");
pub const CRON_JOB: Kind = namespaced("batch", "v1", "CronJob", "cronjobs");
pub const ROLLOUT: Kind = namespaced("argoproj.io", "v1alpha1", "Rollout", "rollouts");
pub const DEPLOYMENT_CONFIG: Kind = namespaced("apps.openshift.io", "v1", "DeploymentConfig", "deploymentconfigs");
pub const LIMIT_RANGE: Kind = namespaced("", "v1", "LimitRange", "limitranges");
pub const NAMESPACE: Kind = cluster_wide("", "v1", "Namespace", "namespaces");
pub const BUDGET: Kind = cluster_wide("scaleguard.dev", "v1alpha1", "DownstreamBudget", "downstreambudgets");
pub const USAGE: Kind = namespaced("scaleguard.dev", "v1alpha1", "WorkloadUsage", "workloadusages");
pub const VPA: Kind = namespaced("autoscaling.k8s.io", "v1", "VerticalPodAutoscaler", "verticalpodautoscalers");
pub const CANARY: Kind = namespaced("flagger.app", "v1beta1", "Canary", "canaries");
pub const QUOTA: Kind = namespaced("", "v1", "ResourceQuota", "resourcequotas");
pub const DISRUPTION_BUDGET: Kind = namespaced("policy", "v1", "PodDisruptionBudget", "poddisruptionbudgets");
pub const NODE: Kind = cluster_wide("", "v1", "Node", "nodes");
pub const NODE_POOL: Kind = cluster_wide("karpenter.sh", "v1", "NodePool", "nodepools");
pub const API_SERVICE: Kind = cluster_wide("apiregistration.k8s.io", "v1", "APIService", "apiservices");
/// Only the ConfigMap of this name is read. Cluster Autoscaler keeps it even where its pods are hidden, as on GKE.
pub const AUTOSCALER_STATUS: Kind = namespaced("", "v1", "ConfigMap", "configmaps");
pub const AUTOSCALER_STATUS_NAME: &str = "cluster-autoscaler-status";

pub const ALL: &[&Kind] = &[
    &HPA,
    &SCALED_OBJECT,
    &DEPLOYMENT,
    &STATEFUL_SET,
    &DAEMON_SET,
    &REPLICA_SET,
    &REPLICATION_CONTROLLER,
    &JOB,
    &CRON_JOB,
    &ROLLOUT,
    &DEPLOYMENT_CONFIG,
    &LIMIT_RANGE,
    &NAMESPACE,
    &BUDGET,
    &USAGE,
    &VPA,
    &CANARY,
    &QUOTA,
    &DISRUPTION_BUDGET,
    &NODE,
    &NODE_POOL,
    &API_SERVICE,
    &AUTOSCALER_STATUS,
];

/// The kinds that a write to a namespace is judged against in full.
pub const LISTED_LIVE: &[&Kind] = &[&HPA, &LIMIT_RANGE, &USAGE, &VPA, &CANARY];

/// The built-in kinds that have a `/scale` subresource.
pub const SCALABLE: &[&Kind] = &[&DEPLOYMENT, &STATEFUL_SET, &REPLICA_SET, &REPLICATION_CONTROLLER];

impl Kind {
    pub fn is(&self, id: &Id) -> bool {
        id.kind == self.name && id.group == self.group
    }

    pub fn id(&self, namespace: &str, name: &str) -> Id {
        Id::new(self.group, self.name, namespace, name)
    }

    /// Narrows a list or watch to the objects that are read.
    pub fn field_selector(&self) -> Option<String> {
        (*self == AUTOSCALER_STATUS).then(|| format!("metadata.name={AUTOSCALER_STATUS_NAME}"))
    }

    pub fn api_version(&self) -> String {
        if self.group.is_empty() { self.version.into() } else { format!("{}/{}", self.group, self.version) }
    }
}

pub fn of(id: &Id) -> Option<&'static Kind> {
    ALL.iter().copied().find(|kind| kind.is(id))
}

pub fn named(name: &str) -> Option<&'static Kind> {
    ALL.iter().copied().find(|kind| kind.name == name)
}

/// Whether Kubernetes itself owns `group`. A custom resource's group must hold a dot.
pub fn is_built_in(group: &str) -> bool {
    let dotted =
        ["rbac.authorization", "networking", "storage", "apiextensions", "admissionregistration", "scheduling", "coordination"];
    !group.contains('.') || group.strip_suffix(".k8s.io").is_some_and(|name| dotted.contains(&name))
}
