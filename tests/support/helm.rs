//! Renders and installs the project's chart.

use std::fs;
use std::path::PathBuf;
use std::process::{Command, Output};

use serde_json::Value;

use super::process::Scratch;
use super::tools::tool;

pub const ROOT: &str = env!("CARGO_MANIFEST_DIR");
pub const CHART: &str = "manifests/chart";

/// The real `helm` for the namespace `scaleguard`, with a home of its own and no cluster but the one given.
pub struct Helm {
    program: PathBuf,
    pub home: Scratch,
}

impl Helm {
    pub fn find() -> Option<Self> {
        Some(Self {
            program: tool("helm")?,
            home: Scratch::create(),
        })
    }

    pub fn command(&self) -> Command {
        let mut command = Command::new(&self.program);
        command
            .current_dir(ROOT)
            .env_clear()
            .env("HOME", self.home.path())
            .arg("--namespace=scaleguard");
        command
    }

    pub fn template(&self, values: &Value) -> Output {
        let file = self.home.path().join("values.json");
        fs::write(&file, values.to_string()).unwrap();
        self.command()
            .args([
                "template",
                "scaleguard",
                CHART,
                "--kube-version=1.34.0",
                "--values",
            ])
            .arg(file)
            .output()
            .unwrap()
    }

    #[track_caller]
    pub fn render(&self, values: &Value) -> Vec<Value> {
        let output = self.template(values);
        assert!(
            output.status.success(),
            "{}",
            String::from_utf8_lossy(&output.stderr)
        );
        parse(&String::from_utf8(output.stdout).unwrap())
    }
}

pub fn parse(yaml: &str) -> Vec<Value> {
    serde_saphyr::from_multiple(yaml).unwrap()
}

#[track_caller]
pub fn first<'a>(objects: &'a [Value], kind: &str) -> &'a Value {
    objects
        .iter()
        .find(|object| object["kind"] == kind)
        .unwrap_or_else(|| panic!("no {kind} was rendered"))
}

pub fn pod(objects: &[Value]) -> &Value {
    &first(objects, "Deployment")["spec"]["template"]["spec"]
}
