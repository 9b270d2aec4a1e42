//! Releases by the real `helm`, in client-side and in server-side apply.

use std::fs;

use fastrand::Rng;
use serde_json::{Value, json};

use super::{MAX, SHORT_WINDOW, WINDOW};
use crate::harness::installation::{Installation, path, unreviewed};
use crate::harness::release::{self, PASSWORD, Release};
use crate::support::binary::{Run, lint_command};
use crate::support::objects::{USES, Vary, budget, deployment, hpa};
use crate::support::process::Scratch;

const RESOURCES: &str = "/spec/template/spec/containers/0/resources";
const TARGET: &str = "/spec/metrics/0/resource/target/averageUtilization";

/// Runs `trial` on a new release in each of Helm's two ways to apply. The namespace has a budget of 100 under its own name.
fn in_both_modes(installation: &Installation, name: &str, trial: impl Fn(&Release, &str)) {
    for (server_side, suffix) in [(false, "client"), (true, "server")] {
        let name = format!("{name}-{suffix}");
        installation.store(&unreviewed(&budget(&name, 100)));
        if let Some(release) = Release::new(installation, &name, server_side) {
            trial(&release, &name);
        }
    }
    installation.assert_all_were_judged();
}

fn pooled(ns: &str, pool: u32, max: u32) -> Vec<Value> {
    vec![
        deployment(ns, "api").annotated(USES, &format!("{ns}={pool}")),
        hpa(ns, "api").with(MAX, max),
    ]
}

fn stateful(workload: &Value) -> Value {
    workload
        .with("/kind", "StatefulSet")
        .with("/spec/serviceName", "api")
}

#[test]
fn an_upgrade_with_a_clean_end_state_passes_first_time() {
    let Some(installation) = Installation::start_under(&release::policy(), &[]) else {
        return;
    };
    type Revisions = fn(&str) -> [Vec<Value>; 2];
    let rows: [(&str, Revisions); 6] = [
        ("request", |ns| {
            [("200m", 150), ("1", 60)].map(|(request, target)| {
                let resources = json!({"requests": {"cpu": request}, "limits": {"cpu": "1"}});
                vec![
                    deployment(ns, "api").with(RESOURCES, resources),
                    hpa(ns, "api").with(TARGET, target),
                ]
            })
        }),
        ("pool", |ns| [pooled(ns, 10, 10), pooled(ns, 20, 4)]),
        ("remove", |ns| {
            [
                vec![deployment(ns, "api"), hpa(ns, "api")],
                vec![deployment(ns, "api").without(RESOURCES)],
            ]
        }),
        ("swap", |ns| {
            let vpa = json!({"apiVersion": "autoscaling.k8s.io/v1", "kind": "VerticalPodAutoscaler", "metadata": {"name": "api"},
                "spec": {"targetRef": {"apiVersion": "apps/v1", "kind": "Deployment", "name": "api"}}});
            [
                vec![deployment(ns, "api"), hpa(ns, "api")],
                vec![deployment(ns, "api"), vpa],
            ]
        }),
        ("stateful", |ns| {
            let workload = stateful(&deployment(ns, "api"));
            let autoscaler = hpa(ns, "api").with("/spec/scaleTargetRef/kind", "StatefulSet");
            [
                vec![workload.without(RESOURCES)],
                vec![workload, autoscaler],
            ]
        }),
        ("own-budget", |ns| {
            let own = format!("{ns}-own");
            let workload = deployment(ns, "api").annotated(USES, &format!("{own}=10"));
            [6, 12].map(|max| {
                vec![
                    workload.clone(),
                    hpa(ns, "api").with(MAX, max),
                    budget(&own, max * 10),
                ]
            })
        }),
    ];
    for (name, revisions) in rows {
        in_both_modes(&installation, name, |release, ns| {
            let [old, new] = revisions(ns);
            release.install(&old);
            release.upgrade(&new).unwrap();
            release.run("rollback", &["1"]).unwrap();
        });
    }
}

#[test]
fn a_rollback_to_a_tolerated_fault_passes_where_an_upgrade_to_it_does_not() {
    let Some(installation) = Installation::start_under(&release::policy(), &[]) else {
        return;
    };
    in_both_modes(&installation, "rollback", |release, ns| {
        let [faulty, mended] =
            [30, 300].map(|window| [deployment(ns, "api"), hpa(ns, "api").with(WINDOW, window)]);
        let window = || installation.get(&path(&faulty[1])).pointer(WINDOW).cloned();
        release.install(&faulty);
        release.upgrade(&mended).unwrap();
        assert!(release.upgrade(&faulty).unwrap_err().contains(SHORT_WINDOW));
        release.run("rollback", &["1"]).unwrap();
        assert_eq!(window(), Some(json!(30)));

        // No pod ever becomes ready here, so Helm gives up and rolls back by itself.
        let failure = release
            .with_chart(
                "upgrade",
                &mended,
                &["--rollback-on-failure", "--timeout=1s"],
            )
            .unwrap_err();
        assert!(!failure.contains("denied the request"), "{failure}");
        assert_eq!(window(), Some(json!(30)));
    });
}

