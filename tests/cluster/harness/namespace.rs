//! One test's namespace, with a server of its own that reviews the writes to it and no others.

use std::fs;

use k8s_openapi::ByteString;
use reqwest::Method;
use serde_json::{Value, json};

use super::cluster::Cluster;
use super::kubectl::Outcome;
use super::verdict::Verdict;
use crate::support::objects::Vary;
use crate::support::reload::hpa_with_window;
use crate::support::server::Server;
use crate::support::wait::wait_until;

const CONFIGURATIONS: &str =
    "/apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations";

pub struct TestNamespace<'a> {
    cluster: &'a Cluster,
    name: &'a str,
    pub server: Server,
}

impl<'a> TestNamespace<'a> {
    /// The default policy in the shared cluster. `None` is a skip.
    pub fn start(namespace: &'a str, existing: &[&Value]) -> Option<Self> {
        Some(Self::start_in(Cluster::shared()?, namespace, &[], existing))
    }

    /// `existing` objects are stored before the server starts, so they may be broken, and it has seen them once ready.
    /// DownstreamBudgets have no namespace: a test's own must bear its namespace's name.
    pub fn start_in(
        cluster: &'a Cluster,
        namespace: &'a str,
        serve_args: &[&str],
        existing: &[&Value],
    ) -> Self {
        cluster.create(
            "/api/v1/namespaces",
            &json!({"metadata": {"name": namespace}}),
        );
        if !existing.is_empty() {
            cluster
                .kubectl
                .send(
                    &["apply"],
                    &json!({"apiVersion": "v1", "kind": "List", "items": existing}),
                )
                .assert_success();
        }
        Self::serve(cluster, namespace, serve_args)
    }

    /// Starts to review the writes to a namespace that exists.
    pub fn serve(cluster: &'a Cluster, namespace: &'a str, serve_args: &[&str]) -> Self {
        let server = Server::start(&[&["--kubeconfig", cluster.kubeconfig()], serve_args].concat());
        cluster
            .kubectl
            .send(&["apply"], &webhook_configuration(namespace, &server))
            .assert_success();

        let probe = hpa_with_window(0).with("/metadata/namespace", namespace);
        wait_until("the API server calls the webhook", || {
            let outcome = cluster
                .kubectl
                .send(&["create", "--dry-run=server"], &probe);
            if outcome.stderr.contains("scale-down-stabilization-short") {
                Ok(())
            } else {
                Err(outcome.to_string())
            }
        });
        Self {
            cluster,
            name: namespace,
            server,
        }
    }

    #[track_caller]
    pub fn apply(&self, object: &Value, expected: Verdict) -> Outcome {
        self.send(&["apply"], object, expected)
    }

    /// Runs `kubectl ARGS -f -` with the object on standard input.
    #[track_caller]
    pub fn send(&self, args: &[&str], object: &Value, expected: Verdict) -> Outcome {
        self.assert_verdict(args, expected, |args| {
            self.cluster.kubectl.send(args, object)
        })
    }

    /// Any kubectl command that writes, in this namespace.
    #[track_caller]
    pub fn write(&self, args: &[&str], expected: Verdict) -> Outcome {
        self.assert_verdict(args, expected, |args| self.kubectl(args))
    }

    /// Runs a command once as a dry run and once for real. Both must get the verdict.
    ///
    /// A write that changes a judged field reads its neighbours live, so it needs no wait. A test
    /// whose verdict depends on a watch or on sampled usage waits for that first.
    #[track_caller]
    fn assert_verdict(
        &self,
        args: &[&str],
        expected: Verdict,
        run: impl Fn(&[&str]) -> Outcome,
    ) -> Outcome {
        expected.assert(&run(&[args, &["--dry-run=server"]].concat()));
        let outcome = run(args);
        expected.assert(&outcome);
        outcome
    }

    pub fn kubectl(&self, args: &[&str]) -> Outcome {
        self.cluster
            .kubectl
            .run(&[&["--namespace", self.name], args].concat())
    }

    /// The stored object, such as `hpa/api`.
    pub fn get(&self, object: &str) -> Option<Value> {
        self.kubectl(&["get", object, "--ignore-not-found", "--output=json"])
            .assert_success()
            .stdout
            .parse()
            .ok()
    }

    /// One field of an object that must be stored; null if it is unset.
    #[track_caller]
    pub fn field(&self, object: &str, pointer: &str) -> Value {
        self.get(object)
            .expect("the object is stored")
            .pointer(pointer)
            .cloned()
            .unwrap_or_default()
    }
}

impl Drop for TestNamespace<'_> {
    fn drop(&mut self) {
        if !std::thread::panicking() {
            self.cluster.request(
                Method::DELETE,
                &format!("{CONFIGURATIONS}/{}", self.name),
                None,
            );
        }
    }
}

/// The configuration that the project ships, pointed at a local server and limited to one test's objects.
fn webhook_configuration(namespace: &str, server: &Server) -> Value {
    let shipped = fs::read_to_string(concat!(
        env!("CARGO_MANIFEST_DIR"),
        "/manifests/install.yaml"
    ))
    .unwrap();
    let objects = serde_saphyr::from_multiple::<Value>(&shipped).unwrap();
    let shipped = objects
        .iter()
        .find(|object| object["kind"] == "ValidatingWebhookConfiguration")
        .unwrap();
    let mut configuration = shipped.with("/metadata/name", namespace);
    for webhook in configuration["webhooks"].as_array_mut().unwrap() {
        let path = webhook["clientConfig"]["service"]["path"]
            .as_str()
            .expect("the webhook names a service and its path");
        webhook["clientConfig"] = json!({"url": format!("{}{path}", server.url), "caBundle": ByteString(server.ca_pem.clone())});
        webhook["namespaceSelector"]["matchLabels"]["kubernetes.io/metadata.name"] =
            namespace.into();
        // A namespaceSelector lets every cluster-scoped object through.
        let own_budget =
            format!("request.kind.kind != 'DownstreamBudget' || request.name == '{namespace}'");
        *webhook = webhook.with(
            "/matchConditions/-",
            json!({"name": "own-budget", "expression": own_budget}),
        );
        // Otherwise a failed call would look like an admission.
        webhook["failurePolicy"] = "Fail".into();
    }
    configuration
}
