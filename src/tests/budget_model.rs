//! Random commands against a budget, checked against a [`Ledger`].
//!
//! `SCALEGUARD_MODEL_SEEDS=500 cargo test --bins budget_model` runs more seeds than usual.

use std::collections::BTreeMap;
use std::time::Duration;

use fastrand::Rng;
use serde_json::{Value, json};

use super::commands::Commands;
use super::ledger::{BY_HELM, BY_KUBECTL, Ledger, PAUSED, WINDOW_HOURS, key};
use super::objects::{
    USES, Vary, budget, deployment, hpa, job, pool_in_config_map, pool_in_env, pool_settings,
    scaled_object,
};
use super::reviews::Reply;

const STEPS: usize = 150;
/// Time passes in steps of seven hours, so that nothing ends near the edge of the 24-hour window.
const HOURS_A_STEP: u64 = 7;

#[derive(Debug, Default)]
struct Counts {
    fitted: usize,
    denied: usize,
    reverts: usize,
    first_claims: usize,
    releases_past_the_capacity_half_way: usize,
}

struct Model<'a> {
    commands: Commands,
    ledger: Ledger,
    /// Each earlier state as it was at its end.
    history: Vec<Ledger>,
    revisions: BTreeMap<&'static str, Vec<Vec<Value>>>,
    rng: Rng,
    log: Vec<String>,
    counts: &'a mut Counts,
}

