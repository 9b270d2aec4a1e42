//! Decodes a workload of any kind.

use super::common::{Provenance, has_condition, reference};
use super::database;
use super::keda::{DEFAULT_MAX_REPLICAS, scaled_job_triggers};
use super::pinned::{is_pinned, is_pinned_at_zero, was_scaled};
use super::pod_template::{pod, runs_a_node_autoscaler};
use crate::document::{Read, Value};
use crate::model::field::FieldPath;
use crate::model::id::Id;
use crate::model::ignored_in_eq::IgnoredInEq;
use crate::model::kinds::{self, Kind};
use crate::model::object::Spec;
use crate::model::pod::Pod;
use crate::model::selector::{Labels, Selector};
use crate::model::workload::{CustomResource, IntOrPercent, Surge, Workload, revision};

const REPLICAS: &str = "spec/replicas";
const TEMPLATE: &str = "spec/template";

pub fn decode<'a>(
    root: &'a Value,
    kind: &Kind,
    id: &Id,
    provenance: Provenance,
) -> Read<'a, Workload> {
    let replicas_path = match *kind {
        kinds::JOB => "spec/parallelism",
        kinds::CRON_JOB => "spec/jobTemplate/spec/parallelism",
        kinds::SCALED_JOB => "spec/maxReplicaCount",
        _ => REPLICAS,
    };
    let template_path = match *kind {
        kinds::CRON_JOB => "spec/jobTemplate/spec/template",
        kinds::SCALED_JOB => "spec/jobTargetRef/template",
        _ => TEMPLATE,
    };
    let pods_each = match *kind {
        kinds::SCALED_JOB => root
            .at(&["spec", "jobTargetRef", "parallelism"])
            .int()?
            .unwrap_or(1)
            .max(0),
        _ => 1,
    };
    let template = root.at_path(template_path);
    let replicas = match *kind {
        kinds::DAEMON_SET => None,
        kinds::SCALED_JOB => {
            let jobs = root
                .at_path(replicas_path)
                .int()?
                .unwrap_or(DEFAULT_MAX_REPLICAS);
            Some(jobs.max(0).saturating_mul(pods_each))
        }
        kinds::JOB if has_condition(root, "Complete") || has_condition(root, "Failed") => Some(0),
        _ => Some(root.at_path(replicas_path).int()?.unwrap_or(1).max(0)),
    };
    let mut pod = pod(template, template_path)?;
    if let Some(pod) = &mut pod {
        // A StatefulSet's claim template takes the place of a volume with its name.
        let templates = root.at(&["spec", "volumeClaimTemplates"]).items();
        pod.volume_claims.retain(|mounted| {
            let mut names = templates
                .iter()
                .map(|claim| claim.at(&["metadata", "name"]));
            !names.any(|name| name.as_str() == Some(&mounted.volume))
        });
    }
    let triggers = if *kind == kinds::SCALED_JOB {
        Some(Box::new(scaled_job_triggers(root, provenance)))
    } else {
        None
    };
    let workload_ref = root.at(&["spec", "workloadRef"]);
    let template_from = if *kind == kinds::ROLLOUT && !workload_ref.is_null() {
        Some(Box::new(reference(workload_ref, &id.namespace)))
    } else {
        None
    };
    let revision = if *kind == kinds::REPLICA_SET {
        Some(revision(root))
    } else {
        None
    };
    Ok(Workload {
        replicas,
        replicas_at: FieldPath::find(root, replicas_path),
        pods_each,
        selector: selector(root.at(&["spec", "selector"]), kind, pod.as_deref())?,
        pod,
        surge: surge(root.at(&["spec", "strategy"]), kind)?,
        template_from,
        scales_source_down: matches!(
            workload_ref.get("scaleDown").as_str(),
            Some("onsuccess" | "progressively")
        ),
        pinned: is_pinned(root, provenance),
        pinned_at_zero: is_pinned_at_zero(root, provenance),
        was_scaled: IgnoredInEq(was_scaled(root)),
        triggers,
        unused_switch: IgnoredInEq(None),
        is_a_helm_hook: is_a_helm_hook(root),
        adds_nodes: runs_a_node_autoscaler(template),
        revision,
    })
}

/// An object of an unknown kind is a workload only if it has a pod template. Its schema is another project's, so a field that does not
/// read as ours is absent, and no error.
pub fn decode_unknown_kind(root: &Value, id: &Id) -> Spec {
    let replicas = match root.at_path(REPLICAS).int() {
        Ok(Some(replicas)) => Some(replicas.max(0)),
        _ => None,
    };
    let replicas_at = FieldPath::find(root, REPLICAS);
    let template = root.at(&["spec", "template"]);
    // A Pooler may have a pod template, which only adjusts the operator's own.
    let Some(pod) = pod(template, TEMPLATE)
        .ok()
        .flatten()
        .filter(|_| !kinds::CNPG_POOLER.is(id))
    else {
        return Spec::CustomResource(Box::new(CustomResource {
            replicas,
            replicas_at,
            database: database::of_operator(root, id),
        }));
    };
    Spec::Workload(Box::new(Workload {
        replicas,
        replicas_at,
        pods_each: 1,
        pod: Some(pod),
        selector: Selector::read(root.at(&["spec", "selector"]))
            .ok()
            .and_then(unless_empty),
        surge: Surge::None,
        template_from: None,
        scales_source_down: false,
        // A custom resource often has no default for `spec.replicas`, and so must set it.
        pinned: false,
        pinned_at_zero: false,
        was_scaled: IgnoredInEq(false),
        triggers: None,
        unused_switch: IgnoredInEq(None),
        is_a_helm_hook: is_a_helm_hook(root),
        adds_nodes: runs_a_node_autoscaler(template),
        revision: None,
    }))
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

fn is_a_helm_hook(root: &Value) -> IgnoredInEq<bool> {
    IgnoredInEq(
        !root
            .at(&["metadata", "annotations", "helm.sh/hook"])
            .is_null(),
    )
}
