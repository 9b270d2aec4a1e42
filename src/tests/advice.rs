//! Advice must work. Seeded, random manifests are linted, and each way that a finding's help offers is followed as a user
//! would, by reading its text. The finding must then be gone, with no new error. After the advice of a usage rule, the
//! controller's model must settle within the bounds.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex};

use fastrand::Rng;
use regex::Regex;
use serde_json::{Value, json};

use super::neighbours::{claim, mounting, service, topic, usage, yaml};
use super::objects::{CONTAINER, Vary, budget, deployment, hpa, scaled_object};
use super::reviews::{cluster_of, policy};
use crate::engine::Checker;
use crate::engine::results::Results;
use crate::engine::scope::Scope;
use crate::hpa::controller::Controller;
use crate::hpa::proposal::{PodState, Sample, Scale};
use crate::hpa::ratio::Tolerance;
use crate::index::View;
use crate::model::autoscaler::Autoscaler;
use crate::model::kinds;
use crate::model::object::Typed;
use crate::model::quantity::Milli;
use crate::policy::Policy;
use crate::repository::source::{Placeholders, Source};
use crate::rules::context::Environment;
use crate::rules::finding::{Finding, Severity};

const SEEDS: u64 = 300;
/// Under this policy the most rules are errors, so advice has the most ways to cause one.
const POLICY: &str = "extends: strict
rules:
  budget-undeclared: {severity: off}
  cpu-request-missing: {allWorkloads: false}
  keda-invalid: {severity: error}
  target-at-zero: {severity: error}
  memory-never-scales-down: {severity: error}
  scale-down-undrained: {severity: warning}
cluster: {version: '1.34'}";
const MEBIBYTE: i64 = 1000 << 20;

#[rustfmt::skip]
const MUST_BE_REACHED: [&str; 24] = [
    "budget-exceeded", "budget-exceeded-in-rollout", "cooldown-short", "cpu-request-missing", "feature-unavailable", "keda-invalid",
    "max-above-partitions", "memory-never-scales-down", "metric-type-mismatch", "replicas-pinned", "scale-down-stabilization-short",
    "scale-down-stabilization-unset", "scale-down-undrained", "scale-to-zero-stuck", "scale-to-zero-unsupported", "singleton-autoscaled",
    "target-at-zero", "target-out-of-range", "target-unreachable", "trigger-unreachable", "usage-above-target", "usage-exceeds-max",
    "usage-far-below-target", "volume-not-shareable",
];

#[derive(Clone, Debug)]
struct Case {
    workload: Value,
    autoscaler: Value,
    others: Vec<Value>,
    /// That of the first metric.
    resource: &'static str,
    /// What all pods use at quiet times and at the peak. `None` if nothing was observed.
    demand: Option<[i64; 2]>,
}

fn pick<T: Copy>(rng: &mut Rng, choices: &[T]) -> T {
    choices[rng.usize(..choices.len())]
}

/// Compiling one takes longer than linting a case.
fn regex(pattern: &str) -> Arc<Regex> {
    static COMPILED: Mutex<BTreeMap<String, Arc<Regex>>> = Mutex::new(BTreeMap::new());
    let mut compiled = COMPILED.lock().unwrap();
    let entry = compiled.entry(pattern.into());
    entry
        .or_insert_with(|| Regex::new(pattern).unwrap().into())
        .clone()
}

