//! All that the journal stores, field by field. The types that rules use know nothing of it.
//!
//! When one of those types changes, this file stops compiling until it says what to store. Any change here needs the next [`VERSION`].
//! Entries are carried over from other versions as far as they can be read, so a new field needs a default, and a renamed one its old name.

use std::collections::BTreeMap;
use std::sync::Arc;

use jiff::Timestamp;
use jsonptr::PointerBuf;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::contents::{Journal, PendingWrite};
use super::recently_fixed::{FixedError, RecentlyFixed};
use super::removed_claims::{Removal, RemovedClaims};
use super::waivers::{Waiver, Waivers};
use crate::admission::helm::plan::{Plan, Plans};
use crate::admission::helm::planned_demands::{PlannedDemand, PlannedDemands};
use crate::admission::helm::revisions::{Revision, Revisions};
use crate::document::Value;
use crate::model::amount::{Amount, Variable};
use crate::model::autoscaler::{
    Autoscaler, AutoscalerKind, Behavior, Conversion, Keda, KedaStatus, Metric, RatePolicy,
    Scaling, Select, Source, Step, Target, TargetType,
};
use crate::model::budget::{
    Budget, Declared, DeclaredClaim, Demand, Elsewhere, RemovedClaim, Share,
};
use crate::model::canary::Canary;
use crate::model::database::{ConnectionLimit, Server, Software};
use crate::model::declarations::{AnnotationError, Declarations, Ignore};
use crate::model::edit::Edit;
use crate::model::effective_pod::LimitRange;
use crate::model::env::{ConfigMap, Env, Import, KeyRef, ValueFrom};
use crate::model::failure::Failure;
use crate::model::field::FieldPath;
use crate::model::http_scaler::HttpScaler;
use crate::model::id::Id;
use crate::model::ignored_in_eq::IgnoredInEq;
use crate::model::keda::authentication::{Authentication, AuthenticationRef, Need};
use crate::model::keda::promql::{Query, SeriesSelector};
use crate::model::keda::trigger::{Detail, Formula, MetricType, Trigger, Triggers};
use crate::model::measure::{Measure, Preset};
use crate::model::metric_source::{Adapter, DatadogMetric};
use crate::model::namespace::{DisruptionBudget, Quota};
use crate::model::object::{Meta, MetricsApi, Namespace, Object, Origin, Spec};
use crate::model::pod::{Container, MountedClaim, Pod, Resources, Role};
use crate::model::quantity::{Amounts, Milli};
use crate::model::reading::Reading;
use crate::model::referenced::{KafkaTopic, Service, VolumeClaim};
use crate::model::release::{Membership, ReleaseId, RevisionId};
use crate::model::scheduling::{Node, Placement, Taint};
use crate::model::selector::{Labels, Operator, Requirement, Selector};
use crate::model::setting::{Connection, Setting};
use crate::model::spec_error::SpecError;
use crate::model::unknown::Unknown;
use crate::model::usage::Usage;
use crate::model::vpa::{ContainerPolicy, Vpa};
use crate::model::workload::{CustomResource, IntOrPercent, Surge, Workload};
use crate::rules::finding::Identity;
use crate::text::Text;

pub const VERSION: u32 = 4;

