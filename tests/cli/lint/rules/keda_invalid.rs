//! Each clause of `keda-invalid`, beside what is nearly the same and sound. The comments name the place in the source of
//! KEDA 2.20.2 (github.com/kedacore/keda) that refuses it.

use serde_json::{Value, json};

use super::neighbours::*;
use super::outcome;
use crate::repository::Repository;
use crate::support::objects::{Vary, scaled_object};

const RECOMMENDED: &str = "extends: recommended";
const HPA_NAME: &str = "/spec/advanced/horizontalPodAutoscalerConfig/name";
const MODIFIERS: &str = "/spec/advanced/scalingModifiers";
const REDIS: &str =
    "{type: redis, name: jobs, metadata: {address: 'cache.shop:6379', listName: jobs}}";

fn sound() -> Value {
    with_trigger(REDIS)
}

#[track_caller]
fn check(rows: Vec<(Value, &str)>) {
    let rows = rows
        .into_iter()
        .map(|(object, expected)| (vec![object], expected));
    super::check(RECOMMENDED, "keda-invalid", rows.collect());
}

#[track_caller]
fn check_triggers(rows: &[(&str, &str)]) {
    check(
        rows.iter()
            .map(|(trigger, expected)| (with_trigger(trigger), *expected))
            .collect(),
    );
}

/// apis/keda/v1alpha1/groupversion_info.go registers only keda.sh/v1alpha1, the one version in config/crd/bases/.
#[test]
#[rustfmt::skip]
fn an_api_version_that_is_not_served() {
    let authentication = yaml("{apiVersion: keda.k8s.io/v1alpha1, kind: TriggerAuthentication, metadata: {name: a}}");
    check(vec![
        (sound(), "silent"),
        (sound().with("/apiVersion", "keda.k8s.io/v1alpha1"), "error at /apiVersion … keda.sh/v1alpha1"),
        (sound().with("/apiVersion", "keda.sh/v1"), "error at /apiVersion"),
        (scaled_job(REDIS).with("/apiVersion", "keda.sh/v2"), "error at /apiVersion"),
        (authentication, "error at /apiVersion"),
        (sound().with("/apiVersion", "scaling.example/v1"), "silent"),
    ]);
}

/// The schemas in config/crd/bases/keda.sh_scaledobjects.yaml and keda.sh_scaledjobs.yaml, which come from the types in
/// apis/keda/v1alpha1/scaledobject_types.go, scaledjob_types.go and scaletriggers_types.go.
#[test]
#[rustfmt::skip]
fn a_field_that_the_crd_does_not_have_there() {
    check(vec![
        (sound().with("/spec/maxReplicas", 4), "error at /spec/maxReplicas … \"maxReplicaCount\""),
        (sound().with("/spec/behavior", json!({})), "move it to spec.advanced.horizontalPodAutoscalerConfig"),
        (sound().with("/spec/advanced/horizontalPodAutoscalerConfig/scaleDown", json!({})), "move it to spec.advanced.horizontalPodAutoscalerConfig.behavior"),
        (sound().with("/spec/advanced/fallback", json!({})), "error at /spec/advanced/fallback … move it to spec"),
        (sound().with("/spec/authenticationRef/name", "a"), "move it to the trigger"),
        (sound().with("/spec/triggers/0/pollingInterval", 5), "move it to spec"),
        (sound().with("/spec/scaleTargetRef/namespace", "shop"), "error at /spec/scaleTargetRef/namespace"),
        (sound().with("/spec/triggers/0/authenticationRef", "a"), "error at /spec/triggers/0/authenticationRef"),
        (sound().with("/spec/triggers/0/authenticationRef", json!({"name": "a", "kind": "Secret"})), "error at /spec/triggers/0/authenticationRef/kind"),
        (sound().with("/spec/triggers/0/authenticationRef", json!({"name": "a", "kind": "ClusterTriggerAuthentication"})), "silent"),
        (sound().with("/spec/cooldownPeriod", "300"), "remove the quotes"),
        (sound().with("/spec/pollingInterval", 0), "error at /spec/pollingInterval"),
        (sound().with("/spec/initialCooldownPeriod", 0).with("/spec/advanced/restoreToOriginalReplicaCount", true), "silent"),
        (sound().without("/spec/triggers/0/metadata"), "error at /spec/triggers/0/metadata: … is required"),
        (scaled_job(REDIS).with("/spec/rollout/strategy", "gradual").with("/spec/scalingStrategy/strategy", "accurate"), "silent"),
        (scaled_job(REDIS).with("/spec/cooldownPeriod", 30), "error at /spec/cooldownPeriod"),
        (scaled_job(REDIS).without("/spec/jobTargetRef"), "error at /spec/jobTargetRef"),
    ]);
}

