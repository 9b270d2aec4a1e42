//! KEDA's scalers: the name of every type, and for the common ones the keys that they need and the thresholds that they read.
//!
//! The facts are those of `pkg/scaling/scalers_builder.go`, `pkg/scalers/` and `schema/generated/` in KEDA's source.
//! Where the schema and a scaler's `Validate` differ, the code counts.

/// The release of KEDA that this file describes.
pub const KEDA_VERSION: &str = "2.20";

#[derive(Debug)]
pub struct Scaler {
    pub name: &'static str,
    /// It needs one key of each list.
    pub required: &'static [&'static [Key]],
    /// The keys that set the value for each pod. The first that is written counts.
    pub threshold_keys: &'static [&'static str],
    pub without_threshold: WithoutThreshold,
    /// The keys that set the value above which it wakes a workload.
    pub activation_keys: &'static [&'static str],
    pub default_activation: f64,
    /// Whether it refuses a fraction in those keys.
    pub takes_whole_numbers: bool,
    /// Whether it reads how much work is waiting.
    pub is_queue: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum WithoutThreshold {
    Default(f64),
    Refused,
    /// A formula has a target of its own, and the scaler knows that.
    RefusedWithoutFormula,
    /// The value comes from elsewhere.
    Unknown,
}

/// A setting of a scaler, and where it may come from.
#[derive(Clone, Copy, Debug)]
pub struct Key {
    pub name: &'static str,
    pub from_metadata: bool,
    /// Through `NAMEFromEnv`.
    pub from_env: bool,
    pub from_authentication: bool,
}

const fn key(name: &'static str) -> Key {
    Key {
        name,
        from_metadata: true,
        from_env: false,
        from_authentication: false,
    }
}

/// A key that the metadata must not hold.
const fn secret(name: &'static str) -> Key {
    Key {
        from_metadata: false,
        ..key(name).or_auth()
    }
}

impl Key {
    const fn or_env(self) -> Key {
        Key {
            from_env: true,
            ..self
        }
    }

    const fn or_auth(self) -> Key {
        Key {
            from_authentication: true,
            ..self
        }
    }
}

const fn scaler(name: &'static str, required: &'static [&'static [Key]]) -> Scaler {
    Scaler {
        name,
        required,
        threshold_keys: &[],
        without_threshold: WithoutThreshold::Unknown,
        activation_keys: &[],
        default_activation: 0.0,
        takes_whole_numbers: false,
        is_queue: false,
    }
}

impl Scaler {
    const fn threshold(self, keys: &'static [&'static str], without: WithoutThreshold) -> Scaler {
        Scaler {
            threshold_keys: keys,
            without_threshold: without,
            ..self
        }
    }

    const fn activation(self, keys: &'static [&'static str]) -> Scaler {
        Scaler {
            activation_keys: keys,
            ..self
        }
    }

    const fn active_above(self, default_activation: f64) -> Scaler {
        Scaler {
            default_activation,
            ..self
        }
    }

    const fn whole_numbers(self) -> Scaler {
        Scaler {
            takes_whole_numbers: true,
            ..self
        }
    }

    const fn queue(self) -> Scaler {
        Scaler {
            is_queue: true,
            ..self
        }
    }
}

const AWS_REGION: &[Key] = &[key("awsRegion").or_auth()];
const QUERY: &[Key] = &[key("query")];
const REDIS_ADDRESS: &[Key] = &[
    key("address").or_env().or_auth(),
    key("addresses").or_env().or_auth(),
    key("host").or_env().or_auth(),
    key("hosts").or_env().or_auth(),
];
const USERNAME: &[Key] = &[key("username").or_env().or_auth()];
const PASSWORD: &[Key] = &[key("password").or_env().or_auth()];

#[rustfmt::skip]
const fn kafka(name: &'static str) -> Scaler {
    const REQUIRED: &[&[Key]] = &[&[key("bootstrapServers").or_env()], &[key("consumerGroup").or_env()]];
    scaler(name, REQUIRED)
        .threshold(&["lagThreshold"], WithoutThreshold::Default(10.0)).activation(&["activationLagThreshold"]).whole_numbers().queue()
}

#[rustfmt::skip]
const fn redis_list(name: &'static str) -> Scaler {
    const REQUIRED: &[&[Key]] = &[REDIS_ADDRESS, &[key("listName")]];
    scaler(name, REQUIRED)
        .threshold(&["listLength"], WithoutThreshold::Default(5.0)).activation(&["activationListLength"]).whole_numbers().queue()
}

