//! Two replicas under random interleavings of writes, refusals, deletes, lagging watches and restarts.
//!
//! `SCALEGUARD_MODEL_SEEDS=2000 cargo test --bins interleavings` runs more seeds than usual.

use std::sync::Arc;
use std::task::Poll;
use std::time::Duration;

use fastrand::Rng;
use futures::future::LocalBoxFuture;
use parking_lot::Mutex;
use serde_json::{Value, json};

use super::fake_cluster::{ApiServer, KINDS, id_of};
use super::objects::{USES, Vary, budget, deployment, hpa, scaled_object};
use super::reviews::{Reply, ask, cluster_of, create, policy, update};
use super::running::{self, Journal, PAST_EXPIRY, Running, TICK, poll};
use crate::admission::cluster::Cluster;
use crate::index::{Index, View};
use crate::model::kinds;
use crate::policy::Policy;

const APPS: [&str; 4] = ["a", "b", "c", "d"];
const CAPACITY: u64 = 100;
const STEPS: usize = 1500;

struct UnderReview {
    replica: usize,
    request: Value,
    reply: LocalBoxFuture<'static, Reply>,
}

struct Model {
    api: Arc<Mutex<ApiServer>>,
    policy: Arc<Policy>,
    journal: Journal,
    replicas: [Running; 2],
    under_review: Vec<UnderReview>,
    /// The requests that the webhook has admitted, and that the API server has yet to store or refuse.
    admitted: Vec<Value>,
    rng: Rng,
}

impl Model {
    fn new(seed: u64, journal: Journal, policy_body: &str, existing: &[Value]) -> Model {
        let api = Arc::<Mutex<ApiServer>>::default();
        for (number, object) in [budget("db", CAPACITY)].iter().chain(existing).enumerate() {
            api.lock()
                .store(&object.with("/metadata/uid", format!("existing-{number}")));
        }
        Model {
            replicas: [Running::start(&api), Running::start(&api)],
            api,
            policy: policy(policy_body),
            journal,
            under_review: Vec::new(),
            admitted: Vec::new(),
            rng: Rng::with_seed(seed),
        }
    }

    /// Every Deployment has a claim from the start, because a first claim on what already runs is never denied.
    fn random_object(&mut self) -> Value {
        let name = APPS[self.rng.usize(..APPS.len())];
        let target = if self.rng.u8(..5) == 0 {
            APPS[self.rng.usize(..APPS.len())]
        } else {
            name
        };
        let max = self.rng.u64(3..12);
        let autoscaler = match self.rng.u8(..5) {
            0 | 1 => {
                return deployment("shop", name)
                    .annotated(USES, &format!("db={}", self.rng.u8(1..12)));
            }
            2 | 3 => hpa("shop", name).with("/spec/maxReplicas", max),
            _ => scaled_object("shop", name).with("/spec/maxReplicaCount", max),
        };
        autoscaler.with("/spec/scaleTargetRef/name", target)
    }

    /// The request that `kubectl apply` would make of `object`.
    fn request_for(&mut self, object: &Value) -> Value {
        match self.api.lock().objects.get(&id_of(object)) {
            Some(old) => update(
                old,
                &object.with("/metadata/uid", old["metadata"]["uid"].clone()),
            ),
            None => create(&object.with("/metadata/uid", self.rng.u64(..).to_string())),
        }
    }

