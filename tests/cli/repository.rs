//! A repository in a temporary folder, with the real `kustomize` and `helm`, and the parts of a report on it.

pub use std::path::PathBuf;
pub use std::process::Command;
pub use std::{env, fs};

use std::os::unix::fs::PermissionsExt;

use rayon::iter::IntoParallelIterator;
pub use serde_json::Value;
use tempfile::TempDir;

pub use crate::support::binary::Run;
pub use crate::support::binary::scaleguard;
pub use crate::support::input::folder;
pub use crate::support::json::{items, text};
pub use crate::support::tools::{announce, run, tool};

pub const CHART: &str = "{apiVersion: v2, name: api, version: 1.0.0}";

pub const DEPLOYMENT: &str = "\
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
pub const HPA: &str = "\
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
pub const MAX_LINE: u64 = 9;
pub const POLICY: &str = "apiVersion: scaleguard.dev/v1alpha1\nkind: Policy\n";

pub fn hpa_up_to(max: impl std::fmt::Display) -> String {
    HPA.replace("maxReplicas: 6", &format!("maxReplicas: {max}"))
}

/// The Deployment with no request, which is an error beside the HPA.
pub fn without_request() -> String {
    DEPLOYMENT.replace("{requests: {cpu: 500m}}", "{}")
}

/// An Application in the namespace of its name. `source` is its `path`, or its `chart` and `repoURL`, in one line.
pub fn application(name: &str, source: &str, helm: &str) -> String {
    let source = source.replace(", ", "\n    ");
    let helm = helm.replace('\n', "\n      ");
    format!(
        "apiVersion: argoproj.io/v1alpha1\nkind: Application\nmetadata: {{name: {name}}}\nspec:\n  \
         destination: {{name: prod, namespace: {name}}}\n  source:\n    {source}\n    helm:\n      {helm}\n"
    )
}

pub fn joined(documents: &[&str]) -> String {
    documents.join("\n---\n")
}

pub fn seeds(by_default: u64) -> rayon::range::Iter<u64> {
    let asked = env::var("SCALEGUARD_SAFETY_SEEDS").ok();
    (0..asked.map_or(by_default, |count| count.parse().unwrap())).into_par_iter()
}

/// A temporary folder in which `lint` runs.
pub struct Repository {
    pub top: TempDir,
    /// The whole of `PATH`.
    pub programs: Vec<PathBuf>,
}

impl Repository {
    pub fn of(files: &[(&str, &str)]) -> Repository {
        Repository {
            top: folder(files),
            programs: Vec::new(),
        }
    }

    /// Plain files with one error, `budget-exceeded`.
    pub fn broken() -> Repository {
        Repository::of(&[("deployment.yaml", DEPLOYMENT), ("hpa.yaml", &hpa_up_to(9))])
    }

    /// The chart `charts/api`, whose maximum is the value `max`.
    pub fn chart() -> Option<Repository> {
        Repository::with_tools(&[
            ("charts/api/Chart.yaml", CHART),
            ("charts/api/values.yaml", "max: 6\n"),
            ("charts/api/templates/deployment.yaml", DEPLOYMENT),
            (
                "charts/api/templates/hpa.yaml",
                &hpa_up_to("{{ .Values.max }}"),
            ),
        ])
    }

    /// With `helm` and `kustomize` on `PATH`.
    pub fn with_tools(files: &[(&str, &str)]) -> Option<Repository> {
        let mut repository = Repository::of(files);
        let found =
            [tool("helm")?, tool("kustomize")?].map(|program| program.parent().unwrap().to_owned());
        repository.programs = found
            .into_iter()
            .chain(env::split_paths(&env::var_os("PATH")?))
            .collect();
        Some(repository)
    }

    /// The chart, a base and three overlays, all healthy.
    pub fn fleet() -> Option<Repository> {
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
    pub fn overlays() -> Option<Repository> {
        let repository = Repository::fleet()?;
        fs::remove_dir_all(repository.path("charts")).unwrap();
        Some(repository)
    }

    pub fn overlay(&self, name: &str, more: &str) -> &Self {
        self.write(
            &format!("overlays/{name}/kustomization.yaml"),
            format!("namespace: {name}\nresources: [../../base]\n{more}"),
        )
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.top.path().join(name)
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) -> &Self {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), contents).unwrap();
        self
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    pub fn scaleguard(&self, args: &[&str]) -> Command {
        let mut command = scaleguard();
        command
            .current_dir(self.top.path())
            .env("PATH", env::join_paths(&self.programs).unwrap());
        command
            .env_remove("CLICOLOR_FORCE")
            .env_remove("NO_COLOR")
            .env("NO_PROXY", "127.0.0.1")
            .env("XDG_CACHE_HOME", self.path(".cache"))
            .args(args);
        command
    }

