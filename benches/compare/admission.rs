//! AdmissionReviews as the API server sends them after `kubectl apply`: defaulted, with managed fields, status
//! and the last-applied annotation on both the old and the new object.

use serde_json::{Map, Value, json};

use crate::fleet::{App, Fault, Fleet};
use crate::size;

const TIME: &str = "2025-01-01T00:00:00Z";

pub struct Review {
    pub body: String,
    /// What it must be denied for.
    pub fault: Option<Fault>,
}

/// Image bumps and raised maximums in turn, on sound applications all over the fleet. Every tenth brings a fault instead.
pub fn mix(fleet: &Fleet) -> Vec<Review> {
    let sound: Vec<App> = fleet.apps().filter(|app| app.fault.is_none()).collect();
    let count = size::count(1000).max(50);
    let review = |number: usize| {
        let old = &sound[number * sound.len() / count];
        let fault = Fault::of(number);
        let mut new = old.clone();
        new.fault = fault;
        new.release = 1;
        new.max_replicas = 8;
        let bump = fault.map_or((number + number / 10).is_multiple_of(2), |fault| {
            fault == Fault::NoRequest
        });
        let review = match fault {
            Some(Fault::Rival) => envelope(number, None, new.rival()),
            _ if bump => envelope(number, Some(old.deployment()), new.deployment()),
            _ => envelope(number, Some(old.hpa()), new.hpa()),
        };
        Review {
            body: review.to_string(),
            fault,
        }
    };
    (0..count).map(review).collect()
}

fn envelope(number: usize, old: Option<Value>, new: Value) -> Value {
    let (group, version) = new["apiVersion"].as_str().unwrap().split_once('/').unwrap();
    let kind = json!({"group": group, "version": version, "kind": new["kind"]});
    let resource = json!({"group": group, "version": version, "resource": plural(&new)});
    let (operation, options) = if old.is_some() {
        ("UPDATE", "UpdateOptions")
    } else {
        ("CREATE", "CreateOptions")
    };
    let request = json!({
        "uid": format!("00000000-0000-4000-8000-{number:012}"),
        "kind": kind,
        "resource": resource,
        "requestKind": kind,
        "requestResource": resource,
        "name": new["metadata"]["name"],
        "namespace": new["metadata"]["namespace"],
        "operation": operation,
        "userInfo": {"username": "deployer", "groups": ["developers", "system:authenticated"]},
        "object": stored(&new, old.is_some()),
        "oldObject": old.map(|old| stored(&old, true)),
        "dryRun": false,
        "options": {"kind": options, "apiVersion": "meta.k8s.io/v1", "fieldManager": "kubectl-client-side-apply"},
    });
    json!({"kind": "AdmissionReview", "apiVersion": "admission.k8s.io/v1", "request": request})
}

pub fn plural(object: &Value) -> String {
    format!("{}s", object["kind"].as_str().unwrap().to_lowercase())
}

/// The manifest as the API server holds it. `running` adds what the controllers have written since.
fn stored(manifest: &Value, running: bool) -> Value {
    let mut object = manifest.clone();
    let is_deployment = object["kind"] == "Deployment";
    let status = if is_deployment {
        default_deployment(&mut object["spec"])
    } else {
        default_hpa(&mut object["spec"])
    };
    object["metadata"]["annotations"]["kubectl.kubernetes.io/last-applied-configuration"] =
        json!(format!("{manifest}\n"));

    let entry = |manager: &str, owned: Value| {
        let version = &manifest["apiVersion"];
        let fields = fields(&owned);
        json!({"manager": manager, "operation": "Update", "apiVersion": version, "time": TIME,
            "fieldsType": "FieldsV1", "fieldsV1": fields})
    };
    let metadata = json!({"annotations": object["metadata"]["annotations"], "labels": object["metadata"]["labels"]});
    let mut managers = vec![entry(
        "kubectl-client-side-apply",
        json!({"metadata": metadata, "spec": object["spec"]}),
    )];
    let mut controller = |subresource: &str, owned: Value| {
        let mut entry = entry("kube-controller-manager", owned);
        entry["subresource"] = json!(subresource);
        managers.push(entry);
    };
    if is_deployment {
        controller("scale", json!({"spec": {"replicas": 3}}));
        object["spec"]["replicas"] = json!(3);
        object["metadata"]["annotations"]["deployment.kubernetes.io/revision"] = json!("1");
    }
    if running {
        controller("status", json!({"status": status}));
        object["status"] = status;
        object["metadata"]["resourceVersion"] = json!("48213");
    }
    let uid = "5f0c2a9e-7b1d-4c3e-9a6f-2d8e4b7c1a30";
    extend(
        &mut object["metadata"],
        json!({"uid": uid, "generation": 2, "creationTimestamp": TIME, "managedFields": managers}),
    );
    object
}

