//! Asks the custom and external metrics APIs for the values that an HPA reads.

use kube::Client;
use kube::core::{ApiResource, GroupVersionKind, Selector};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use super::bundle::METRIC_POSITION;
use crate::document::{Data, Value};
use crate::model::autoscaler::{Autoscaler, Source};
use crate::model::object::Typed;
use crate::model::{id, selector};

const CUSTOM: &str = "custom.metrics.k8s.io";
const EXTERNAL: &str = "external.metrics.k8s.io";

/// What is escaped in a path segment or a query value. `*` stands for all pods.
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'-')
    .remove(b'.')
    .remove(b'_')
    .remove(b'~')
    .remove(b'*');

pub struct MetricRequest {
    /// The metric's position in `spec.metrics`.
    position: usize,
    /// The segments below `/apis`, not yet escaped.
    pub path: Vec<String>,
    label_selector: Selector,
    metric_label_selector: Selector,
}

/// One for each Pods, Object and External metric. The model keeps no metric selectors, so those come from `document`.
pub fn requests(
    hpa: Typed<Autoscaler>,
    document: &Value,
    pod_selector: &Selector,
) -> Vec<MetricRequest> {
    let namespace = hpa.id().namespace.as_str();
    let path = |group: &str, rest: &[&str]| -> Vec<String> {
        let start = [group, "v1beta1", "namespaces", namespace];
        start
            .iter()
            .chain(rest)
            .map(|segment| segment.to_string())
            .collect()
    };
    let written = document.at(&["spec", "metrics"]).items();

    let mut requests = Vec::new();
    for (position, (metric, written)) in hpa.metrics.iter().zip(written).enumerate() {
        requests.push(match &metric.source {
            Source::Pods { name } => MetricRequest {
                position,
                path: path(CUSTOM, &["pods", "*", name]),
                label_selector: pod_selector.clone(),
                metric_label_selector: metric_selector(written.get("pods")),
            },
            Source::Object { name } => {
                let object = written.at(&["object", "describedObject"]);
                MetricRequest {
                    position,
                    path: path(
                        CUSTOM,
                        &[&resource_of(object), &object.get("name").to_text(), name],
                    ),
                    label_selector: Selector::default(),
                    metric_label_selector: metric_selector(written.get("object")),
                }
            }
            Source::External { name } => MetricRequest {
                position,
                path: path(EXTERNAL, &[name]),
                label_selector: metric_selector(written.get("external")),
                metric_label_selector: Selector::default(),
            },
            Source::Resource { .. } | Source::Trigger { .. } => continue,
        });
    }
    requests
}

fn metric_selector(source: &Value) -> Selector {
    let selector = selector::Selector::read(source.at(&["metric", "selector"])).unwrap_or_default();
    Selector::from(&selector)
}

/// `ingresses.networking.k8s.io` for an Ingress. This guesses the plural, as is right for nearly every kind.
fn resource_of(reference: &Value) -> String {
    let kind = reference.get("kind").to_text();
    let api_version = reference.get("apiVersion").to_text();
    let group = id::group_of(&api_version);
    let plural = ApiResource::from_gvk(&GroupVersionKind::gvk(group, "", &kind)).plural;
    if group.is_empty() {
        plural
    } else {
        format!("{plural}.{group}")
    }
}

impl MetricRequest {
    pub fn metric(&self) -> &str {
        self.path.last().map_or("", String::as_str)
    }

    /// The metric's values, each marked with the metric's position.
    pub async fn send(&self, client: &Client) -> kube::Result<Vec<Value>> {
        let request = axum::http::Request::get(self.uri())
            .body(Vec::new())
            .map_err(kube::Error::HttpError)?;
        let list: Value = client.request(request).await?;
        let mut items = list.get("items").items().to_vec();
        for item in &mut items {
            if let Data::Map(entries) = &mut item.data {
                entries.push((
                    METRIC_POSITION.into(),
                    Data::Int(self.position as i64).into(),
                ));
            }
        }
        Ok(items)
    }

    fn uri(&self) -> String {
        let mut uri = String::from("/apis");
        for segment in &self.path {
            uri += &format!("/{}", utf8_percent_encode(segment, ESCAPED));
        }
        let selectors = [
            ("labelSelector", &self.label_selector),
            ("metricLabelSelector", &self.metric_label_selector),
        ];
        let mut separator = '?';
        for (key, selector) in selectors {
            if !selector.selects_all() {
                let value = selector.to_string();
                uri += &format!("{separator}{key}={}", utf8_percent_encode(&value, ESCAPED));
                separator = '&';
            }
        }
        uri
    }
}

#[cfg(test)]
mod tests {
    use kube::core::Expression;

    use super::*;

    #[test]
    fn the_path_and_the_selectors_are_escaped() {
        let request = MetricRequest {
            position: 0,
            path: ["pods", "*", "a/b|c d?"].map(String::from).into(),
            label_selector: Expression::Equal("app".into(), "api".into()).into(),
            metric_label_selector: Expression::In("verb".into(), ["GET".into()].into()).into(),
        };
        assert_eq!(
            request.uri(),
            "/apis/pods/*/a%2Fb%7Cc%20d%3F?labelSelector=app%3Dapi&metricLabelSelector=verb%20in%20%28GET%29"
        );
    }
}
