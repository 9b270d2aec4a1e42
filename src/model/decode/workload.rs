//! Decodes a workload of any kind, and its pod template.

use super::common::{Provenance, has_condition, reference};
use super::pinned::is_pinned;
use super::scheduling;
use crate::document::{Read, Value};
use crate::model::field::FieldPath;
use crate::model::id::Id;
use crate::model::kinds::{self, Kind};
use crate::model::object::Spec;
use crate::model::pod::{Container, Pod, Resources, Role};
use crate::model::quantity::Amounts;
use crate::model::selector::{Labels, Selector};
use crate::model::workload::{CustomResource, IntOrPercent, Surge, Workload, revision};
use crate::model::{declarations, mesh};

const REPLICAS: &[&str] = &["spec", "replicas"];
const TEMPLATE: &str = "spec/template";

pub fn decode<'a>(
    root: &'a Value,
    kind: &Kind,
    id: &Id,
    provenance: Provenance,
) -> Read<'a, Workload> {
    let replicas_path: &'static [&str] = match *kind {
        kinds::JOB => &["spec", "parallelism"],
        kinds::CRON_JOB => &["spec", "jobTemplate", "spec", "parallelism"],
        _ => REPLICAS,
    };
    let template_path = if *kind == kinds::CRON_JOB {
        "spec/jobTemplate/spec/template"
    } else {
        TEMPLATE
    };
    let template = template_path.split('/').fold(root, Value::get);
    let replicas = match *kind {
        kinds::DAEMON_SET => None,
        kinds::JOB if has_condition(root, "Complete") || has_condition(root, "Failed") => Some(0),
        _ => Some(root.at(replicas_path).int()?.unwrap_or(1).max(0)),
    };
    let pod = pod(template, template_path)?;
    let workload_ref = root.at(&["spec", "workloadRef"]);
    let has_workload_ref = *kind == kinds::ROLLOUT && !workload_ref.is_null();
    Ok(Workload {
        replicas,
        replicas_at: FieldPath::find(root, replicas_path),
        selector: selector(root.at(&["spec", "selector"]), kind, pod.as_deref())?,
        pod,
        surge: surge(root.at(&["spec", "strategy"]), kind)?,
        template_from: has_workload_ref.then(|| Box::new(reference(workload_ref, &id.namespace))),
        pinned: is_pinned(root, provenance),
        adds_nodes: runs_a_node_autoscaler(template),
        revision: (*kind == kinds::REPLICA_SET).then(|| revision(root)),
    })
}

/// An object of an unknown kind is a workload only if it has a pod template. Its schema is another project's, so a field that does not
/// read as ours is absent, and no error.
pub fn decode_unknown_kind(root: &Value) -> Spec {
    let replicas = root
        .at(REPLICAS)
        .int()
        .ok()
        .flatten()
        .map(|replicas| replicas.max(0));
    let replicas_at = FieldPath::find(root, REPLICAS);
    let template = root.at(&["spec", "template"]);
    let Ok(Some(pod)) = pod(template, TEMPLATE) else {
        return Spec::CustomResource(CustomResource {
            replicas,
            replicas_at,
        });
    };
    Spec::Workload(Workload {
        replicas,
        replicas_at,
        pod: Some(pod),
        selector: Selector::read(root.at(&["spec", "selector"]))
            .ok()
            .and_then(unless_empty),
        surge: Surge::None,
        template_from: None,
        // A custom resource often has no default for `spec.replicas`, and so must set it.
        pinned: false,
        adds_nodes: runs_a_node_autoscaler(template),
        revision: None,
    })
}

fn runs_a_node_autoscaler(template: &Value) -> bool {
    let containers = template.at(&["spec", "containers"]).items();
    containers
        .iter()
        .any(|container| image_has(container, &["cluster-autoscaler", "karpenter"]))
}

fn selector<'a>(written: &'a Value, kind: &Kind, pod: Option<&Pod>) -> Read<'a, Option<Selector>> {
    if !matches!(
        *kind,
        kinds::REPLICATION_CONTROLLER | kinds::DEPLOYMENT_CONFIG
    ) {
        return Selector::read(written).map(unless_empty);
    }
    // These two take a plain map, which defaults to the template's labels.
    let labels = match pod {
        Some(pod) if written.is_null() => pod.labels.clone(),
        _ => Labels::read(written),
    };
    Ok(unless_empty(Selector {
        labels,
        expressions: Vec::new(),
    }))
}

fn unless_empty(selector: Selector) -> Option<Selector> {
    if selector == Selector::default() {
        None
    } else {
        Some(selector)
    }
}

fn surge<'a>(strategy: &'a Value, kind: &Kind) -> Read<'a, Surge> {
    if strategy.get("type").as_str() == Some("Recreate") {
        return Ok(Surge::None);
    }
    let rolling = |key| {
        let max_surge = IntOrPercent::read(strategy.get(key).get("maxSurge"))?;
        Ok(Surge::Rolling(
            max_surge.unwrap_or(IntOrPercent::Percent(25)),
        ))
    };
    let canary = strategy.get("canary");
    let keeps_stable_pods =
        canary.get("trafficRouting").is_map() && !canary.get("dynamicStableScale").is_true();
    match *kind {
        kinds::DEPLOYMENT => rolling("rollingUpdate"),
        kinds::DEPLOYMENT_CONFIG => rolling("rollingParams"),
        kinds::ROLLOUT if strategy.get("blueGreen").is_map() => Ok(Surge::BlueGreen),
        kinds::ROLLOUT if keeps_stable_pods => Ok(Surge::Doubling),
        kinds::ROLLOUT => rolling("canary"),
        _ => Ok(Surge::None),
    }
}

/// Reads a pod template or a Pod. `None` if it has no containers.
pub fn pod<'a>(template: &'a Value, path: &'static str) -> Read<'a, Option<Box<Pod>>> {
    let spec = template.get("spec");
    let (init, main) = (
        spec.get("initContainers").list()?,
        spec.get("containers").list()?,
    );
    if main.is_empty() {
        return Ok(None);
    }
    let mut containers = Vec::with_capacity(init.len() + main.len());
    for (index, node) in init.iter().enumerate() {
        let role = if node.get("restartPolicy").as_str() == Some("Always") {
            Role::Sidecar
        } else {
            Role::Init
        };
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
    container
        .get("image")
        .as_str()
        .is_some_and(|image| words.iter().any(|word| image.contains(word)))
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
    let mut variables = container
        .get("env")
        .items()
        .iter()
        .filter_map(|variable| variable.get("name").as_str());
    let mut words = ["command", "args"]
        .into_iter()
        .flat_map(|key| container.get(key).items())
        .filter_map(Value::as_str)
        .flat_map(str::split_whitespace);
    variables.any(|name| endings.iter().any(|ending| name.ends_with(ending)))
        || words.any(|word| {
            word == "java"
                || word.ends_with("/bin/java")
                || word.starts_with("-Xmx")
                || word.starts_with("-XX:")
        })
        || image_has(
            container,
            &[
                "openjdk", "temurin", "corretto", "tomcat", "wildfly", "-jre", "-jdk",
            ],
        )
}

fn resources(node: &Value) -> Read<'_, Resources> {
    Ok(Resources {
        requests: Amounts::read(node.map()?.get("requests"))?,
        limits: Amounts::read(node.get("limits"))?,
    })
}
