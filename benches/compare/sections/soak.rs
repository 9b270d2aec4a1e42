//! The shipped install for ten minutes, under syncs, Helm releases and a noisy tenant at once. Half way, a replica is replaced.

use std::collections::BTreeMap;
use std::thread;
use std::time::{Duration, Instant};

use fastrand::Rng;
use itertools::Itertools;
use parking_lot::Mutex;
use serde_json::Value;

use crate::harness::installation::{Answer, Installation};
use crate::harness::noisy_tenant::{allow_no_deployments, with_many_variables};
use crate::harness::release::Release;
use crate::support::json::{items, text};
use crate::support::objects::{USES, Vary, budget, deployment, hpa};
use crate::support::server::Server;
use crate::{report, size};

const MAX: &str = "/spec/maxReplicas";
const BUDGET: &str = "budget-exceeded";
/// The syncs and the releases compete for this budget, and either could fill it alone.
const SHARED: &str = "shared";
const CAPACITY: u64 = 1000;
const PER_REPLICA: u64 = 10;
const NOISY: &str = "noisy";

const OVERSPENT: &str = "Overspends: samples of the stored objects above the capacity";
const BAD_ADMITTED: &str = "Overspends: raises to 500 that were admitted";
const WRONGLY_REFUSED: &str = "Writes that were refused for a wrong reason";

struct Soak {
    installation: Installation,
    ends: Instant,
    counts: Mutex<BTreeMap<&'static str, usize>>,
    highest_total: Mutex<u64>,
}

pub fn run() {
    let mut installation = Installation::start_on_its_own_cluster(&[])
        .expect("etcd, kube-apiserver and kubectl are installed");
    installation.store(&budget(SHARED, CAPACITY));
    let mut replicas = std::mem::take(&mut installation.replicas);
    let duration = Duration::from_secs(size::seconds(600));
    let soak = Soak {
        installation,
        ends: Instant::now() + duration,
        counts: Mutex::new(
            [OVERSPENT, BAD_ADMITTED, WRONGLY_REFUSED]
                .map(|label| (label, 0))
                .into(),
        ),
        highest_total: Mutex::new(0),
    };

    let mut peaks = Vec::new();
    thread::scope(|scope| {
        for load in [
            Soak::sync,
            Soak::release,
            Soak::make_noise,
            Soak::raise,
            Soak::sample,
        ] {
            let soak = &soak;
            scope.spawn(move || load(soak));
        }
        thread::sleep(duration / 2);
        replicas.extend(soak.installation.start_replicas(1));
        peaks.push(peak_megabytes(&replicas[0]));
        replicas[0].process.terminate();
        replicas[0].process.wait_for_exit();
    });
    peaks.extend(replicas[1..].iter().map(peak_megabytes));

    let method = format!(
        "Two enforcing replicas run for {} s under the shipped RBAC, FlowSchema and webhooks, which fail closed here. One is replaced half way.",
        duration.as_secs()
    );
    report::section("Soak", &method);
    report::table(&["Measure", "Result"]);
    for (label, count) in soak.counts.lock().iter() {
        println!("| {label} | {count} |");
    }
    println!(
        "| Highest total sampled, of {CAPACITY} | {} |",
        soak.highest_total.lock()
    );
    let unjudged = replicas
        .iter()
        .flat_map(|replica| replica.logged("admitted without a full check"));
    let (noisy, others): (Vec<_>, Vec<_>) = unjudged.partition(|line| line["namespace"] == NOISY);
    println!("| Unjudged writes of the noisy tenant | {} |", noisy.len());
    println!("| Unjudged writes of all others | {} |", others.len());
    for (cause, count) in others.iter().counts_by(|line| text(&line["trouble"])) {
        println!("| Of those, for {cause} | {count} |");
    }
    let metrics = soak
        .installation
        .cluster()
        .kubectl
        .run(&["get", "--raw=/metrics"])
        .stdout;
    let size = metrics
        .lines()
        .find(|line| line.starts_with("apiserver_storage_size_bytes"));
    let bytes: f64 = size.unwrap().rsplit(' ').next().unwrap().parse().unwrap();
    report::row("Size of etcd at the end (MB)", &[bytes / 1e6]);
    report::row(
        "Peak memory of a replica (MB)",
        &[peaks.into_iter().fold(0.0, f64::max)],
    );
}

fn peak_megabytes(replica: &Server) -> f64 {
    let status = format!("/proc/{}/status", replica.process.id());
    report::megabytes(&report::proc_field(&status, "VmHWM").expect("the replica still runs"))
}

/// A Deployment and its HPA.
fn consumer(namespace: &str, name: &str, budget: &str, maximum: u64) -> [Value; 2] {
    let workload = deployment(namespace, name).annotated(USES, &format!("{budget}={PER_REPLICA}"));
    [workload, hpa(namespace, name).with(MAX, maximum)]
}

impl Soak {
    fn is_running(&self) -> bool {
        Instant::now() < self.ends
    }

    fn count(&self, label: &'static str) {
        *self.counts.lock().entry(label).or_default() += 1;
    }

