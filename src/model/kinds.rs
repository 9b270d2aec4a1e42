//! The one table of kinds: how each is decoded, whether a cluster is watched for it, and which rules need it.

use super::id::{Id, group_of};

#[derive(Debug, PartialEq, Eq, Hash)]
pub struct Kind {
    pub group: &'static str,
    pub version: &'static str,
    pub name: &'static str,
    pub plural: &'static str,
    pub namespaced: bool,
    pub decoder: Decoder,
    pub watched: Watched,
}

/// Which part of `model::decode` reads objects of a kind.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Decoder {
    Hpa,
    ScaledObject,
    HttpScaler,
    Workload,
    LimitRange,
    Namespace,
    Budget,
    Usage,
    Vpa,
    Canary,
    Quota,
    DisruptionBudget,
    Node,
    MetricsApi,
    NodeAutoscaler,
    ConfigMap,
    Service,
    VolumeClaim,
    KafkaTopic,
    /// It is not in [`ALL`], and is decoded as any unknown kind is.
    Other,
}

/// When `serve`, `audit` and `diagnose` read a kind from the cluster.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Watched {
    Always,
    /// Only while one of the rules with these ids is on.
    ForRules(&'static [&'static str]),
    /// The same, for rules that need it for only some objects. They run without it, and say what they could not check.
    HelpsRules(&'static [&'static str]),
    Never,
}

/// Small pages keep a list's memory low.
pub const PAGE: u32 = 200;

pub const HPA: Kind = Kind {
    group: "autoscaling",
    version: "v2",
    name: "HorizontalPodAutoscaler",
    plural: "horizontalpodautoscalers",
    namespaced: true,
    decoder: Decoder::Hpa,
    watched: Watched::Always,
};

pub const SCALED_OBJECT: Kind = Kind {
    group: "keda.sh",
    version: "v1alpha1",
    name: "ScaledObject",
    plural: "scaledobjects",
    namespaced: true,
    decoder: Decoder::ScaledObject,
    watched: Watched::Always,
};

pub const SCALED_JOB: Kind = Kind {
    group: "keda.sh",
    version: "v1alpha1",
    name: "ScaledJob",
    plural: "scaledjobs",
    namespaced: true,
    decoder: Decoder::Workload,
    watched: Watched::Always,
};

pub const HTTP_SCALED_OBJECT: Kind = Kind {
    group: "http.keda.sh",
    version: "v1alpha1",
    name: "HTTPScaledObject",
    plural: "httpscaledobjects",
    namespaced: true,
    decoder: Decoder::HttpScaler,
    watched: Watched::Always,
};

pub const DEPLOYMENT: Kind = Kind {
    group: "apps",
    version: "v1",
    name: "Deployment",
    plural: "deployments",
    namespaced: true,
    decoder: Decoder::Workload,
    watched: Watched::Always,
};

pub const STATEFUL_SET: Kind = Kind {
    group: "apps",
    version: "v1",
    name: "StatefulSet",
    plural: "statefulsets",
    namespaced: true,
    decoder: Decoder::Workload,
    watched: Watched::Always,
};

pub const DAEMON_SET: Kind = Kind {
    group: "apps",
    version: "v1",
    name: "DaemonSet",
    plural: "daemonsets",
    namespaced: true,
    decoder: Decoder::Workload,
    watched: Watched::Always,
};

/// A cluster has many, and each is part of its Deployment.
pub const REPLICA_SET: Kind = Kind {
    group: "apps",
    version: "v1",
    name: "ReplicaSet",
    plural: "replicasets",
    namespaced: true,
    decoder: Decoder::Workload,
    watched: Watched::Never,
};

pub const REPLICATION_CONTROLLER: Kind = Kind {
    group: "",
    version: "v1",
    name: "ReplicationController",
    plural: "replicationcontrollers",
    namespaced: true,
    decoder: Decoder::Workload,
    watched: Watched::Always,
};

pub const JOB: Kind = Kind {
    group: "batch",
    version: "v1",
    name: "Job",
    plural: "jobs",
    namespaced: true,
    decoder: Decoder::Workload,
    watched: Watched::Always,
};

pub const CRON_JOB: Kind = Kind {
    group: "batch",
    version: "v1",
    name: "CronJob",
    plural: "cronjobs",
    namespaced: true,
    decoder: Decoder::Workload,
    watched: Watched::Always,
};

