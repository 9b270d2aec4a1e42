//! `kubectl apply -k manifests`, with two local processes for its pods. They run under its ServiceAccount and RBAC.

use std::io::{self, Read};
use std::net::SocketAddr;
use std::ops::DerefMut;
use std::sync::{Arc, Barrier, OnceLock};
use std::{fs, thread};

use flate2::Compression;
use flate2::read::{GzDecoder, GzEncoder};
use k8s_openapi::ByteString;
use parking_lot::{Mutex, MutexGuard};
use reqwest::{Method, StatusCode};
use serde_json::{Value, json};

use super::cluster::{Cluster, HTTP_SCALED_OBJECT, ROLLOUT, SCALED_OBJECT, VPA};
use super::metrics_api::MetricsApi;
use super::relay::Relay;
use super::serial::run_alone;
use crate::support::binary::scaleguard;
use crate::support::certificates::client_trusting;
use crate::support::helm::{Helm, first, pod};
use crate::support::json::{items, text};
use crate::support::objects::{Vary, deployment};
use crate::support::process::Scratch;
use crate::support::reload::{SHORT_WINDOW, hpa_with_window, mount, policy};
use crate::support::server::Server;
use crate::support::tools::tool;
use crate::support::wait::{wait_for, wait_until};

pub const CONFIGURATION: &str =
    "/apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations/scaleguard";
pub const JOURNAL: &str = "scaleguard.dev/journal-4";
const ROUTE: &str = "replica";

/// The object, labelled so that only this replica reviews it. Without the label it goes through the Service.
pub fn via(replica: usize, object: &Value) -> Value {
    object.with(
        &format!("/metadata/labels/{ROUTE}"),
        (replica % 2).to_string(),
    )
}

/// The object, labelled so that no replica reviews it.
pub fn unreviewed(object: &Value) -> Value {
    object.with(&format!("/metadata/labels/{ROUTE}"), "none")
}

/// The control plane, and what the manifests put into it.
pub struct Installed {
    pub cluster: Cluster,
    webhooks: Vec<Value>,
    secret: String,
    lease: String,
    pub metrics: MetricsApi,
}

impl Installed {
    /// The first test installs it, and the others find it as that one left it.
    fn lock() -> Option<MutexGuard<'static, Self>> {
        static INSTALLED: OnceLock<Mutex<Installed>> = OnceLock::new();
        run_alone();
        for name in ["etcd", "kube-apiserver", "kubectl"] {
            tool(name)?;
        }
        let apply = || Self::apply(Cluster::start().expect("the programs were just found"));
        Some(INSTALLED.get_or_init(|| Mutex::new(apply())).lock())
    }

    fn apply(cluster: Cluster) -> Self {
        for kind in [SCALED_OBJECT, HTTP_SCALED_OBJECT, ROLLOUT, VPA] {
            cluster.register(&kind);
        }
        cluster
            .kubectl
            .run(&[
                "apply",
                "-k",
                concat!(env!("CARGO_MANIFEST_DIR"), "/manifests"),
            ])
            .assert_success();
        cluster.wait_until_served("downstreambudgets.scaleguard.dev");
        let metrics = MetricsApi::start(&cluster, Vec::new());
        metrics.add_external(&cluster);
        let get = |path| cluster.request(Method::GET, path, None).1;
        let deployments = get("/apis/apps/v1/namespaces/scaleguard/deployments");
        let args =
            items(&deployments["items"][0]["spec"]["template"]["spec"]["containers"][0]["args"]);
        let flag = |name| {
            args.iter()
                .flat_map(|arg| text(arg).split('='))
                .skip_while(|word| *word != name)
                .nth(1)
                .unwrap()
        };
        let secret = flag("--tls-secret").to_owned();
        let lease = flag("--lease").to_owned();
        Self {
            webhooks: items(&get(CONFIGURATION)["webhooks"]).to_vec(),
            secret,
            lease,
            cluster,
            metrics,
        }
    }
}

