//! A chart that Helm installs, with a relay for its Service and the test for its kubelet.

use std::fs;
use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;

use parking_lot::Mutex;
use reqwest::{Method, StatusCode};
use serde_json::{Value, json};

use super::{SHORT_WINDOW, hpa_with_window};
use crate::harness::cluster::{Cluster, free_ports};
use crate::harness::installation::collection;
use crate::harness::relay::Relay;
use crate::support::helm::Helm;
use crate::support::json::{items, text};
use crate::support::process::Scratch;
use crate::support::tools::run;
use crate::support::wait::wait_until;

pub struct HelmRelease {
    pub cluster: Cluster,
    helm: Helm,
    service: Relay,
    /// The addresses of the pods that are ready.
    pub endpoints: Arc<Mutex<Vec<SocketAddr>>>,
}

impl HelmRelease {
    /// `None` is a skip.
    pub fn prepare() -> Option<HelmRelease> {
        let endpoints = Arc::<Mutex<Vec<SocketAddr>>>::default();
        let listed = endpoints.clone();
        let service = Relay::start(move || {
            let mut listed = listed.lock();
            let next = *listed.first()?;
            listed.rotate_left(1);
            Some(next)
        });
        Some(HelmRelease {
            helm: Helm::find()?,
            cluster: Cluster::start()?,
            service,
            endpoints,
        })
    }

    /// Installs or upgrades to the chart of the checkout at `root`, enforcing and failing closed. With no kube-proxy, a
    /// ClusterIP leads nowhere, so the Service and its port are all that this changes in the chart.
    pub fn apply(&self, root: &Path, values: &[&str]) {
        let copy = Scratch::create();
        let chart = copy.path().join("chart");
        run(Command::new("cp")
            .arg("-RL")
            .arg(root.join("manifests/chart"))
            .arg(&chart));
        let service = json!({"apiVersion": "v1", "kind": "Service", "metadata": {"name": "scaleguard"}, "spec": {"type": "ExternalName", "externalName": "localhost"}});
        fs::write(chart.join("templates/service.yaml"), service.to_string()).unwrap();
        let helpers = chart.join("templates/_helpers.tpl");
        let with_port = format!("service: {{port: {}, ", self.service.address.port());
        fs::write(
            &helpers,
            fs::read_to_string(&helpers)
                .unwrap()
                .replace("service: {", &with_port),
        )
        .unwrap();

        let mut helm = self.helm.command();
        helm.args([
            "--kubeconfig",
            self.cluster.kubeconfig(),
            "upgrade",
            "--install",
            "--reset-then-reuse-values",
            "--create-namespace",
            "scaleguard",
        ])
        .arg(chart);
        for value in ["mode=enforce", "webhook.failurePolicy=Fail"]
            .iter()
            .chain(values)
        {
            helm.args(["--set", value]);
        }
        run(&mut helm);
    }

    pub fn get(&self, group: &str, object: &str) -> Value {
        let (status, found) = self.cluster.request(
            Method::GET,
            &format!("{group}/namespaces/scaleguard/{object}"),
            None,
        );
        assert_eq!(status, StatusCode::OK, "{found}");
        found
    }

    pub fn pod_spec(&self) -> Value {
        self.get("/apis/apps/v1", "deployments/scaleguard")["spec"]["template"]["spec"].take()
    }

    /// Writes what a kubelet would mount into `folder`, and gives each source with its path in the container.
    pub fn mounts(&self, folder: &Path) -> Vec<(PathBuf, String)> {
        let pod = self.pod_spec();
        let mut mounts = Vec::new();
        for mount in items(&pod["containers"][0]["volumeMounts"]) {
            let volume = items(&pod["volumes"])
                .iter()
                .find(|volume| volume["name"] == mount["name"])
                .unwrap();
            let config_map = self.get(
                "/api/v1",
                &format!("configmaps/{}", text(&volume["configMap"]["name"])),
            );
            let files: Vec<_> = config_map["data"]
                .as_object()
                .unwrap()
                .iter()
                .map(|(name, data)| (name.as_str(), text(data)))
                .collect();
            let source = folder.join(text(&mount["name"]));
            super::mount(&source, &files);
            mounts.push((source, text(&mount["mountPath"]).into()));
        }

        let account = folder.join("account");
        let ca = fs::read_to_string(self.cluster.kubectl.home.join("ca.crt")).unwrap();
        super::mount(
            &account,
            &[
                ("token", &self.token()),
                ("ca.crt", &ca),
                ("namespace", "scaleguard"),
            ],
        );
        mounts.push((
            account,
            "/var/run/secrets/kubernetes.io/serviceaccount".into(),
        ));
        mounts
    }

    pub fn token(&self) -> String {
        let pod = self.pod_spec();
        let args = [
            "create",
            "token",
            text(&pod["serviceAccountName"]),
            "--namespace=scaleguard",
        ];
        self.cluster
            .kubectl
            .run(&args)
            .assert_success()
            .stdout
            .trim()
            .into()
    }

    pub fn admin_kubeconfig(&self) -> Value {
        fs::read_to_string(self.cluster.kubeconfig())
            .unwrap()
            .parse()
            .unwrap()
    }

    /// The values that keep a pod on free ports of loopback.
    pub fn on_loopback() -> [String; 3] {
        let [https, health] = free_ports();
        [
            "listenAddress=127.0.0.1".into(),
            format!("ports.https={https}"),
            format!("ports.health={health}"),
        ]
    }

    /// An HPA whose window is too short must be denied for that.
    pub fn try_a_denial(&self) -> Result<(), String> {
        let hpa = hpa_with_window(0);
        let (status, answer) = self.cluster.request(
            Method::POST,
            &format!("{}?dryRun=All", collection(&hpa)),
            Some(&hpa),
        );
        if status == StatusCode::FORBIDDEN && answer.to_string().contains(SHORT_WINDOW) {
            Ok(())
        } else {
            Err(answer.to_string())
        }
    }

    pub fn wait_until_called(&self) {
        wait_until("the API server calls the webhook", || self.try_a_denial());
    }
}