pub const ROLLOUT: Kind = Kind {
    group: "argoproj.io",
    version: "v1alpha1",
    name: "Rollout",
    plural: "rollouts",
    namespaced: true,
    decoder: Decoder::Workload,
    watched: Watched::Always,
};

pub const DEPLOYMENT_CONFIG: Kind = Kind {
    group: "apps.openshift.io",
    version: "v1",
    name: "DeploymentConfig",
    plural: "deploymentconfigs",
    namespaced: true,
    decoder: Decoder::Workload,
    watched: Watched::Always,
};

pub const LIMIT_RANGE: Kind = Kind {
    group: "",
    version: "v1",
    name: "LimitRange",
    plural: "limitranges",
    namespaced: true,
    decoder: Decoder::LimitRange,
    watched: Watched::Always,
};

pub const NAMESPACE: Kind = Kind {
    group: "",
    version: "v1",
    name: "Namespace",
    plural: "namespaces",
    namespaced: false,
    decoder: Decoder::Namespace,
    watched: Watched::Always,
};

pub const BUDGET: Kind = Kind {
    group: "scaleguard.dev",
    version: "v1alpha1",
    name: "DownstreamBudget",
    plural: "downstreambudgets",
    namespaced: false,
    decoder: Decoder::Budget,
    watched: Watched::Always,
};

pub const USAGE: Kind = Kind {
    group: "scaleguard.dev",
    version: "v1alpha1",
    name: "WorkloadUsage",
    plural: "workloadusages",
    namespaced: true,
    decoder: Decoder::Usage,
    watched: Watched::ForRules(&[
        "usage-above-target",
        "usage-exceeds-max",
        "usage-far-below-target",
        "memory-never-scales-down",
    ]),
};

pub const VPA: Kind = Kind {
    group: "autoscaling.k8s.io",
    version: "v1",
    name: "VerticalPodAutoscaler",
    plural: "verticalpodautoscalers",
    namespaced: true,
    decoder: Decoder::Vpa,
    watched: Watched::ForRules(&["vpa-conflict", "vpa-unbounded", "target-unreachable"]),
};

pub const CANARY: Kind = Kind {
    group: "flagger.app",
    version: "v1beta1",
    name: "Canary",
    plural: "canaries",
    namespaced: true,
    decoder: Decoder::Canary,
    watched: Watched::Always,
};

pub const QUOTA: Kind = Kind {
    group: "",
    version: "v1",
    name: "ResourceQuota",
    plural: "resourcequotas",
    namespaced: true,
    decoder: Decoder::Quota,
    watched: Watched::ForRules(&["quota-exceeded"]),
};

pub const DISRUPTION_BUDGET: Kind = Kind {
    group: "policy",
    version: "v1",
    name: "PodDisruptionBudget",
    plural: "poddisruptionbudgets",
    namespaced: true,
    decoder: Decoder::DisruptionBudget,
    watched: Watched::ForRules(&["disruption-budget-blocks"]),
};

pub const NODE: Kind = Kind {
    group: "",
    version: "v1",
    name: "Node",
    plural: "nodes",
    namespaced: false,
    decoder: Decoder::Node,
    watched: Watched::ForRules(&["node-capacity"]),
};

pub const NODE_POOL: Kind = Kind {
    group: "karpenter.sh",
    version: "v1",
    name: "NodePool",
    plural: "nodepools",
    namespaced: false,
    decoder: Decoder::NodeAutoscaler,
    watched: Watched::ForRules(&["node-capacity"]),
};

pub const API_SERVICE: Kind = Kind {
    group: "apiregistration.k8s.io",
    version: "v1",
    name: "APIService",
    plural: "apiservices",
    namespaced: false,
    decoder: Decoder::MetricsApi,
    watched: Watched::ForRules(&["metrics-api-missing"]),
};

/// Only the ConfigMap named [`AUTOSCALER_STATUS_NAME`] is read. Cluster Autoscaler keeps it even where its pods are hidden, as on GKE.
pub const AUTOSCALER_STATUS: Kind = Kind {
    group: "",
    version: "v1",
    name: "ConfigMap",
    plural: "configmaps",
    namespaced: true,
    decoder: Decoder::NodeAutoscaler,
    watched: Watched::ForRules(&["node-capacity"]),
};

