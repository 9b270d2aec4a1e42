//! No ordinary command gets past a budget, and the emergency command gets each refused one through.

use std::thread::sleep;
use std::time::Duration;

use jiff::Timestamp;
use serde_json::{Value, json};

use super::{EXCEEDED, KEDA_MAX, MAX, wait_for};
use crate::harness::installation::{Installation, path, unreviewed, via};
use crate::harness::kubectl::Outcome;
use crate::harness::release::Release;
use crate::harness::verdict::Verdict::{Admitted, Denied, Warned};
use crate::support::binary::{Run, scaleguard};
use crate::support::json::has_rule;
use crate::support::objects::{
    USES, Vary, budget, deployment, hpa, job, owned_by, pool_in_config_map, pool_in_env,
    pool_settings, release_secret, scaled_object,
};

const REPLICAS: &str = "/spec/replicas";

/// A namespace with a budget of 100 under its own name. Its objects go to one replica, and the neighbour to the other.
struct Team<'a> {
    installation: &'a Installation,
    ns: &'a str,
}

impl<'a> Team<'a> {
    fn new(installation: &'a Installation, ns: &'a str) -> Team<'a> {
        installation.add_namespace(ns);
        Team::in_namespace(installation, ns)
    }

    fn in_namespace(installation: &'a Installation, ns: &'a str) -> Team<'a> {
        installation.store(&unreviewed(&budget(ns, 100)));
        Team { installation, ns }
    }

    fn apply(&self, object: &Value) -> Outcome {
        self.installation
            .cluster()
            .kubectl
            .send(&["apply"], &via(0, object))
    }

    #[track_caller]
    fn apply_all(&self, objects: &[Value]) {
        for object in objects {
            self.apply(object).assert_success();
        }
    }

    fn kubectl(&self, args: &[&str]) -> Outcome {
        self.installation
            .cluster()
            .kubectl
            .run(&[&["--namespace", self.ns], args].concat())
    }

    fn claiming(&self, object: &Value, amount: u32) -> Value {
        object.annotated(USES, &format!("{}={amount}", self.ns))
    }

    fn api(&self, claim: u32) -> Value {
        self.claiming(&deployment(self.ns, "api"), claim)
    }

    fn hpa(&self, max: u32) -> Value {
        hpa(self.ns, "api").with(MAX, max)
    }

    fn neighbour_takes(&self, amount: u32) -> Outcome {
        let neighbour = self.claiming(&deployment(self.ns, "neighbour"), amount);
        self.installation
            .cluster()
            .kubectl
            .send(&["apply"], &via(1, &neighbour))
    }

    /// Returns once both replicas have seen it.
    fn set_capacity(&self, capacity: u64) {
        let budget = unreviewed(&budget(self.ns, capacity));
        self.installation.patch(&path(&budget), &budget);
        let probe = self.claiming(&deployment(self.ns, "probe"), 1_000_000);
        for replica in 0..2 {
            wait_for("the capacity is known", true, || {
                let denial = self
                    .installation
                    .dry_run(&via(replica, &probe))
                    .denied_for(EXCEEDED);
                denial.unwrap().contains(&format!("allows {capacity}\n"))
            });
        }
    }

    #[track_caller]
    fn run_emergency_command(&self, denial: &str) {
        let line = denial
            .lines()
            .find(|line| line.starts_with("kubectl annotate"));
        let line = line.unwrap_or_else(|| panic!("no command in {denial}"));
        self.installation
            .cluster()
            .kubectl
            .paste(line)
            .assert_success();
    }

    /// `command` must be denied with this total, and pass after the emergency command.
    #[track_caller]
    fn assert_needs_the_emergency_command(&self, total: &str, command: impl Fn() -> Outcome) {
        let denial = command();
        let arithmetic = format!("{total} in all, but {} allows 100", self.ns);
        let alone = format!("{total} connections, but {} allows 100", self.ns);
        let says = |text: &str| denial.stderr.contains(text);
        assert!(
            says("[budget-exceeded]") && (says(&arithmetic) || says(&alone)),
            "{denial}"
        );
        self.run_emergency_command(&denial.stderr);
        command().assert_success();
    }
}