/// `ScaleTriggers.Metadata` is a `map[string]string` in apis/keda/v1alpha1/scaletriggers_types.go.
#[test]
#[rustfmt::skip]
fn metadata_that_is_no_string() {
    check(vec![
        (sound().with("/spec/triggers/0/metadata/listLength", 5), "error at /spec/triggers/0/metadata/listLength … in quotes"),
        (sound().with("/spec/triggers/0/metadata/enableTLS", true), "in quotes"),
        (with_trigger("{type: external, metadata: {scalerAddress: 'a.b:1', hosts: [a]}}"), "one string"),
        (scaled_job(REDIS).with("/spec/triggers/0/metadata/listLength", 5), "in quotes"),
        (sound().with("/spec/triggers/0/metadata/password", Value::Null), "silent"),
        // `autoscaler-invalid` reports this one.
        (scaled_object("shop", "api").with("/spec/triggers/0/metadata/value", 60), "silent"),
    ]);
    let numeric_password = sound().with("/spec/triggers/0/metadata/password", 918273);
    let said = outcome(RECOMMENDED, "keda-invalid", &[numeric_password]);
    assert!(said.contains("in quotes") && !said.contains("918273"), "{said}");
}

/// No scaler declares these keys in schema/generated/scalers-schema.json. `checkUnexpectedParameterExist` in
/// pkg/scalers/scalersconfig/typed_config.go calls them unmatched.
#[test]
#[rustfmt::skip]
fn a_field_of_the_spec_inside_metadata() {
    check(vec![
        (sound().with("/spec/triggers/0/metadata/pollingInterval", 5), "error at /spec/triggers/0/metadata/pollingInterval … move it to spec"),
        (sound().with("/spec/triggers/0/metadata/metricType", "Value"), "move it to the trigger"),
        (sound().with("/spec/triggers/0/metadata/authenticationRef/name", "a"), "move it to the trigger"),
        (sound().with("/spec/triggers/0/metadata/settingOfALaterKeda", "1"), "silent"),
        (with_trigger("{type: external, metadata: {scalerAddress: 'a.b:1', maxReplicaCount: '4'}}"), "silent"),
        (with_trigger("{type: scaler-of-a-later-keda, metricType: Utilization, metadata: {cooldownPeriod: '4'}}"), "silent"),
    ]);
}

/// `setValue` and `configParamValue` in pkg/scalers/scalersconfig/typed_config.go, with the `keda:` tags and `Validate` of
/// each pkg/scalers/*_scaler.go.
#[test]
#[rustfmt::skip]
fn a_required_key_that_nothing_supplies() {
    check_triggers(&[
        ("{type: prometheus, metadata: {query: up, threshold: '1'}}", "error at /spec/triggers/0/metadata/serverAddress"),
        ("{type: prometheus, metadata: {serverAddress: ' ', query: up, threshold: '1'}}", "serverAddress is required"),
        ("{type: prometheus, authenticationRef: {name: a}, metadata: {query: up, threshold: '1'}}", "serverAddress is required"),
        ("{type: prometheus, metadata: {serverAddressFromEnv: URL, query: up, threshold: '1'}}", "does not read serverAddressFromEnv"),
        ("{type: prometheus, metadata: {serverAddress: 'http://a.b', query: up, targetValue: '1'}}", "rename targetValue to threshold"),
        ("{type: aws-sqs-queue, metadata: {queueUrl: a, awsRegion: b, identityOwner: operator}}", "rename queueUrl to queueURL"),
        ("{type: aws-sqs-queue, metadata: {queueURLFromEnv: A, identityOwner: operator}}", "awsRegion is required"),
        ("{type: aws-sqs-queue, metadata: {queueURL: a, awsRegion: b}}", "awsSecretAccessKey is required … or a podIdentity"),
        ("{type: aws-sqs-queue, authenticationRef: {name: a}, metadata: {queueURLFromEnv: A}}", "warning … needs awsRegion"),
        ("{type: kafka, metadata: {bootstrapServersFromEnv: A, consumerGroup: b}}", "silent"),
        ("{type: redis, metadata: {host: a.b, port: '1', listName: c}}", "silent"),
        ("{type: postgresql, metadata: {connection: 'postgres://a.b', query: q, targetQueryValue: '1'}}", "connectionFromEnv"),
        ("{type: postgresql, metadata: {connectionFromEnv: A, query: q, targetQueryValue: '1'}}", "silent"),
        ("{type: azure-servicebus, metadata: {topicName: a, connectionFromEnv: A}}", "subscriptionName is required"),
        ("{type: azure-servicebus, authenticationRef: {name: identity}, metadata: {queueName: a, namespace: b}}", "warning … identity was not found"),
    ]);
}

