//! Reads an object's metadata, and hands the rest to the decoder that the table of kinds names.

use super::common::{Provenance, has_condition, reference};
use super::{
    budget, ecosystem, env, hpa, keda, metric_sources, namespace, referenced, release, scheduling,
    usage, workload,
};
use crate::document::{Read, Value};
use crate::model::declarations::Declarations;
use crate::model::id::{Id, group_of};
use crate::model::ignored_in_eq::IgnoredInEq;
use crate::model::kinds::{self, Decoder, Kind};
use crate::model::object::{Meta, MetricsApi, Object, Spec};
use crate::model::selector::Labels;
use crate::model::unknown::Unknown;

/// Decodes a document that names its own kind. `None` if it is no object that scaleguard reads.
pub fn object<'a>(
    root: &'a Value,
    namespace: &str,
    provenance: Provenance,
) -> Read<'a, Option<Object>> {
    let Some(kind) = root.get("kind").as_str() else {
        return Ok(None);
    };
    if let Some(api_version) = root.get("apiVersion").as_str() {
        return object_of(api_version, kind, root, namespace, provenance);
    }
    if kinds::named(kind).is_some() && root.get("metadata").is_map() {
        return Err(root
            .get("kind")
            .mismatch(format!("is {kind}, but the object has no apiVersion")));
    }
    Ok(None)
}

/// Decodes an item of an API server's list, which omits the kind.
pub fn listed<'a>(kind: &Kind, root: &'a Value) -> Read<'a, Option<Object>> {
    object_of(
        &kind.api_version(),
        kind.name,
        root,
        "",
        Provenance::Cluster,
    )
}

fn object_of<'a>(
    api_version: &str,
    kind: &str,
    root: &'a Value,
    namespace: &str,
    provenance: Provenance,
) -> Read<'a, Option<Object>> {
    let metadata = root.get("metadata");
    let mut id = Id::new(
        group_of(api_version),
        kind,
        "",
        &metadata.get("name").to_text(),
    );
    let known = kinds::of(&id);
    if known.is_none() && kinds::is_built_in(&id.group) {
        // The API server would refuse a Deployment in `extensions`, so that must not pass unseen.
        let Some(meant) = kinds::named(kind) else {
            return Ok(None);
        };
        let problem = format!(
            "is {api_version}, where Kubernetes serves no {kind}: use {}",
            meant.api_version()
        );
        return Err(root.get("apiVersion").mismatch(problem));
    }
    // Whatever is wrong with one of these has no bearing on autoscaling, and so is no error.
    if let Some(kind) = known.filter(|kind| kind.is_only_referenced()) {
        return Ok(referenced_object(
            kind,
            root,
            id,
            api_version,
            namespace,
            provenance,
        ));
    }
    if !is_of_interest(known, metadata.get("name").as_str()) {
        return Ok(None);
    }

    let name = metadata
        .map()?
        .get("name")
        .text()?
        .or(metadata.get("generateName").text()?);
    id.name = name.unwrap_or_default().into();
    if id.name.is_empty() {
        return Err(root.mismatch(format!("the {kind} has no metadata.name")));
    }
    if known.is_none_or(|kind| kind.namespaced) {
        let written = metadata.get("namespace").text()?.unwrap_or_default();
        id.namespace = if written.is_empty() {
            namespace
        } else {
            written
        }
        .into();
    }

    let spec = match known {
        Some(kind) => spec_of(kind, api_version, root, &id, provenance)?,
        // Karpenter has renamed its kinds several times.
        None if id.group == kinds::NODE_POOL.group => Some(Spec::NodeAutoscaler),
        None => Some(workload::decode_unknown_kind(root, &id)),
    };
    let Some(spec) = spec else { return Ok(None) };
    let mut meta = meta(metadata, id, api_version)?;
    if provenance == Provenance::Cluster {
        meta.helm = release::membership(root, &spec);
    }
    let mut object = Object { meta, spec };
    if object.is_scalable() || object.defines_scaling() {
        let mut labels = Labels::read(metadata.get("labels"));
        labels.0.sort();
        object.meta.labels = Some(Box::new(labels));
    }
    Ok(Some(object))
}

