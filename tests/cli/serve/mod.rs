//! `scaleguard serve` with its state read from files, so that no cluster is needed.

mod custom_rules;
mod http;
mod limits;
mod mounted_files;
mod replies;

use serde_json::{Value, json};

use crate::support::input::{folder, list};
use crate::support::json::{items, text};
use crate::support::objects::{USES, Vary, deployment, hpa};
use crate::support::review::{create, review};
use crate::support::server::Server;

const WINDOW: &str = "/spec/behavior/scaleDown/stabilizationWindowSeconds";
const RESOURCES: &str = "/spec/template/spec/containers/0/resources";

pub struct Webhook(pub Server);

impl Webhook {
    /// `policy` is the body of a policy file.
    pub fn start(objects: &[Value], policy: &str, args: &[&str]) -> Webhook {
        let policy = format!("apiVersion: scaleguard.dev/v1alpha1\nkind: Policy\n{policy}\n");
        let filler =
            json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "default"}});
        let files = folder(&[
            ("objects.json", &list(objects.iter().chain([&filler]))),
            ("policy.yaml", &policy),
        ]);
        let path = |name| files.path().join(name).display().to_string();
        Webhook(Server::start(
            &[
                &[
                    "--objects",
                    &path("objects.json"),
                    "--policy",
                    &path("policy.yaml"),
                ],
                args,
            ]
            .concat(),
        ))
    }

    pub fn ask(&self, request: &Value) -> Reply {
        let answer = self.0.review(&review(request));
        assert_eq!(
            (text(&answer["apiVersion"]), text(&answer["kind"])),
            ("admission.k8s.io/v1", "AdmissionReview")
        );
        let response = &answer["response"];
        assert_eq!(response["uid"], request["uid"]);
        assert!(
            response["patch"].is_null() && response["patchType"].is_null(),
            "the API server refuses a patch: {response}"
        );
        Reply(response.clone())
    }
}

#[derive(Debug)]
pub struct Reply(Value);

impl Reply {
    pub fn allowed(&self) -> bool {
        self.0["allowed"].as_bool().unwrap()
    }

    fn denial(&self) -> &str {
        text(&self.0["status"]["message"])
    }

    /// The rule and text of each error in the denial.
    pub fn errors(&self) -> Vec<(&str, &str)> {
        self.denial()
            .lines()
            .filter_map(|line| line.strip_prefix('[')?.split_once("] "))
            .collect()
    }

    /// The rule and text of each warning.
    pub fn warnings(&self) -> Vec<(&str, &str)> {
        items(&self.0["warnings"])
            .iter()
            .map(|warning| text(warning).split_once(": ").expect("a rule id"))
            .collect()
    }

    fn denies(&self, rule: &str) -> bool {
        !self.allowed() && self.errors().iter().any(|(id, _)| *id == rule)
    }

    fn only_warns(&self, rule: &str) -> bool {
        self.allowed() && self.warnings().iter().any(|(id, _)| *id == rule)
    }
}

fn update(old: &Value, new: &Value) -> Value {
    create(new)
        .with("/operation", "UPDATE")
        .with("/oldObject", old.clone())
}

/// `shop/api`, sound.
fn api() -> Value {
    deployment("shop", "api")
}

/// `shop/api` with no CPU request.
fn bare_api() -> Value {
    api().without(RESOURCES)
}

fn api_hpa() -> Value {
    hpa("shop", "api")
}

/// The object with an exemption from `rule` that has no expiry.
fn exempt(object: &Value, rule: &str) -> Value {
    object
        .annotated("scaleguard.dev/ignore", rule)
        .annotated("scaleguard.dev/ignore-reason", "load test")
}
