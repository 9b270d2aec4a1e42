//! A `metrics.k8s.io` server behind the real API server, with samples that the test chooses.

use std::collections::HashMap;
use std::io;
use std::net::SocketAddr;
use std::sync::Arc;

use axum::extract::{Path, RawQuery, State};
use axum::routing::get;
use axum::serve::Listener;
use axum::{Json, Router};
use jiff::Timestamp;
use parking_lot::Mutex;
use reqwest::{Method, Url};
use rustls::ServerConfig;
use rustls::pki_types::PrivateKeyDer;
use serde_json::{Value, json};
use tokio::net::{TcpListener, TcpStream};
use tokio::runtime::{Builder, Runtime};
use tokio_rustls::TlsAcceptor;
use tokio_rustls::server::TlsStream;

use super::cluster::Cluster;
use crate::support::wait::wait_until;

const API_VERSION: &str = "metrics.k8s.io/v1beta1";
const EXTERNAL: &str = "external.metrics.k8s.io/v1beta1";
const CUSTOM: &str = "custom.metrics.k8s.io/v1beta1";
const ROOT: &str = "/apis/metrics.k8s.io/v1beta1";

type Pods = Arc<Mutex<Vec<Value>>>;

/// Stops on drop, and leaves its APIService behind as a crashed metrics server does.
pub struct MetricsApi {
    pods: Pods,
    port: u16,
    _runtime: Runtime,
}

/// The PodMetrics of a pod labelled `app: APP`. A container is its name, CPU and memory.
pub fn pod_metrics(
    namespace: &str,
    name: &str,
    app: &str,
    containers: &[(&str, &str, &str)],
) -> Value {
    let containers = containers
        .iter()
        .map(|(name, cpu, memory)| json!({"name": name, "usage": {"cpu": cpu, "memory": memory}}));
    json!({
        "metadata": {"name": name, "namespace": namespace, "labels": {"app": app}},
        "window": "15s",
        "containers": containers.collect::<Vec<_>>(),
    })
}

impl MetricsApi {
    /// Serves `pods`, and waits until the API server forwards to it. A cluster can have only one.
    pub fn start(cluster: &Cluster, pods: Vec<Value>) -> Self {
        Self::start_with(cluster, pods, Router::new())
    }

    /// Serves `others` too, which hold the values of custom and external metrics.
    pub fn start_with(cluster: &Cluster, pods: Vec<Value>, others: Router) -> Self {
        let pods = Arc::new(Mutex::new(pods));
        let runtime = Builder::new_multi_thread()
            .worker_threads(1)
            .enable_all()
            .build()
            .unwrap();
        let listener = runtime.block_on(TlsListener::bind());
        let port = listener.local_addr().unwrap().port();
        let routes = Router::new()
            .route(ROOT, get(|| resources(API_VERSION)))
            .route(&format!("/apis/{EXTERNAL}"), get(|| resources(EXTERNAL)))
            .route(&format!("/apis/{CUSTOM}"), get(|| resources(CUSTOM)))
            .route(&format!("{ROOT}/pods"), get(list))
            .route(&format!("{ROOT}/namespaces/{{namespace}}/pods"), get(list))
            .with_state(pods.clone())
            .merge(others);
        runtime.spawn(axum::serve(listener, routes).into_future());
        register(cluster, port);
        Self {
            pods,
            port,
            _runtime: runtime,
        }
    }

    /// Makes the external metrics API available too, as KEDA does. By itself it answers only discovery.
    pub fn add_external(&self, cluster: &Cluster) {
        forward(cluster, EXTERNAL, self.port);
    }

    /// The same for the custom metrics API.
    pub fn add_custom(&self, cluster: &Cluster) {
        forward(cluster, CUSTOM, self.port);
    }

    /// Replaces the samples. One without a `timestamp` is served with the time of the request.
    pub fn set(&self, pods: Vec<Value>) {
        *self.pods.lock() = pods;
    }
}

fn register(cluster: &Cluster, port: u16) {
    let service = json!({"metadata": {"name": "metrics"}, "spec": {"type": "ExternalName", "externalName": "localhost"}});
    cluster.create(
        "/api/v1/namespaces",
        &json!({"metadata": {"name": "metrics"}}),
    );
    cluster.create("/api/v1/namespaces/metrics/services", &service);
    forward(cluster, API_VERSION, port);
}

