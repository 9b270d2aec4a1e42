//! The request rules and `target-unreachable`, on generated pods that use all they may.

use std::collections::{BTreeMap, BTreeSet};
use std::{env, fs};

use fastrand::Rng;
use serde_json::{Value, json};

use super::{Decision, decisions, run_pod, running_containers, start_controller};
use crate::harness::cluster::Cluster;
use crate::harness::metrics_api::{MetricsApi, pod_metrics};
use crate::support::binary::scaleguard;
use crate::support::objects::{Vary, deployment, hpa};
use crate::support::process::Scratch;

/// Some of these make pods that the API server refuses.
const GENERATED: usize = 360;
const UNREACHABLE: &str = "target-unreachable";
/// What a container with no limit uses. Like every amount here, it is in millicores or MiB.
const UNLIMITED: u64 = 1_000_000;

/// A Deployment and perhaps a LimitRange, in a namespace of their own, and what the HPA will read.
struct Case {
    namespace: String,
    workload: Value,
    range: Option<Value>,
    resource: &'static str,
    container: Option<String>,
}

fn quantity(resource: &str, amount: u64) -> String {
    format!("{amount}{}", if resource == "cpu" { "m" } else { "Mi" })
}

/// Reads the API server's spelling of a [`quantity`].
fn amount(quantity: &Value) -> Option<u64> {
    let text = quantity.as_str()?;
    let (digits, suffix) = text.split_at(text.find(char::is_alphabetic).unwrap_or(text.len()));
    let (_, scale) = [("m", 1), ("", 1000), ("Mi", 1), ("Gi", 1024)]
        .into_iter()
        .find(|(known, _)| *known == suffix)
        .unwrap();
    Some(digits.parse::<u64>().unwrap() * scale)
}

fn resources(rng: &mut Rng, least: u64) -> Value {
    let mut resources = json!({});
    for resource in ["cpu", "memory"] {
        let size = least + 50 * rng.u64(0..5);
        let (request, limit) = match rng.u8(0..16) {
            0..=2 => (None, None),
            3..=4 => (Some(size), None),
            5..=6 => (None, Some(size)),
            7 => (Some(0), None),
            8 => (Some(0), Some(size)),
            9 => (None, Some(0)),
            10..=12 => (Some(size), Some(size)),
            _ => (Some(size), Some(size + rng.u64(1..200))),
        };
        for (key, amount) in [("requests", request), ("limits", limit)] {
            if let Some(amount) = amount {
                resources[key][resource] = quantity(resource, amount).into();
            }
        }
    }
    resources
}

fn limit_range(rng: &mut Rng, namespace: &str) -> Value {
    let shapes: [&[(&str, u64)]; 6] = [
        &[("defaultRequest", 80)],
        &[("default", 400)],
        &[("defaultRequest", 120), ("default", 350)],
        &[("max", 500)],
        &[("min", 40)],
        &[("min", 40), ("max", 600)],
    ];
    let mut item = json!({"type": if rng.u8(0..8) == 0 { "Pod" } else { "Container" }});
    for resource in ["cpu", "memory"] {
        let shape = if item["type"] == "Pod" {
            &[("max", 5000)]
        } else {
            rng.choice(shapes).unwrap()
        };
        for (key, amount) in shape {
            item[key][resource] = quantity(resource, *amount).into();
        }
    }
    json!({"apiVersion": "v1", "kind": "LimitRange", "metadata": {"name": "defaults", "namespace": namespace}, "spec": {"limits": [item]}})
}

impl Case {
    fn generate(rng: &mut Rng, namespace: String) -> Self {
        let mut spec = json!({});
        for (name, list, percent) in [
            ("app", "containers", 100),
            ("helper", "containers", 35),
            ("setup", "initContainers", 30),
            ("sidecar", "initContainers", 30),
            ("migrate", "initContainers", 10),
        ] {
            if rng.u8(0..100) < percent {
                let mut container = json!({"name": name, "image": "registry.example/app:1", "resources": resources(rng, 100)});
                if name == "sidecar" {
                    container["restartPolicy"] = "Always".into();
                }
                spec = spec.with(&format!("/{list}/-"), container);
            }
        }
        if rng.u8(0..4) == 0 {
            let least = rng.choice([400, 1000]).unwrap();
            spec["resources"] = resources(rng, least);
        }
        let running: Vec<_> = running_containers(&spec)
            .map(|container| container["name"].as_str().unwrap())
            .collect();
        let container = match rng.u8(0..20) {
            // It is absent, or has ended.
            0 => Some("setup"),
            1..=6 => rng.choice(running),
            _ => None,
        };
        Self {
            container: container.map(String::from),
            workload: deployment(&namespace, "api").with("/spec/template/spec", spec),
            range: (rng.u8(0..3) == 0).then(|| limit_range(rng, &namespace)),
            resource: rng.choice(["cpu", "memory"]).unwrap(),
            namespace,
        }
    }