#[test]
fn a_bad_release_fails_with_all_its_errors_and_changes_nothing() {
    let Some(installation) = Installation::start_under(&release::policy(), &[]) else {
        return;
    };
    in_both_modes(&installation, "bad", |release, ns| {
        let good = pooled(ns, 10, 10);
        release.install(&good);
        let before = release.versions();
        let bare = good[0].without(RESOURCES);
        let over = good[1].with(MAX, 11);
        for (objects, rules) in [
            ([&good[0], &over], &["budget-exceeded"][..]),
            ([&bare, &good[1]], &["cpu-request-missing"]),
            ([&bare, &over], &["budget-exceeded", "cpu-request-missing"]),
        ] {
            let failure = release.upgrade(&objects.map(Value::clone)).unwrap_err();
            assert!(failure.contains("nothing was changed"), "{failure}");
            assert!(
                rules
                    .iter()
                    .all(|rule| failure.contains(&format!("[{rule}]"))),
                "{failure}"
            );
            assert_eq!(release.versions(), before);
        }

        // An emergency override on the stored object outlasts the upgrade, and so lets it through.
        let until = jiff::Timestamp::now() + jiff::SignedDuration::from_hours(1);
        let annotations = json!({"scaleguard.dev/ignore": "budget-exceeded", "scaleguard.dev/ignore-reason": "incident", "scaleguard.dev/ignore-until": until});
        installation.patch(
            &path(&good[0]),
            &json!({"metadata": {"annotations": annotations}}),
        );
        release.upgrade(&[good[0].clone(), over]).unwrap();
    });
}

#[test]
fn of_two_releases_at_once_that_do_not_both_fit_one_passes_and_the_other_changes_nothing() {
    let Some(installation) = Installation::start_under(&release::policy(), &[]) else {
        return;
    };
    for round in 0..4 {
        let shared = format!("two-releases-{round}");
        installation.store(&unreviewed(&budget(&shared, 100)));
        let revision = |release: &Release, max: u32| {
            [
                deployment(&release.name, "api").annotated(USES, &format!("{shared}=10")),
                hpa(&release.name, "api").with(MAX, max),
            ]
        };
        let mut releases = Vec::new();
        for team in ["a", "b"] {
            let Some(release) =
                Release::new(&installation, &format!("{shared}-{team}"), round % 2 == 0)
            else {
                return;
            };
            release.install(&revision(&release, 3));
            releases.push(release);
        }
        let before: Vec<_> = releases.iter().map(Release::versions).collect();

        let outcomes: Vec<_> = std::thread::scope(|scope| {
            let upgrades: Vec<_> = releases
                .iter()
                .map(|release| scope.spawn(|| release.upgrade(&revision(release, 7))))
                .collect();
            upgrades
                .into_iter()
                .map(|upgrade| upgrade.join().unwrap())
                .collect()
        });
        let refused: Vec<_> = (0..2).filter(|index| outcomes[*index].is_err()).collect();
        let [loser] = refused[..] else {
            panic!("exactly one must be refused: {outcomes:?}");
        };
        assert!(
            outcomes[loser]
                .as_ref()
                .unwrap_err()
                .contains("nothing was changed"),
            "{outcomes:?}"
        );
        assert_eq!(releases[loser].versions(), before[loser]);
    }
    installation.assert_all_were_judged();
}

#[test]
fn requests_that_someone_else_set_are_part_of_the_end_state() {
    let Some(installation) = Installation::start_under(&release::policy(), &[]) else {
        return;
    };
    in_both_modes(&installation, "others", |release, ns| {
        let bare = deployment(ns, "api").without(RESOURCES);
        release.install(std::slice::from_ref(&bare));
        let kubectl = &installation.cluster().kubectl;
        kubectl
            .run(&[
                "set",
                "resources",
                "deployment/api",
                "--requests=cpu=1",
                "--namespace",
                ns,
            ])
            .assert_success();
        release.upgrade(&[bare, hpa(ns, "api")]).unwrap();
    });
}