impl Model<'_> {
    fn with_some_claim(&mut self, object: Value, may_follow_the_pool: bool) -> Value {
        let mut object = object.annotated(USES, "");
        match self.rng.u8(..6) {
            0..2 => object = object.without("/metadata/annotations"),
            2..4 if may_follow_the_pool => object = object.annotated(USES, "db=env.DB_POOL"),
            _ => object = object.annotated(USES, &format!("db={}", self.rng.u8(..9))),
        }
        object
    }

    fn random_object(&mut self) -> Value {
        let app = *self.rng.choice(&BY_KUBECTL).unwrap();
        let (count, pool) = (self.rng.u64(2..12), self.rng.u32(1..9));
        if app == "batch" {
            return job("shop", app, count).annotated(USES, &format!("db={pool}"));
        }
        let object = match self.rng.u8(..9) {
            0 => return pool_settings("shop", app, pool),
            1..3 => pool_in_env("shop", app, "db", pool).with("/spec/replicas", count),
            3..5 => pool_in_config_map("shop", app, "db").with("/spec/replicas", count),
            5..7 => hpa("shop", app).with("/spec/maxReplicas", count),
            _ => scaled_object("shop", app).with("/spec/maxReplicaCount", count),
        };
        let object = self.with_some_claim(object, true);
        if object["kind"] == "ScaledObject" && self.rng.bool() {
            return object.annotated(PAUSED, "true");
        }
        object
    }

    /// Holds the webhook to the invariant, and says whether it admitted the change.
    fn check(&mut self, app: &str, next: &Ledger, reply: &Reply) -> bool {
        let now = &self.ledger;
        let context = format!(
            "{} -> {} of {}: {reply:?}\n{}",
            now.total(),
            next.total(),
            now.capacity,
            self.log.join("\n")
        );
        if next.fits_after(now) {
            assert!(reply.0.allowed, "a step that fits was denied, {context}");
            self.counts.fitted += 1;
            return true;
        }
        if !reply.0.allowed {
            assert!(reply.denies("budget-exceeded"), "{context}");
            self.counts.denied += 1;
            return false;
        }
        if next.is_first_claim_after(now, app) {
            self.counts.first_claims += 1;
        } else {
            assert!(
                self.is_a_revert(next, app),
                "the budget was overspent, {context}"
            );
            self.counts.reverts += 1;
        }
        true
    }

    fn is_a_revert(&self, next: &Ledger, app: &str) -> bool {
        self.history.iter().any(|earlier| {
            next.hour - earlier.hour < WINDOW_HOURS
                && next.total() <= earlier.total()
                && next.demand(app) <= earlier.demand(app)
        })
    }

    fn advance(&mut self, next: Ledger) {
        self.history.push(std::mem::replace(&mut self.ledger, next));
    }

    fn apply(&mut self, object: &Value) -> bool {
        self.log.push(format!("apply {}", describe(object)));
        let (app, _) = key(object);
        let next = self.ledger.after(&app, std::slice::from_ref(object), &[]);
        let reply = self.commands.apply(object);
        let is_admitted = self.check(&app, &next, &reply);
        if is_admitted {
            self.advance(next);
        }
        is_admitted
    }

    /// A change that is taken back at once, when nobody can have taken the room.
    fn apply_and_revert(&mut self, object: &Value) {
        let before = self.ledger.clone();
        let Some(old) = before.objects.get(&key(object)) else {
            return;
        };
        if self.apply(object)
            && self
                .ledger
                .after(&key(old).0, std::slice::from_ref(old), &[])
                .total()
                == before.total()
        {
            assert!(
                self.apply(old),
                "a revert was denied:\n{}",
                self.log.join("\n")
            );
        }
    }

    /// The application starts anew with no claim, and then declares one.
    fn declare_late(&mut self, app: &str) {
        let objects = self.ledger.objects.values();
        let own = objects.filter(|object| key(object).0 == app && object["kind"] != "ConfigMap");
        for object in own.cloned().collect::<Vec<_>>() {
            self.delete(&object);
        }
        let workload = pool_in_env("shop", app, "db", 5)
            .without("/metadata/annotations")
            .with("/spec/replicas", self.rng.u64(2..20));
        for object in [workload.clone(), workload.annotated(USES, "db=5")] {
            assert!(self.apply(&object), "{}", self.log.join("\n"));
        }
    }

    fn delete(&mut self, object: &Value) {
        self.log.push(format!("delete {:?}", key(object)));
        self.commands.delete(object);
        let next = self
            .ledger
            .after(&key(object).0, &[], std::slice::from_ref(object));
        self.advance(next);
    }

    fn scale(&mut self, app: &str) {
        let Some(workload) = self.ledger.get(app, "Deployment").cloned() else {
            return;
        };
        let replicas = self.rng.u64(1..30);
        self.log.push(format!("scale {app} to {replicas}"));
        let next = self
            .ledger
            .after(app, &[workload.with("/spec/replicas", replicas)], &[]);
        let reply = self.commands.scale(&workload, replicas);
        if self.check(app, &next, &reply) {
            self.advance(next);
        }
    }

    fn random_revision(&mut self, app: &str) -> Vec<Value> {
        let workload = deployment("shop", app).with("/spec/replicas", 2);
        let autoscaler = hpa("shop", app).with("/spec/maxReplicas", self.rng.u64(2..12));
        match self.rng.u8(..5) {
            0 => vec![self.with_some_claim(workload, false)],
            1 => vec![workload, self.with_some_claim(autoscaler, false)],
            _ => vec![self.with_some_claim(workload, false), autoscaler],
        }
    }

    fn release(&mut self, app: &'static str) {
        let earlier = self.revisions.get(app).cloned().unwrap_or_default();
        let (action, objects) = match self.rng.choice(&earlier) {
            None => ("install", self.random_revision(app)),
            Some(objects) if self.rng.u8(..3) == 0 => ("rollback", objects.clone()),
            Some(_) => ("upgrade", self.random_revision(app)),
        };
        self.log.push(format!(
            "helm {action} {:?}",
            Vec::from_iter(objects.iter().map(describe))
        ));
        let dropped = if objects.len() == 1 {
            vec![hpa("shop", app)]
        } else {
            Vec::new()
        };
        let end = self.ledger.after(app, &objects, &dropped);
        let reply = self
            .commands
            .begin_release(app, action, earlier.len() as u64 + 1, &objects);
        if !self.check(app, &end, &reply) {
            return;
        }

        let mut state = self.ledger.clone();
        for object in &objects {
            let reply = self.commands.write_as_helm(app, object);
            assert!(
                reply.0.allowed,
                "denied half way: {reply:?}\n{}",
                self.log.join("\n")
            );
            state = state.after(app, std::slice::from_ref(object), &[]);
            if !state.fits_after(&self.ledger) && end.fits_after(&self.ledger) {
                self.counts.releases_past_the_capacity_half_way += 1;
            }
            // Someone else may come between two writes, and must not get the room that the release needs.
            let other = job("shop", "batch", self.rng.u64(1..40)).annotated(USES, "db=2");
            if self.ledger.workload("batch").is_none()
                && state.workload("batch").is_none()
                && self.commands.apply(&other).0.allowed
            {
                self.log
                    .push(format!("meanwhile, apply {}", describe(&other)));
                state = state.after("batch", std::slice::from_ref(&other), &[]);
                let with_both = end.after("batch", &[other], &[]);
                assert!(
                    with_both.total() <= end.capacity || self.is_a_revert(&with_both, "batch"),
                    "{}",
                    self.log.join("\n")
                );
            }
        }
        for object in &dropped {
            self.commands.delete(object);
        }
        self.revisions.entry(app).or_default().push(objects);
        self.advance(state.after(app, &[], &dropped));
    }

    /// The HPA controller takes the replicas back to the maximum.
    fn run_autoscalers(&mut self) {
        for app in BY_KUBECTL {
            if let (maximum, true) = self.ledger.maximum(app)
                && let Some(workload) = self
                    .ledger
                    .objects
                    .get_mut(&(app.into(), "Deployment".into()))
                && workload["spec"]["replicas"].as_u64() > Some(maximum)
            {
                workload["spec"]["replicas"] = json!(maximum);
                self.commands.store(std::slice::from_ref(workload));
            }
        }
    }

    fn random_step(&mut self) {
        let object = self.random_object();
        match self.rng.u8(..100) {
            0..3 => self.declare_late("a"),
            3..40 => _ = self.apply(&object),
            40..52 => self.apply_and_revert(&object),
            52..60 => {
                let recent = &self.history[self.history.len().saturating_sub(12)..];
                let earlier = self
                    .rng
                    .choice(recent)
                    .and_then(|earlier| earlier.objects.get(&key(&object)));
                self.apply(&earlier.unwrap_or(&object).clone());
            }
            60..70 if object["kind"] != "ConfigMap" => self.delete(&object),
            70..76 => self.scale(&key(&object).0),
            76..94 => {
                let app = *self.rng.choice(&BY_HELM).unwrap();
                self.release(app);
            }
            94..98 => {
                self.ledger.capacity = self.rng.u64(50..150);
                self.log
                    .push(format!("the capacity becomes {}", self.ledger.capacity));
                self.commands.store(&[budget("db", self.ledger.capacity)]);
            }
            _ => {
                self.log.push("hours pass".into());
                self.ledger.hour += HOURS_A_STEP;
                self.commands.wait(Duration::from_hours(HOURS_A_STEP));
            }
        }
        self.run_autoscalers();
    }
}