fn with_two_replicas(test: impl FnOnce(&Installation)) {
    if let Some(installation) = Installation::start(&[]) {
        test(&installation);
        installation.assert_all_were_judged();
    }
}

#[test]
fn a_pool_counts_wherever_it_is_set_and_in_whichever_order_it_arrives() {
    with_two_replicas(|installation| {
        let ns = "secret-after";
        let team = Team::new(installation, ns);
        let secret = json!({"secretRef": {"name": "passwords"}});
        let workload = pool_in_config_map(ns, "api", ns)
            .with("/spec/template/spec/containers/0/envFrom/-", secret);
        team.apply_all(&[pool_settings(ns, "api", 10), workload]);
        Warned(EXCEEDED, &["DB", "10", "passwords"]).assert(&team.apply(&team.hpa(5)));
        team.assert_needs_the_emergency_command("5000", || team.apply(&team.hpa(500)));

        for (ns, last) in [("workload-last", 0), ("settings-last", 1)] {
            let team = Team::new(installation, ns);
            let autoscaler = team.hpa(200).annotated(USES, &format!("{ns}=env.DB_POOL"));
            Warned(EXCEEDED, &["not", "checked"]).assert(&team.apply(&autoscaler));
            let others = [
                pool_in_config_map(ns, "api", ns).without("/metadata/annotations"),
                pool_settings(ns, "api", 10),
            ];
            team.apply(&others[1 - last]).assert_success();
            team.assert_needs_the_emergency_command("2000", || team.apply(&others[last]));
        }
    });
}

#[test]
fn a_revert_passes_only_while_nobody_has_taken_the_room() {
    with_two_replicas(|installation| {
        let team = Team::new(installation, "revert");
        team.set_capacity(120);
        team.apply_all(&[team.api(10), team.hpa(12)]);
        team.set_capacity(100);
        team.apply_all(&[team.hpa(4), team.hpa(12), team.hpa(4)]);
        team.neighbour_takes(60).assert_success();
        team.assert_needs_the_emergency_command("180", || team.apply(&team.hpa(12)));
    });
}

#[test]
fn a_helm_rollback_passes_only_while_nobody_has_taken_the_room() {
    with_two_replicas(|installation| {
        for (ns, server_side) in [("back-client", false), ("back-server", true)] {
            let Some(release) = Release::new(installation, ns, server_side) else {
                return;
            };
            let team = Team::in_namespace(installation, ns);
            let [large, small] = [12, 4].map(|max| [team.api(10), team.hpa(max)]);
            team.set_capacity(120);
            release.install(&large);
            team.set_capacity(100);
            let cure = release.upgrade(&small).unwrap();
            assert!(!cure.contains("budget-exceeded:"), "{cure}");
            release.run("rollback", &["1"]).unwrap();
            release.upgrade(&small).unwrap();

            team.neighbour_takes(60).assert_success();
            let before = release.versions();
            let denial = release.run("rollback", &["1"]).unwrap_err();
            assert!(
                denial.contains("nothing was changed") && denial.contains("180 in all"),
                "{denial}"
            );
            assert_eq!(release.versions(), before);
            team.run_emergency_command(&denial);
            release.run("rollback", &["1"]).unwrap();
        }
    });
}

#[test]
fn an_old_template_comes_back_only_while_nobody_has_taken_the_room() {
    with_two_replicas(|installation| {
        let ns = "template";
        let team = Team::new(installation, ns);
        let Some(_controller) = installation.cluster().start_controllers(&["deployment"]) else {
            return;
        };
        let with_pool = |pool| {
            pool_in_env(ns, "api", ns, pool)
                .with(REPLICAS, 10)
                .with("/spec/strategy/type", "Recreate")
        };
        let wait_for_revision = |revision: u32| {
            wait_for(
                "the controller has made the revision",
                json!(revision.to_string()),
                || {
                    installation.get(&path(&with_pool(0)))["metadata"]["annotations"]["deployment.kubernetes.io/revision"].take()
                },
            );
        };
        let undo = || team.kubectl(&["rollout", "undo", "deployment/api"]);
        team.set_capacity(120);
        team.apply(&with_pool(12)).assert_success();
        wait_for_revision(1);
        team.set_capacity(100);
        team.apply(&with_pool(3)).assert_success();
        wait_for_revision(2);
        for revision in [3, 4] {
            undo().assert_success();
            wait_for_revision(revision);
        }
        team.neighbour_takes(70).assert_success();
        team.assert_needs_the_emergency_command("190", undo);
    });
}

