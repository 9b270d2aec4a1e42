//! The one table of kinds: how each is decoded, whether a cluster is watched for it, and whether it is an autoscaler.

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
    /// Whether an object of it decides how many pods run.
    pub is_autoscaler: bool,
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
    Authentication,
    DatadogMetric,
    /// It is not in [`ALL`], and is decoded as any unknown kind is.
    Other,
}

/// When `serve`, `audit` and `diagnose` read a kind from the cluster.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Watched {
    Always,
    /// Only while a rule that reads it is on.
    ForRules,
    /// The same, for a kind that only some pods or triggers refer to. Rules run without it, and say what they could not check.
    ForReferences,
    Never,
}

/// Small pages keep a list's memory low.
pub const PAGE: u32 = 200;

macro_rules! table {
    ($($(#[$doc:meta])* $constant:ident: $group:literal, $version:literal, $name:literal, $plural:literal,
        $namespaced:literal, $decoder:ident, $watched:ident, $is_autoscaler:literal;)*) => {$(
        $(#[$doc])*
        pub const $constant: Kind = Kind {
            group: $group,
            version: $version,
            name: $name,
            plural: $plural,
            namespaced: $namespaced,
            decoder: Decoder::$decoder,
            watched: Watched::$watched,
            is_autoscaler: $is_autoscaler,
        };
    )*};
}

table! {
    //                      group                                version     kind                       plural                      namespaced decoder           watched        autoscaler
    HPA:                    "autoscaling",                       "v2",       "HorizontalPodAutoscaler", "horizontalpodautoscalers", true,      Hpa,              Always,        true;
    SCALED_OBJECT:          "keda.sh",                           "v1alpha1", "ScaledObject",            "scaledobjects",            true,      ScaledObject,     Always,        true;
    SCALED_JOB:             "keda.sh",                           "v1alpha1", "ScaledJob",               "scaledjobs",               true,      Workload,         Always,        true;
    HTTP_SCALED_OBJECT:     "http.keda.sh",                      "v1alpha1", "HTTPScaledObject",        "httpscaledobjects",        true,      HttpScaler,       Always,        true;
    DEPLOYMENT:             "apps",                              "v1",       "Deployment",              "deployments",              true,      Workload,         Always,        false;
    STATEFUL_SET:           "apps",                              "v1",       "StatefulSet",             "statefulsets",             true,      Workload,         Always,        false;
    DAEMON_SET:             "apps",                              "v1",       "DaemonSet",               "daemonsets",               true,      Workload,         Always,        false;
    /// A cluster has many, and each is part of its Deployment.
    REPLICA_SET:            "apps",                              "v1",       "ReplicaSet",              "replicasets",              true,      Workload,         Never,         false;
    REPLICATION_CONTROLLER: "",                                  "v1",       "ReplicationController",   "replicationcontrollers",   true,      Workload,         Always,        false;
    JOB:                    "batch",                             "v1",       "Job",                     "jobs",                     true,      Workload,         Always,        false;
    CRON_JOB:               "batch",                             "v1",       "CronJob",                 "cronjobs",                 true,      Workload,         Always,        false;
    ROLLOUT:                "argoproj.io",                       "v1alpha1", "Rollout",                 "rollouts",                 true,      Workload,         Always,        false;
    DEPLOYMENT_CONFIG:      "apps.openshift.io",                 "v1",       "DeploymentConfig",        "deploymentconfigs",        true,      Workload,         Always,        false;
    LIMIT_RANGE:            "",                                  "v1",       "LimitRange",              "limitranges",              true,      LimitRange,       Always,        false;
    NAMESPACE:              "",                                  "v1",       "Namespace",               "namespaces",               false,     Namespace,        Always,        false;
    BUDGET:                 "scaleguard.dev",                    "v1alpha1", "DownstreamBudget",        "downstreambudgets",        false,     Budget,           Always,        false;
    USAGE:                  "scaleguard.dev",                    "v1alpha1", "WorkloadUsage",           "workloadusages",           true,      Usage,            ForRules,      false;
    VPA:                    "autoscaling.k8s.io",                "v1",       "VerticalPodAutoscaler",   "verticalpodautoscalers",   true,      Vpa,              ForRules,      false;
    CANARY:                 "flagger.app",                       "v1beta1",  "Canary",                  "canaries",                 true,      Canary,           Always,        false;
    QUOTA:                  "",                                  "v1",       "ResourceQuota",           "resourcequotas",           true,      Quota,            ForRules,      false;
    DISRUPTION_BUDGET:      "policy",                            "v1",       "PodDisruptionBudget",     "poddisruptionbudgets",     true,      DisruptionBudget, ForRules,      false;
    NODE:                   "",                                  "v1",       "Node",                    "nodes",                    false,     Node,             ForRules,      false;
    NODE_POOL:              "karpenter.sh",                      "v1",       "NodePool",                "nodepools",                false,     NodeAutoscaler,   ForRules,      false;
    API_SERVICE:            "apiregistration.k8s.io",            "v1",       "APIService",              "apiservices",              false,     MetricsApi,       ForRules,      false;
    /// Only the ConfigMap named [`AUTOSCALER_STATUS_NAME`] is read. Cluster Autoscaler keeps it even where its pods are hidden, as on GKE.
    AUTOSCALER_STATUS:      "",                                  "v1",       "ConfigMap",               "configmaps",               true,      NodeAutoscaler,   ForRules,      false;
    /// Every ConfigMap but Cluster Autoscaler's.
    CONFIG_MAP:             "",                                  "v1",       "ConfigMap",               "configmaps",               true,      ConfigMap,        Always,        false;
    SERVICE:                "",                                  "v1",       "Service",                 "services",                 true,      Service,          ForReferences, false;
    VOLUME_CLAIM:           "",                                  "v1",       "PersistentVolumeClaim",   "persistentvolumeclaims",   true,      VolumeClaim,      ForReferences, false;
    KAFKA_TOPIC:            "kafka.strimzi.io",                  "v1",       "KafkaTopic",              "kafkatopics",              true,      KafkaTopic,       ForReferences, false;
    AUTHENTICATION:         "keda.sh",                           "v1alpha1", "TriggerAuthentication",   "triggerauthentications",   true,      Authentication,   ForReferences, false;
    CLUSTER_AUTHENTICATION: "keda.sh",                           "v1alpha1", "ClusterTriggerAuthentication", "clustertriggerauthentications", false, Authentication, ForReferences, false;
    DATADOG_METRIC:         "datadoghq.com",                     "v1alpha1", "DatadogMetric",           "datadogmetrics",           true,      DatadogMetric,    ForReferences, false;
    CNPG_CLUSTER:           "postgresql.cnpg.io",                "v1",       "Cluster",                 "clusters",                 true,      Other,            Never,         false;
    CNPG_POOLER:            "postgresql.cnpg.io",                "v1",       "Pooler",                  "poolers",                  true,      Other,            Never,         false;
    ZALANDO_CLUSTER:        "acid.zalan.do",                     "v1",       "postgresql",              "postgresqls",              true,      Other,            Never,         false;
    CRUNCHY_CLUSTER:        "postgres-operator.crunchydata.com", "v1beta1",  "PostgresCluster",         "postgresclusters",         true,      Other,            Never,         false;
}

pub const AUTOSCALER_STATUS_NAME: &str = "cluster-autoscaler-status";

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
    &AUTHENTICATION,
    &CLUSTER_AUTHENTICATION,
    &DATADOG_METRIC,
];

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
        *self == CONFIG_MAP || self.watched == Watched::ForReferences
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

pub fn autoscalers() -> impl Iterator<Item = &'static Kind> {
    ALL.iter().copied().filter(|kind| kind.is_autoscaler)
}

pub fn is_autoscaler(id: &Id) -> bool {
    autoscalers().any(|kind| kind.is(id))
}

pub fn of(id: &Id) -> Option<&'static Kind> {
    ALL.iter().copied().find(|kind| kind.is(id))
}

/// The kind that a name alone stands for. Many projects have a Service, and a faulty one is no concern of ours.
pub fn named(name: &str) -> Option<&'static Kind> {
    let mut kinds = ALL.iter().copied();
    kinds.find(|kind| kind.name == name && kind.watched != Watched::ForReferences)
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
