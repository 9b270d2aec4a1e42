//! `lint` on many Applications that deploy one chart, each with its own values file in the chart's folder.

use std::path::Path;
use std::process::Command;
use std::time::Instant;
use std::{env, fs};

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::fleet::Fleet;
use crate::support::binary::program;
use crate::support::tools::{self, tool};
use crate::{report, size};

fn write(top: &Path, name: &str, text: impl ToString) {
    let file = top.join(name);
    fs::create_dir_all(file.parent().unwrap()).unwrap();
    fs::write(file, text.to_string()).unwrap();
}

fn repository(count: usize) -> TempDir {
    let folder = TempDir::new().unwrap();
    let top = folder.path();
    let mut app = Fleet::of(1).app(0);
    (app.name, app.fault) = ("NAME".into(), None);
    let mut hpa = app.hpa();
    hpa["metadata"]["annotations"] = json!({"scaleguard.dev/uses": "db=1"});
    hpa["spec"]["maxReplicas"] = "MAX".into();
    let template = format!("{:#}\n---\n{hpa:#}", app.deployment())
        .replace("NAME", "{{ .Release.Name }}")
        .replace("\"MAX\"", "{{ .Values.max }}");
    write(top, "chart/templates/app.yaml", template);
    write(top, "chart/values.yaml", "max: 4");
    let chart = json!({"apiVersion": "v2", "name": "app", "version": "1.0.0"});
    write(top, "chart/Chart.yaml", chart);
    let budget = json!({"apiVersion": "scaleguard.dev/v1alpha1", "kind": "DownstreamBudget",
        "metadata": {"name": "db"}, "spec": {"capacity": 100 * count}});
    write(top, "budget.yaml", budget);
    for number in 0..count {
        let values = format!("values/app-{number}.yaml");
        write(top, &format!("chart/{values}"), "max: 8\n");
        let source = json!({"path": "chart", "helm": {"valueFiles": [values]}});
        let application = json!({"apiVersion": "argoproj.io/v1alpha1", "kind": "Application",
            "metadata": {"name": format!("app-{number}")},
            "spec": {"source": source, "destination": {"name": "prod", "namespace": "shop"}}});
        write(top, &format!("apps/{number}.yaml"), application);
    }
    folder
}

/// The seconds that it took, and its report.
fn lint(top: &Path, args: &[&str]) -> (f64, Value) {
    let helm = tool("helm").expect("helm is installed");
    let path = env::var_os("PATH").unwrap_or_default();
    let path = [helm.parent().unwrap().into()]
        .into_iter()
        .chain(env::split_paths(&path));
    let mut command = Command::new(program());
    command.args(["lint", ".", "--format=json"]).args(args);
    command
        .current_dir(top)
        .env("PATH", env::join_paths(path).unwrap());
    let started = Instant::now();
    let output = command.output().unwrap();
    let seconds = started.elapsed().as_secs_f64();
    assert!(output.status.success(), "{output:?}");
    (seconds, serde_json::from_slice(&output.stdout).unwrap())
}

pub fn run() {
    report::section(
        "Releases",
        "`lint` on Applications with one chart, one destination and one budget. Each size is run once.",
    );
    report::table(&["Input", "A tenth (s)", "All (s)", "Ratio"]);
    let [(few, _), (many, folder)] = [100, 1000].map(size::count).map(|count| {
        let folder = repository(count);
        let (seconds, report) = lint(folder.path(), &[]);
        let roots = report["coverage"][0]["roots"].as_array().unwrap();
        assert_eq!(roots.len(), count);
        (seconds, folder)
    });
    let label = format!("Applications: {}", size::count(1000));
    report::row(&label, &[few, many, many / few]);

    for step in [
        "init --quiet",
        "add --all",
        "-c user.name=bench -c user.email=bench@example.com commit --quiet --message=.",
    ] {
        tools::run(
            Command::new("git")
                .current_dir(&folder)
                .args(step.split(' ')),
        );
    }
    write(folder.path(), "chart/values/app-0.yaml", "max: 9\n");
    let (with_base, report) = lint(folder.path(), &["--base=HEAD"]);
    assert_eq!(report["changes"]["autoscalers"][0]["fields"][0]["after"], 9);
    report::table(&["Change", "`lint` (s)", "`lint --base` (s)", "Ratio"]);
    report::row("One values file", &[many, with_base, with_base / many]);
}
