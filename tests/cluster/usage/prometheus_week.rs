//! A seeded week of cAdvisor's series, with the true usage behind them.

use std::collections::BTreeMap;
use std::f64::consts::TAU;
use std::fmt::Write;
use std::ops::Range;

use fastrand::Rng;

const DAY: usize = 1440;
/// In minutes. The first hour lies before the week that is read.
const END: usize = 7 * DAY + 60;
const MI: f64 = 1024.0 * 1024.0;
const START_UP: usize = 4;

/// Holds only the flat workload, in the cluster `prod`.
pub const FLAT_NAMESPACE: &str = "usage-prometheus";

/// A Deployment of 57 characters, the shortest whose pods keep nothing of their ReplicaSet's hash.
pub const LONG_NAME: &str = "order-confirmation-mail-dispatcher-for-returning-customer";

/// Cores and bytes.
type Amounts = [f64; 2];

struct Pod {
    name: String,
    life: Range<usize>,
    restarts: Vec<usize>,
}

/// A container's name, and its usage given the minute and the number of pods.
type Container<'a> = (&'a str, &'a dyn Fn(usize, f64) -> Amounts);

pub struct Week {
    pub samples: String,
    /// By workload of `prod/shop` and container (empty for the whole pod): each minute's pod count and total, without spikes.
    truth: BTreeMap<(String, String), BTreeMap<usize, (f64, Amounts)>>,
    now: i64,
    rng: Rng,
}

fn pod(name: &str, life: Range<usize>) -> Pod {
    Pod {
        name: name.to_owned(),
        life,
        restarts: Vec::new(),
    }
}

/// From 0 at midnight to 1 at noon, and a little more each day.
fn load(minute: usize) -> f64 {
    (1.0 - (TAU * minute as f64 / DAY as f64).cos()) / 2.0
        * (0.8 + 0.2 * minute as f64 / END as f64)
}

/// Two pods that a rollout replaces at the peak of the fourth day, and two more for each day's busy hours.
fn api_pods() -> Vec<Pod> {
    let rollout = 3 * DAY + 720;
    let mut pods = vec![
        Pod {
            restarts: vec![700, DAY + 100, 2 * DAY + 900],
            ..pod("api-7d9f8b6c5-x2x4z", 0..rollout + 3)
        },
        pod("api-7d9f8b6c5-q7w8r", 0..rollout + 9),
        pod("api-5c6b7d8f9-m4n5p", rollout..END),
        Pod {
            restarts: vec![5 * DAY + 730],
            ..pod("api-5c6b7d8f9-t6v7w", rollout + 6..END)
        },
    ];
    for (day, letter) in "bcdfghj".chars().enumerate() {
        let hash = if day < 3 { "7d9f8b6c5" } else { "5c6b7d8f9" };
        let midnight = day * DAY;
        pods.push(pod(
            &format!("api-{hash}-{letter}2222"),
            midnight + 400..midnight + 1100,
        ));
        pods.push(pod(
            &format!("api-{hash}-{letter}4444"),
            midnight + 530..midnight + 950,
        ));
    }
    pods
}

