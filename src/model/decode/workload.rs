//! Decodes a workload of any kind, and its pod template.

use crate::model::kinds::{self, Kind};
use crate::model::node::{Node, Read};
use crate::model::pod::{Container, Pod, Resources, Role};
use crate::model::quantity::Amounts;
use crate::model::selector::{Labels, Selector};
use crate::model::slot::Slot;
use crate::model::workload::{Share, Surge, Workload, revision};
use crate::model::{declarations, mesh};

pub fn decode<'a>(root: &'a Node, kind: Option<&Kind>) -> Read<'a, Workload> {
    let (count, path): (&'static [&str], _) = match kind {
        Some(&kinds::JOB) => (&["spec", "parallelism"], "spec/template"),
        Some(&kinds::CRON_JOB) => (&["spec", "jobTemplate", "spec", "parallelism"], "spec/jobTemplate/spec/template"),
        _ => (&["spec", "replicas"], "spec/template"),
    };
    let template = path.split('/').fold(root, Node::get);
    let written = root.at(count).int();
    let (replicas, pod) = match kind {
        Some(&kinds::DAEMON_SET) => (None, pod(template, path)?),
        Some(&kinds::JOB) if has_finished(root) => (Some(0), pod(template, path)?),
        Some(_) => (Some(written?.unwrap_or(1).max(0)), pod(template, path)?),
        // Another project's schema is its own affair: what does not read as a pod template is not one.
        None => (written.ok().flatten().map(|replicas| replicas.max(0)), pod(template, path).ok().flatten()),
    };
    Ok(Workload {
        replicas,
        replicas_at: Slot::find(root, count),
        selector: selector(root.at(&["spec", "selector"]), kind, pod.as_deref())?,
        pod,
        surge: surge(root.at(&["spec", "strategy"]), kind)?,
        revision: (kind == Some(&kinds::REPLICA_SET)).then(|| revision(root)),
    })
}

fn selector<'a>(node: &'a Node, kind: Option<&Kind>, pod: Option<&Pod>) -> Read<'a, Option<Selector>> {
    let selector = match kind {
        // These two take a plain map, which defaults to the template's labels.
        Some(&kinds::REPLICATION_CONTROLLER | &kinds::DEPLOYMENT_CONFIG) => Selector {
            labels: node.present().map(Labels::read).or(pod.map(|pod| pod.labels.clone())).unwrap_or_default(),
            expressions: Vec::new(),
        },
        Some(_) => Selector::read(node)?,
        None => Selector::read(node).ok().filter(|_| pod.is_some()).unwrap_or_default(),
    };
    Ok((selector != Selector::default()).then_some(selector))
}

fn has_finished(job: &Node) -> bool {
    let ended = |condition: &Node| {
        matches!(condition.get("type").as_str(), Some("Complete" | "Failed")) && condition.get("status").as_str() == Some("True")
    };
    job.at(&["status", "conditions"]).items().iter().any(ended)
}

fn surge<'a>(strategy: &'a Node, kind: Option<&Kind>) -> Read<'a, Surge> {
    let rolling = |key| Ok(Surge::Rolling(Share::read(strategy.get(key).get("maxSurge"))?.unwrap_or(Share::Percent(25))));
    match kind {
        _ if strategy.get("type").as_str() == Some("Recreate") => Ok(Surge::None),
        Some(&kinds::DEPLOYMENT) => rolling("rollingUpdate"),
        Some(&kinds::DEPLOYMENT_CONFIG) => rolling("rollingParams"),
        Some(&kinds::ROLLOUT) => rolling("canary"),
        _ => Ok(Surge::None),
    }
}

/// Reads a pod template or a Pod. `None` if it has no containers.
pub fn pod<'a>(template: &'a Node, path: &'static str) -> Read<'a, Option<Box<Pod>>> {
    let spec = template.get("spec");
    let (init, main) = (spec.get("initContainers").list()?, spec.get("containers").list()?);
    if main.is_empty() {
        return Ok(None);
    }
    let mut containers = Vec::with_capacity(init.len() + main.len());
    for (index, node) in init.iter().enumerate() {
        let role = if node.get("restartPolicy").as_str() == Some("Always") { Role::Sidecar } else { Role::Init };
        containers.push(container(node, role, index)?);
    }
    for (index, node) in main.iter().enumerate() {
        containers.push(container(node, Role::Main, index)?);
    }
    Ok(Some(Box::new(Pod {
        path,
        labels: Labels::read(template.at(&["metadata", "labels"])),
        annotations: Labels::read_some(template.at(&["metadata", "annotations"]), |key| {
            mesh::reads(key) || key.starts_with(declarations::PREFIX)
        }),
        containers,
        resources: resources(spec.get("resources"))?,
        overhead: Amounts::read(spec.get("overhead"))?,
        host_network: spec.get("hostNetwork").is_true(),
    })))
}

fn container(node: &Node, role: Role, index: usize) -> Read<'_, Container> {
    let name = node.map()?.get("name").to_text();
    Ok(Container {
        placeholder: name == "istio-proxy" && node.get("image").as_str() == Some("auto"),
        name,
        role,
        index: index as u16,
        resources: resources(node.get("resources"))?,
    })
}

fn resources(node: &Node) -> Read<'_, Resources> {
    Ok(Resources { requests: Amounts::read(node.map()?.get("requests"))?, limits: Amounts::read(node.get("limits"))? })
}