/// Fills in the defaults, and returns a running object's status.
fn default_deployment(spec: &mut Value) -> Value {
    let strategy = json!({"type": "RollingUpdate", "rollingUpdate": {"maxUnavailable": "25%", "maxSurge": "25%"}});
    extend(
        spec,
        json!({"strategy": strategy, "revisionHistoryLimit": 10, "progressDeadlineSeconds": 600}),
    );
    let pod = &mut spec["template"]["spec"];
    extend(
        pod,
        json!({"restartPolicy": "Always", "terminationGracePeriodSeconds": 30, "dnsPolicy": "ClusterFirst"}),
    );
    extend(
        pod,
        json!({"securityContext": {}, "schedulerName": "default-scheduler"}),
    );
    let container = &mut pod["containers"][0];
    extend(
        container,
        json!({"terminationMessagePath": "/dev/termination-log", "terminationMessagePolicy": "File"}),
    );
    container["imagePullPolicy"] = json!("IfNotPresent");
    container["ports"][0]["protocol"] = json!("TCP");
    for probe in ["readinessProbe", "livenessProbe"] {
        extend(
            &mut container[probe],
            json!({"timeoutSeconds": 1, "successThreshold": 1, "failureThreshold": 3}),
        );
        container[probe]["httpGet"]["scheme"] = json!("HTTP");
    }
    let conditions = [
        condition(
            "Available",
            "True",
            "MinimumReplicasAvailable",
            "Deployment has minimum availability.",
        ),
        condition(
            "Progressing",
            "True",
            "NewReplicaSetAvailable",
            "ReplicaSet \"app-7d9f8b6c5\" has successfully progressed.",
        ),
    ];
    json!({"observedGeneration": 2, "replicas": 3, "updatedReplicas": 3, "readyReplicas": 3, "availableReplicas": 3,
        "conditions": conditions})
}

/// Fills in the defaults, and returns a running object's status.
fn default_hpa(spec: &mut Value) -> Value {
    let policy =
        |kind: &str, value: u32| json!({"type": kind, "value": value, "periodSeconds": 15});
    let policies = [policy("Pods", 4), policy("Percent", 100)];
    spec["behavior"]["scaleUp"] =
        json!({"stabilizationWindowSeconds": 0, "selectPolicy": "Max", "policies": policies});
    extend(
        &mut spec["behavior"]["scaleDown"],
        json!({"selectPolicy": "Max", "policies": [policy("Percent", 100)]}),
    );
    let conditions = [
        condition(
            "AbleToScale",
            "True",
            "ReadyForNewScale",
            "recommended size matches current size",
        ),
        condition(
            "ScalingActive",
            "True",
            "ValidMetricFound",
            "the HPA was able to successfully calculate a replica count",
        ),
        condition(
            "ScalingLimited",
            "False",
            "DesiredWithinRange",
            "the desired count is within the acceptable range",
        ),
    ];
    let cpu = json!({"name": "cpu", "current": {"averageValue": "280m", "averageUtilization": 56}});
    json!({"lastScaleTime": TIME, "currentReplicas": 3, "desiredReplicas": 3,
        "currentMetrics": [{"type": "Resource", "resource": cpu}], "conditions": conditions})
}

fn condition(kind: &str, status: &str, reason: &str, message: &str) -> Value {
    json!({"type": kind, "status": status, "lastTransitionTime": TIME, "reason": reason, "message": message})
}

fn extend(object: &mut Value, more: Value) {
    object
        .as_object_mut()
        .unwrap()
        .extend(more.as_object().unwrap().clone());
}

/// The FieldsV1 set that owns all of a value. Lists with no merge key are atomic.
fn fields(value: &Value) -> Value {
    let item = |item: &Value| {
        let key = ["name", "containerPort"]
            .into_iter()
            .find(|key| item.get(key).is_some());
        let key = key.or_else(|| item.get("reason").map(|_| "type"))?;
        let mut owned = json!({".": {}});
        extend(&mut owned, fields(item));
        Some((format!("k:{}", json!({key: item[key]})), owned))
    };
    Value::Object(match value {
        Value::Object(map) => map
            .iter()
            .map(|(name, value)| (format!("f:{name}"), fields(value)))
            .collect(),
        Value::Array(items) => items.iter().filter_map(item).collect(),
        _ => Map::new(),
    })
}
