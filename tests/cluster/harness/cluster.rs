//! A real etcd and kube-apiserver on loopback. There are no nodes, and no controllers until a test starts some.

use std::fs;
use std::net::TcpListener;
use std::process::Command;
use std::sync::OnceLock;

use reqwest::blocking::{Client, RequestBuilder};
use reqwest::{Method, StatusCode};
use serde_json::{Value, json};
use tempfile::NamedTempFile;

use super::kubectl::Kubectl;
use super::metrics_api::MetricsApi;
use super::serial::run_alone;
use crate::support::certificates::{Certificates, client_trusting};
use crate::support::process::{Process, Scratch};
use crate::support::tools::{run, tool};
use crate::support::wait::wait_until;

/// Stopped on drop.
pub struct Cluster {
    pub kubectl: Kubectl,
    url: String,
    token: String,
    client: Client,
    api_server: Process,
    api_server_command: Command,
    etcd: Process,
    etcd_command: Command,
    folder: Scratch,
}

/// A namespaced kind of another project, whose controller does not run here.
pub struct CustomKind {
    pub group: &'static str,
    pub version: &'static str,
    pub kind: &'static str,
    pub plural: &'static str,
    /// Whether it has `/scale`, backed by `spec.replicas`.
    pub scalable: bool,
}

pub const SCALED_OBJECT: CustomKind = CustomKind {
    group: "keda.sh",
    version: "v1alpha1",
    kind: "ScaledObject",
    plural: "scaledobjects",
    scalable: false,
};

pub const SCALED_JOB: CustomKind = CustomKind {
    kind: "ScaledJob",
    plural: "scaledjobs",
    ..SCALED_OBJECT
};

pub const HTTP_SCALED_OBJECT: CustomKind = CustomKind {
    group: "http.keda.sh",
    kind: "HTTPScaledObject",
    plural: "httpscaledobjects",
    ..SCALED_OBJECT
};

pub const ROLLOUT: CustomKind = CustomKind {
    group: "argoproj.io",
    version: "v1alpha1",
    kind: "Rollout",
    plural: "rollouts",
    scalable: true,
};

pub const VPA: CustomKind = CustomKind {
    group: "autoscaling.k8s.io",
    version: "v1",
    kind: "VerticalPodAutoscaler",
    plural: "verticalpodautoscalers",
    scalable: false,
};