pub struct Installation {
    pub replicas: Vec<Server>,
    /// Alternates new connections between the replicas that are ready.
    pub service: Relay,
    /// The replicas' way to the API server.
    pub network: Relay,
    /// Each replica's address and readiness URL.
    endpoints: Arc<Mutex<Vec<(SocketAddr, String)>>>,
    args: &'static [&'static str],
    folder: Scratch,
    pub installed: Box<dyn DerefMut<Target = Installed> + Sync>,
}

fn address(url: &str) -> SocketAddr {
    url.trim_start_matches("https://").parse().unwrap()
}

impl Installation {
    /// Starts two enforcing replicas with these further arguments, on an empty Secret and Lease. `None` is a skip.
    /// The objects of earlier tests remain, so each test keeps to its own namespaces.
    pub fn start(args: &'static [&'static str]) -> Option<Self> {
        Self::start_under(&policy(60), args)
    }

    pub fn start_under(policy: &str, args: &'static [&'static str]) -> Option<Self> {
        Some(Self::start_on(Box::new(Installed::lock()?), policy, args))
    }

    /// For a test that changes the control plane itself.
    pub fn start_on_its_own_cluster(api_server_flags: &[&str]) -> Option<Self> {
        let installed = Box::new(Installed::apply(Cluster::start_with(api_server_flags)?));
        Some(Self::start_on(Box::new(installed), &policy(60), &[]))
    }

    /// With what the chart value `webhook.limitScaling` adds. A Scale has no labels, so the length of its name picks the replica.
    pub fn start_limiting_scaling() -> Option<Self> {
        let rendered = Helm::find()?.render(&json!({"webhook": {"limitScaling": true}}));
        let installed = Box::new(Installed::apply(Cluster::start()?));
        installed
            .cluster
            .kubectl
            .send(&["apply"], first(&rendered, "ClusterRole"))
            .assert_success();
        const FLAG: &str = "--mutating-webhook-config=scaleguard";
        assert!(items(&pod(&rendered)["containers"][0]["args"]).contains(&FLAG.into()));
        let this = Self::start_on(Box::new(installed), &policy(60), &[FLAG]);

        let configuration = first(&rendered, "MutatingWebhookConfiguration");
        let shipped = &configuration["webhooks"][0];
        let route = |(index, replica): (usize, &Server)| {
            let url = format!(
                "{}{}",
                replica.url,
                text(&shipped["clientConfig"]["service"]["path"])
            );
            let is_its_own = json!({"name": "replica", "expression": format!("size(request.name) % 2 == {index}")});
            shipped
                .with(
                    "/name",
                    format!("replica-{index}.{}", text(&shipped["name"])),
                )
                .with("/clientConfig", json!({"url": url}))
                .with("/matchConditions/-", is_its_own)
        };
        let routed = configuration.with(
            "/webhooks",
            Vec::from_iter(this.replicas.iter().enumerate().map(route)),
        );
        this.store(&routed);
        // Only the replicas set its caBundle.
        let probe = deployment("default", "probe");
        this.store(&probe);
        wait_for("the API server calls the mutating webhook", 1, || {
            // The controllers' writes go to no other webhook.
            let ask = || {
                _ = this.cluster().kubectl.run(&[
                    "scale",
                    "deployment/probe",
                    "--replicas=2",
                    "--dry-run=server",
                    "--as=system:kube-controller-manager",
                    "--as-group=system:masters",
                ])
            };
            this.growth("reviews_total", ask)[1]
        });
        this.delete(&probe);
        Some(this)
    }

    fn start_on(
        installed: Box<dyn DerefMut<Target = Installed> + Sync>,
        policy: &str,
        args: &'static [&'static str],
    ) -> Self {
        let folder = Scratch::create();
        let admin: Value = fs::read_to_string(installed.cluster.kubeconfig())
            .unwrap()
            .parse()
            .unwrap();
        let api_server = address(text(&admin["clusters"][0]["cluster"]["server"]));
        let network = Relay::start(move || Some(api_server));
        let token = installed
            .cluster
            .kubectl
            .run(&["create", "token", "scaleguard", "--namespace=scaleguard"])
            .assert_success();
        let kubeconfig = admin.with("/users/0/user/token", token.stdout.trim());
        let kubeconfig = kubeconfig.with(
            "/clusters/0/cluster/server",
            format!("https://{}", network.address),
        );
        fs::write(folder.path().join("kubeconfig"), kubeconfig.to_string()).unwrap();

        let endpoints = Arc::new(Mutex::new(Vec::<(SocketAddr, String)>::new()));
        let listed = endpoints.clone();
        let prober =
            client_trusting(&fs::read(installed.cluster.kubectl.home.join("ca.crt")).unwrap());
        let service = Relay::start(move || {
            let mut listed = listed.lock();
            let is_ready = |url: &str| {
                prober
                    .get(url)
                    .send()
                    .is_ok_and(|response| response.status().is_success())
            };
            let chosen = listed.iter().position(|(_, url)| is_ready(url))?;
            listed.rotate_left(chosen + 1);
            listed.last().map(|(address, _)| *address)
        });

        let mut this = Self {
            replicas: Vec::new(),
            service,
            network,
            endpoints,
            args,
            folder,
            installed,
        };
        let [lease, ..] = this.own_objects();
        this.patch(&lease, &json!({"spec": {"holderIdentity": null}}));
        this.patch(&this.secret_path(), &json!({"data": null}));
        this.mount_policy(policy);
        this.replicas = this.start_replicas(2);
        this.configure_webhooks(Some(this.secret_bundle()));
        this.wait_until_called();
        this
    }

    /// One that listens, and may not be ready.
    pub fn spawn_replica(&self) -> Server {
        let mut command = scaleguard();
        command.current_dir(self.folder.path()).args([
            "serve",
            "--listen=127.0.0.1:0",
            "--health-listen=127.0.0.1:0",
        ]);
        command.args([
            "--kubeconfig=kubeconfig",
            "--namespace=scaleguard",
            "--policy=policy/policy.yaml",
            "--shutdown-delay=2s",
        ]);
        command.args([
            "--tls-secret",
            &self.installed.secret,
            "--webhook-config=scaleguard",
            "--tls-host=127.0.0.1",
        ]);
        command
            .args(["--lease", &self.installed.lease])
            .args(self.args);
        // Their own CA exists only once they are ready.
        let any_ca = self.cluster().kubectl.home.join("ca.crt");
        Server::spawn(&mut command, &any_ca)
    }

    /// `replica` once it is ready, with a client that trusts its certificate.
    pub fn when_ready(&self, mut replica: Server) -> Server {
        replica.wait_until_ready();
        replica.client = client_trusting(&self.secret_bundle().0);
        replica
    }

    /// Starts them together, so that they race for the Secret and the Lease.
    pub fn start_replicas(&self, count: usize) -> Vec<Server> {
        let spawned: Vec<_> = (0..count).map(|_| self.spawn_replica()).collect();
        let started: Vec<_> = spawned
            .into_iter()
            .map(|replica| self.when_ready(replica))
            .collect();
        for replica in &started {
            self.endpoints.lock().push((
                address(&replica.url),
                format!("{}/readyz", replica.health_url),
            ));
        }
        started
    }

    /// Kills both replicas, and starts two new ones.
    pub fn replace_replicas(&mut self) {
        self.replicas.clear();
        self.endpoints.lock().clear();
        self.replicas = self.start_replicas(2);
        self.configure_webhooks(Some(self.secret_bundle()));
        self.wait_until_called();
    }

    pub fn mount_policy(&self, policy: &str) {
        mount(
            &self.folder.path().join("policy"),
            &[("policy.yaml", policy)],
        );
    }

    /// Writes each shipped entry three times, failing closed: for the Service, and for each replica by its label.
    pub fn configure_webhooks(&self, bundle: Option<ByteString>) {
        let unlabelled = json!({"key": ROUTE, "operator": "DoesNotExist"});
        let mut routes = vec![(
            "service".to_owned(),
            format!("https://{}", self.service.address),
            unlabelled,
        )];
        for (index, replica) in self.replicas.iter().enumerate() {
            let labelled = json!({"key": ROUTE, "operator": "In", "values": [index.to_string()]});
            routes.push((format!("replica-{index}"), replica.url.clone(), labelled));
        }
        let mut webhooks = Vec::new();
        for shipped in &self.installed.webhooks {
            for (name, url, selector) in &routes {
                let mut webhook =
                    shipped.with("/objectSelector/matchExpressions/-", selector.clone());
                webhook["name"] = format!("{name}.{}", text(&shipped["name"])).into();
                let path = text(&shipped["clientConfig"]["service"]["path"]);
                webhook["clientConfig"] =
                    json!({"url": format!("{url}{path}"), "caBundle": bundle});
                webhooks.push(webhook.with("/failurePolicy", "Fail"));
            }
        }
        self.patch(CONFIGURATION, &json!({"webhooks": webhooks}));
    }

    pub fn wait_until_called(&self) {
        let probe = hpa_with_window(0);
        for probe in [via(0, &probe), via(1, &probe), probe] {
            wait_until("the API server calls the webhook", || {
                self.dry_run(&probe).denied_for(SHORT_WINDOW)
            });
        }
    }

    fn secret_path(&self) -> String {
        format!(
            "/api/v1/namespaces/scaleguard/secrets/{}",
            self.installed.secret
        )
    }

    pub fn secret_bundle(&self) -> ByteString {
        serde_json::from_value(self.get(&self.secret_path())["data"]["ca.crt"].take()).unwrap()
    }

    /// One metric of each replica: see [`Server::metric`].
    pub fn metric(&self, prefix: &str) -> Vec<i64> {
        self.replicas
            .iter()
            .map(|replica| replica.metric(prefix))
            .collect()
    }

    #[track_caller]
    pub fn wait_until_every_watch_is_healthy(&self) {
        wait_for("every watch is healthy", vec![0, 0], || {
            self.metric("cache_age_seconds")
        });
    }

    /// How much `work` adds to one metric of each replica.
    pub fn growth(&self, prefix: &str, work: impl FnOnce()) -> Vec<i64> {
        let before = self.metric(prefix);
        work();
        self.metric(prefix)
            .iter()
            .zip(before)
            .map(|(after, before)| after - before)
            .collect()
    }

    /// The server admits what it cannot judge in time, which would hide a miss.
    #[track_caller]
    pub fn assert_all_were_judged(&self) {
        assert_eq!(
            self.metric(r#"reviews_total{verdict="not_judged"}"#),
            [0, 0]
        );
    }

    #[track_caller]
    pub fn assert_all_were_judged_in(&self, namespace: &str) {
        for replica in &self.replicas {
            let mut unjudged = replica.logged("admitted without a full check");
            unjudged.retain(|line| line["namespace"] == namespace);
            assert!(unjudged.is_empty(), "{unjudged:?}");
        }
    }

    pub fn cluster(&self) -> &Cluster {
        &self.installed.cluster
    }

    pub fn add_namespace(&self, name: &str) {
        self.cluster()
            .create("/api/v1/namespaces", &json!({"metadata": {"name": name}}));
    }

    pub fn create(&self, object: &Value) -> Answer {
        self.send(Method::POST, &collection(object), Some(object))
    }

    pub fn update(&self, object: &Value) -> Answer {
        self.send(Method::PATCH, &path(object), Some(object))
    }

    /// Sends them all at the same moment.
    pub fn create_together(&self, objects: &[Value]) -> Vec<Answer> {
        let start = Barrier::new(objects.len());
        thread::scope(|scope| {
            let mut creating = Vec::new();
            for object in objects {
                creating.push(scope.spawn(|| {
                    start.wait();
                    self.create(object)
                }));
            }
            creating
                .into_iter()
                .map(|thread| thread.join().unwrap())
                .collect()
        })
    }

    /// The paths of the Lease that elects the auditor, of the journal's, and of the certificate's Secret.
    pub fn own_objects(&self) -> [String; 3] {
        let lease = format!(
            "/apis/coordination.k8s.io/v1/namespaces/scaleguard/leases/{}",
            self.installed.lease
        );
        [
            lease.clone(),
            format!("{lease}-journal"),
            self.secret_path(),
        ]
    }

    /// The Lease that holds the journal.
    pub fn journal(&self) -> Value {
        self.get(&self.own_objects()[1])
    }

    /// Its JSON.
    pub fn journal_text(&self) -> String {
        let stored = self.journal()["metadata"]["annotations"][JOURNAL].take();
        let ByteString(gzipped) = serde_json::from_value(stored).unwrap();
        io::read_to_string(GzDecoder::new(&gzipped[..])).unwrap()
    }

    pub fn rewrite_journal(&self, edit: impl FnOnce(&mut Value)) {
        let mut stored: Value = self.journal_text().parse().unwrap();
        edit(&mut stored["journal"]);
        let mut gzipped = Vec::new();
        GzEncoder::new(stored.to_string().as_bytes(), Compression::fast())
            .read_to_end(&mut gzipped)
            .unwrap();
        self.patch(
            &self.own_objects()[1],
            &json!({"metadata": {"annotations": {JOURNAL: ByteString(gzipped)}}}),
        );
    }

    pub fn dry_run(&self, object: &Value) -> Answer {
        self.send(
            Method::POST,
            &format!("{}?dryRun=All", collection(object)),
            Some(object),
        )
    }

    #[track_caller]
    pub fn store(&self, object: &Value) {
        self.create(object).admitted().unwrap();
    }

    #[track_caller]
    pub fn get(&self, path: &str) -> Value {
        self.send(Method::GET, path, None).admitted().unwrap()
    }

    #[track_caller]
    pub fn patch(&self, path: &str, patch: &Value) {
        self.send(Method::PATCH, path, Some(patch))
            .admitted()
            .unwrap();
    }

    #[track_caller]
    pub fn delete(&self, object: &Value) {
        self.send(Method::DELETE, &path(object), None)
            .admitted()
            .unwrap();
    }

    fn send(&self, method: Method, path: &str, body: Option<&Value>) -> Answer {
        let (status, body) = self.cluster().request(method, path, body);
        Answer { status, body }
    }
}