pub const AUTOSCALER_STATUS_NAME: &str = "cluster-autoscaler-status";

/// Every ConfigMap but Cluster Autoscaler's.
pub const CONFIG_MAP: Kind = Kind {
    group: "",
    version: "v1",
    name: "ConfigMap",
    plural: "configmaps",
    namespaced: true,
    decoder: Decoder::ConfigMap,
    watched: Watched::Always,
};

pub const SERVICE: Kind = Kind {
    group: "",
    version: "v1",
    name: "Service",
    plural: "services",
    namespaced: true,
    decoder: Decoder::Service,
    watched: Watched::HelpsRules(&[
        "trigger-unreachable",
        "scale-to-zero-stuck",
        "scale-down-undrained",
    ]),
};

pub const VOLUME_CLAIM: Kind = Kind {
    group: "",
    version: "v1",
    name: "PersistentVolumeClaim",
    plural: "persistentvolumeclaims",
    namespaced: true,
    decoder: Decoder::VolumeClaim,
    watched: Watched::HelpsRules(&["volume-not-shareable"]),
};

pub const KAFKA_TOPIC: Kind = Kind {
    group: "kafka.strimzi.io",
    version: "v1",
    name: "KafkaTopic",
    plural: "kafkatopics",
    namespaced: true,
    decoder: Decoder::KafkaTopic,
    watched: Watched::HelpsRules(&["max-above-partitions"]),
};

/// Strimzi serves only this version before 0.49, and only `v1` from 1.0 on.
const KAFKA_TOPIC_V1BETA2: Kind = Kind {
    version: "v1beta2",
    ..KAFKA_TOPIC
};

pub const ALL: &[&Kind] = &[
    &HPA,
    &SCALED_OBJECT,
    &SCALED_JOB,
    &HTTP_SCALED_OBJECT,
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
    &CONFIG_MAP,
    &AUTOSCALER_STATUS,
    &SERVICE,
    &VOLUME_CLAIM,
    &KAFKA_TOPIC,
];

pub const CNPG_CLUSTER: Kind = Kind {
    group: "postgresql.cnpg.io",
    version: "v1",
    name: "Cluster",
    plural: "clusters",
    namespaced: true,
    decoder: Decoder::Other,
    watched: Watched::Never,
};

pub const CNPG_POOLER: Kind = Kind {
    group: "postgresql.cnpg.io",
    version: "v1",
    name: "Pooler",
    plural: "poolers",
    namespaced: true,
    decoder: Decoder::Other,
    watched: Watched::Never,
};

pub const ZALANDO_CLUSTER: Kind = Kind {
    group: "acid.zalan.do",
    version: "v1",
    name: "postgresql",
    plural: "postgresqls",
    namespaced: true,
    decoder: Decoder::Other,
    watched: Watched::Never,
};

pub const CRUNCHY_CLUSTER: Kind = Kind {
    group: "postgres-operator.crunchydata.com",
    version: "v1beta1",
    name: "PostgresCluster",
    plural: "postgresclusters",
    namespaced: true,
    decoder: Decoder::Other,
    watched: Watched::Never,
};

/// The kinds that show a database's limit, or the way to it. Only `audit` and `budgets --discover` read them from a cluster.
pub const DATABASES: &[&Kind] = &[
    &SERVICE,
    &CNPG_CLUSTER,
    &CNPG_POOLER,
    &ZALANDO_CLUSTER,
    &CRUNCHY_CLUSTER,
];

/// Budgets, and the kinds that decide what is claimed of them.
pub fn spending() -> Vec<&'static Kind> {
    let is_of_use = |kind: &&Kind| {
        use Decoder::{Budget, Canary, ConfigMap, Hpa, HttpScaler, ScaledObject, Workload};
        kind.watched != Watched::Never
            && matches!(
                kind.decoder,
                Hpa | ScaledObject | HttpScaler | Workload | Budget | Canary | ConfigMap
            )
    };
    ALL.iter().copied().filter(is_of_use).collect()
}

/// The built-in kinds that have a `/scale` subresource.
pub const SCALABLE: &[&Kind] = &[
    &DEPLOYMENT,
    &STATEFUL_SET,
    &REPLICA_SET,
    &REPLICATION_CONTROLLER,
];