    fn review(&self, replica: usize, request: &Value) -> LocalBoxFuture<'static, Reply> {
        self.replicas[replica].review(&self.policy, self.journal, request)
    }

    fn random_step(&mut self) {
        let replica = self.rng.usize(..2);
        let kind = KINDS[self.rng.usize(..3)];
        match self.rng.u16(..1000) {
            0..40 if self.under_review.len() < 6 => {
                let object = self.random_object();
                let request = self.request_for(&object);
                let reply = self.review(replica, &request);
                self.under_review.push(UnderReview {
                    replica,
                    request,
                    reply,
                });
            }
            40..80 if !self.admitted.is_empty() => {
                let request = self
                    .admitted
                    .swap_remove(self.rng.usize(..self.admitted.len()));
                let is_refused_by_a_later_plugin = self.rng.u8(..6) == 0;
                if !is_refused_by_a_later_plugin {
                    self.store(&request);
                }
            }
            80..88 => {
                let object = self.random_object();
                self.api.lock().delete(&id_of(&object));
            }
            88..96 => self.replicas[replica].replica.silence(kind),
            96..98 => {
                // The API server fails the writes whose webhook call was cut off.
                self.under_review.retain(|review| review.replica != replica);
                self.replicas[replica] = Running::start(&self.api);
            }
            // The API server stores an admitted write within its own timeout, or never.
            98..118 if self.admitted.is_empty() && self.under_review.is_empty() => {
                self.api.lock().now += PAST_EXPIRY
            }
            118..200 => {
                self.replicas[replica].replica.deliver(kind);
            }
            200..400 => self.api.lock().now += TICK,
            400..600 => self.collect_replies(),
            600..620 => self.replicas[replica].replica.deliver_journal(),
            _ => assert!(poll(&mut self.replicas[replica].task).is_pending()),
        }
    }

    fn collect_replies(&mut self) {
        self.under_review.retain_mut(|review| {
            let Poll::Ready(reply) = poll(&mut review.reply) else {
                return true;
            };
            assert!(
                !reply.0.audit_annotations.contains_key("not-judged"),
                "{reply:?}"
            );
            if reply.0.allowed {
                self.admitted.push(review.request.clone());
            }
            false
        });
    }

    /// Stores the object unless another write has got there first.
    fn store(&self, request: &Value) {
        let mut api = self.api.lock();
        let object = &request["object"];
        if api.objects.get(&id_of(object)) == request.get("oldObject") {
            api.store(object);
        }
    }

    fn finish(&mut self, reviews: Vec<LocalBoxFuture<'static, Reply>>) -> Vec<Reply> {
        running::finish(&self.api, &mut self.replicas, reviews)
    }

    /// Reviews a write of `object`, and stores nothing.
    fn ask(&mut self, replica: usize, object: &Value) -> Reply {
        let request = self.request_for(object);
        self.finish(vec![self.review(replica, &request)]).remove(0)
    }

    /// Works from the stored JSON, with none of the code under test.
    fn check_promises(&self) -> Result<(), String> {
        let api = self.api.lock();
        let mut demand = 0;
        for app in APPS {
            let owners = api
                .objects
                .values()
                .filter(|object| object["spec"]["scaleTargetRef"]["name"] == app);
            let maximums: Vec<_> = owners
                .filter_map(|owner| {
                    owner["spec"]["maxReplicas"]
                        .as_u64()
                        .or(owner["spec"]["maxReplicaCount"].as_u64())
                })
                .collect();
            if maximums.len() > 1 {
                return Err(format!("{app} has two owners"));
            }
            if let Some(workload) = api.objects.get(&kinds::DEPLOYMENT.id("shop", app)) {
                let claim = workload["metadata"]["annotations"][USES].as_str().unwrap();
                let per_replica: u64 = claim.trim_start_matches("db=").parse().unwrap();
                demand += per_replica * maximums.first().unwrap_or(&1);
            }
        }
        if demand > CAPACITY {
            return Err(format!("the budget is overspent: {demand} of {CAPACITY}"));
        }
        Ok(())
    }

    fn run(&mut self) -> Result<(), String> {
        for _ in 0..STEPS {
            self.random_step();
            self.check_promises()?;
        }
        Ok(())
    }

    /// Once the pending writes have settled or lapsed, a write gets the verdict that the stored objects alone would give it.
    fn check_settled(&mut self, seed: u64) {
        let unfinished = self
            .under_review
            .drain(..)
            .map(|review| review.reply)
            .collect();
        self.finish(unfinished);
        self.api.lock().now += PAST_EXPIRY;
        for replica in 0..2 {
            self.replicas[replica].replica.replace_silent_watches();
            self.replicas[replica].replica.deliver_all();
        }
        let stored = cluster_of(&Vec::from_iter(self.api.lock().objects.values().cloned()));
        for replica in [0, 1, 0, 1] {
            let object = self.random_object();
            let request = self.request_for(&object).with("/dryRun", true);
            let alone = ask(&stored, &self.policy, &request);
            let live = self.finish(vec![self.review(replica, &request)]).remove(0);
            assert_eq!(live.0.allowed, alone.0.allowed, "seed {seed}: {live:?}");
        }
        for running in &self.replicas {
            running.replica.with_state(|state| {
                let recounted: Index = state.index.objects().cloned().collect();
                let [kept, recounted] = [&state.index, &recounted]
                    .map(|index| View::of(index).budget_total(&"db".into()));
                assert_eq!(
                    (kept.sum, &kept.largest, &kept.widest, &kept.busiest),
                    (
                        recounted.sum,
                        &recounted.largest,
                        &recounted.widest,
                        &recounted.busiest
                    ),
                    "seed {seed}"
                );
            });
        }
    }
}

#[test]
fn no_budget_is_overspent_no_target_has_two_owners_and_nothing_stays_denied() {
    let seeds = std::env::var("SCALEGUARD_MODEL_SEEDS").map_or(12, |seeds| seeds.parse().unwrap());
    // In seed 86, an outdated request seems to fix a conflict that never existed.
    for seed in std::iter::once(86).chain(0..seeds) {
        let mut model = Model::new(seed, Journal::Used, "", &[]);
        assert_eq!(model.run(), Ok(()), "seed {seed}");
        assert!(model.api.lock().journal_updates > 0, "seed {seed}");
        model.check_settled(seed);
    }
}