#[rustfmt::skip]
const fn redis_stream(name: &'static str) -> Scaler {
    const REQUIRED: &[&[Key]] = &[REDIS_ADDRESS, &[key("stream")]];
    scaler(name, REQUIRED)
        .threshold(&["lagCount", "pendingEntriesCount", "streamLength"], WithoutThreshold::Default(5.0)).activation(&["activationLagCount"]).whole_numbers().queue()
}

/// `cpu` and `memory` become metrics of their own, and are checked as those are decoded.
#[rustfmt::skip]
static DESCRIBED: &[Scaler] = {
    use WithoutThreshold::{Default, Refused, RefusedWithoutFormula, Unknown};
    &[
        scaler("activemq", &[USERNAME, PASSWORD, &[key("managementEndpoint"), key("restAPITemplate")], &[key("destinationName"), key("restAPITemplate")]])
            .threshold(&["targetQueueSize"], Default(10.0)).activation(&["activationTargetQueueSize"]).whole_numbers().queue(),
        kafka("apache-kafka"),
        scaler("artemis-queue", &[USERNAME, PASSWORD, &[key("managementEndpoint"), key("restApiTemplate")], &[key("queueName"), key("restApiTemplate")]])
            .threshold(&["queueLength"], Default(10.0)).activation(&["activationQueueLength"]).active_above(10.0).whole_numbers().queue(),
        scaler("aws-cloudwatch", &[AWS_REGION, &[key("minMetricValue")], &[key("metricName"), key("expression")], &[key("namespace"), key("expression")]])
            .threshold(&["targetMetricValue"], Refused).activation(&["activationTargetMetricValue"]),
        scaler("aws-dynamodb", &[AWS_REGION, &[key("tableName")], &[key("keyConditionExpression")], &[key("expressionAttributeNames")], &[key("expressionAttributeValues")]])
            .threshold(&["targetValue"], RefusedWithoutFormula).activation(&["activationTargetValue"]).whole_numbers(),
        scaler("aws-dynamodb-streams", &[AWS_REGION, &[key("tableName")]])
            .threshold(&["shardCount"], Default(2.0)).activation(&["activationShardCount"]).whole_numbers(),
        scaler("aws-kinesis-stream", &[AWS_REGION, &[key("streamName")]])
            .threshold(&["shardCount"], Default(2.0)).activation(&["activationShardCount"]).whole_numbers(),
        scaler("aws-sqs-queue", &[AWS_REGION, &[key("queueURL").or_env()]])
            .threshold(&["queueLength"], Default(5.0)).activation(&["activationQueueLength"]).whole_numbers().queue(),
        scaler("azure-blob", &[&[key("blobContainerName")], &[key("connection").or_env().or_auth()]])
            .threshold(&["blobCount"], Default(5.0)).activation(&["activationBlobCount"]).whole_numbers().queue(),
        scaler("azure-eventhub", &[])
            .threshold(&["unprocessedEventThreshold"], Default(64.0)).activation(&["activationUnprocessedEventThreshold"]).whole_numbers().queue(),
        scaler("azure-log-analytics", &[QUERY, &[key("workspaceId").or_env().or_auth()]])
            .threshold(&["threshold"], Refused).activation(&["activationThreshold"]),
        scaler("azure-monitor", &[&[key("resourceURI")], &[key("tenantId")], &[key("subscriptionId")], &[key("resourceGroupName")], &[key("metricName")], &[key("metricAggregationType")]])
            .threshold(&["targetValue"], Refused).activation(&["activationTargetValue"]),
        scaler("azure-pipelines", &[&[key("organizationURL").or_env().or_auth()]])
            .threshold(&["targetPipelinesQueueLength"], Default(1.0)).activation(&["activationTargetPipelinesQueueLength"]).whole_numbers().queue(),
        scaler("azure-queue", &[&[key("queueName")], &[key("connection").or_env().or_auth()]])
            .threshold(&["queueLength"], Default(5.0)).activation(&["activationQueueLength"]).whole_numbers().queue(),
        scaler("azure-servicebus", &[&[key("queueName"), key("topicName")], &[key("subscriptionName"), key("queueName")], &[secret("connection").or_env()]])
            .threshold(&["messageCount"], Default(5.0)).activation(&["activationMessageCount"]).whole_numbers().queue(),
        scaler("cron", &[&[key("start")], &[key("end")], &[key("timezone")], &[key("desiredReplicas")]])
            .threshold(&[], Default(1.0)),
        scaler("datadog", &[&[key("query"), key("datadogMetricName")], &[secret("apiKey")]])
            .threshold(&["targetValue", "queryValue"], RefusedWithoutFormula).activation(&["activationQueryValue", "activationTargetValue"]),
        scaler("elasticsearch", &[&[key("addresses").or_auth(), key("cloudID").or_auth()], &[key("index").or_auth()], &[key("valueLocation").or_auth()], &[key("targetValue").or_auth()]])
            .threshold(&["targetValue"], Unknown).activation(&["activationTargetValue"]),
        scaler("external", &[&[key("scalerAddress")]]),
        scaler("external-push", &[&[key("scalerAddress")]]),
        scaler("gcp-cloudtasks", &[&[key("queueName")], &[key("projectID")]])
            .threshold(&["value"], Default(100.0)).activation(&["activationValue"]).queue(),
        scaler("gcp-pubsub", &[&[key("subscriptionName").or_env(), key("topicName").or_env()]])
            .threshold(&["value", "subscriptionSize"], Default(10.0)).activation(&["activationValue"]).queue(),
        scaler("gcp-stackdriver", &[&[key("projectId")], &[key("filter")]])
            .threshold(&["targetValue"], Default(5.0)).activation(&["activationTargetValue"]),
        scaler("gcp-storage", &[&[key("bucketName")]])
            .threshold(&["targetObjectCount"], Default(100.0)).activation(&["activationTargetObjectCount"]).whole_numbers().queue(),
        scaler("github-runner", &[&[key("owner").or_env()], &[key("runnerScope").or_env()]])
            .threshold(&["targetWorkflowQueueLength"], Default(1.0)).whole_numbers().queue(),
        scaler("graphite", &[&[key("serverAddress")], QUERY, &[key("queryTime")]])
            .threshold(&["threshold"], Default(100.0)).activation(&["activationThreshold"]),
        scaler("ibmmq", &[&[key("host")], &[key("queueName"), key("queueNames")], USERNAME, PASSWORD])
            .threshold(&["queueDepth"], Default(20.0)).activation(&["activationQueueDepth"]).whole_numbers().queue(),
        kafka("kafka"),
        scaler("kubernetes-workload", &[&[key("podSelector")]])
            .threshold(&["value"], RefusedWithoutFormula).activation(&["activationValue"]),
        scaler("loki", &[&[key("serverAddress")], QUERY])
            .threshold(&["threshold"], Refused).activation(&["activationThreshold"]),
        scaler("metrics-api", &[&[key("url")], &[key("valueLocation")]])
            .threshold(&["targetValue"], RefusedWithoutFormula).activation(&["activationTargetValue"]),
        scaler("mongodb", &[&[key("connectionString").or_env().or_auth(), key("host").or_auth()], &[key("dbName").or_auth()], &[key("collection")], QUERY])
            .threshold(&["queryValue"], Refused).activation(&["activationQueryValue"]),
        scaler("mssql", &[&[secret("connectionString").or_env(), key("host").or_auth()], QUERY])
            .threshold(&["targetValue"], Refused).activation(&["activationTargetValue"]),
        scaler("mysql", &[&[secret("connectionString").or_env(), key("host").or_auth()], QUERY])
            .threshold(&["queryValue"], Refused).activation(&["activationQueryValue"]),
        scaler("nats-jetstream", &[&[key("natsServerMonitoringEndpoint").or_auth()], &[key("stream")], &[key("consumer")]])
            .threshold(&["lagThreshold"], Default(10.0)).activation(&["activationLagThreshold"]).whole_numbers().queue(),
        scaler("new-relic", &[&[key("account").or_auth()], &[key("queryKey").or_auth()], &[key("nrql")]])
            .threshold(&["threshold"], Refused).activation(&["activationThreshold"]),
        scaler("postgresql", &[&[secret("connection").or_env(), key("host").or_auth()], QUERY])
            .threshold(&["targetQueryValue"], RefusedWithoutFormula).activation(&["activationTargetQueryValue"]),
        scaler("prometheus", &[&[key("serverAddress")], QUERY])
            .threshold(&["threshold"], Refused).activation(&["activationThreshold"]),
        scaler("pulsar", &[&[key("adminURL").or_env()], &[key("topic").or_env()], &[key("subscription").or_env()]])
            .threshold(&["msgBacklogThreshold"], Default(10.0)).activation(&["activationMsgBacklogThreshold"]).whole_numbers().queue(),
        scaler("rabbitmq", &[&[key("host").or_env().or_auth()], &[key("queueName")]])
            .threshold(&["value", "queueLength"], Default(20.0)).activation(&["activationValue"]).queue(),
        redis_list("redis"),
        redis_list("redis-cluster"),
        redis_stream("redis-cluster-streams"),
        redis_list("redis-sentinel"),
        redis_stream("redis-sentinel-streams"),
        redis_stream("redis-streams"),
        scaler("selenium-grid", &[&[key("url").or_auth()]])
            .threshold(&[], Default(1.0)).activation(&["activationThreshold"]).whole_numbers().queue(),
        scaler("temporal", &[&[key("endpoint").or_env()], &[key("taskQueue").or_env()]])
            .threshold(&["targetQueueSize"], Default(5.0)).activation(&["activationTargetQueueSize"]).whole_numbers().queue(),
    ]
};