/// `None` if it has no name. Our annotations on it declare nothing.
fn referenced_object(
    kind: &Kind,
    root: &Value,
    mut id: Id,
    api_version: &str,
    namespace: &str,
    provenance: Provenance,
) -> Option<Object> {
    let metadata = root.get("metadata");
    metadata.get("name").as_str()?;
    if kind.namespaced {
        let own = metadata
            .get("namespace")
            .as_str()
            .filter(|own| !own.is_empty());
        id.namespace = own.unwrap_or(namespace).into();
    }
    let spec = spec_of(kind, api_version, root, &id, provenance).ok()??;
    let meta = Meta {
        id,
        api_version: api_version.into(),
        helm: release::membership(root, &spec).filter(|_| provenance == Provenance::Cluster),
        uid: IgnoredInEq(metadata.get("uid").to_text()),
        declared: Declarations::default().shared(),
        ..Meta::default()
    };
    Some(Object { meta, spec })
}

/// Of some kinds only a few names matter. Other projects' objects need a name to be objects at all.
fn is_of_interest(kind: Option<&Kind>, name: Option<&str>) -> bool {
    match kind {
        Some(&kinds::API_SERVICE) => name.is_some_and(|name| name.ends_with(".metrics.k8s.io")),
        Some(_) => true,
        None => name.is_some(),
    }
}

/// `None` for an object that tells nothing, such as a VPA that names no target.
fn spec_of<'a>(
    kind: &Kind,
    api_version: &str,
    root: &'a Value,
    id: &Id,
    provenance: Provenance,
) -> Read<'a, Option<Spec>> {
    let spec = match kind.decoder {
        Decoder::Hpa => Spec::Autoscaler(Box::new(hpa::decode(root, api_version, id, provenance)?)),
        Decoder::ScaledObject => Spec::Autoscaler(Box::new(keda::decode(root, id, provenance)?)),
        Decoder::HttpScaler => Spec::HttpScaler(Box::new(keda::decode_http(root, id))),
        Decoder::Workload => {
            Spec::Workload(Box::new(workload::decode(root, kind, id, provenance)?))
        }
        Decoder::LimitRange => Spec::LimitRange(Box::new(namespace::limit_range(root)?)),
        Decoder::Namespace => Spec::Namespace(Box::new(namespace::namespace(root, id))),
        Decoder::Budget => Spec::Budget(Box::new(budget::decode(root, provenance)?)),
        Decoder::Usage => Spec::Usage(Box::new(usage::decode(root, id, provenance)?)),
        Decoder::Vpa => return Ok(ecosystem::vpa(root, id)?.map(Box::new).map(Spec::Vpa)),
        Decoder::Canary => return Ok(ecosystem::canary(root, id)?.map(Box::new).map(Spec::Canary)),
        Decoder::Quota => Spec::Quota(Box::new(namespace::quota(root)?)),
        Decoder::DisruptionBudget => {
            Spec::DisruptionBudget(Box::new(namespace::disruption(root, api_version)?))
        }
        Decoder::Node => Spec::Node(Box::new(scheduling::node(root)?)),
        Decoder::MetricsApi => Spec::MetricsApi(MetricsApi {
            available: has_condition(root, "Available"),
            service: ["namespace", "name"]
                .map(|key| root.at(&["spec", "service", key]).to_text())
                .join("/")
                .into(),
        }),
        Decoder::NodeAutoscaler => Spec::NodeAutoscaler,
        Decoder::ConfigMap => Spec::ConfigMap(Box::new(env::config_map(root))),
        Decoder::Service => Spec::Service(Box::new(referenced::service(root))),
        Decoder::VolumeClaim => return Ok(referenced::volume_claim(root).map(Spec::VolumeClaim)),
        Decoder::KafkaTopic => Spec::KafkaTopic(Box::new(referenced::kafka_topic(root, id))),
        Decoder::Authentication => Spec::Authentication(Box::new(referenced::authentication(root))),
        Decoder::DatadogMetric => {
            Spec::DatadogMetric(Box::new(metric_sources::datadog_metric(root)))
        }
        Decoder::Other => return Ok(None),
    };
    Ok(Some(spec))
}

fn meta<'a>(metadata: &'a Value, id: Id, api_version: &str) -> Read<'a, Meta> {
    let owners = metadata.get("ownerReferences").items();
    let controller = owners
        .iter()
        .find(|owner| owner.get("controller").is_true());
    Ok(Meta {
        owner: controller.map(|owner| Box::new(reference(owner, &id.namespace))),
        id,
        api_version: api_version.into(),
        deleting: !metadata.get("deletionTimestamp").is_null(),
        declared: Declarations::read(metadata.get("annotations").map()?).shared(),
        has_annotations: IgnoredInEq(metadata.get("annotations").is_map()),
        labels: None,
        helm: None,
        origin: IgnoredInEq(None),
        unknown: Unknown::default(),
        uid: IgnoredInEq(metadata.get("uid").to_text()),
    })
}