impl Kind {
    pub fn is(&self, id: &Id) -> bool {
        let is_of_this_kind = id.kind == self.name && id.group == self.group;
        // Two entries share the kind ConfigMap, and a name tells them apart.
        is_of_this_kind
            && (self.name != CONFIG_MAP.name
                || (id.name == AUTOSCALER_STATUS_NAME) == (*self == AUTOSCALER_STATUS))
    }

    pub fn id(&self, namespace: &str, name: &str) -> Id {
        Id::new(self.group, self.name, namespace, name)
    }

    /// Whether the webhook can work without leave to read this kind: it is a custom resource, or only some rules or claims need it.
    pub fn is_optional(&self) -> bool {
        self.watched != Watched::Always || !is_built_in(self.group) || *self == CONFIG_MAP
    }

    /// Whether `audit` carries on without an error if it may not list this kind. Roles that were written for 0.1.0 lack these.
    pub fn may_be_withheld(&self) -> bool {
        [SCALED_JOB, HTTP_SCALED_OBJECT].contains(self)
            || self.decoder == Decoder::Other
            || self.is_only_referenced()
    }

    /// Whether it is read only for the sake of a pod or a trigger that refers to it.
    pub fn is_only_referenced(&self) -> bool {
        *self == CONFIG_MAP || matches!(self.watched, Watched::HelpsRules(_))
    }

    /// The same kind in the version to ask for where a cluster does not serve this one.
    pub fn older_version(&self) -> Option<&'static Kind> {
        if *self == KAFKA_TOPIC {
            Some(&KAFKA_TOPIC_V1BETA2)
        } else {
            None
        }
    }

    /// How many objects one page of a list holds. A ConfigMap can be a thousand times as large as other objects.
    pub fn page_size(&self) -> u32 {
        if *self == CONFIG_MAP { PAGE / 8 } else { PAGE }
    }

    /// As RBAC errors and kubectl name it: `deployments.apps`.
    pub fn resource(&self) -> String {
        if self.group.is_empty() {
            self.plural.into()
        } else {
            format!("{}.{}", self.plural, self.group)
        }
    }

    /// Narrows a list or watch to the objects that are read.
    pub fn field_selector(&self) -> Option<String> {
        match *self {
            AUTOSCALER_STATUS => Some(format!("metadata.name={AUTOSCALER_STATUS_NAME}")),
            CONFIG_MAP => Some(format!("metadata.name!={AUTOSCALER_STATUS_NAME}")),
            _ => None,
        }
    }

    pub fn api_version(&self) -> String {
        if self.group.is_empty() {
            self.version.into()
        } else {
            format!("{}/{}", self.group, self.version)
        }
    }
}

pub fn of(id: &Id) -> Option<&'static Kind> {
    ALL.iter().copied().find(|kind| kind.is(id))
}

/// The kind that a name alone stands for. Many projects have a Service, and a faulty one is no concern of ours.
pub fn named(name: &str) -> Option<&'static Kind> {
    let mut kinds = ALL.iter().copied();
    kinds.find(|kind| kind.name == name && !matches!(kind.watched, Watched::HelpsRules(_)))
}

/// The object that a reference such as `scaleTargetRef` names. Kubernetes ignores its version.
pub fn referenced(api_version: &str, kind: &str, namespace: &str, name: &str) -> Id {
    let group = group_of(api_version);
    // OpenShift's HPA controller still finds a DeploymentConfig under its old, empty group.
    if group.is_empty() && kind == DEPLOYMENT_CONFIG.name {
        return DEPLOYMENT_CONFIG.id(namespace, name);
    }
    // The API server also accepts a kind that is written all in lower case.
    if !kind.contains(char::is_uppercase)
        && let Some(known) = ALL
            .iter()
            .find(|known| known.name.eq_ignore_ascii_case(kind))
    {
        return Id::new(group, known.name, namespace, name);
    }
    Id::new(group, kind, namespace, name)
}

/// Whether Kubernetes itself owns `group`. A custom resource's group must hold a dot.
pub fn is_built_in(group: &str) -> bool {
    let dotted = [
        "rbac.authorization",
        "networking",
        "storage",
        "apiextensions",
        "admissionregistration",
        "scheduling",
        "coordination",
    ];
    !group.contains('.')
        || group
            .strip_suffix(".k8s.io")
            .is_some_and(|name| dotted.contains(&name))
}
