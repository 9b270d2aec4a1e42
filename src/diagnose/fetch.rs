//! Gathers a bundle from a cluster.

use kube::Client;
use kube::api::ListParams;

use super::bundle::{Bundle, READ_FOR};
use crate::cluster::list::pages;
use crate::document::{Data, Value};
use crate::model::autoscaler::Source;
use crate::model::id::{self, Id};
use crate::model::kinds::{Decoder, Kind, Watched};
use crate::model::raw::RawObject;
use crate::model::selector::{Operator, Selector};

const POD: Kind = Kind {
    group: "",
    version: "v1",
    name: "Pod",
    plural: "pods",
    namespaced: true,
    decoder: Decoder::Workload,
    watched: Watched::Never,
};
const POD_METRICS: Kind = Kind {
    group: "metrics.k8s.io",
    version: "v1beta1",
    name: "PodMetrics",
    plural: "pods",
    namespaced: true,
    decoder: Decoder::Workload,
    watched: Watched::Never,
};
const EVENT: Kind = Kind {
    group: "",
    version: "v1",
    name: "Event",
    plural: "events",
    namespaced: true,
    decoder: Decoder::Workload,
    watched: Watched::Never,
};

/// Adds the objects of `kind`, and gives them the type fields that a list's items lack.
pub async fn add(
    client: &Client,
    kind: &'static Kind,
    namespace: &str,
    params: ListParams,
    bundle: &mut Bundle,
) -> kube::Result<()> {
    let each = |mut raw: RawObject| {
        if let Data::Map(entries) = &mut raw.node.value {
            entries.retain(|(key, _)| key != "apiVersion" && key != "kind");
            entries.splice(
                ..0,
                [
                    ("apiVersion", kind.api_version()),
                    ("kind", kind.name.into()),
                ]
                .map(|(key, text)| (key.into(), Data::Text(text.into()).into())),
            );
        }
        bundle.documents.push(raw.node);
    };
    pages(client, kind, namespace, params, each).await
}

/// What cannot be read becomes a gap: a diagnosis is most needed when something is broken.
pub async fn try_add(
    client: &Client,
    kind: &'static Kind,
    namespace: &str,
    params: ListParams,
    bundle: &mut Bundle,
) {
    if let Err(error) = add(client, kind, namespace, params, bundle).await {
        bundle.gaps.push(format!(
            "{} objects could not be read: {}",
            kind.name,
            brief(&error)
        ));
    }
}

fn brief(error: &kube::Error) -> String {
    if let kube::Error::Api(status) = error {
        status.message.trim().into()
    } else {
        error.to_string()
    }
}

fn label_selector(selector: &Selector) -> String {
    let expressions = selector
        .expressions
        .iter()
        .map(|requirement| match requirement.operator {
            Operator::In => format!("{} in ({})", requirement.key, requirement.values.join(",")),
            Operator::NotIn => format!(
                "{} notin ({})",
                requirement.key,
                requirement.values.join(",")
            ),
            Operator::DoesNotExist => format!("!{}", requirement.key),
            _ => requirement.key.to_string(),
        });
    selector
        .labels
        .0
        .iter()
        .map(|(key, value)| format!("{key}={value}"))
        .chain(expressions)
        .collect::<Vec<_>>()
        .join(",")
}

/// Adds the pods, their samples, the HPA's events, and its custom and external metrics.
pub async fn add_runtime(
    client: &Client,
    hpa: &Id,
    sources: &[Source],
    selector: Option<&Selector>,
    bundle: &mut Bundle,
) {
    let (namespace, pods) = (hpa.namespace.as_str(), selector.map(label_selector));
    for (kind, labels) in [&POD, &POD_METRICS]
        .into_iter()
        .filter_map(|kind| Some((kind, pods.as_ref()?)))
    {
        try_add(
            client,
            kind,
            namespace,
            ListParams::default().labels(labels),
            bundle,
        )
        .await;
    }
    try_add(
        client,
        &EVENT,
        namespace,
        ListParams::default().fields(&format!("involvedObject.name={}", hpa.name)),
        bundle,
    )
    .await;
    let written = bundle
        .document(hpa)
        .at(&["spec", "metrics"])
        .items()
        .to_vec();
    for (position, (source, metric)) in sources.iter().zip(&written).enumerate() {
        let own = |block: &str| {
            Selector::read(metric.at(&[block, "metric", "selector"]))
                .map(|selector| label_selector(&selector))
                .unwrap_or_default()
        };
        let custom = |rest: &[&str]| {
            [
                &["custom.metrics.k8s.io", "v1beta1", "namespaces", namespace],
                rest,
            ]
            .concat()
            .into_iter()
            .map(String::from)
            .collect::<Vec<_>>()
        };
        let (path, labels, metric_labels) = match source {
            Source::Pods { name } => (
                custom(&["pods", "*", name]),
                pods.clone().unwrap_or_default(),
                own("pods"),
            ),
            Source::Object { name } => (
                custom(&[
                    &resource_of(metric.at(&["object", "describedObject"])),
                    &metric.at(&["object", "describedObject", "name"]).to_text(),
                    name,
                ]),
                String::new(),
                own("object"),
            ),
            Source::External { name } => (
                [
                    "external.metrics.k8s.io",
                    "v1beta1",
                    "namespaces",
                    namespace,
                    name,
                ]
                .map(String::from)
                .into(),
                own("external"),
                String::new(),
            ),
            _ => continue,
        };
        match values(
            client,
            &path,
            [
                ("labelSelector", labels),
                ("metricLabelSelector", metric_labels),
            ],
        )
        .await
        {
            Ok(list) => bundle.documents.extend(
                list.get("items")
                    .items()
                    .iter()
                    .map(|item| marked(item.clone(), position)),
            ),
            Err(error) => bundle
                .gaps
                .push(format!("{} could not be read: {error:#}", path.join("/"))),
        }
    }
}

fn marked(mut item: Value, position: usize) -> Value {
    if let Data::Map(entries) = &mut item.value {
        entries.push((READ_FOR.into(), Data::Int(position as i64).into()));
    }
    item
}

/// `ingresses.networking.k8s.io` for an Ingress. This guesses the plural, as is right for nearly every kind.
fn resource_of(reference: &Value) -> String {
    let (kind, version) = (
        reference.get("kind").to_text(),
        reference.get("apiVersion").to_text(),
    );
    let group = id::group_of(&version);
    let plural =
        kube::core::ApiResource::from_gvk(&kube::core::GroupVersionKind::gvk(group, "", &kind))
            .plural;
    if group.is_empty() {
        plural
    } else {
        format!("{plural}.{group}")
    }
}

async fn values(
    client: &Client,
    path: &[String],
    query: [(&str, String); 2],
) -> anyhow::Result<Value> {
    // Only to escape the path and the query; the client supplies the host.
    let mut url = reqwest::Url::parse("https://localhost/apis")?;
    url.path_segments_mut()
        .map_err(|()| anyhow::anyhow!("no path"))?
        .extend(path);
    url.query_pairs_mut()
        .extend_pairs(query.iter().filter(|(_, value)| !value.is_empty()));
    let request = axum::http::Request::get(format!(
        "{}?{}",
        url.path(),
        url.query().unwrap_or_default()
    ))
    .body(Vec::new())?;
    client
        .request(request)
        .await
        .map_err(|error| anyhow::anyhow!(brief(&error)))
}