    /// `scaleguard lint` with these arguments, split at spaces.
    pub fn command(&self, args: &str) -> Command {
        let mut command = self.scaleguard(&["lint"]);
        command.args(args.split_whitespace());
        command
    }

    pub fn lint(&self, args: &str) -> Run {
        Run::of(&mut self.command(args), "")
    }

    /// The file that a finding, or one of its related fields, points into, and the text of the line.
    pub fn line_of(&self, field: &Value) -> String {
        let (file, line) = place(field);
        let text = self.read(file);
        format!(
            "{file}: {}",
            text.lines().nth(line as usize - 1).unwrap().trim()
        )
    }

    /// Runs git with these arguments, split at spaces.
    pub fn git(&self, args: &str) -> &Self {
        let mut git = Command::new("git");
        git.env_remove("GIT_DIR")
            .env("GIT_CONFIG_GLOBAL", "/dev/null")
            .current_dir(self.top.path());
        run(git
            .args(["-c", "user.name=test", "-c", "user.email=test@example.com"])
            // It would go on writing in the background after a commit.
            .args(["-c", "maintenance.auto=false"])
            .args(args.split(' ')));
        self
    }

    /// Returns a function that gives the command line of each run of Helm and Kustomize since.
    pub fn log_the_tools(&mut self) -> impl Fn() -> Vec<String> + use<> {
        let spies = folder(&[]);
        let log = spies.path().join("log");
        for name in ["helm", "kustomize"] {
            let (spy, program) = (spies.path().join(name), tool(name).unwrap());
            let script =
                format!("#!/bin/sh\necho {name} \"$@\" >> {log:?}\nexec {program:?} \"$@\"\n");
            fs::write(&spy, script).unwrap();
            fs::set_permissions(spy, fs::Permissions::from_mode(0o755)).unwrap();
        }
        self.programs.insert(0, spies.path().into());
        move || {
            let log = fs::read_to_string(spies.path().join("log")).unwrap();
            log.lines().map(String::from).collect()
        }
    }

    pub fn set_remote(&self, url: &str) {
        self.git("init --quiet")
            .git(&format!("remote add origin {url}"));
    }

    /// Commits all its files to the branch `main`, and puts git on `PATH`.
    pub fn commit(&mut self) -> &mut Self {
        self.programs
            .extend(env::split_paths(&env::var_os("PATH").unwrap()));
        self.git("init --quiet --initial-branch=main")
            .git("add --all")
            .git("commit --quiet --allow-empty --message=.");
        self
    }

    /// The JSON report of a run that must end with `status`.
    #[track_caller]
    pub fn report(&self, args: &str, status: i32) -> Value {
        let run = self.lint(&format!("{args} --format json"));
        assert_eq!(run.status, status, "{}{}", run.stdout, run.stderr);
        run.json()
    }
}

#[track_caller]
pub fn only(list: &Value) -> &Value {
    assert_eq!(items(list).len(), 1, "{list:#}");
    &list[0]
}

pub fn place(finding: &Value) -> (&str, u64) {
    (
        text(&finding["location"]["file"]),
        finding["location"]["line"].as_u64().unwrap(),
    )
}

/// Each finding as `SEVERITY RULE NAMESPACE/NAME in ROOTS`.
pub fn findings(report: &Value) -> Vec<String> {
    let line = |finding: &Value| {
        let roots: Vec<_> = items(&finding["roots"]).iter().map(text).collect();
        let object = &finding["object"];
        let [severity, rule, namespace, name] = [
            &finding["severity"],
            &finding["rule"],
            &object["namespace"],
            &object["name"],
        ]
        .map(text);
        format!(
            "{severity} {rule} {namespace}/{name} in {}",
            roots.join(" and ")
        )
    };
    items(&report["findings"]).iter().map(line).collect()
}

/// What no rule saw, each as `NAME: REASON`.
pub fn not_read(report: &Value) -> Vec<String> {
    let entries = items(&report["unchecked"])
        .iter()
        .filter(|entry| entry["rule"] == "*");
    entries
        .map(|entry| {
            format!(
                "{}: {}",
                text(&entry["object"]["name"]),
                text(&entry["reason"])
            )
        })
        .collect()
}

/// Each definition as `FILE:LINE`, with the reason if it was not judged.
pub fn coverage(report: &Value) -> Vec<String> {
    let line = |entry: &Value| {
        assert_eq!(
            entry["judged"] == false,
            entry["help"].is_string(),
            "{entry}"
        );
        let reason = entry["reason"].as_str().map(|reason| format!(" {reason}"));
        format!(
            "{}:{}{}",
            text(&entry["file"]),
            entry["line"],
            reason.unwrap_or_default()
        )
    };
    items(&report["coverage"]).iter().map(line).collect()
}
