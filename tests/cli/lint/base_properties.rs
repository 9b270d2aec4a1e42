//! Over generated pairs of commits, `lint --base` agrees with the webhook and with `budgets`.

use std::collections::BTreeSet;

use fastrand::Rng;
use rayon::prelude::*;
use serde_json::json;

use crate::repository::*;
use crate::support::objects::{
    USES, Vary, budget, deployment, hpa, pool_in_config_map, pool_settings, release_secret,
};
use crate::support::review::{create, review};
use crate::support::server::Server;

const NAMES: [&str; 4] = ["api", "mail", "search", "web"];

#[derive(Clone, Copy, Debug, PartialEq)]
enum Claim {
    None,
    Typed,
    FromConfigMap,
}

#[derive(Clone, Copy, Debug)]
struct Service {
    is_there: bool,
    max: u64,
    pool: u32,
    claim: Claim,
    has_request: bool,
    window: u64,
    is_exempted: bool,
}

#[derive(Clone, Copy, Debug)]
struct Shop {
    capacity: u64,
    services: [Service; 4],
}

impl Service {
    fn random(random: &mut Rng) -> Service {
        Service {
            is_there: random.u8(..6) > 0,
            max: random.u64(2..10),
            pool: random.u32(1..5) * 5,
            claim: [
                Claim::None,
                Claim::Typed,
                Claim::Typed,
                Claim::FromConfigMap,
            ][random.usize(..4)],
            has_request: random.u8(..8) > 0,
            window: [0, 30, 300, 300, 300, 300][random.usize(..6)],
            is_exempted: random.u8(..10) == 0,
        }
    }

    fn objects(self, name: &str) -> Vec<Value> {
        let mut workload = match self.claim {
            Claim::None => deployment("shop", name),
            Claim::Typed => deployment("shop", name).annotated(USES, &format!("db={}", self.pool)),
            Claim::FromConfigMap => pool_in_config_map("shop", name, "db"),
        };
        if !self.has_request {
            workload = workload.without("/spec/template/spec/containers/0/resources");
        }
        if self.is_exempted {
            workload = workload
                .annotated("scaleguard.dev/ignore", "budget-exceeded")
                .annotated("scaleguard.dev/ignore-reason", "the sale")
                .annotated("scaleguard.dev/ignore-until", "2999-01-01");
        }
        let autoscaler = hpa("shop", name).with("/spec/maxReplicas", self.max).with(
            "/spec/behavior/scaleDown/stabilizationWindowSeconds",
            self.window,
        );
        vec![pool_settings("shop", name, self.pool), workload, autoscaler]
    }
}

impl Shop {
    fn changed(mut self, random: &mut Rng) -> Shop {
        for _ in 0..random.u8(1..5) {
            let (own, other) = (
                &mut self.services[random.usize(..4)],
                Service::random(random),
            );
            match random.u8(..12) {
                0 => own.is_there = !own.is_there,
                1..4 => own.max = other.max,
                4..6 => own.pool = other.pool,
                6..8 => own.claim = other.claim,
                8 => own.has_request = !own.has_request,
                9 => own.window = other.window,
                10 => own.is_exempted = !own.is_exempted,
                _ => self.capacity = random.u64(80..260),
            }
        }
        self
    }

    fn present(&self) -> impl Iterator<Item = (&str, Vec<Value>)> {
        let all = NAMES
            .into_iter()
            .zip(self.services)
            .filter(|(_, it)| it.is_there);
        all.map(|(name, service)| (name, service.objects(name)))
    }

    fn objects(&self) -> Vec<Value> {
        self.present()
            .flat_map(|(_, objects)| objects)
            .chain([budget("db", self.capacity)])
            .collect()
    }

    /// As plain files, or with each service as an Application of one cluster. `folder` may differ from one commit to the next.
    fn write(&self, repository: &Repository, folder: &str, has_roots: bool) {
        for old in ["first", "second"] {
            fs::remove_dir_all(repository.path(old)).ok();
        }
        repository.write("budget.yaml", budget("db", self.capacity).to_string());
        for (name, objects) in self.present() {
            repository.write(&format!("{folder}/{name}/all.yaml"), stream(&objects));
            if has_roots {
                repository.write(
                    &format!("{folder}/{name}.yaml"),
                    application(name, &format!("path: {folder}/{name}"), "{}"),
                );
            }
        }
    }
}

fn stream(objects: &[Value]) -> String {
    objects
        .iter()
        .map(|object| format!("---\n{object}\n"))
        .collect()
}

fn webhook_denies(before: &Shop, after: &Shop) -> bool {
    // Objects from files belong to no release, so the server cannot tell that one is dropped. A claim of 0 frees the same room.
    let mut after = *after;
    for (old, new) in before.services.iter().zip(&mut after.services) {
        if old.is_there && !new.is_there {
            *new = Service { pool: 0, ..*old };
        }
    }
    let stored = folder(&[("all.yaml", &stream(&before.objects()))]);
    let server = Server::start(&["--objects", stored.path().to_str().unwrap()]);
    let release = json!({"name": "shop", "namespace": "shop", "manifest": stream(&after.objects()), "apply_method": "ssa"});
    let answer = server.review(&review(&create(&release_secret(
        &release,
        "pending-upgrade",
    ))));
    answer["response"]["allowed"] == false
}

fn claimed(repository: &Repository) -> Value {
    let run = Run::of(
        &mut repository.scaleguard(&["budgets", "--from=.", "--format=json"]),
        "",
    );
    only(&run.json()["budgets"])["claimed"].clone()
}

#[test]
fn a_change_fails_exactly_when_the_webhook_denies_it_and_has_the_figures_of_budgets() {
    let one = |seed| {
        let mut random = Rng::with_seed(seed);
        let before = Shop {
            capacity: random.u64(80..260),
            services: NAMES.map(|_| Service::random(&mut random)),
        };
        let after = before.changed(&mut random);
        let has_roots = seed % 2 == 0;
        let mut repository = Repository::of(&[]);
        before.write(&repository, "first", has_roots);
        let claimed_before = claimed(repository.commit());
        after.write(
            &repository,
            ["first", "second"][random.usize(..2)],
            has_roots,
        );
        let totals = [claimed_before, claimed(&repository)];

        let is_denied = webhook_denies(&before, &after);
        let run = repository.lint(". --base main --format json");
        let report = run.json();
        let case = format!(
            "seed {seed}:\n{before:?}\n{after:?}\n{:?}\n{}",
            findings(&report),
            report["changes"]
        );
        assert_eq!(run.status, i32::from(is_denied), "{case}");
        match items(&report["changes"]["budgets"]) {
            [] => assert_eq!(totals[0], totals[1], "{case}"),
            [moved] => assert_eq!(
                [&moved["before"], &moved["after"]],
                totals.each_ref(),
                "{case}"
            ),
            _ => panic!("{case}"),
        }
        (is_denied, repository.lint(".").status == 1)
    };
    let outcomes: BTreeSet<_> = seeds(60).map(one).collect();
    // Among them are changes that pass although the repository has errors.
    assert!(
        outcomes.is_superset(&[(false, false), (false, true), (true, true)].into()),
        "{outcomes:?}"
    );
}