impl Cluster {
    /// The control plane for tests that keep to their own namespaces. It knows KEDA's kinds, VPAs and DownstreamBudgets,
    /// and has resource and external metrics APIs with no samples.
    pub fn shared() -> Option<&'static Self> {
        static SHARED: OnceLock<(Cluster, MetricsApi)> = OnceLock::new();
        run_alone();
        // Asked for every test, so that each announces its own skip.
        for name in ["etcd", "kube-apiserver", "kubectl"] {
            tool(name)?;
        }
        let (cluster, _) = SHARED.get_or_init(|| {
            let cluster = Self::start().expect("the programs were just found");
            cluster.register(&SCALED_OBJECT);
            cluster.register(&SCALED_JOB);
            cluster.register(&HTTP_SCALED_OBJECT);
            cluster.register(&VPA);
            cluster.register_budgets();
            let metrics = MetricsApi::start(&cluster, Vec::new());
            metrics.add_external(&cluster);
            (cluster, metrics)
        });
        Some(cluster)
    }

    /// A control plane of the test's own, with only the built-in kinds. `None` is a skip: see [`tool`].
    pub fn start() -> Option<Self> {
        Self::start_with(&[])
    }

    pub fn start_with(api_server_flags: &[&str]) -> Option<Self> {
        run_alone();
        let etcd = tool("etcd")?;
        let api_server = tool("kube-apiserver")?;
        let kubectl = tool("kubectl")?;
        let folder = Scratch::create();
        let home = folder.path();
        let certificates = Certificates::write(home);
        let token = format!("{:032x}", fastrand::u128(..));
        fs::write(
            home.join("tokens.csv"),
            format!("{token},admin,admin,system:masters\n"),
        )
        .unwrap();
        let signer = rcgen::KeyPair::generate().unwrap();
        fs::write(home.join("accounts.key"), signer.serialize_pem()).unwrap();
        fs::write(home.join("accounts.pub"), signer.public_key_pem()).unwrap();

        let [storage_port, peer_port, port] = free_ports();
        let storage = format!("http://127.0.0.1:{storage_port}");
        let mut etcd_command = Command::new(etcd);
        let etcd = Process::spawn(
            etcd_command
                .current_dir(home)
                .args([
                    "--data-dir=etcd",
                    "--listen-client-urls",
                    &storage,
                    "--advertise-client-urls",
                    &storage,
                ])
                .arg(format!("--listen-peer-urls=http://127.0.0.1:{peer_port}")),
        );
        let mut api_server_command = Command::new(api_server);
        let api_server = Process::spawn(
            api_server_command
                .current_dir(home)
                .args([
                    "--etcd-servers",
                    &storage,
                    "--secure-port",
                    &port.to_string(),
                ])
                .args([
                    "--bind-address=127.0.0.1",
                    "--advertise-address=127.0.0.1",
                    "--endpoint-reconciler-type=none",
                ])
                .args(["--tls-cert-file=tls.crt", "--tls-private-key-file=tls.key"])
                .args(["--token-auth-file=tokens.csv", "--authorization-mode=RBAC"])
                .args([
                    "--service-account-key-file=accounts.pub",
                    "--service-account-signing-key-file=accounts.key",
                ])
                .args([
                    "--service-account-issuer=https://localhost",
                    "--service-cluster-ip-range=127.1.0.0/16",
                ])
                .arg("--disable-admission-plugins=ServiceAccount")
                .args(api_server_flags),
        );

        let url = format!("https://127.0.0.1:{port}");
        let kubectl = Kubectl {
            program: kubectl,
            kubeconfig: home.join("kubeconfig"),
            home: home.to_owned(),
        };
        let kubeconfig = json!({
            "apiVersion": "v1",
            "kind": "Config",
            "clusters": [{"name": "test", "cluster": {"server": url, "certificate-authority": certificates.ca}}],
            "users": [{"name": "admin", "user": {"token": token}}],
            "contexts": [{"name": "test", "context": {"cluster": "test", "user": "admin"}}],
            "current-context": "test",
        });
        fs::write(&kubectl.kubeconfig, kubeconfig.to_string()).unwrap();
        let client = client_trusting(&fs::read(&certificates.ca).unwrap());

        let mut cluster = Self {
            kubectl,
            url,
            token,
            client,
            api_server,
            api_server_command,
            etcd,
            etcd_command,
            folder,
        };
        cluster.wait_until_ready();
        Some(cluster)
    }

    fn wait_until_ready(&mut self) {
        wait_until("the API server is ready", || {
            self.etcd.assert_running();
            self.api_server.assert_running();
            let ready = self
                .client
                .get(format!("{}/readyz", self.url))
                .bearer_auth(&self.token)
                .send();
            ready
                .and_then(|response| response.error_for_status())
                .map_err(|error| error.to_string())
        });
    }

    /// Kills the API server and starts another on the same port and storage.
    pub fn restart_api_server(&mut self) {
        self.api_server.kill();
        self.api_server = Process::spawn(&mut self.api_server_command);
        self.wait_until_ready();
    }

    /// A copy of etcd's data, taken while it is frozen.
    pub fn snapshot_etcd(&self) -> Scratch {
        let snapshot = Scratch::create();
        self.etcd.signal("STOP");
        run(Command::new("cp")
            .arg("-a")
            .arg(self.folder.path().join("etcd"))
            .arg(snapshot.path()));
        self.etcd.signal("CONT");
        snapshot
    }

    /// Stops the control plane, and starts it again on that data.
    pub fn restore_etcd(&mut self, snapshot: &Scratch) {
        self.api_server.kill();
        self.etcd.kill();
        fs::remove_dir_all(self.folder.path().join("etcd")).unwrap();
        run(Command::new("cp")
            .arg("-a")
            .arg(snapshot.path().join("etcd"))
            .arg(self.folder.path()));
        self.etcd = Process::spawn(&mut self.etcd_command);
        self.restart_api_server();
    }

    /// The path of an administrator's kubeconfig.
    pub fn kubeconfig(&self) -> &str {
        self.kubectl.kubeconfig.to_str().unwrap()
    }

    /// A kubeconfig that has only the rights of `user`.
    pub fn kubeconfig_as(&self, user: &str) -> NamedTempFile {
        let mut config: Value = fs::read_to_string(self.kubeconfig())
            .unwrap()
            .parse()
            .unwrap();
        config["users"][0]["user"]["as"] = user.into();
        let file = NamedTempFile::new().unwrap();
        fs::write(&file, config.to_string()).unwrap();
        file
    }

    /// One JSON request as the administrator, far quicker than kubectl. A PATCH is a merge patch.
    pub fn request(&self, method: Method, path: &str, body: Option<&Value>) -> (StatusCode, Value) {
        Self::send(self.prepare(method, path, body))
    }

    pub fn request_as(
        &self,
        user: &str,
        method: Method,
        path: &str,
        body: Option<&Value>,
    ) -> (StatusCode, Value) {
        Self::send(
            self.prepare(method, path, body)
                .header("impersonate-user", user),
        )
    }

    fn prepare(&self, method: Method, path: &str, body: Option<&Value>) -> RequestBuilder {
        let content_type = if method == Method::PATCH {
            "application/merge-patch+json"
        } else {
            "application/json"
        };
        let request = self
            .client
            .request(method, format!("{}{path}", self.url))
            .bearer_auth(&self.token);
        request
            .header("content-type", content_type)
            .body(body.map(Value::to_string).unwrap_or_default())
    }

    fn send(request: RequestBuilder) -> (StatusCode, Value) {
        let response = request.send().unwrap();
        (response.status(), response.json().unwrap_or_default())
    }

    /// Posts an object to its collection, which must accept it.
    #[track_caller]
    pub fn create(&self, collection: &str, object: &Value) {
        let (status, answer) = self.request(Method::POST, collection, Some(object));
        assert_eq!(status, StatusCode::CREATED, "{answer}");
    }

    /// Registers a CRD that keeps any field, and waits until it is served.
    pub fn register(&self, custom: &CustomKind) {
        let CustomKind {
            group,
            version,
            kind,
            plural,
            scalable,
        } = *custom;
        let mut subresources = json!({"status": {}});
        if scalable {
            subresources["scale"] = json!({"specReplicasPath": ".spec.replicas", "statusReplicasPath": ".status.replicas"});
        }
        let schema = json!({"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": true}});
        let definition = json!({
            // A group under k8s.io must carry this annotation.
            "metadata": {"name": format!("{plural}.{group}"), "annotations": {"api-approved.kubernetes.io": "unapproved, for tests"}},
            "spec": {
                "group": group,
                "scope": "Namespaced",
                "names": {"kind": kind, "plural": plural},
                "versions": [{"name": version, "served": true, "storage": true, "schema": schema, "subresources": subresources}],
            },
        });
        self.create(
            "/apis/apiextensions.k8s.io/v1/customresourcedefinitions",
            &definition,
        );
        self.wait_until_served(&format!("{plural}.{group}"));
    }

    pub fn register_budgets(&self) {
        self.register_shipped("downstreambudgets");
    }

    pub fn register_usages(&self) {
        self.register_shipped("workloadusages");
    }

    /// Applies a CRD that the project ships, and waits until it is served.
    fn register_shipped(&self, plural: &str) {
        let file = format!(
            "{}/manifests/crds/{plural}.yaml",
            env!("CARGO_MANIFEST_DIR")
        );
        self.kubectl.run(&["apply", "-f", &file]).assert_success();
        self.wait_until_served(&format!("{plural}.scaleguard.dev"));
    }

    /// Asks kubectl, which needs discovery as well as storage to know the kind.
    pub fn wait_until_served(&self, resource: &str) {
        wait_until(&format!("{resource} are served"), || {
            let listed = self.kubectl.run(&["get", resource]);
            if listed.status.success() {
                Ok(())
            } else {
                Err(listed.to_string())
            }
        });
    }

    /// Runs these controllers until the result is dropped. They act on every namespace, so not in the shared cluster.
    pub fn start_controllers(&self, controllers: &[&str]) -> Option<Process> {
        self.start_controllers_with(controllers, &[])
    }

    pub fn start_controllers_with(&self, controllers: &[&str], flags: &[&str]) -> Option<Process> {
        let mut manager = Command::new(tool("kube-controller-manager")?);
        manager.args([
            "--kubeconfig",
            self.kubeconfig(),
            "--secure-port=0",
            "--leader-elect=false",
            "--kube-api-qps=500",
        ]);
        Some(Process::spawn(
            manager
                .args(["--controllers", &controllers.join(",")])
                .args(flags),
        ))
    }
}

/// Ports below the ephemeral range, where no other test's socket can take one before its program binds it.
pub fn free_ports<const N: usize>() -> [u16; N] {
    let hold = |_| {
        (0..1000).find_map(|_| TcpListener::bind(("127.0.0.1", fastrand::u16(15_000..32_000))).ok())
    };
    std::array::from_fn(hold)
        .map(|listener| listener.expect("a free port").local_addr().unwrap().port())
}