impl Week {
    pub fn ending_at(now: i64) -> Self {
        let mut week = Self {
            samples: String::new(),
            truth: BTreeMap::new(),
            now,
            rng: Rng::with_seed(7),
        };
        let app = |at, pods| {
            [
                (0.3 + 1.5 * load(at)) / pods,
                (200.0 + 100.0 * load(at)) * MI,
            ]
        };
        let sidecar = |at, pods| {
            [
                (0.08 + 0.2 * load(at)) / pods,
                (40.0 + 10.0 * load(at)) * MI,
            ]
        };
        let worker = |at, _| [2.0 - load(at), 900.0 * MI];
        let db = |at, _| [0.2 + 0.3 * load(at), (1000.0 + at as f64 / 10.0) * MI];
        week.workload(
            "prod",
            "shop",
            "deployment-api",
            &api_pods(),
            &[("app", &app), ("proxy", &sidecar)],
        );
        week.workload(
            "prod",
            "shop",
            "deployment-api-worker",
            &[pod("api-worker-6b7c8d9f4-k2l4m", 0..END)],
            &[("app", &worker)],
        );
        week.workload(
            "prod",
            "shop",
            "statefulset-db",
            &[pod("db-0", 0..END)],
            &[("db", &db)],
        );

        let namesakes = [pod("api-7d9f8b6c5-x2x4z", 0..END)];
        week.workload(
            "staging",
            "shop",
            "deployment-api",
            &namesakes,
            &[("app", &|_, _| [5.0, 4000.0 * MI])],
        );
        for name in ["api-primary-7d9f8b6c5-x2x4z", &format!("{LONG_NAME}-x2x4z")] {
            let labels = format!(r#"cluster="edge",namespace="shop",pod="{name}",container="app""#);
            week.series(&labels, &pod(name, 0..END), &vec![[0.9, 100.0 * MI]; END]);
        }
        for name in ["b2222", "c2222", "d2222", "f2222"] {
            let labels = format!(
                r#"cluster="prod",namespace="{FLAT_NAMESPACE}",pod="api-7d9f8b6c5-{name}",container="app""#
            );
            week.series(&labels, &pod(name, 0..END), &vec![[0.08, 100.0 * MI]; END]);
        }
        week
    }

    fn workload(
        &mut self,
        cluster: &str,
        namespace: &str,
        name: &str,
        pods: &[Pod],
        containers: &[Container],
    ) {
        for (number, pod) in pods.iter().enumerate() {
            let labels = format!(
                r#"cluster="{cluster}",namespace="{namespace}",pod="{}""#,
                pod.name
            );
            let mut whole = vec![[0.0; 2]; pod.life.len()];
            for (index, (container, usage)) in containers.iter().enumerate() {
                // Only the first container restarts and spikes.
                let own = Pod {
                    name: pod.name.clone(),
                    life: pod.life.clone(),
                    restarts: if index == 0 {
                        pod.restarts.clone()
                    } else {
                        Vec::new()
                    },
                };
                let mut scraped = Vec::new();
                for at in pod.life.clone() {
                    let count = pods.iter().filter(|pod| pod.life.contains(&at)).count() as f64;
                    let amounts =
                        usage(at, count).map(|amount| amount * (0.98 + 0.04 * self.rng.f64()));
                    if cluster == "prod" && at >= END - 7 * DAY {
                        for key in ["", container] {
                            let (pods, total) = self
                                .truth
                                .entry((name.into(), key.into()))
                                .or_default()
                                .entry(at)
                                .or_default();
                            *pods = count;
                            *total = sum(*total, amounts);
                        }
                    }
                    let starting = own
                        .restarts
                        .iter()
                        .chain([&pod.life.start])
                        .any(|start| (*start..start + START_UP).contains(&at));
                    let amounts = if starting && index == 0 {
                        sum(amounts, [3.0, 800.0 * MI])
                    } else {
                        amounts
                    };
                    whole[at - pod.life.start] = sum(whole[at - pod.life.start], amounts);
                    scraped.push(amounts);
                }
                // Two jobs scrape the node of every other pod.
                for job in ["kubelet", "cadvisor"].iter().take(2 - number % 2) {
                    self.series(
                        &format!(r#"{labels},container="{container}",job="{job}""#),
                        &own,
                        &scraped,
                    );
                }
            }
            let pod = self::pod(&pod.name, pod.life.clone());
            self.series(&labels, &pod, &whole);
            // Far more than a pause container uses, so that counting it shows.
            self.series(
                &format!(r#"{labels},container="POD""#),
                &pod,
                &vec![[0.1, 100.0 * MI]; whole.len()],
            );
        }
    }

    /// One scrape a minute of the CPU counter, which a restart resets, and of the memory gauge.
    fn series(&mut self, labels: &str, pod: &Pod, amounts: &[Amounts]) {
        let mut seconds = 0.0;
        for (at, [cores, bytes]) in pod.life.clone().zip(amounts) {
            seconds = if pod.restarts.contains(&at) {
                0.0
            } else {
                seconds
            } + cores * 60.0;
            let time = self.now - 60 * (END - 1 - at) as i64;
            writeln!(
                self.samples,
                "container_cpu_usage_seconds_total{{{labels}}} {seconds:.2} {time}"
            )
            .unwrap();
            writeln!(
                self.samples,
                "container_memory_working_set_bytes{{{labels}}} {} {time}",
                *bytes as u64
            )
            .unwrap();
        }
    }

    /// The true percentile in cores or bytes. `series` is `perPod` or `total`; an empty `container` is the whole pod.
    pub fn percentile(
        &self,
        workload: &str,
        container: &str,
        resource: &str,
        series: &str,
        percent: usize,
    ) -> f64 {
        let minutes = self.truth[&(workload.to_owned(), container.to_owned())].values();
        let amount = |(pods, total): &(f64, Amounts)| {
            total[usize::from(resource == "memory")] / if series == "perPod" { *pods } else { 1.0 }
        };
        let mut amounts: Vec<_> = minutes.map(amount).collect();
        amounts.sort_by(f64::total_cmp);
        amounts[amounts.len() * percent / 100]
    }
}

fn sum(a: Amounts, b: Amounts) -> Amounts {
    [a[0] + b[0], a[1] + b[1]]
}