impl Case {
    fn random(rng: &mut Rng) -> Case {
        let is_keda = rng.bool();
        let mut case = Case {
            workload: deployment("shop", "api"),
            autoscaler: if is_keda {
                scaled_object("shop", "api")
            } else {
                hpa("shop", "api")
            },
            others: Vec::new(),
            resource: pick(rng, &["cpu", "cpu", "memory"]),
            demand: None,
        };
        let min = rng.i64(1..4);
        let max = min + rng.i64(1..12);
        case.set_bound("min", min);
        case.set_bound("max", max);
        case.set_target(&pick(rng, &[10, 40, 60, 60, 80, 95, 300]).to_string());
        let request = rng.i64(5..100) * 10;
        case.set_resources("requests", &case.amount(request));
        if rng.bool() {
            case.set_resources("limits", &case.amount(request * pick(rng, &[1, 1, 2, 4])));
        }
        if rng.u8(..3) > 0 {
            case.observe(rng, request, min, max);
        }
        if is_keda && rng.bool() {
            case.add_trigger(rng);
        }
        for _ in 0..rng.u8(..3) {
            case.add_fault(rng);
        }
        case
    }

    fn amount(&self, count: i64) -> String {
        format!("{count}{}", if self.resource == "cpu" { "m" } else { "Mi" })
    }

    fn observe(&mut self, rng: &mut Rng, request: i64, min: i64, max: i64) {
        let quiet = (request * rng.i64(5..120) / 100).max(1);
        let busy = quiet * pick(rng, &[100, 102, 150, 250]) / 100;
        let quiet_pods = rng.i64(min..=max);
        let total = [quiet * quiet_pods, busy * rng.i64(quiet_pods..=max)];
        let written = |amounts: [i64; 2]| amounts.map(|amount| self.amount(amount));
        let record = usage("api", self.resource, written([quiet, busy]), written(total));
        self.others.push(record);
        let unit = if self.resource == "cpu" { 1 } else { MEBIBYTE };
        self.demand = Some(total.map(|amount| amount * unit));
    }

    fn add_trigger(&mut self, rng: &mut Rng) {
        let prometheus = "type: prometheus, metadata: {serverAddress: 'http://a.b', threshold: '5'";
        let triggers = [
            "type: kafka, metadata: {bootstrapServers: a.b, consumerGroup: c, topic: orders}".into(),
            "type: redis, metricType: Value, metadata: {address: 'a.b:1', listName: c}".into(),
            "type: redis, metadata: {address: 'cache:6379', listName: c, activationListLength: '1'}".into(),
            "type: redis, metadata: {address: 'a.b:1', listName: c, listLength: 5}".into(),
            format!("{prometheus}, query: avg(busy)}}"),
            format!("{prometheus}, query: 'sum(busy{{app=\"api\"}})'}}"),
        ];
        let trigger = yaml(&format!("{{{}}}", triggers[rng.usize(..triggers.len())]));
        if trigger["type"] == "kafka" {
            self.edit("/spec/triggers", json!([trigger]));
        } else {
            self.edit("/spec/triggers/-", trigger);
        }
        self.others
            .extend([topic("orders", rng.i64(2..6)), service("cache")]);
        if rng.bool() {
            self.set_bound("min", 0);
            self.edit("/spec/cooldownPeriod", pick(rng, &[10, 300]));
        }
    }

    fn add_fault(&mut self, rng: &mut Rng) {
        match rng.u8(..10) {
            0 => self.edit_workload("/spec/replicas", rng.i64(0..2)),
            1 => self.edit(&self.behavior("/scaleDown/stabilizationWindowSeconds"), 10),
            2 => self.edit(&self.behavior(""), Value::Null),
            3 => self.edit(&self.behavior("/scaleUp/tolerance"), "0.05"),
            4 => self.edit_workload(
                &format!("{CONTAINER}/command"),
                json!(["celery", "worker", "--beat"]),
            ),
            5 => {
                self.workload = mounting(&self.workload);
                self.others.push(claim("ReadWriteOnce"));
            }
            6 => {
                self.workload = self.workload.annotated("scaleguard.dev/uses", "db=20");
                self.others
                    .retain(|other| other["kind"] != "DownstreamBudget");
                self.others.push(budget("db", rng.u64(5..12) * 20));
            }
            7 => self.others.push(service("api")),
            8 if self.resource == "cpu" => {
                self.edit_workload(&format!("{CONTAINER}/resources"), json!({}))
            }
            _ => self.set_bound("min", 0),
        }
    }