    fn reads(&self, container: &Value) -> bool {
        self.container
            .as_ref()
            .is_none_or(|name| container["name"] == *name)
    }

    /// What each container uses when those that the metric reads take all that their limits and the pod's allow.
    fn saturate<'a>(&self, pod: &'a Value) -> Vec<(&'a str, u64)> {
        let limit = |holder: &Value| {
            amount(&holder["resources"]["limits"][self.resource]).filter(|limit| *limit > 0)
        };
        let mut left = limit(&pod["spec"]).unwrap_or(u64::MAX);
        let usage = running_containers(&pod["spec"]).map(|container| {
            let used = if self.reads(container) {
                limit(container).unwrap_or(UNLIMITED).min(left)
            } else {
                0
            };
            left -= used;
            (container["name"].as_str().unwrap(), used)
        });
        usage.collect()
    }

    /// An HPA whose target is mostly within two steps of where `used` passes the tolerance.
    fn autoscaler(&self, rng: &mut Rng, pod: &Value, used: u64) -> Value {
        let request = |holder: &Value| amount(&holder["resources"]["requests"][self.resource]);
        let containers = running_containers(&pod["spec"])
            .filter(|container| self.reads(container))
            .filter_map(request)
            .sum();
        let requested = request(&pod["spec"])
            .filter(|_| self.container.is_none())
            .unwrap_or(containers);
        let is_utilization = rng.u8(0..4) > 0;
        let reading = if is_utilization {
            (100 * used).checked_div(requested)
        } else {
            Some(used)
        };
        let target =
            match reading.filter(|reading| *reading > 10 && used < UNLIMITED && rng.u8(0..6) > 0) {
                Some(reading) => reading * 10 / 11 + rng.u64(0..4) - 1,
                None => rng.u64(40..200),
            };
        let target = match is_utilization {
            true => json!({"type": "Utilization", "averageUtilization": target}),
            false => {
                json!({"type": "AverageValue", "averageValue": quantity(self.resource, target)})
            }
        };
        let source = json!({"name": self.resource, "target": target});
        let metric = match self.container.as_deref() {
            Some(name) => {
                json!({"type": "ContainerResource", "containerResource": source.with("/container", name)})
            }
            None => json!({"type": "Resource", "resource": source}),
        };
        hpa(&self.namespace, "api")
            .with("/spec/minReplicas", 1)
            .with("/spec/metrics", json!([metric]))
    }

    fn sample(&self, usage: &[(&str, u64)]) -> Value {
        let spelled: Vec<_> = usage
            .iter()
            .map(|(name, used)| (*name, quantity("cpu", *used), quantity("memory", *used)))
            .collect();
        let containers: Vec<_> = spelled
            .iter()
            .map(|(name, cpu, memory)| (*name, cpu.as_str(), memory.as_str()))
            .collect();
        pod_metrics(&self.namespace, "api-0", "api", &containers)
    }
}