/// The other types. `stan` is of earlier releases, and `clickhouse` and `gcp-spanner` of the next.
#[rustfmt::skip]
const ONLY_NAMED: &[&str] = &[
    "arangodb", "azure-app-insights", "azure-data-explorer", "beanstalkd", "cassandra", "clickhouse", "couchdb", "cpu", "dynatrace",
    "elastic-forecast", "etcd", "external-mock", "forgejo-runner", "gcp-spanner", "huawei-cloudeye", "influxdb", "kubernetes-resource",
    "liiklus", "memory", "nsq", "opensearch", "openstack-metric", "openstack-swift", "predictkube", "solace-direct-messaging",
    "solace-event-queue", "solarwinds", "solr", "splunk", "splunk-observability", "stan", "sumologic",
];

/// The keys, of any scaler, that hold the addresses which KEDA's operator connects to.
#[rustfmt::skip]
pub const ADDRESS_KEYS: &[&str] = &[
    "address", "addresses", "adminURL", "awsEndpoint", "bootstrapServers", "clusterIPAddress", "connection", "connectionString", "endpoint",
    "endpoints", "host", "hosts", "managementEndpoint", "natsServerMonitoringEndpoint", "nsqLookupdHTTPAddresses", "prometheusAddress",
    "scalerAddress", "server", "serverAddress", "serverURL", "solaceSempBaseURL", "url",
];