pub fn collection(object: &Value) -> String {
    let namespace = object["metadata"]["namespace"]
        .as_str()
        .map(|name| format!("/namespaces/{name}"))
        .unwrap_or_default();
    let api_version = text(&object["apiVersion"]);
    let prefix = if api_version == "v1" { "api" } else { "apis" };
    format!(
        "/{prefix}/{api_version}{namespace}/{}s",
        text(&object["kind"]).to_lowercase()
    )
}

pub fn path(object: &Value) -> String {
    format!(
        "{}/{}",
        collection(object),
        text(&object["metadata"]["name"])
    )
}

/// What the API server answered.
pub struct Answer {
    status: StatusCode,
    body: Value,
}

impl Answer {
    pub fn admitted(&self) -> Result<Value, String> {
        if self.status.is_success() {
            Ok(self.body.clone())
        } else {
            Err(self.body.to_string())
        }
    }

    /// The denial's text, if it names this rule.
    pub fn denied_for(&self, rule: &str) -> Result<String, String> {
        let message = text(&self.body["message"]);
        if self.status == StatusCode::FORBIDDEN && message.contains(&format!("[{rule}]")) {
            Ok(message.to_owned())
        } else {
            Err(format!(
                "not denied for {rule}: {} {}",
                self.status, self.body
            ))
        }
    }
}

/// One of two writes is stored, and the other is denied for `rule`.
#[track_caller]
pub fn assert_one_is_denied(answers: &[Answer], rule: &str) {
    let refused: Vec<_> = answers
        .iter()
        .filter(|answer| answer.admitted().is_err())
        .collect();
    assert_eq!(refused.len(), 1);
    refused[0].denied_for(rule).unwrap();
}