#[test]
fn a_fault_in_the_middle_of_a_release_is_not_tolerated_afterwards() {
    let policy = release::policy().replace("revertWindow: 0s", "revertWindow: 24h");
    let Some(installation) = Installation::start_under(&policy, &[]) else {
        return;
    };
    in_both_modes(&installation, "middle", |release, ns| {
        release.install(&pooled(ns, 10, 10));
        release.upgrade(&pooled(ns, 20, 4)).unwrap();
        assert!(
            release
                .upgrade(&pooled(ns, 20, 10))
                .unwrap_err()
                .contains("budget-exceeded")
        );
        let bare = pooled(ns, 20, 4)[0].without(RESOURCES);
        release.upgrade(std::slice::from_ref(&bare)).unwrap();
        assert!(
            release
                .upgrade(&[bare, hpa(ns, "api").with(MAX, 4)])
                .unwrap_err()
                .contains("cpu-request-missing")
        );
    });
}

#[test]
fn no_value_of_a_release_reaches_a_log_a_metric_or_the_journal() {
    let Some(installation) = Installation::start_under(&release::policy(), &[]) else {
        return;
    };
    in_both_modes(&installation, "private", |release, ns| {
        let revision = |pool, max| {
            let mut objects = pooled(ns, pool, max);
            objects[0] = objects[0].with(
                "/spec/template/spec/containers/0/env",
                json!([{"name": "PASSWORD", "value": PASSWORD}]),
            );
            objects
        };
        release.install(&revision(10, 10));
        let refusal = release.upgrade(&revision(20, 10)).unwrap_err();
        release.upgrade(&revision(20, 4)).unwrap();

        let journal = installation.journal_text();
        assert!(
            journal.contains("isRollback") && journal.contains(ns),
            "the plan is there: {journal}"
        );
        let mut outputs = vec![refusal, journal];
        for replica in &installation.replicas {
            outputs.extend([replica.logs(), replica.metrics()]);
        }
        assert!(outputs.iter().all(|output| !output.contains(PASSWORD)));
    });
}

/// Every workload has a claim, because a first claim on what already runs is never denied.
fn random_revision(rng: &mut Rng, ns: &str, is_stateful: bool) -> Vec<Value> {
    let resources = [
        json!({}),
        json!({"requests": {"cpu": "200m"}, "limits": {"cpu": "1"}}),
        json!({"requests": {"cpu": "1"}, "limits": {"cpu": "1"}}),
        json!({"requests": {"cpu": "500m"}}),
    ];
    let mut workload = deployment(ns, "api")
        .annotated(USES, &format!("{ns}={}", rng.choice([5, 10, 20]).unwrap()))
        .with(RESOURCES, rng.choice(resources).unwrap());
    if is_stateful {
        workload = stateful(&workload);
    }
    if rng.u8(..5) == 0 {
        return vec![workload];
    }
    let autoscaler = hpa(ns, "api")
        .with("/spec/scaleTargetRef/kind", workload["kind"].clone())
        .with(MAX, rng.choice([4, 10]).unwrap())
        .with(TARGET, rng.choice([60, 150]).unwrap())
        .with(WINDOW, rng.choice([30, 300, 300, 300]).unwrap());
    vec![workload, autoscaler]
}

/// Whether `lint` finds no error in `new` beyond a baseline of `old`.
fn lint_accepts(ns: &str, old: &[Value], new: &[Value]) -> bool {
    let folder = Scratch::create();
    let lint = |objects: &[Value], flags: &[&str]| {
        let list = json!({"apiVersion": "v1", "kind": "List", "items": ([objects, &[budget(ns, 100)]].concat())});
        fs::write(folder.path().join("objects.json"), list.to_string()).unwrap();
        let mut command = lint_command(&["objects.json", "--baseline=baseline"]);
        let run = Run::of(command.current_dir(folder.path()).args(flags), "");
        assert!(run.status < 2, "{run:?}");
        run.status == 0
    };
    lint(old, &["--write-baseline"]);
    lint(new, &[])
}

#[test]
fn an_upgrade_succeeds_exactly_when_lint_finds_nothing_new_or_worse() {
    let Some(installation) = Installation::start_under(&release::policy(), &[]) else {
        return;
    };
    let mut passed = 0;
    let seeds = 30;
    for seed in 0..seeds {
        let mut rng = Rng::with_seed(seed);
        let ns = format!("generated-{seed}");
        installation.store(&unreviewed(&budget(&ns, 100)));
        let Some(release) = Release::new(&installation, &ns, seed % 2 == 0) else {
            return;
        };
        let is_stateful = rng.bool();
        let [old, new] = [(); 2].map(|()| random_revision(&mut rng, &ns, is_stateful));
        release.install(&old);
        let before = release.versions();
        let outcome = release.upgrade(&new);
        assert_eq!(
            outcome.is_ok(),
            lint_accepts(&ns, &old, &new),
            "seed {seed}: {outcome:?}"
        );
        match outcome {
            Ok(_) => passed += 1,
            Err(_) => assert_eq!(release.versions(), before, "seed {seed}"),
        }
    }
    assert!(
        (5..seeds - 5).contains(&passed),
        "both outcomes must be common, but {passed} passed"
    );
    installation.assert_all_were_judged();
}
