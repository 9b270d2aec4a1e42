//! A seeded week of services whose demand is known. The names say what is wrong with each.

use std::f64::consts::TAU;
use std::fmt::Write;

use fastrand::Rng;
use jiff::Timestamp;
use serde_json::Value;

use crate::support::objects::{Vary, budget, deployment, hpa};

const MINUTES: i64 = 7 * 1440;
const PODS: [&str; 3] = ["bcdfg", "hjklm", "npqrs"];
/// The cores that one pod uses on target.
const AT_TARGET: f64 = 0.3;

pub struct Services {
    /// cAdvisor's series, scraped once a minute.
    pub samples: String,
    pub objects: Vec<Value>,
}

/// Each namespace has 20: two that are idle, two pinned at their maximum, two that flap, and 14 that are sound.
/// The pinned ones and one idle one share a budget, which has too little room for both peaks unless the idle one gives some up.
pub fn week(namespaces: usize) -> Services {
    let mut rng = Rng::with_seed(3);
    let now = Timestamp::now().as_second();
    let mut services = Services {
        samples: String::new(),
        objects: Vec::new(),
    };
    for namespace in (0..namespaces).map(|number| format!("team-{number}")) {
        services.objects.push(budget(&namespace, 460));
        for number in 0..20 {
            let (kind, min, max) = match number {
                0 | 1 => ("idle", 10, 30),
                2 | 3 => ("pinned", 2, 6),
                4 | 5 => ("flapping", 2, 12),
                _ => ("sound", 3, 14),
            };
            let name = format!("{kind}-{number}");
            let mut autoscaler = hpa(&namespace, &name)
                .with("/spec/minReplicas", min)
                .with("/spec/maxReplicas", max);
            if (1..=3).contains(&number) {
                autoscaler =
                    autoscaler.annotated("scaleguard.dev/uses", &format!("{namespace}=10"));
            }
            services
                .objects
                .extend([deployment(&namespace, &name), autoscaler]);

            let mut used = 0.0;
            let counters: Vec<_> = (0..MINUTES)
                .map(|minute| {
                    let day = (1.0 - (TAU * minute as f64 / 1440.0).cos()) / 2.0;
                    let replicas = match kind {
                        "idle" => 0.8 + 0.4 * day,
                        "pinned" => 7.5 + 3.0 * day,
                        "flapping" if minute % 20 < 8 => 7.0,
                        "flapping" => 2.0,
                        _ => 2.0 + (number - 3) as f64 / 2.0 * day,
                    };
                    used +=
                        60.0 * AT_TARGET * replicas * (0.97 + 0.06 * rng.f64()) / PODS.len() as f64;
                    (used, now - 60 * (MINUTES - minute))
                })
                .collect();
            for pod in PODS {
                let labels = format!(
                    r#"namespace="{namespace}",pod="{name}-7d4b9c6f58-{pod}",container="app""#
                );
                for (used, at) in &counters {
                    writeln!(
                        services.samples,
                        "container_cpu_usage_seconds_total{{{labels}}} {used:.3} {at}"
                    )
                    .unwrap();
                }
            }
        }
    }
    services
}