    fn count_refusal(&self, message: &str) {
        eprintln!("{message}");
        self.count(WRONGLY_REFUSED);
    }

    /// Creates more consumers at once than fit, and deletes them again.
    fn sync(&self) {
        let installation = &self.installation;
        installation.add_namespace("synced");
        let mut rng = Rng::with_seed(0);
        while self.is_running() {
            let generate = |_| {
                consumer(
                    "synced",
                    &format!("app-{}", rng.u32(..)),
                    SHARED,
                    rng.u64(3..15),
                )
            };
            let objects: Vec<_> = (0..16).flat_map(generate).collect();
            let answers = installation.create_together(&objects);
            thread::sleep(Duration::from_secs(1));
            for (object, answer) in objects.iter().zip(answers) {
                match answer.admitted() {
                    Ok(_) => {
                        self.count("Synced objects that were stored");
                        installation.delete(object);
                    }
                    Err(_) if answer.denied_for(BUDGET).is_ok() => {
                        self.count("Synced objects that did not fit")
                    }
                    Err(message) => self.count_refusal(&message),
                }
            }
        }
    }

    /// An upgrade sets every maximum to one number, so none of its steps asks for more than its start or its end.
    fn release(&self) {
        let mut release =
            Release::new(&self.installation, "released", false).expect("helm is installed");
        release.goes_through_the_service = true;
        let mut rng = Rng::with_seed(0);
        while self.is_running() {
            let maximum = rng.u64(3..30);
            let objects = ["api", "web", "worker", "mailer"]
                .map(|name| consumer("released", name, SHARED, maximum));
            match release.with_chart("upgrade", objects.as_flattened(), &["--install"]) {
                Ok(_) => self.count("Helm releases that were deployed"),
                Err(message) if message.contains(BUDGET) => {
                    self.count("Helm releases that did not fit")
                }
                Err(message) => self.count_refusal(&message),
            }
            thread::sleep(Duration::from_secs(1));
        }
    }

    fn make_noise(&self) {
        self.installation.add_namespace(NOISY);
        allow_no_deployments(&self.installation, NOISY);
        let mut rng = Rng::with_seed(0);
        while self.is_running() {
            let answer = self
                .installation
                .create(&with_many_variables(NOISY, &mut rng));
            match answer.admitted().expect_err("its quota allows none") {
                message if message.contains("exceeded quota") => {
                    self.count("Creates that the noisy tenant's quota refused")
                }
                message => self.count_refusal(&message),
            }
        }
    }

    /// This consumer has a budget to itself, so the right answer to each of its writes is known.
    fn raise(&self) {
        let installation = &self.installation;
        installation.add_namespace("alone");
        installation.store(&budget("alone", 10 * PER_REPLICA));
        let [workload, autoscaler] = consumer("alone", "api", "alone", 5);
        installation.store(&workload);
        installation.store(&autoscaler);
        let set = |maximum: u64| -> Answer { installation.update(&autoscaler.with(MAX, maximum)) };
        for maximum in [6, 5].into_iter().cycle().take_while(|_| self.is_running()) {
            let answer = set(500);
            match answer.admitted() {
                Ok(_) => self.count(BAD_ADMITTED),
                Err(_) if answer.denied_for(BUDGET).is_ok() => {
                    self.count("Raises to 500 that were denied")
                }
                Err(message) => self.count_refusal(&message),
            }
            match set(maximum).admitted() {
                Ok(_) => self.count("Good writes that were admitted"),
                Err(message) => self.count_refusal(&message),
            }
            thread::sleep(Duration::from_millis(200));
        }
    }

    fn sample(&self) {
        while self.is_running() {
            let total = self.stored_total();
            self.count("Samples of the stored objects");
            if total > CAPACITY {
                self.count(OVERSPENT);
            }
            let mut highest = self.highest_total.lock();
            *highest = total.max(*highest);
            thread::sleep(Duration::from_millis(250));
        }
    }

    /// Both lists are of one resourceVersion, so this total was really stored at one moment.
    fn stored_total(&self) -> u64 {
        let workloads = self.installation.get("/apis/apps/v1/deployments");
        let autoscalers = self.installation.get(&format!(
            "/apis/autoscaling/v2/horizontalpodautoscalers?resourceVersionMatch=Exact&resourceVersion={}",
            text(&workloads["metadata"]["resourceVersion"])
        ));
        let mut replicas = 0;
        for workload in items(&workloads["items"]) {
            if text(&workload["metadata"]["annotations"][USES]).starts_with(SHARED) {
                let is_its_own = |hpa: &&Value| {
                    hpa["metadata"]["name"] == workload["metadata"]["name"]
                        && hpa["metadata"]["namespace"] == workload["metadata"]["namespace"]
                };
                let most = match items(&autoscalers["items"]).iter().find(is_its_own) {
                    Some(hpa) => &hpa["spec"]["maxReplicas"],
                    None => &workload["spec"]["replicas"],
                };
                replicas += most.as_u64().unwrap();
            }
        }
        replicas * PER_REPLICA
    }
}