pub fn described(name: &str) -> Option<&'static Scaler> {
    DESCRIBED.iter().find(|scaler| scaler.name == name)
}

pub fn names() -> impl Iterator<Item = &'static str> {
    let described = DESCRIBED.iter().map(|scaler| scaler.name);
    described.chain(ONLY_NAMED.iter().copied())
}

pub fn is_known(name: &str) -> bool {
    names().any(|known| known == name)
}

/// Such a scaler hands all of its metadata to a program of the user's.
pub fn is_external(name: &str) -> bool {
    name.starts_with("external")
}

/// Whether `key` sets the threshold of any scaler.
pub fn is_a_threshold_key(key: &str) -> bool {
    DESCRIBED
        .iter()
        .any(|scaler| scaler.threshold_keys.contains(&key))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_scaler_has_one_name_and_at_least_25_are_described() {
        let mut names: Vec<_> = names().collect();
        let count = names.len();
        names.sort_unstable();
        names.dedup();
        assert_eq!(names.len(), count);
        let described = names.iter().filter_map(|name| super::described(name));
        assert!(
            described
                .filter(|scaler| !scaler.threshold_keys.is_empty())
                .count()
                >= 25
        );
    }

    #[test]
    fn the_manual_lists_the_scalers_that_are_described() {
        let manual = include_str!("../../../docs/keda.md");
        assert!(manual.contains(&format!("**KEDA {}**", KEDA_VERSION)));
        for name in names().filter(|name| !["cpu", "memory"].contains(name)) {
            let is_listed = manual.contains(&format!(" `{name}`"));
            assert_eq!(is_listed, super::described(name).is_some(), "{name}");
        }
    }
}