    fn objects(&self) -> Vec<Value> {
        [
            &[self.workload.clone(), self.autoscaler.clone()][..],
            &self.others,
        ]
        .concat()
    }

    fn is_keda(&self) -> bool {
        self.autoscaler["kind"] == "ScaledObject"
    }

    fn edit(&mut self, pointer: &str, value: impl Into<Value>) {
        self.autoscaler = self.autoscaler.with(pointer, value);
    }

    fn edit_workload(&mut self, pointer: &str, value: impl Into<Value>) {
        self.workload = self.workload.with(pointer, value);
    }

    fn edit_other(&mut self, kind: &str, pointer: &str, value: impl Into<Value>) {
        let value = value.into();
        for other in self.others.iter_mut().filter(|other| other["kind"] == kind) {
            *other = other.with(pointer, value.clone());
        }
    }

    fn behavior(&self, below: &str) -> String {
        let parent = if self.is_keda() {
            "/advanced/horizontalPodAutoscalerConfig"
        } else {
            ""
        };
        format!("/spec{parent}/behavior{below}")
    }

    /// `bound` is `min` or `max`.
    fn set_bound(&mut self, bound: &str, replicas: i64) {
        let ending = if self.is_keda() {
            "ReplicaCount"
        } else {
            "Replicas"
        };
        self.edit(&format!("/spec/{bound}{ending}"), replicas);
    }

    /// A number is a percentage, and anything else an amount.
    fn set_target(&mut self, target: &str) {
        let percent = target.parse::<i64>().ok();
        let target_type = if percent.is_some() {
            "Utilization"
        } else {
            "AverageValue"
        };
        if self.is_keda() {
            let trigger = json!({"type": self.resource, "metricType": target_type, "metadata": {"value": target}});
            return self.edit("/spec/triggers/0", trigger);
        }
        let written = match percent {
            Some(percent) => json!({"type": target_type, "averageUtilization": percent}),
            None => json!({"type": target_type, "averageValue": target}),
        };
        self.edit(
            "/spec/metrics/0/resource",
            json!({"name": self.resource, "target": written}),
        );
    }

    fn set_resources(&mut self, key: &str, amount: &str) {
        self.edit_workload(
            &format!("{CONTAINER}/resources/{key}/{}", self.resource),
            amount,
        );
    }

