//! Decodes a pod template and its containers.

use super::{database, env, scheduling, singleton};
use crate::document::{Read, Value};
use crate::model::ignored_in_eq::IgnoredInEq;
use crate::model::pod::{Container, MountedClaim, Pod, Resources, Role};
use crate::model::quantity::Amounts;
use crate::model::selector::Labels;
use crate::model::{declarations, mesh};
use crate::text::Text;

/// How the names of environment variables that configure a JVM end.
const JVM_VARIABLES: &[&str] = &[
    "JAVA_OPTS",
    "JAVA_OPTIONS",
    "JAVA_TOOL_OPTIONS",
    "JAVA_OPTS_APPEND",
    "JVM_OPTS",
    "JVM_ARGS",
    "CATALINA_OPTS",
    "SPRING_PROFILES_ACTIVE",
];
const JVM_IMAGES: &[&str] = &[
    "openjdk", "temurin", "corretto", "tomcat", "wildfly", "-jre", "-jdk",
];

const WORKER_WORDS: &[&str] = &[
    "worker",
    "consumer",
    "consume",
    "queue",
    "jobs",
    "sidekiq",
    "celery",
    "resque",
    "rq",
    "dramatiq",
    "horizon",
    "shoryuken",
];

/// Reads a pod template or a Pod. `None` if it has no containers.
pub fn pod<'a>(template: &'a Value, path: &'static str) -> Read<'a, Option<Box<Pod>>> {
    let spec = template.get("spec");
    let init = spec.get("initContainers").list()?;
    let main = spec.get("containers").list()?;
    if main.is_empty() {
        return Ok(None);
    }
    let mut containers = Vec::with_capacity(init.len() + main.len());
    for (index, item) in init.iter().enumerate() {
        let role = match item.get("restartPolicy").as_str() {
            Some("Always") => Role::Sidecar,
            _ => Role::Init,
        };
        containers.push(container(item, role, index)?);
    }
    for (index, item) in main.iter().enumerate() {
        containers.push(container(item, Role::Main, index)?);
    }
    Ok(Some(Box::new(Pod {
        path: Text::new_static(path),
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
        mounted_secrets: env::mounted_secrets(spec),
        volume_claims: volume_claims(spec),
        server: database::server(spec, path),
        has_pooler: init
            .iter()
            .chain(main)
            .any(|container| database::image_name(container).contains("pgbouncer")),
    })))
}

fn container(item: &Value, role: Role, index: usize) -> Read<'_, Container> {
    let name = item.map()?.get("name").to_text();
    Ok(Container {
        placeholder: name == "istio-proxy" && item.get("image").as_str() == Some("auto"),
        name,
        role,
        index: index as u16,
        readiness_probe: !item.get("readinessProbe").is_null(),
        startup_probe: !item.get("startupProbe").is_null(),
        has_lifecycle: IgnoredInEq(item.get("lifecycle").is_map()),
        is_a_worker: IgnoredInEq(is_a_worker(item)),
        pre_stop: !item.at(&["lifecycle", "preStop"]).is_null(),
        scheduler: singleton::scheduler(item),
        jvm: has_jvm_variable(item) || runs_java(item) || image_has(item, JVM_IMAGES),
        resources: resources(item.get("resources"))?,
        env: if role == Role::Init {
            None
        } else {
            env::env(item)
        },
    })
}

fn volume_claims(spec: &Value) -> Vec<MountedClaim> {
    let is_mounted = |volume: &str| {
        let containers = ["containers", "initContainers"]
            .into_iter()
            .flat_map(|key| spec.get(key).items());
        let mut mounts = containers.flat_map(|container| {
            ["volumeMounts", "volumeDevices"]
                .into_iter()
                .flat_map(|key| container.get(key).items())
        });
        mounts.any(|mount| mount.get("name").as_str() == Some(volume))
    };
    let mut claims = Vec::new();
    for (index, item) in spec.get("volumes").items().iter().enumerate() {
        let volume = item.get("name").to_text();
        if let Some(claim) = item.at(&["persistentVolumeClaim", "claimName"]).as_str()
            && is_mounted(&volume)
        {
            claims.push(MountedClaim {
                claim: claim.into(),
                volume,
                index,
            });
        }
    }
    claims
}

fn resources(value: &Value) -> Read<'_, Resources> {
    Ok(Resources {
        requests: Amounts::read(value.map()?.get("requests"))?,
        limits: Amounts::read(value.get("limits"))?,
    })
}

pub fn runs_a_node_autoscaler(template: &Value) -> bool {
    let containers = template.at(&["spec", "containers"]).items();
    containers
        .iter()
        .any(|container| image_has(container, &["cluster-autoscaler", "karpenter"]))
}

fn image_has(container: &Value, words: &[&str]) -> bool {
    let image = container.get("image").as_str();
    image.is_some_and(|image| words.iter().any(|word| image.contains(word)))
}

fn has_jvm_variable(container: &Value) -> bool {
    let variables = container.get("env").items();
    variables
        .iter()
        .filter_map(|variable| variable.get("name").as_str())
        .any(|name| JVM_VARIABLES.iter().any(|ending| name.ends_with(ending)))
}

fn is_a_worker(container: &Value) -> bool {
    let command = ["command", "args"]
        .into_iter()
        .flat_map(|key| container.get(key).items());
    let mut texts = command
        .chain([container.get("name")])
        .filter_map(Value::as_str);
    let has_a_word = |text: &str| {
        text.split(|c: char| !c.is_alphabetic())
            .any(|it| WORKER_WORDS.contains(&it))
    };
    container.get("ports").items().is_empty() && texts.any(has_a_word)
}

fn runs_java(container: &Value) -> bool {
    let command = container.get("command").items();
    let args = container.get("args").items();
    let mut words = command
        .iter()
        .chain(args)
        .filter_map(Value::as_str)
        .flat_map(str::split_whitespace);
    words.any(|word| {
        word == "java"
            || word.ends_with("/bin/java")
            || word.starts_with("-Xmx")
            || word.starts_with("-XX:")
    })
}
