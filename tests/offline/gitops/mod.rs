//! `scaleguard lint` on whole repositories and in CI, with the real `kustomize` and `helm`.

mod baseline;
mod deployers;
mod flags;
mod formats;
mod input;
mod properties;
mod roots;

use std::path::PathBuf;
use std::process::Command;
use std::{env, fs};

use serde_json::Value;
use tempfile::TempDir;

use crate::support::binary::Run;
use crate::support::binary::scaleguard;
use crate::support::input::folder;
use crate::support::json::{items, text};
use crate::support::tools::tool;

const DEPLOYMENT: &str = "\
apiVersion: apps/v1
kind: Deployment
metadata: {name: api}
spec:
  selector: {matchLabels: {app: api}}
  template:
    metadata: {labels: {app: api}}
    spec:
      containers:
        - name: app
          image: registry.example/app:1
          resources: {requests: {cpu: 500m}}
          readinessProbe: {tcpSocket: {port: 80}}
";

/// Healthy, and at the limit that it declares.
const HPA: &str = "\
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: api
  annotations: {scaleguard.dev/max-replicas: '6'}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: api}
  minReplicas: 2
  maxReplicas: 6
  behavior: {scaleDown: {stabilizationWindowSeconds: 300}}
";
const MAX_LINE: u64 = 9;
const POLICY: &str = "apiVersion: scaleguard.dev/v1alpha1\nkind: Policy\n";

fn hpa_up_to(max: impl std::fmt::Display) -> String {
    HPA.replace("maxReplicas: 6", &format!("maxReplicas: {max}"))
}

/// A temporary folder in which `lint` runs.
struct Repository {
    top: TempDir,
    /// The whole of `PATH`.
    programs: Vec<PathBuf>,
}

impl Repository {
    fn of(files: &[(&str, &str)]) -> Repository {
        Repository {
            top: folder(files),
            programs: Vec::new(),
        }
    }

    /// Plain files with one error, `budget-exceeded`.
    fn broken() -> Repository {
        Repository::of(&[("deployment.yaml", DEPLOYMENT), ("hpa.yaml", &hpa_up_to(9))])
    }

    /// The chart `charts/api`, whose maximum is the value `max`.
    fn chart() -> Option<Repository> {
        let mut repository = Repository::of(&[
            (
                "charts/api/Chart.yaml",
                "{apiVersion: v2, name: api, version: 1.0.0}",
            ),
            ("charts/api/values.yaml", "max: 6\n"),
            ("charts/api/templates/deployment.yaml", DEPLOYMENT),
            (
                "charts/api/templates/hpa.yaml",
                &hpa_up_to("{{ .Values.max }}"),
            ),
        ]);
        let found =
            [tool("helm")?, tool("kustomize")?].map(|program| program.parent().unwrap().to_owned());
        repository.programs = found
            .into_iter()
            .chain(env::split_paths(&env::var_os("PATH")?))
            .collect();
        Some(repository)
    }

    /// The chart, a base and three overlays, all healthy.
    fn fleet() -> Option<Repository> {
        let repository = Repository::chart()?;
        repository.write(
            "base/kustomization.yaml",
            "resources: [deployment.yaml, hpa.yaml]\n",
        );
        repository
            .write("base/deployment.yaml", DEPLOYMENT)
            .write("base/hpa.yaml", HPA);
        for name in ["dev", "prod", "staging"] {
            repository.overlay(name, "");
        }
        Some(repository)
    }

    /// The base and the overlays alone. Each run of `helm` would cost a tenth of a second.
    fn overlays() -> Option<Repository> {
        let repository = Repository::fleet()?;
        fs::remove_dir_all(repository.path("charts")).unwrap();
        Some(repository)
    }

    fn overlay(&self, name: &str, more: &str) -> &Self {
        self.write(
            &format!("overlays/{name}/kustomization.yaml"),
            format!("namespace: {name}\nresources: [../../base]\n{more}"),
        )
    }

    fn path(&self, name: &str) -> PathBuf {
        self.top.path().join(name)
    }

    fn write(&self, name: &str, contents: impl AsRef<[u8]>) -> &Self {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), contents).unwrap();
        self
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    /// `scaleguard lint` with these arguments, split at spaces.
    fn command(&self, args: &str) -> Command {
        let mut command = scaleguard();
        command
            .current_dir(self.top.path())
            .env("PATH", env::join_paths(&self.programs).unwrap());
        command
            .env_remove("CLICOLOR_FORCE")
            .env_remove("NO_COLOR")
            .arg("lint")
            .args(args.split_whitespace());
        command
    }

    fn lint(&self, args: &str) -> Run {
        Run::of(&mut self.command(args), "")
    }

    /// The JSON report of a run that must end with `status`.
    #[track_caller]
    fn report(&self, args: &str, status: i32) -> Value {
        let run = self.lint(&format!("{args} --format json"));
        assert_eq!(run.status, status, "{}{}", run.stdout, run.stderr);
        run.json()
    }
}

#[track_caller]
fn only(list: &Value) -> &Value {
    assert_eq!(items(list).len(), 1, "{list:#}");
    &list[0]
}

fn place(finding: &Value) -> (&str, u64) {
    (
        text(&finding["location"]["file"]),
        finding["location"]["line"].as_u64().unwrap(),
    )
}
