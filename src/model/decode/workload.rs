//! Decodes a workload of any kind, and its pod template.

use super::pinned::is_pinned;
use super::{Provenance, has_condition, reference, scheduling};
use crate::document::{Read, Value};
use crate::model::field::FieldPath;
use crate::model::id::Id;
use crate::model::kinds::{self, Kind};
use crate::model::pod::{Container, Pod, Resources, Role};
use crate::model::quantity::Amounts;
use crate::model::selector::{Labels, Selector};
use crate::model::workload::{IntOrPercent, Surge, Workload, revision};
use crate::model::{declarations, mesh};

pub fn decode<'a>(root: &'a Value, kind: Option<&Kind>, id: &Id, provenance: Provenance) -> Read<'a, Workload> {
    let (count, path): (&'static [&str], _) = match kind {
        Some(&kinds::JOB) => (&["spec", "parallelism"], "spec/template"),
        Some(&kinds::CRON_JOB) => (&["spec", "jobTemplate", "spec", "parallelism"], "spec/jobTemplate/spec/template"),
        _ => (&["spec", "replicas"], "spec/template"),
    };
    let template = path.split('/').fold(root, Value::get);
    let written = root.at(count).int();
    let (replicas, pod) = match kind {
        Some(&kinds::DAEMON_SET) => (None, pod(template, path)?),
        Some(&kinds::JOB) if has_condition(root, "Complete") || has_condition(root, "Failed") => (Some(0), pod(template, path)?),
        Some(_) => (Some(written?.unwrap_or(1).max(0)), pod(template, path)?),
        // Another project's schema is its own affair: what does not read as a pod template is not one.
        None => (written.ok().flatten().map(|replicas| replicas.max(0)), pod(template, path).ok().flatten()),
    };
    Ok(Workload {
        replicas,
        replicas_at: FieldPath::find(root, count),
        selector: selector(root.at(&["spec", "selector"]), kind, pod.as_deref())?,
        pod,
        surge: surge(root.at(&["spec", "strategy"]), kind)?,
        template_from: root
            .at(&["spec", "workloadRef"])
            .present()
            .filter(|_| kind == Some(&kinds::ROLLOUT))
            .map(|node| Box::new(reference(node, &id.namespace))),
        // A custom resource often has no default for the field, and needs it.
        pinned: kind.is_some() && is_pinned(root, provenance),
        adds_nodes: template
            .at(&["spec", "containers"])
            .items()
            .iter()
            .any(|container| image_has(container, &["cluster-autoscaler", "karpenter"])),
        revision: (kind == Some(&kinds::REPLICA_SET)).then(|| revision(root)),
    })
}

fn selector<'a>(node: &'a Value, kind: Option<&Kind>, pod: Option<&Pod>) -> Read<'a, Option<Selector>> {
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

fn surge<'a>(strategy: &'a Value, kind: Option<&Kind>) -> Read<'a, Surge> {
    let rolling =
        |key| Ok(Surge::Rolling(IntOrPercent::read(strategy.get(key).get("maxSurge"))?.unwrap_or(IntOrPercent::Percent(25))));
    match kind {
        _ if strategy.get("type").as_str() == Some("Recreate") => Ok(Surge::None),
        Some(&kinds::DEPLOYMENT) => rolling("rollingUpdate"),
        Some(&kinds::DEPLOYMENT_CONFIG) => rolling("rollingParams"),
        Some(&kinds::ROLLOUT) if strategy.get("blueGreen").is_map() => Ok(Surge::BlueGreen),
        Some(&kinds::ROLLOUT)
            if strategy.at(&["canary", "trafficRouting"]).is_map()
                && !strategy.at(&["canary", "dynamicStableScale"]).is_true() =>
        {
            Ok(Surge::Doubling)
        }
        Some(&kinds::ROLLOUT) => rolling("canary"),
        _ => Ok(Surge::None),
    }
}

/// Reads a pod template or a Pod. `None` if it has no containers.
pub fn pod<'a>(template: &'a Value, path: &'static str) -> Read<'a, Option<Box<Pod>>> {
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
        placement: scheduling::placement(spec)?,
        priority_class: spec.get("priorityClassName").to_text(),
        has_deadline: !spec.get("activeDeadlineSeconds").is_null(),
        host_network: spec.get("hostNetwork").is_true(),
    })))
}

fn container(node: &Value, role: Role, index: usize) -> Read<'_, Container> {
    let name = node.map()?.get("name").to_text();
    Ok(Container {
        placeholder: name == "istio-proxy" && node.get("image").as_str() == Some("auto"),
        name,
        role,
        index: index as u16,
        readiness_probe: !node.get("readinessProbe").is_null(),
        startup_probe: !node.get("startupProbe").is_null(),
        jvm: is_jvm(node),
        resources: resources(node.get("resources"))?,
    })
}

fn image_has(container: &Value, words: &[&str]) -> bool {
    container.get("image").as_str().is_some_and(|image| words.iter().any(|word| image.contains(word)))
}

fn is_jvm(container: &Value) -> bool {
    let endings = [
        "JAVA_OPTS",
        "JAVA_OPTIONS",
        "JAVA_TOOL_OPTIONS",
        "JAVA_OPTS_APPEND",
        "JVM_OPTS",
        "JVM_ARGS",
        "CATALINA_OPTS",
        "SPRING_PROFILES_ACTIVE",
    ];
    let mut variables = container.get("env").items().iter().filter_map(|variable| variable.get("name").as_str());
    let mut words = ["command", "args"]
        .into_iter()
        .flat_map(|key| container.get(key).items())
        .filter_map(Value::as_str)
        .flat_map(str::split_whitespace);
    variables.any(|name| endings.iter().any(|ending| name.ends_with(ending)))
        || words.any(|word| word == "java" || word.ends_with("/bin/java") || word.starts_with("-Xmx") || word.starts_with("-XX:"))
        || image_has(container, &["openjdk", "temurin", "corretto", "tomcat", "wildfly", "-jre", "-jdk"])
}

fn resources(node: &Value) -> Read<'_, Resources> {
    Ok(Resources { requests: Amounts::read(node.map()?.get("requests"))?, limits: Amounts::read(node.get("limits"))? })
}