/// The rules under test that `lint` raises, by namespace.
fn lint<'a>(objects: impl Iterator<Item = &'a Value>) -> BTreeMap<String, BTreeSet<String>> {
    let folder = Scratch::create();
    let file = folder.path().join("cases.yaml");
    fs::write(
        &file,
        objects
            .map(|object| format!("---\n{object}\n"))
            .collect::<String>(),
    )
    .unwrap();
    let output = scaleguard()
        .args(["lint", "--format=json"])
        .arg(file)
        .output()
        .unwrap();
    assert_eq!(
        output.status.code(),
        Some(1),
        "{}",
        String::from_utf8_lossy(&output.stderr)
    );
    let report: Value = serde_json::from_slice(&output.stdout).unwrap();
    let mut raised = BTreeMap::<_, BTreeSet<_>>::new();
    for finding in report["findings"].as_array().unwrap() {
        let rule = finding["rule"].as_str().unwrap();
        if ["cpu-request-missing", "memory-request-missing", UNREACHABLE].contains(&rule) {
            raised
                .entry(finding["object"]["namespace"].as_str().unwrap().to_owned())
                .or_default()
                .insert(rule.to_owned());
        }
    }
    raised
}

/// `SCALEGUARD_SEED` picks other cases.
#[test]
fn lint_predicts_which_metrics_fail_and_which_never_scale_up() {
    let Some(cluster) = Cluster::start() else {
        return;
    };
    let mut rng =
        Rng::with_seed(env::var("SCALEGUARD_SEED").map_or(1, |seed| seed.parse().unwrap()));
    let cases: Vec<_> = (0..GENERATED)
        .map(|number| Case::generate(&mut rng, format!("case-{number}")))
        .collect();
    for Case {
        namespace, range, ..
    } in &cases
    {
        cluster.create(
            "/api/v1/namespaces",
            &json!({"metadata": {"name": namespace}}),
        );
        if let Some(range) = range {
            cluster.create(
                &format!("/api/v1/namespaces/{namespace}/limitranges"),
                range,
            );
        }
    }

    let (mut running, mut samples) = (BTreeMap::new(), Vec::new());
    for case in &cases {
        let Case {
            namespace,
            workload,
            range,
            ..
        } = case;
        let Ok(pod) = run_pod(&cluster, workload, "api-0") else {
            continue;
        };
        // A template is validated without the pod's defaults, so it can be refused where its pod was not.
        let deployments = format!("/apis/apps/v1/namespaces/{namespace}/deployments");
        if cluster
            .request(reqwest::Method::POST, &deployments, Some(workload))
            .0
            == 422
        {
            continue;
        }
        let usage = case.saturate(&pod);
        let autoscaler = case.autoscaler(&mut rng, &pod, usage.iter().map(|(_, used)| used).sum());
        cluster.create(
            &format!("/apis/autoscaling/v2/namespaces/{namespace}/horizontalpodautoscalers"),
            &autoscaler,
        );
        samples.push(case.sample(&usage));
        let objects: Vec<_> = [workload, &autoscaler]
            .into_iter()
            .chain(range)
            .cloned()
            .collect();
        running.insert(namespace, (case.resource, objects));
    }
    let _metrics = MetricsApi::start(&cluster, samples);
    let Some(_controller) = start_controller(&cluster, 3) else {
        return;
    };

    let mut raised = lint(running.values().flat_map(|(_, objects)| objects));
    let (mut counts, mut wrong) = (BTreeMap::<_, usize>::new(), Vec::new());
    for (namespace, decision) in decisions(&cluster) {
        let (resource, objects) = &running[&namespace];
        let expected = match decision {
            Decision::Failed(_) => Some(format!("{resource}-request-missing")),
            Decision::Replicas(1) => Some(UNREACHABLE.to_owned()),
            Decision::Replicas(_) => None,
        };
        let found = raised.remove(&namespace).unwrap_or_default();
        if !found.iter().eq(&expected) {
            let (pod, metrics) = (
                &objects[0]["spec"]["template"]["spec"],
                &objects[1]["spec"]["metrics"],
            );
            let range = objects
                .get(2)
                .map(|range| &range["spec"])
                .unwrap_or_default();
            wrong.push(format!("{namespace}: {decision:?}, but lint raised {found:?}\n  {pod}\n  {metrics}\n  {range}"));
        }
        *counts
            .entry(expected.unwrap_or("scales up".into()))
            .or_default() += 1;
    }
    println!("{} cases: {counts:?}", running.len());
    assert!(
        wrong.is_empty(),
        "{} cases differ:\n{}",
        wrong.len(),
        wrong.join("\n")
    );
    assert!(
        counts.values().sum::<usize>() >= 200
            && counts.len() == 4
            && counts.values().all(|count| *count >= 15),
        "{counts:?}"
    );
}