/// Stores the type of each name as the declaration here says, through serde's `remote`.
macro_rules! stored {
    ($($(#[$option:meta])* $keyword:ident $name:ident $body:tt)*) => {$(
        const _: () = {
            use $name as Actual;

            declare!($(#[$option])* $keyword $body);

            impl Serialize for Actual {
                fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                    Declaration::serialize(self, serializer)
                }
            }

            impl<'de> Deserialize<'de> for Actual {
                fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                    Declaration::deserialize(deserializer)
                }
            }
        };
    )*};
}

/// A tuple struct ends in a semicolon, and no other declaration may.
macro_rules! declare {
    (struct ($field:ty)) => {
        #[derive(Deserialize, Serialize)]
        #[serde(remote = "Actual")]
        struct Declaration($field);
    };
    ($(#[$option:meta])* $keyword:ident $body:tt) => {
        #[derive(Deserialize, Serialize)]
        #[serde(remote = "Actual")]
        $(#[$option])*
        $keyword Declaration $body
    };
}

// The journal's own entries.
stored! {
    #[serde(rename_all = "camelCase")]
    struct Journal {
        revision: u64, pending: Vec<PendingWrite>, stored_up_to: BTreeMap<Text, u64>, plans: Plans, revisions: Revisions,
        #[serde(rename = "mended")] recently_fixed: RecentlyFixed,
        waivers: Waivers, removed_claims: RemovedClaims,
        #[serde(skip)] lease: Text,
        #[serde(skip)] has_another_version: bool,
    }
    struct PendingWrite { object: Arc<Object>, replaces: u64, expires: Timestamp, #[serde(default)] bytes: usize }

    struct RecentlyFixed(Vec<FixedError>)
    struct FixedError { identity: Identity, magnitude: i128, total: Option<i128>, at: Timestamp }
    struct Identity { rule: Text, owner: Id, subject: Text }
    struct Id { namespace: Text, name: Text, kind: Text, group: Text }

    struct Waivers(Vec<Waiver>)
    #[serde(rename_all = "camelCase")]
    struct Waiver { identity: Identity, target: Id, demand_before: i128, ended: Option<Timestamp> }

    struct RemovedClaims(Vec<Removal>)
    struct Removal { claim: RemovedClaim, uid: Text, at: Timestamp, expires: Timestamp }
    #[serde(rename_all = "camelCase")]
    struct RemovedClaim { consumer: Id, budget: Text, per_replica: i64 }

    struct Plans(Vec<Plan>)
    #[serde(rename_all = "camelCase")]
    struct Plan {
        release: ReleaseId, user: String, is_rollback: bool, admitted_at: Timestamp, last_step_at: Option<Timestamp>,
        objects: Vec<Object>, dropped: Vec<Id>, faults: Vec<(Identity, i128)>,
        #[serde(default)] end: PlannedDemands,
    }
    struct PlannedDemands { demands: Vec<PlannedDemand>, totals: BTreeMap<Text, i128> }
    struct PlannedDemand { consumer: Id, budget: Text, demand: Demand }
    struct Demand { most: i128, least: i128, #[serde(skip)] in_use: i128 }
    struct ReleaseId { namespace: Text, name: Text }

    struct Revisions(Vec<Revision>)
    #[serde(rename_all = "camelCase")]
    struct Revision {
        id: RevisionId, admitted_at: Timestamp, has_failed: bool, follows_a_deployed_one: bool, added: Vec<Id>, left_behind: Vec<Id>,
    }
    struct RevisionId { release: ReleaseId, number: u64 }
}

// An object in a pending write or a plan.
stored! {
    struct Object { meta: Meta, spec: Spec }
    struct Meta {
        id: Id, api_version: Text, owner: Option<Box<Id>>, deleting: bool, declared: Arc<Declarations>,
        labels: Option<Box<Labels>>, helm: Option<Box<Membership>>, uid: IgnoredInEq<Text>,
        #[serde(skip)] has_annotations: IgnoredInEq<bool>,
        #[serde(skip)] origin: IgnoredInEq<Option<Origin>>,
        #[serde(skip)] unknown: Unknown,
    }
    // No write of the kinds that are skipped is ever denied, so none is pending.
    enum Spec {
        Autoscaler(Box<Autoscaler>), HttpScaler(Box<HttpScaler>), Workload(Box<Workload>), ConfigMap(Box<ConfigMap>),
        Budget(Box<Budget>), Vpa(Box<Vpa>), Canary(Box<Canary>),
        #[serde(skip)] Authentication(Box<Authentication>),
        #[serde(skip)] DatadogMetric(Box<DatadogMetric>),
        #[serde(skip)] CustomResource(Box<CustomResource>),
        #[serde(skip)] DisruptionBudget(Box<DisruptionBudget>),
        #[serde(skip)] KafkaTopic(Box<KafkaTopic>),
        #[serde(skip)] LimitRange(Box<LimitRange>),
        #[serde(skip)] MetricsApi(MetricsApi),
        #[serde(skip)] Namespace(Box<Namespace>),
        #[serde(skip)] Node(Box<Node>),
        #[serde(skip)] NodeAutoscaler,
        #[serde(skip)] Quota(Box<Quota>),
        #[serde(skip)] RemovedClaim(Box<RemovedClaim>),
        #[serde(skip)] Service(Box<Service>),
        #[serde(skip)] Usage(Box<Usage>),
        #[serde(skip)] VolumeClaim(VolumeClaim),
    }
    struct Membership {
        release: ReleaseId, is_kept: bool, others_declared: Declarations, others_resources: Vec<(Text, Resources)>,
        others_variables: Vec<(Text, Text)>, others_keys: Vec<Text>,
        #[serde(default)] has_drifted: bool,
    }
    struct FieldPath { path: Text, present: u8 }
    struct SpecError { at: PointerBuf, problem: String, help: String, #[serde(skip)] fix: IgnoredInEq<Option<Edit>> }
    struct Labels(Vec<(Text, Text)>)
    struct Selector { labels: Labels, expressions: Vec<Requirement> }
    struct Requirement { key: Text, operator: Operator, values: Vec<Text> }
    enum Operator { In, NotIn, Exists, DoesNotExist, Gt, Lt }
    struct Milli(i64)
}

// What its annotations declare, and budgets.
stored! {
    struct Declarations {
        uses: Vec<(Text, Amount)>, max_replicas: Option<i64>, warm_up: Option<i64>, ignore: Option<Box<Ignore>>,
        replaces: Option<Box<(Text, Text)>>, errors: Vec<AnnotationError>,
    }
    struct Ignore { rules: Vec<Text>, reason: Text, until: Option<Timestamp> }
    struct AnnotationError { key: Text, problem: String, help: String }
    enum Amount { Number(i64), Variable(Variable), Sum(Vec<Amount>), Product(Vec<Amount>), Defaulted(Box<Amount>, Box<Amount>) }
    struct Variable { name: Text, container: Option<Text> }

    struct Budget {
        capacity: i64, reserved: i64, unit: Text, namespaces: Vec<Text>, hosts: Vec<Text>, secrets: Vec<Text>,
        #[serde(with = "as_pairs")] consumers: BTreeMap<Id, Declared>,
        #[serde(default = "no_overcommit")] overcommit: f64,
        #[serde(default)] limit_scaling: bool,
        #[serde(default)] default_per_replica: Option<i64>,
        #[serde(skip)] elsewhere: Option<Elsewhere>,
        #[serde(default)] shares: Vec<Share>,
        #[serde(default, skip_serializing_if = "is_default")] measure: Option<Box<Measure>>,
    }
    enum Measure { Preset { preset: Preset, labels: Vec<(Text, Text)> }, Queries { limit: Text, used: Text } }
    enum Preset { Postgres, CloudNativePg, PgBouncer, MySql, Redis }
    struct Share { namespaces: Vec<Text>, capacity: i64 }
    struct Declared { index: usize, claims: Vec<DeclaredClaim> }
    struct DeclaredClaim { at: Text, amount: Result<Amount, String> }
}

// Workloads and ConfigMaps.
stored! {
    struct Workload {
        replicas: Option<i64>, replicas_at: FieldPath, pods_each: i64, pod: Option<Box<Pod>>, selector: Option<Selector>, surge: Surge,
        template_from: Option<Box<Id>>, scales_source_down: bool, pinned: bool, pinned_at_zero: bool, triggers: Option<Box<Triggers>>,
        adds_nodes: bool, revision: Option<u64>,
        #[serde(skip)] was_scaled: IgnoredInEq<bool>,
        #[serde(skip)] is_a_helm_hook: IgnoredInEq<bool>,
        #[serde(skip)] unused_switch: IgnoredInEq<Option<Box<str>>>,
    }
    enum Surge { None, Rolling(IntOrPercent), Doubling, BlueGreen }
    enum IntOrPercent { Pods(i64), Percent(i64) }
    struct Pod {
        path: Text, labels: Labels, annotations: Labels, containers: Vec<Container>, resources: Resources, overhead: Amounts,
        host_network: bool, placement: Placement, priority_class: Text, has_deadline: bool, mounted_secrets: Vec<Text>,
        volume_claims: Vec<MountedClaim>, server: Option<Box<Server>>, has_pooler: bool,
    }
    struct Placement { node_selector: Labels, terms: Vec<Selector>, tolerations: Vec<Taint>, is_one_node: bool }
    struct Taint { key: Text, value: Option<Text>, effect: Text }
    struct MountedClaim { claim: Text, volume: Text, index: usize }
    struct Server { limit: Option<ConnectionLimit>, #[serde(default)] software: Software }
    enum Software { Database, Redis }
    struct ConnectionLimit { connections: i64, at: Text, is_default: bool, reserved: i64 }
    struct Container {
        name: Text, role: Role, index: u16, resources: Resources, placeholder: bool, readiness_probe: bool, startup_probe: bool,
        pre_stop: bool, jvm: bool, scheduler: Option<Text>, env: Option<Box<Env>>,
        #[serde(skip)] has_lifecycle: IgnoredInEq<bool>,
        #[serde(skip)] is_a_worker: IgnoredInEq<bool>,
    }
    enum Role { Main, Sidecar, Init }
    struct Resources { requests: Amounts, limits: Amounts }
    struct Amounts(Vec<(Text, Milli)>)

    struct Env { variables: Vec<(Text, ValueFrom)>, imports: Vec<Import>, #[serde(default)] complete_for: IgnoredInEq<Option<Vec<Text>>> }
    enum ValueFrom { Value(Setting), ConfigMap(Box<KeyRef>), Secret(Box<KeyRef>) }
    struct KeyRef { name: Text, key: Text, is_optional: bool }
    struct Import { name: Text, prefix: Text, is_secret: bool, #[serde(default)] is_optional: bool }
    struct ConfigMap {
        data: Vec<(Text, Setting)>,
        #[serde(default)] complete_for: IgnoredInEq<Option<Vec<Text>>>,
        #[serde(skip)] adapter: IgnoredInEq<Option<Box<Adapter>>>,
    }
    enum Setting { Number(i64), Expanded(Box<Text>), NotKept, Connection(Box<Connection>), Unknown, Text }
    struct Connection { hosts: Vec<Text>, has_database_scheme: Option<bool>, pool: Option<i64> }
}

// Autoscalers, and the other kinds that act on a workload.
stored! {
    struct Autoscaler {
        target: Id, min: i64, max: i64, min_at: FieldPath, max_at: FieldPath, metrics: Vec<Metric>, behavior: Option<Box<Behavior>>,
        window_at: Option<FieldPath>, kind: AutoscalerKind, errors: Vec<SpecError>,
        #[serde(skip)] failure: IgnoredInEq<Option<Box<Failure>>>,
    }
    enum AutoscalerKind {
        Hpa { shared_with_keda: bool, tolerance_was_dropped: bool, #[serde(skip)] conversion: IgnoredInEq<Option<Box<Conversion>>> },
        ScaledObject(Box<Keda>),
    }
    struct Metric { source: Source, target: Target, contrary_type: Option<TargetType>, at: PointerBuf }
    enum Source {
        Resource { name: Text, container: Option<Text> }, Pods { name: Text }, Object { name: Text }, External { name: Text },
        Trigger { name: Text, index: usize },
    }
    enum Target { Utilization(i64), AverageValue(Milli), Value(Milli), Threshold }
    enum TargetType { Utilization, AverageValue, Value }
    struct Behavior { up: Scaling, down: Scaling }
    struct Scaling { window: Option<i64>, select: Select, policies: Vec<RatePolicy>, tolerance: Option<f64> }
    enum Select { Max, Min, Disabled }
    struct RatePolicy { step: Step, period: i64 }
    enum Step { Pods(i64), Percent(i64) }

    struct Keda {
        triggers: Triggers, hpa_name: Option<Text>, polling_interval: i64, cooldown: i64, cooldown_at: FieldPath, takes_over: Option<Text>,
        paused: bool, idles: bool, scale_in_paused: bool, paused_replicas: Option<i64>,
        #[serde(default)] restores_original: bool,
        #[serde(default)] status: KedaStatus,
        #[serde(default, skip_serializing_if = "is_default")] initial_cooldown: i64,
        #[serde(default, skip_serializing_if = "is_default")] scale_out_paused: bool,
    }
    struct KedaStatus { hpa_name: Option<Text>, original_replicas: Option<i64> }
    struct Triggers {
        list: Vec<Trigger>, env_container: Option<Text>, formula: Option<Formula>, reaches_zero: bool, faults: Vec<SpecError>,
        possible_faults: Vec<SpecError>,
    }
    struct Formula { target: Option<f64>, activation: f64, metric_type: MetricType }
    struct Trigger {
        index: usize, scaler: Text, metric_type: MetricType, threshold: Option<f64>, activation: f64, activation_key: Option<Text>,
        reading: Reading, hosts: Vec<(Text, Text)>, variables: Vec<(Text, Option<Text>)>, ignored_keys: Vec<(Text, Text)>, detail: Detail,
        #[serde(default, skip_serializing_if = "is_default")] authentication: Option<AuthenticationRef>,
    }
    struct AuthenticationRef { name: Text, is_cluster_wide: bool, needs: Vec<Need> }
    struct Need { given: Vec<Text>, one_of: Vec<Text>, problem: Text, help: Text }
    enum MetricType { AverageValue, Value }
    enum Reading { Backlog, Replicas, Average, Quantile, Ratio, Unknown }
    enum Detail { None, Prometheus(Result<Query, Text>), Kafka { topics: Vec<Text>, allows_idle_consumers: bool }, Pods(Labels) }
    struct Query { reading: Reading, selectors: Vec<SeriesSelector>, bare_counter: Option<Text>, has_a_floor: bool }
    struct SeriesSelector { metric: Text, labels: Vec<(Text, Text)> }

    struct HttpScaler {
        target: Id, max: i64, max_at: FieldPath, scales: bool,
        #[serde(default)] min: i64,
        #[serde(default = "no_minimum")] min_at: FieldPath,
    }
    struct Vpa { target: Id, active: bool, policies: Vec<ContainerPolicy> }
    struct ContainerPolicy { container: Text, controls: Vec<Text>, has_maximum: bool, keeps_limits: bool }
    struct Canary { target: Id, primary_max: Option<i64>, primary_max_at: FieldPath }
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

fn no_minimum() -> FieldPath {
    FieldPath::find(&Value::default(), "spec/replicas/min")
}

fn no_overcommit() -> f64 {
    1.0
}

impl<T: Serialize> Serialize for IgnoredInEq<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.0.serialize(serializer)
    }
}

impl<'de, T: Deserialize<'de>> Deserialize<'de> for IgnoredInEq<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        T::deserialize(deserializer).map(IgnoredInEq)
    }
}

/// A JSON key can only be a string, which an id is not.
mod as_pairs {
    use super::*;

    pub fn serialize<S: Serializer>(
        map: &BTreeMap<Id, Declared>,
        serializer: S,
    ) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(map)
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(
        deserializer: D,
    ) -> Result<BTreeMap<Id, Declared>, D::Error> {
        Vec::<(Id, Declared)>::deserialize(deserializer).map(BTreeMap::from_iter)
    }
}