#[test]
fn without_the_journal_the_same_interleavings_break_a_promise() {
    assert!((0..12).any(|seed| Model::new(seed, Journal::Unused, "", &[]).run().is_err()));
}

#[test]
fn writes_that_wait_together_share_one_update_and_a_dry_run_makes_none() {
    let mut model = Model::new(0, Journal::Used, "", &[]);
    let requests: Vec<_> = (0..20)
        .map(|number| model.request_for(&deployment("shop", &format!("app-{number}"))))
        .collect();
    let dry_runs = requests
        .iter()
        .map(|request| model.review(0, &request.with("/dryRun", true)))
        .collect();
    model.finish(dry_runs);
    assert_eq!(model.api.lock().journal_updates, 0);

    let reviews = requests
        .iter()
        .map(|request| model.review(0, request))
        .collect();
    model.finish(reviews);
    let api = model.api.lock();
    assert_eq!((api.journal_updates, api.journal().pending.len()), (1, 20));
}

#[test]
fn a_write_costs_the_same_requests_whatever_the_size_of_the_cluster() {
    let requests_among = |apps: usize| {
        let mut existing = Vec::new();
        for name in (0..apps).map(|number| format!("app-{number}")) {
            existing.push(hpa("shop", &name).annotated(USES, &format!("{name}=1")));
            existing.extend([deployment("shop", &name), budget(&name, 10)]);
        }
        let mut model = Model::new(0, Journal::Used, "", &existing);
        assert!(
            model
                .ask(0, &existing[0].with("/spec/maxReplicas", 7))
                .0
                .allowed
        );
        assert!(
            model
                .ask(1, &existing[0].with("/spec/maxReplicas", 70))
                .denies("budget-exceeded")
        );
        model.api.lock().requests
    };
    assert_eq!(requests_among(1), requests_among(100));
}

#[test]
fn every_rule_that_joins_two_objects_sees_a_pending_write() {
    let api = deployment("shop", "api");
    let api_hpa = hpa("shop", "api");
    let bare = api.without("/spec/template/spec/containers/0/resources");
    let slow = api.annotated("scaleguard.dev/warm-up", "10m");
    let twin = api.with("/metadata/name", "twin");
    let web = deployment("shop", "web");
    let quota = json!({"apiVersion": "v1", "kind": "ResourceQuota", "metadata": {"name": "cpu", "namespace": "shop"}, "spec": {"hard": {"requests.cpu": 4}}});
    let pairs = [
        ("cpu-request-missing", vec![], bare, api_hpa.clone()),
        (
            "scale-down-stabilization-short",
            vec![],
            slow,
            api_hpa.clone(),
        ),
        (
            "autoscaler-conflict",
            vec![],
            scaled_object("shop", "api"),
            api_hpa.clone(),
        ),
        (
            "autoscaler-conflict",
            vec![api.clone(), twin],
            hpa("shop", "twin"),
            api_hpa.clone(),
        ),
        (
            "quota-exceeded",
            vec![api, web, quota],
            hpa("shop", "web"),
            api_hpa,
        ),
    ];
    for (rule, existing, first, second) in pairs {
        for [first, second] in [[&first, &second], [&second, &first]] {
            let mut model = Model::new(
                0,
                Journal::Used,
                "rules: {quota-exceeded: {severity: error}}",
                &existing,
            );
            assert!(model.ask(0, first).0.allowed, "{rule}");
            assert!(model.ask(1, second).denies(rule), "{rule}");
            // Neither was stored.
            model.api.lock().now += PAST_EXPIRY;
            assert!(model.ask(1, second).0.allowed, "{rule}");
        }
    }
}

#[test]
fn a_mended_fault_is_tolerated_only_for_the_revert_window_and_only_if_it_was_not_exempted() {
    let window = "/spec/behavior/scaleDown/stabilizationWindowSeconds";
    let rule = "scale-down-stabilization-short";
    let faulty = hpa("shop", "api").with(window, 30);
    let exempted = faulty
        .annotated("scaleguard.dev/ignore", rule)
        .annotated("scaleguard.dev/ignore-reason", "incident");
    for (before, is_tolerated) in [(&faulty, true), (&exempted, false)] {
        let mut model = Model::new(
            0,
            Journal::Used,
            "revertWindow: 1h",
            std::slice::from_ref(before),
        );
        let cure = model.request_for(&hpa("shop", "api"));
        model.finish(vec![model.review(0, &cure)]);
        model.store(&cure);
        model.api.lock().now += Duration::from_secs(3500);
        assert_eq!(model.ask(1, &faulty).only_warns(rule), is_tolerated);
        model.api.lock().now += Duration::from_secs(101);
        assert!(model.ask(1, &faulty).denies(rule));
    }
}