#[test]
fn a_hand_made_rollback_secret_gets_nothing_past_the_budget() {
    with_two_replicas(|installation| {
        let ns = "hand-made";
        let team = Team::new(installation, ns);
        let with_max = |max| {
            let autoscaler = team.hpa(max).annotated("meta.helm.sh/release-name", ns);
            via(
                0,
                &autoscaler.annotated("meta.helm.sh/release-namespace", ns),
            )
        };
        team.apply_all(&[team.api(10), with_max(5)]);
        let kubectl = &installation.cluster().kubectl;
        let announce = |max| {
            let release =
                json!({"name": ns, "namespace": ns, "manifest": with_max(max).to_string()});
            kubectl.send(&["create"], &release_secret(&release, "pending-rollback"))
        };
        Denied(EXCEEDED, &["5000"]).assert(&announce(500));
        Admitted.assert(&announce(6));
        Denied(EXCEEDED, &["5000"])
            .assert(&kubectl.send(&["apply", "--field-manager=helm"], &with_max(500)));
    });
}

#[test]
fn a_scale_is_judged_and_one_that_got_past_is_not_tolerated_later() {
    with_two_replicas(|installation| {
        let scale = ["scale", "deployment/api", "--replicas=50"];
        let team = Team::new(installation, "scaled");
        team.apply(&team.api(10).with(REPLICAS, 5)).assert_success();
        team.assert_needs_the_emergency_command("500", || team.kubectl(&scale));

        let team = Team::new(installation, "scaled-unseen");
        let workload = team.api(10).with(REPLICAS, 5);
        team.apply(&workload).assert_success();
        let as_a_controller = [
            "--as=system:serviceaccount:kube-system:any",
            "--as-group=system:masters",
        ];
        team.kubectl(&[&scale[..], &as_a_controller].concat())
            .assert_success();
        team.apply(&workload).assert_success();
        Denied(EXCEEDED, &["500"]).assert(&team.apply(&team.hpa(50)));
    });
}

#[test]
fn neither_a_half_done_upgrade_nor_a_lapsed_exemption_is_tolerated_later() {
    with_two_replicas(|installation| {
        let Some(release) = Release::new(installation, "half-done", true) else {
            return;
        };
        let team = Team::in_namespace(installation, "half-done");
        release.install(&[team.api(10), team.hpa(10)]);
        // The API server refuses this label, so Helm stops between the Deployment and the HPA.
        let refused = team.hpa(2).with("/metadata/labels/tier", "not a label");
        let failure = release.upgrade(&[team.api(50), refused]).unwrap_err();
        assert!(!failure.contains("denied the request"), "{failure}");
        assert_eq!(
            installation.get(&path(&team.api(0)))["metadata"]["annotations"][USES],
            "half-done=50"
        );
        release.run("rollback", &["1"]).unwrap();
        let again = release.upgrade(&[team.api(50), team.hpa(10)]).unwrap_err();
        assert!(again.contains("[budget-exceeded]"), "{again}");
        let annotate = [
            "annotate",
            "--overwrite",
            "deployment/api",
            "scaleguard.dev/uses=half-done=50",
        ];
        Denied(EXCEEDED, &["500"]).assert(&team.kubectl(&annotate));

        let team = Team::new(installation, "lapsed");
        team.apply_all(&[team.api(10), team.hpa(10)]);
        let until = Timestamp::now() + Duration::from_secs(15);
        let exempted = team
            .hpa(60)
            .annotated("scaleguard.dev/ignore", EXCEEDED)
            .annotated("scaleguard.dev/ignore-reason", "sale")
            .annotated("scaleguard.dev/ignore-until", &until.to_string());
        team.apply(&exempted).assert_success();
        sleep(
            Timestamp::now()
                .duration_until(until)
                .try_into()
                .unwrap_or_default(),
        );
        team.apply_all(&[team.hpa(60), team.hpa(10)]);
        Denied(EXCEEDED, &["600"]).assert(&team.apply(&team.hpa(60)));
    });
}