fn forward(cluster: &Cluster, api_version: &str, port: u16) {
    let (group, version) = api_version.split_once('/').unwrap();
    let api_service = json!({
        "metadata": {"name": format!("{version}.{group}")},
        "spec": {
            "group": group,
            "version": version,
            "groupPriorityMinimum": 100,
            "versionPriority": 100,
            "insecureSkipTLSVerify": true,
            "service": {"namespace": "metrics", "name": "metrics", "port": port},
        },
    });
    cluster.create("/apis/apiregistration.k8s.io/v1/apiservices", &api_service);
    wait_until("the metrics API is served", || {
        let (status, answer) = cluster.request(Method::GET, &format!("/apis/{api_version}"), None);
        if status.is_success() {
            Ok(())
        } else {
            Err(format!("{status} {answer}"))
        }
    });
}

async fn resources(api_version: &str) -> Json<Value> {
    let pods = json!({"name": "pods", "singularName": "", "namespaced": true, "kind": "PodMetrics", "verbs": ["list"]});
    Json(
        json!({"apiVersion": "v1", "kind": "APIResourceList", "groupVersion": api_version, "resources": [pods]}),
    )
}

async fn list(
    State(pods): State<Pods>,
    namespace: Option<Path<String>>,
    RawQuery(query): RawQuery,
) -> Json<Value> {
    let url = Url::parse(&format!("https://localhost/?{}", query.unwrap_or_default())).unwrap();
    let query: HashMap<_, _> = url.query_pairs().collect();
    let is_asked_for = |pod: &&Value| {
        namespace
            .as_ref()
            .is_none_or(|Path(namespace)| pod["metadata"]["namespace"] == *namespace)
    };
    let mut items: Vec<_> = pods.lock().iter().filter(is_asked_for).cloned().collect();
    items.retain(|pod| {
        query
            .get("labelSelector")
            .is_none_or(|selector| selects(selector, &pod["metadata"]["labels"]))
    });
    for pod in items.iter_mut().filter(|pod| pod["timestamp"].is_null()) {
        pod["timestamp"] = format!("{:.0}", Timestamp::now()).into();
    }
    Json(
        json!({"apiVersion": API_VERSION, "kind": "PodMetricsList", "metadata": {}, "items": items}),
    )
}

/// Knows only equality, which is all that `matchLabels` needs.
fn selects(selector: &str, labels: &Value) -> bool {
    selector.split_terminator(',').all(|term| {
        let (key, value) = term
            .split_once('=')
            .filter(|(key, _)| !key.ends_with('!'))
            .expect("a selector of equalities");
        labels[key] == value.trim_start_matches('=')
    })
}

struct TlsListener {
    tcp: TcpListener,
    tls: TlsAcceptor,
}

impl TlsListener {
    async fn bind() -> Self {
        let own = rcgen::generate_simple_self_signed(["localhost".to_owned()]).unwrap();
        let key = PrivateKeyDer::Pkcs8(own.signing_key.serialize_der().into());
        #[allow(deprecated, reason = "ring is the only provider in the build")]
        let provider = Arc::new(rustls::crypto::ring::default_provider());
        let config = ServerConfig::builder_with_provider(provider)
            .with_safe_default_protocol_versions()
            .unwrap();
        let config = config
            .with_no_client_auth()
            .with_single_cert(vec![own.cert.der().clone()], key)
            .unwrap();
        Self {
            tcp: TcpListener::bind("127.0.0.1:0").await.unwrap(),
            tls: Arc::new(config).into(),
        }
    }
}

impl Listener for TlsListener {
    type Io = TlsStream<TcpStream>;
    type Addr = SocketAddr;

    async fn accept(&mut self) -> (Self::Io, Self::Addr) {
        loop {
            let (stream, peer) = Listener::accept(&mut self.tcp).await;
            if let Ok(stream) = self.tls.accept(stream).await {
                return (stream, peer);
            }
        }
    }

    fn local_addr(&self) -> io::Result<SocketAddr> {
        self.tcp.local_addr()
    }
}