fn describe(object: &Value) -> String {
    let fields = [
        "/metadata/annotations",
        "/data",
        "/spec/replicas",
        "/spec/parallelism",
        "/spec/maxReplicas",
        "/spec/maxReplicaCount",
        "/spec/template/spec/containers/0/env",
    ];
    let values: Vec<_> = fields
        .iter()
        .filter_map(|field| object.pointer(field))
        .collect();
    format!("{:?} {}", key(object), json!(values))
}

#[test]
fn no_admitted_step_overspends_the_budget_and_none_that_fits_is_denied() {
    let seeds = std::env::var("SCALEGUARD_MODEL_SEEDS").map_or(6, |seeds| seeds.parse().unwrap());
    let mut counts = Counts::default();
    for seed in 0..seeds {
        let mut model = Model {
            commands: Commands::new("rules: {autoscaler-conflict: {severity: off}}"),
            ledger: Ledger {
                capacity: 100,
                ..Ledger::default()
            },
            history: Vec::new(),
            revisions: BTreeMap::new(),
            rng: Rng::with_seed(seed),
            log: vec![format!("seed {seed}")],
            counts: &mut counts,
        };
        for _ in 0..STEPS {
            model.random_step();
        }
    }
    println!("{counts:?}");
    let Counts {
        fitted,
        denied,
        reverts,
        first_claims,
        releases_past_the_capacity_half_way,
    } = counts;
    let each = [
        fitted,
        denied,
        reverts,
        first_claims,
        releases_past_the_capacity_half_way,
    ];
    assert!(
        !each.contains(&0),
        "every sort of step must occur: {counts:?}"
    );
}
