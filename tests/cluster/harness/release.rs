//! A chart that renders whatever objects its values hold, and the real `helm` to release it.

use std::fs;
use std::process::Output;

use serde_json::{Value, json};

use super::installation::{Installation, via};
use crate::support::helm::Helm;
use crate::support::reload;

/// The policy only warns this user, so they can install what has errors.
const LEGACY: &str = "legacy";
/// A value of every release, which must get nowhere.
pub const PASSWORD: &str = "correct-horse-battery";

/// With no revert window, so that nothing passes only because it was there before.
pub fn policy() -> String {
    format!(
        "{}revertWindow: 0s\noverrides:\n  - {{match: {{users: [{LEGACY}]}}, mode: warn}}\n",
        reload::policy(60)
    )
}

const TEMPLATE: &str = r#"apiVersion: v1
kind: Secret
metadata: {name: credentials}
stringData: {password: {{ .Values.password }}}
{{- range .Values.objects }}
---
{{ toYaml . }}
{{- end }}
"#;

/// One release, which at first has the name of its namespace.
pub struct Release<'a> {
    installation: &'a Installation,
    helm: Helm,
    pub name: String,
    namespace: String,
    server_side: bool,
    /// Otherwise the objects go to the two replicas in turn.
    pub goes_through_the_service: bool,
}

impl<'a> Release<'a> {
    pub fn new(installation: &'a Installation, name: &str, server_side: bool) -> Option<Self> {
        let helm = Helm::find()?;
        let chart = helm.home.path().join("chart");
        fs::create_dir_all(chart.join("templates")).unwrap();
        fs::write(
            chart.join("Chart.yaml"),
            "apiVersion: v2\nname: any\nversion: 1.0.0\n",
        )
        .unwrap();
        fs::write(chart.join("templates/all.yaml"), TEMPLATE).unwrap();
        installation.add_namespace(name);
        Some(Self {
            installation,
            helm,
            name: name.into(),
            namespace: name.into(),
            server_side,
            goes_through_the_service: false,
        })
    }

    /// The objects may have errors.
    #[track_caller]
    pub fn install(&self, objects: &[Value]) {
        let as_legacy = ["--kube-as-user", LEGACY, "--kube-as-group=system:masters"];
        self.with_chart("install", objects, &as_legacy).unwrap();
    }

    pub fn upgrade(&self, objects: &[Value]) -> Result<String, String> {
        self.with_chart("upgrade", objects, &[])
    }

    pub fn with_chart(
        &self,
        command: &str,
        objects: &[Value],
        flags: &[&str],
    ) -> Result<String, String> {
        let mut objects = objects.to_vec();
        if !self.goes_through_the_service {
            for (index, object) in objects.iter_mut().enumerate() {
                *object = via(index, object);
            }
        }
        let values = json!({"objects": objects, "password": PASSWORD});
        fs::write(
            self.helm.home.path().join("values.json"),
            values.to_string(),
        )
        .unwrap();
        self.run(
            command,
            &[&["chart", "--values=values.json"], flags].concat(),
        )
    }

    /// What Helm printed on standard error, as `Ok` if it succeeded.
    pub fn run(&self, command: &str, args: &[&str]) -> Result<String, String> {
        let Output { status, stderr, .. } = self
            .helm
            .command()
            .current_dir(self.helm.home.path())
            .args([
                "--namespace",
                &self.namespace,
                "--kubeconfig",
                self.installation.cluster().kubeconfig(),
            ])
            .args([
                command,
                &self.name,
                &format!("--server-side={}", self.server_side),
            ])
            .args(args)
            .output()
            .unwrap();
        let stderr = String::from_utf8(stderr).unwrap();
        if status.success() {
            Ok(stderr)
        } else {
            Err(stderr)
        }
    }

    /// The name and resourceVersion of everything that Helm can have written, its own Secrets included.
    pub fn versions(&self) -> String {
        let columns = "--output=custom-columns=KIND:.kind,NAME:.metadata.name,VERSION:.metadata.resourceVersion";
        let kubectl = &self.installation.cluster().kubectl;
        kubectl
            .run(&[
                "get",
                "deployments,statefulsets,hpa,secrets",
                "--namespace",
                &self.namespace,
                columns,
            ])
            .assert_success()
            .stdout
    }
}
