//! Gathers a bundle from a cluster.
//!
//! What cannot be fetched becomes a gap and no error, because a diagnosis is most needed when something is broken.

use k8s_openapi::api::core::v1::{Event, Pod};
use kube::api::ListParams;
use kube::core::{ApiResource, DynamicObject, GroupVersionKind, Request, Selector};
use kube::{Client, Resource};

use super::bundle::{Bundle, OTHER_NAMESPACES};
use super::fetch_metrics::{self, MetricRequest};
use crate::cluster::connection::is_status;
use crate::cluster::list::{each_page, pages};
use crate::document::{Data, Value};
use crate::index::View;
use crate::model::autoscaler::Autoscaler;
use crate::model::kinds::{self, Kind};
use crate::model::object::Typed;
use crate::rules::scaling_limit::EVENT_REASON;

const ALL_NAMESPACES: &str = "";

pub struct Fetcher<'a> {
    client: &'a Client,
    pub bundle: Bundle,
}

impl<'a> Fetcher<'a> {
    pub fn new(client: &'a Client) -> Fetcher<'a> {
        Fetcher {
            client,
            bundle: Bundle::default(),
        }
    }

    /// Adds the HPAs and ScaledObjects of `namespace`, or of all if it is empty. Fails only for the HPAs.
    pub async fn add_autoscalers(&mut self, namespace: &str) -> kube::Result<()> {
        self.add_kind(&kinds::HPA, namespace).await?;
        self.add_kind_or_gap(&kinds::SCALED_OBJECT, namespace).await;
        Ok(())
    }

    /// Adds the budgets, and the objects of the `needed` kinds that the rules read for an autoscaler in `namespace`.
    pub async fn add_objects(&mut self, needed: &[&'static Kind], namespace: &str) {
        let before = self.bundle.documents.len();
        self.add_kind_or_gap(&kinds::BUDGET, ALL_NAMESPACES).await;
        let has_budgets = self.bundle.documents.len() > before;

        for &kind in needed {
            if *kind == kinds::BUDGET {
                continue;
            }
            // A budget's total takes in its consumers in every namespace.
            if has_budgets {
                let Err(error) = self.add_kind(kind, ALL_NAMESPACES).await else {
                    continue;
                };
                if kind.namespaced && kinds::spending().contains(&kind) {
                    let what = format!("{} objects of other namespaces", kind.name);
                    self.add_gap(OTHER_NAMESPACES, &what, &error);
                    if !is_status(&error, 403) {
                        self.bundle.add_status(OTHER_NAMESPACES, "InternalError");
                    }
                }
            }
            self.add_kind_or_gap(kind, namespace).await;
        }
    }

    /// Adds the pods, their samples, the events of the HPA and its ScaledObject, those of a budget's cuts, and its custom and external metrics.
    pub async fn add_activity(&mut self, view: &View<'_>, hpa: Typed<'_, Autoscaler>) {
        let id = hpa.id();
        let target = view.scale_target(&hpa.target);
        let pod_selector = target
            .selector()
            .map(|(_, selector)| Selector::from(selector));

        if let Some(selector) = &pod_selector {
            let params = ListParams::default().labels_from(selector);
            for resource in [ApiResource::erase::<Pod>(&()), pod_metrics()] {
                self.add_resource(&resource, &id.namespace, &params).await;
            }
        }

        let events = ApiResource::erase::<Event>(&());
        let owner = view.generator(hpa).map(|owner| &owner.id().name);
        let names = [&id.name]
            .into_iter()
            .chain(owner.filter(|name| **name != id.name));
        let own = names.map(|name| format!("involvedObject.name={name},reason!={EVENT_REASON}"));
        for fields in own.chain([format!("reason={EVENT_REASON}")]) {
            if !self.bundle.is_forbidden(&events.kind) {
                let params = ListParams::default().fields(&fields);
                self.add_resource(&events, &id.namespace, &params).await;
            }
        }

        let pod_selector = pod_selector.unwrap_or_default();
        for request in fetch_metrics::requests(hpa, self.bundle.document(id), &pod_selector) {
            self.add_metric_or_gap(&request).await;
        }
    }

    async fn add_kind(&mut self, kind: &'static Kind, namespace: &str) -> kube::Result<()> {
        let api_version = kind.api_version();
        let documents = &mut self.bundle.documents;
        pages(self.client, kind, namespace, ListParams::default(), |raw| {
            documents.push(with_type(raw.document, &api_version, kind.name));
        })
        .await
    }

    async fn add_kind_or_gap(&mut self, kind: &'static Kind, namespace: &str) {
        if let Err(error) = self.add_kind(kind, namespace).await {
            self.add_gap(kind.name, &format!("{} objects", kind.name), &error);
        }
    }

    /// For the kinds that no rule reads, and that the table of kinds therefore lacks.
    async fn add_resource(&mut self, resource: &ApiResource, namespace: &str, params: &ListParams) {
        let endpoint = &Request::new(DynamicObject::url_path(resource, Some(namespace)));
        let client = self.client;
        let fetch = |params| async move {
            let request = endpoint.list(&params).map_err(kube::Error::BuildRequest)?;
            client.request(request).await
        };
        let documents = &mut self.bundle.documents;
        let add = |item| documents.push(with_type(item, &resource.api_version, &resource.kind));
        // An API that is not installed has no objects.
        if let Err(error) = each_page(params.clone().limit(kinds::PAGE), fetch, add).await
            && !is_status(&error, 404)
        {
            let what = format!("{} objects", resource.kind);
            self.add_gap(&resource.kind, &what, &error);
        }
    }

    async fn add_metric_or_gap(&mut self, request: &MetricRequest) {
        match request.send(self.client).await {
            Ok(values) => self.bundle.documents.extend(values),
            Err(error) => self.add_gap(request.metric(), &request.path.join("/"), &error),
        }
    }

    /// `name` is that of the kind or the metric.
    fn add_gap(&mut self, name: &str, what: &str, error: &kube::Error) {
        if is_status(error, 403) {
            return self.bundle.add_status(name, "Forbidden");
        }
        let why = match error {
            kube::Error::Api(status) => status.message.trim().to_owned(),
            other => other.to_string(),
        };
        self.bundle
            .gaps
            .push(format!("{what} could not be read: {why}"));
    }
}

/// k8s-openapi has no types for metrics.k8s.io.
fn pod_metrics() -> ApiResource {
    let kind = GroupVersionKind::gvk("metrics.k8s.io", "v1beta1", "PodMetrics");
    ApiResource::from_gvk_with_plural(&kind, "pods")
}

/// Puts `apiVersion` and `kind` first. The API server leaves them out of the items of most lists.
fn with_type(mut item: Value, api_version: &str, kind: &str) -> Value {
    if let Data::Map(entries) = &mut item.data {
        entries.retain(|(key, _)| key != "apiVersion" && key != "kind");
        entries.insert(
            0,
            ("apiVersion".into(), Data::Text(api_version.into()).into()),
        );
        entries.insert(1, ("kind".into(), Data::Text(kind.into()).into()));
    }
    item
}