    /// Does what one way of a help says. False if it leaves the choice of a metric or a design to the user.
    fn follow(&mut self, way: &str, finding: &Finding) -> bool {
        let found = |pattern: &str| {
            let captures = regex(pattern).captures(way)?;
            Some(captures.get(1).map_or("", |text| text.as_str()))
        };
        let number = |pattern: &str| found(pattern).map(|text| text.parse::<i64>().unwrap());
        let pointer = finding.at.pointer.as_str();
        if let Some(limit) = found(r"(?:with a limit of|raise the limit to) (\w+)") {
            self.set_resources("limits", limit);
        }
        if way.contains("delete the workload's replicas") {
            self.edit_workload("/spec/replicas", Value::Null);
        }
        if let Some(request) = found(r"^(?:request|set resources.requests.*such as) (\w+)") {
            self.set_resources("requests", request);
        } else if let Some(target) = found(r"^(?:target|lower the target to) (\w+)") {
            self.set_target(target);
        } else if way.starts_with("set the target between 20 and 90") {
            self.set_target("55");
        } else if let Some(both) = number(r"^set min\w+ and max\w+ to (\d+)") {
            self.set_bound("min", both);
            self.set_bound("max", both);
        } else if let Some(max) = number(r"^set max\w+ to (\d+)") {
            self.set_bound("max", max);
        } else if let Some(min) = number(r"^set min\w+ to (\d+)") {
            self.set_bound("min", min);
            if let Some(more) = found(r" and ((?:request|target) .*)") {
                self.follow(more, finding);
            }
        } else if let Some(each) = found(r"^use (\d+) connections") {
            self.workload = self
                .workload
                .annotated("scaleguard.dev/uses", &format!("db={each}"));
        } else if let Some(seconds) =
            number(r"(?:cooldownPeriod|WindowSeconds|window) to (?:at least )?(\d+)")
        {
            self.edit(pointer, seconds);
        } else if let Some(metric_type) = found(r"metricType to (\w+)") {
            self.edit("/spec/triggers/1/metricType", metric_type);
        } else if let Some(value) =
            found(r#"^(?:set activation\w+ to "|write the host as )([\w.]+)"#)
        {
            self.edit(pointer, value);
        } else if way == "query the sum in place of the average" {
            self.edit(pointer, "sum(busy)");
        } else if way == "put the value in quotes" {
            self.edit(
                pointer,
                self.autoscaler.pointer(pointer).unwrap().to_string(),
            );
        } else if way == "remove tolerance" {
            self.edit(pointer, Value::Null);
        } else if way.starts_with("delete the line") {
            self.edit_workload(pointer, Value::Null);
        } else if let Some(hook) = found(r"the hook lifecycle: (.*)") {
            self.edit_workload(&format!("{CONTAINER}/lifecycle"), yaml(hook));
        } else if way.starts_with("move the scheduler") {
            self.edit_workload(&format!("{CONTAINER}/command"), json!(["celery", "worker"]));
        } else if way == "use a ReadWriteMany claim" {
            self.edit_other(
                "PersistentVolumeClaim",
                "/spec/accessModes/0",
                "ReadWriteMany",
            );
        } else if let Some(partitions) = number(r"^add partitions until there are (\d+)") {
            self.edit_other("KafkaTopic", "/spec/partitions", partitions);
        } else if way.contains("drop the memory metric, and scale on") {
            self.resource = "cpu";
            self.demand = None;
            self.set_target("60");
        } else if way.ends_with("drop the memory metric") {
            self.autoscaler = self.autoscaler.without("/spec/triggers/0");
            self.demand = None;
        } else {
            return way.starts_with("raise the limit");
        }
        true
    }

    /// Where the controller ends up from `start` under a steady `demand`, and what it then still asks for.
    fn settle(&self, start: i64, demand: i64) -> (i64, i64) {
        let state = cluster_of(&self.objects());
        let view = View::of(&state.index);
        let target = view.scale_target(&kinds::DEPLOYMENT.id("shop", "api"));
        let autoscaler = target.autoscalers[0];
        let pod = view.effective_pod("shop", target.template().unwrap().1);
        let limit = pod
            .usage_limit(self.resource, None)
            .map_or(i64::MAX, |limit| limit.0);
        let mut controller = Controller::new(&autoscaler, 300);
        let mut replicas = controller.bounded(start).max(1);
        let mut wanted = replicas;
        for now in (0..7200).step_by(60) {
            let state = PodState {
                request: pod.metric_request(self.resource, None),
                sample: Some(Sample {
                    value: Milli((demand / replicas).min(limit)),
                    at: now,
                    window: 0.0,
                }),
                ..PodState::default()
            };
            let scale = Scale {
                current: replicas,
                tolerance: Tolerance::of(&autoscaler, 0.1),
                now,
            };
            let pods = vec![state; replicas as usize];
            wanted = scale
                .per_pod(autoscaler.metrics[0].target, false, &pods)
                .unwrap()
                .replicas;
            replicas = controller.sync(now, replicas, Some(wanted)).replicas.max(1);
        }
        (replicas, wanted)
    }

    fn bounds(&self) -> (i64, i64) {
        let state = cluster_of(std::slice::from_ref(&self.autoscaler));
        let autoscaler = state
            .index
            .objects()
            .find_map(Typed::<Autoscaler>::of)
            .unwrap();
        (autoscaler.min.max(1), autoscaler.max)
    }
}

/// With those that a cause hides, so that fixing the cause does not seem to bring them.
fn findings(policy: &Policy, case: &Case) -> Vec<Finding> {
    let results = lint_under(policy, &case.objects());
    [results.findings, results.redundant].concat()
}

/// What is wrong with the outcome of following `finding`'s advice.
fn faults_after(
    policy: &Policy,
    finding: &Finding,
    before: &[Finding],
    mended: &Case,
) -> Vec<String> {
    let mut faults = Vec::new();
    for now in findings(policy, mended) {
        let is_new = before.iter().all(|old| old.identity() != now.identity());
        if now.identity() == finding.identity() {
            faults.push(format!("it stays: {}", now.message));
        } else if is_new && now.severity() == Severity::Error && !is_only_uncovered(finding, &now) {
            faults.push(format!("it brings {}: {}", now.rule, now.message));
        }
    }
    if let Some([quiet, peak]) = mended.demand.filter(|_| finding.rule.starts_with("usage-")) {
        let (min, max) = mended.bounds();
        let (_, wanted) = mended.settle(min, peak);
        if wanted > max {
            faults.push(format!(
                "at the peak the controller wants {wanted} of {max} replicas"
            ));
        }
        let (replicas, _) = mended.settle(max, quiet);
        if finding.rule == "usage-above-target" && replicas == max {
            faults.push(format!("at quiet times all {max} replicas stay"));
        }
    }
    faults
}

/// Only the usage rules know the usage, so another rule's advice, such as a maximum that fits a budget, may leave it too little room.
/// And a tolerance that the cluster drops never did make a target reachable.
fn is_only_uncovered(followed: &Finding, new: &Finding) -> bool {
    let reads_usage = |finding: &Finding| {
        finding.rule.starts_with("usage-") || finding.rule == "memory-never-scales-down"
    };
    (reads_usage(new) && !reads_usage(followed))
        || (followed.rule == "feature-unavailable" && new.rule == "target-unreachable")
}

#[test]
fn following_advice_removes_its_finding_and_causes_no_error() {
    let policy = policy(POLICY);
    let mut followed = BTreeSet::new();
    let mut failures = Vec::new();
    for seed in 0..SEEDS {
        let case = Case::random(&mut Rng::with_seed(seed));
        let before = findings(&policy, &case);
        for finding in lint_under(&policy, &case.objects()).findings {
            let mut outcomes = Vec::new();
            for way in finding.help.split(", or ") {
                let mut mended = case.clone();
                if mended.follow(way, &finding) {
                    outcomes.push((way, mended));
                }
            }
            if !finding.fix.is_empty() {
                let mut patched = case.clone();
                let patch: json_patch::Patch = serde_json::from_value(json!(finding.fix)).unwrap();
                let object = if finding.at.object.is_scalable() {
                    &mut patched.workload
                } else {
                    &mut patched.autoscaler
                };
                json_patch::patch(object, &patch).unwrap();
                outcomes.push(("its fix", patched));
            }
            if outcomes.is_empty() {
                failures.push(format!(
                    "seed {seed}, {}: cannot follow {:?}",
                    finding.rule, finding.help
                ));
            }
            for (way, mended) in outcomes {
                followed.insert(finding.rule.clone());
                for fault in faults_after(&policy, &finding, &before, &mended) {
                    failures.push(format!(
                        "seed {seed}, {}, after {way:?}: {fault}",
                        finding.rule
                    ));
                }
            }
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
    for rule in MUST_BE_REACHED {
        assert!(followed.contains(rule), "no case had {rule}");
    }
}

fn lint_under(policy: &Policy, objects: &[Value]) -> Results {
    let list = json!({"apiVersion": "v1", "kind": "List", "items": objects});
    let contents = Source::of("objects", list.to_string()).contents("", Placeholders::Unknown);
    assert_eq!(contents.errors, []);
    let checker = Checker {
        policy,
        environment: &Environment::offline(jiff::Timestamp::now()),
        user: None,
    };
    checker.check_scope(&Scope::of(&contents.objects))
}