#[test]
fn a_claim_stays_when_it_is_removed_or_its_autoscaler_is_deleted() {
    with_two_replicas(|installation| {
        let team = Team::new(installation, "removed");
        team.apply_all(&[team.api(10), team.hpa(10)]);
        Warned("budget-claim-stale", &["10"]).assert(&team.apply(&deployment(team.ns, "api")));
        Denied(EXCEEDED, &["500", "removed"]).assert(&team.apply(&team.hpa(50)));
        team.apply_all(&[team.api(0), team.hpa(50)]);
        Denied(EXCEEDED, &["500"]).assert(&team.apply(&team.api(10)));

        let team = Team::new(installation, "to-keda");
        let workload = deployment(team.ns, "api").with(REPLICAS, 8);
        team.apply_all(&[workload, team.claiming(&team.hpa(10), 10)]);
        team.kubectl(&["delete", "hpa/api"]).assert_success();
        Denied(EXCEEDED, &["110", "removed"]).assert(&team.neighbour_takes(30));
        let successor = scaled_object(team.ns, "api").with(KEDA_MAX, 10);
        team.apply(&team.claiming(&successor, 10)).assert_success();
    });
}

#[test]
fn kedas_own_hpa_counts_while_it_lags_and_a_copy_of_it_is_no_longer_kedas() {
    with_two_replicas(|installation| {
        let audit = |ns: &str| {
            let kubeconfig = installation.cluster().kubeconfig();
            let args = [
                "audit",
                "--format=json",
                "--namespace",
                ns,
                "--kubeconfig",
                kubeconfig,
            ];
            Run::of(scaleguard().args(args), "").json()["findings"].take()
        };
        for ns in ["lagging", "copied"] {
            let team = Team::new(installation, ns);
            let scaler = scaled_object(ns, "api").with(KEDA_MAX, 10);
            // No KEDA runs here, so its HPA stays as it is, as it does while the ScaledObject is not Ready.
            let generated = owned_by(
                &team.hpa(10).with("/metadata/name", "keda-hpa-api"),
                &scaler,
            );
            team.apply_all(&[team.api(10), scaler.clone(), generated.clone()]);
            assert!(!has_rule(&audit(ns), EXCEEDED));
            if ns == "lagging" {
                team.apply(&scaler.with(KEDA_MAX, 3)).assert_success();
                team.neighbour_takes(0).assert_success();
                Denied(EXCEEDED, &["180"]).assert(&team.neighbour_takes(80));
                installation.store(&unreviewed(&team.claiming(&deployment(ns, "unseen"), 70)));
            } else {
                let copy = generated.with("/metadata/name", "copy").with(MAX, 50);
                Denied(EXCEEDED, &["500", "autoscaler-conflict"]).assert(&team.apply(&copy));
                installation.store(&unreviewed(&copy));
            }
            assert!(has_rule(&audit(ns), EXCEEDED), "{ns}");
        }
    });
}

#[test]
fn the_replicas_of_a_paused_workload_and_the_pods_of_a_job_count() {
    with_two_replicas(|installation| {
        let team = Team::new(installation, "paused");
        let paused = scaled_object(team.ns, "api").annotated("autoscaling.keda.sh/paused", "true");
        team.apply_all(&[team.api(10), paused]);
        Denied(EXCEEDED, &["5000"]).assert(&team.kubectl(&[
            "scale",
            "deployment/api",
            "--replicas=500",
        ]));
        team.assert_needs_the_emergency_command("5000", || {
            team.apply(&team.api(10).with(REPLICAS, 500))
        });

        let team = Team::new(installation, "jobs");
        let unclaimed = installation.growth("reviews_total", || {
            team.apply_all(&[job(team.ns, "plain", 50)])
        });
        assert_eq!(unclaimed, [0, 0]);
        Denied(EXCEEDED, &["500"])
            .assert(&team.apply(&team.claiming(&job(team.ns, "load", 50), 10)));
        team.apply_all(&[team.claiming(&job(team.ns, "load", 10), 10)]);
        Denied(EXCEEDED, &["101"]).assert(&team.neighbour_takes(1));
        team.assert_needs_the_emergency_command("500", || {
            team.apply(&team.claiming(&job(team.ns, "load", 50), 10))
        });
    });
}