/// `setConfigValueHelper` in pkg/scalers/scalersconfig/typed_config.go refuses what is no number of the field's type.
/// `GetMetricTarget` in pkg/scalers/scaler.go hands a 0 on to the HPA, whose validation refuses it.
#[test]
#[rustfmt::skip]
fn a_threshold_that_is_no_positive_number() {
    let prometheus = |threshold| with_trigger("{type: prometheus, metadata: {serverAddress: 'http://a.b', query: up}}").with("/spec/triggers/0/metadata/threshold", threshold);
    check(vec![
        (prometheus("0.5"), "silent"),
        (prometheus("500m"), "must be a number"),
        (prometheus("0"), "must be above zero"),
        (sound().with("/spec/triggers/0/metadata/listLength", "0.5"), "whole number"),
        (sound().with("/spec/triggers/0/metadata/activationListLength", "0"), "silent"),
    ]);
}

/// `validateTrigger` and `Validate` in pkg/scalers/rabbitmq_scaler.go, and `Validate` in pkg/scalers/kafka_scaler.go.
#[test]
#[rustfmt::skip]
fn keys_that_exclude_or_need_each_other() {
    let rabbitmq = |more: &str| format!("{{type: rabbitmq, metadata: {{queueName: a, {more}}}}}");
    check_triggers(&[
        (&rabbitmq("host: 'amqp://a.b'"), "silent"),
        (&rabbitmq("host: 'amqp://a.b', queueLength: '5'"), "silent"),
        (&rabbitmq("host: 'amqp://a.b', value: '5'"), "mode is required"),
        (&rabbitmq("host: 'amqp://a.b', mode: QueueLength"), "value is required"),
        (&rabbitmq("host: 'amqp://a.b', mode: QueueLength, queueLength: '5'"), "cannot be used with"),
        (&rabbitmq("host: 'amqp://a.b', mode: queueLength, value: '5'"), "\"QueueLength\""),
        (&rabbitmq("host: 'amqp://a.b', mode: MessageRate, value: '5'"), "set protocol: http"),
        (&rabbitmq("hostFromEnv: A, protocol: amqp, useRegex: 'true'"), "set protocol: http"),
        (&rabbitmq("hostFromEnv: A, mode: MessageRate, value: '5'"), "silent"),
        ("{type: kafka, metadata: {bootstrapServers: a.b, consumerGroup: c, topic: d, allowIdleConsumers: 'true', limitToPartitionsWithLag: 'true'}}", "cannot be used with"),
    ]);
}

/// The `deprecated=` tags in pkg/scalers/cpu_memory_scaler.go and gcp_pubsub_scaler.go, which `setValue` turns into errors.
#[test]
#[rustfmt::skip]
fn a_key_that_was_removed() {
    check_triggers(&[
        ("{type: memory, metadata: {type: AverageValue, value: 1Gi}}", "error at /spec/triggers/0/metadata/type … metricType: AverageValue"),
        ("{type: gcp-pubsub, metadata: {subscriptionName: a, subscriptionSize: '5', credentialsFromEnv: A}}", "warning at … removed in KEDA 2.20"),
    ]);
}

/// `GetMetricTargetType` in pkg/scalers/scaler.go. It hands any other word on to the HPA, whose validation refuses it.
#[test]
fn a_metric_type_that_the_scaler_does_not_take() {
    let typed = |metric_type| sound().with("/spec/triggers/0/metricType", metric_type);
    check(vec![
        (typed("Utilization"), "error at /spec/triggers/0/metricType"),
        (typed("averageValue"), "\"AverageValue\""),
        (typed("Value"), "silent"),
    ]);
}

/// `Validate` and `GetMetricsAndActivity` in pkg/scalers/cron_scaler.go, with vendor/github.com/robfig/cron/v3/parser.go.
#[test]
#[rustfmt::skip]
fn a_cron_trigger_that_cannot_work() {
    let cron = |key: &str, value: &str| {
        with_trigger("{type: cron, metadata: {start: 0 7 * * *, end: 0 19 * * *, timezone: Europe/Oslo, desiredReplicas: '4'}}")
            .with(&format!("/spec/triggers/0/metadata/{key}"), value)
    };
    check(vec![
        (cron("start", "*/15 6-9,12 1/2 JAN-mar Mon-FRI"), "silent"),
        (cron("start", "CRON_TZ=Asia/Tokyo 0 6 ? * 0"), "silent"),
        (cron("start", "0 19 * * *"), "the same as start"),
        (cron("start", "@daily"), "has 1 field, not 5"),
        (cron("start", "0 0 7 * * *"), "has 6 fields"),
        (cron("start", "0 7 * * 1-7"), "day of the week … 0 to 6"),
        (cron("start", "0 22-5 * * *"), "22-5 as its hour"),
        (cron("start", "0 7 L * *"), "day of the month"),
        (cron("start", "*/0 7 * * *"), "minute"),
        (cron("end", "0 24 * * *"), "error at /spec/triggers/0/metadata/end"),
        (cron("timezone", "UTC"), "silent"),
        (cron("timezone", "Asia/Calcutta"), "silent"),
        (cron("timezone", "europe/oslo"), "\"Europe/Oslo\""),
        (cron("timezone", "IST"), "IANA"),
        (cron("desiredReplicas", "0"), "above 0"),
    ]);
}

/// `verifyName` in apis/keda/v1alpha1/scaledobject_webhook.go.
#[test]
#[rustfmt::skip]
fn a_name_that_fits_no_label() {
    let named = |length| sound().with("/metadata/name", "a".repeat(length));
    check(vec![
        (named(54), "silent"),
        (named(55), "error at /metadata/name … 64 characters"),
        (named(63).with(HPA_NAME, "short"), "silent"),
        (named(64).with(HPA_NAME, "short"), "shorten it to 63"),
        (named(64), "shorten it to 54"),
        (sound().with(HPA_NAME, "a".repeat(64)), "error at /spec/advanced/horizontalPodAutoscalerConfig/name"),
    ]);
}

/// `verifyScaledObjects` in apis/keda/v1alpha1/scaledobject_webhook.go.
#[test]
fn two_with_one_hpa_name() {
    let other = scaled_object("shop", "web").with(HPA_NAME, "keda-hpa-api");
    let both = outcome(RECOMMENDED, "keda-invalid", &[sound(), other.clone()]);
    assert_eq!(
        both.matches("both own HPA keda-hpa-api").count(),
        2,
        "{both}"
    );
    let elsewhere = other.with("/metadata/namespace", "blog");
    assert_eq!(
        outcome(RECOMMENDED, "keda-invalid", &[sound(), elsewhere]),
        "silent"
    );
}

/// `Fallback` and `CheckFallbackValid` in apis/keda/v1alpha1/scaledobject_types.go, and the end of `verifyScaledObjects`.
#[test]
#[rustfmt::skip]
fn a_fallback_that_is_refused() {
    let falling_back = |object: Value| object.with("/spec/fallback", json!({"failureThreshold": 3, "replicas": 0}));
    check(vec![
        (falling_back(sound()), "silent"),
        (falling_back(sound().with("/spec/triggers/0/metricType", "Value")), "silent"),
        (falling_back(scaled_object("shop", "api")), "error at /spec/fallback: … neither cpu nor memory"),
        (falling_back(sound()).without("/spec/fallback/replicas"), "replicas is required"),
        (falling_back(sound()).with("/spec/fallback/failureThreshold", -1), "out of range"),
        (falling_back(sound()).with("/spec/fallback/behavior", "current"), "error at /spec/fallback/behavior"),
        (falling_back(sound()).with("/spec/fallback/behavior", "scalingModifiers"), "no formula"),
    ]);
}

/// `ValidateAndCompileScalingModifiers`, with the two functions that it calls, in apis/keda/v1alpha1/scaledobject_webhook.go.
#[test]
#[rustfmt::skip]
fn a_formula_that_is_refused() {
    let formula = |text: &str| sound().with(MODIFIERS, json!({"formula": text, "target": "2"}));
    let without_threshold = |trigger| formula("jobs").with("/spec/triggers/-", yaml(trigger));
    check(vec![
        (formula("jobs > 1e3 ? max(jobs, 2) : count([jobs], # > 1)"), "silent"),
        (formula("let half = jobs / 2; half ?? 0"), "silent"),
        (formula("{mail: jobs}['mail']"), "silent"),
        (sound().with(MODIFIERS, json!({})), "silent"),
        (formula("jobs + mail"), "uses mail"),
        (formula("jobs + load").with("/spec/triggers/-", yaml("{type: cpu, name: load, metricType: Utilization, metadata: {value: '60'}}")), "uses load"),
        (formula("mail-jobs").with("/spec/triggers/0/name", "mail-jobs"), "mail_jobs"),
        (formula("(jobs"), "bracket"),
        (formula("jobs").without("/spec/advanced/scalingModifiers/formula"), "formula is required"),
        (formula("jobs").without("/spec/advanced/scalingModifiers/target"), "target is required"),
        (formula("jobs").with("/spec/advanced/scalingModifiers/target", "0"), "not above zero"),
        (formula("jobs").with("/spec/advanced/scalingModifiers/target", 2), "in quotes"),
        (formula("jobs").with("/spec/advanced/scalingModifiers/metricType", "Utilization"), "error at /spec/advanced/scalingModifiers/metricType"),
        // `AsMetricSource` excuses the threshold in pkg/scalers/metrics_api_scaler.go, but no longer in prometheus_scaler.go.
        (without_threshold("{type: metrics-api, metadata: {url: 'http://a.b', valueLocation: c}}"), "silent"),
        (without_threshold("{type: prometheus, metadata: {serverAddress: 'http://a.b', query: up}}"), "warning at … even with a formula"),
    ]);
}

/// KEDA accepts this, but cannot keep it: `scaleToZeroOrIdle` in pkg/scaling/executor/scale_scaledobjects.go writes the idle
/// count, and the HPA, which has the minimum of `GetHPAMinReplicas`, raises it again.
#[test]
fn an_idle_count_above_zero() {
    check(vec![
        (
            sound().with("/spec/idleReplicaCount", 1),
            "error at /spec/idleReplicaCount",
        ),
        (sound().with("/spec/idleReplicaCount", 0), "silent"),
    ]);
}

/// `GetPausedReplicaCount` in apis/keda/v1alpha1/scaledobject_types.go.
#[test]
fn paused_replicas_that_are_no_number() {
    let paused = |count| sound().annotated("autoscaling.keda.sh/paused-replicas", count);
    check(vec![
        (paused("true"), "number of replicas"),
        (paused("0"), "silent"),
    ]);
}

/// `ValidateTriggers` in apis/keda/v1alpha1/scaletriggers_types.go. For a ScaledObject, `autoscaler-invalid` reports these.
#[test]
fn the_triggers_of_a_scaled_job() {
    check(vec![
        (
            scaled_job(REDIS).with("/spec/triggers", json!([])),
            "is empty",
        ),
        (
            scaled_job(REDIS).with("/spec/triggers/-", yaml(REDIS)),
            "repeats",
        ),
    ]);
}

#[test]
#[rustfmt::skip]
fn a_placeholder_is_unchecked_and_hides_no_other_fault() {
    check(vec![
        (sound().with("/spec/triggers/0/metadata/listLength", "${LENGTH}"), "unchecked"),
        (sound().with("/spec/triggers/0/metadata", "${METADATA}"), "unchecked"),
        (sound().with("/spec/pollingInterval", "${POLL}").with("/spec/cooldownPeriod", "${COOL}"), "unchecked"),
        (sound().with("/spec/pollingInterval", "${POLL}").with("/spec/idleReplicaCount", 1), "error at /spec/idleReplicaCount"),
    ]);
}

/// `resolveAuthRef` in pkg/scaling/resolver/scale_resolvers.go.
#[test]
#[rustfmt::skip]
fn a_trigger_authentication_that_is_absent_or_falls_short() {
    let queue = with_trigger("{type: azure-queue, authenticationRef: {name: a}, metadata: {queueName: jobs}}");
    let authentication = |spec: &str| {
        yaml(&format!("{{apiVersion: keda.sh/v1alpha1, kind: TriggerAuthentication, metadata: {{name: a, namespace: shop}}, spec: {spec}}}"))
    };
    let with = |spec| vec![queue.clone(), authentication(spec)];
    let cluster_wide = queue.with("/spec/triggers/0/authenticationRef/kind", "ClusterTriggerAuthentication");
    let identity = "{podIdentity: {provider: azure-workload}}";
    super::check(RECOMMENDED, "keda-invalid", vec![
        (with("{secretTargetRef: [{parameter: connection, name: s, key: k}]}"), "silent"),
        (with("{azureKeyVault: {secrets: [{parameter: connection, name: s}]}}"), "silent"),
        (with("{env: [{parameter: connectionString, name: S}]}"), "warning at /spec/triggers/0/authenticationRef/name … needs connection"),
        (with("{podIdentity: {provider: none}}"), "needs connection"),
        (with(identity), "needs accountName with podIdentity"),
        (vec![queue.with("/spec/triggers/0/metadata/accountName", "shop"), authentication(identity)], "silent"),
        (vec![queue.clone()], "warning … TriggerAuthentication a was not found"),
        (vec![queue.with("/spec/triggers/0/metadata/connectionFromEnv", "QUEUE")], "silent"),
        (vec![cluster_wide.clone()], "unchecked"),
        (vec![cluster_wide.clone(), authentication("{env: []}").with("/kind", "ClusterTriggerAuthentication")], "needs connection"),
        (vec![cluster_wide, authentication("{filePath: a.json}").with("/kind", "ClusterTriggerAuthentication")], "unchecked"),
    ]);
}

#[test]
#[rustfmt::skip]
fn what_another_release_or_server_may_take_only_warns() {
    let prometheus = |address: &str, query: &str| format!("{{type: prometheus, metadata: {{serverAddress: '{address}', query: '{query}', threshold: '1'}}}}");
    let kafka = |more: &str| format!("{{type: kafka, metadata: {{bootstrapServers: 'a.b:1', consumerGroup: g, {more}}}}}");
    check_triggers(&[
        (&prometheus("http://prometheus.monitoring", "rate(hits)"), "warning … is not PromQL"),
        (&prometheus("http://vmselect.monitoring:8481", "rate(hits)"), "silent"),
        (&kafka("offsetResetPolicy: Latest"), "error at /spec/triggers/0/metadata/offsetResetPolicy"),
        (&kafka("offsetResetPolicy: committed"), "warning at /spec/triggers/0/metadata/offsetResetPolicy"),
    ]);
    let address = with_trigger(&prometheus("admin:hunter2@prometheus", "up"));
    let said = outcome(RECOMMENDED, "keda-invalid", &[address]);
    assert!(said.contains("must be a URL") && !said.contains("hunter2"), "{said}");
}

#[test]
fn a_query_that_the_parser_gives_up_on_prints_no_panic() {
    let case = concat!(
        env!("CARGO_MANIFEST_DIR"),
        "/tests/cases/keda-invalid/query-with-a-duration-out-of-range.yaml"
    );
    let run = Repository::of(&[("case.yaml", &std::fs::read_to_string(case).unwrap())]).lint(".");
    assert!(
        run.stdout.contains("a duration is out of range"),
        "{}",
        run.stdout
    );
    assert_eq!(run.stderr, "");
}
