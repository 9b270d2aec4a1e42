//! `lint` on inputs in which everything refers to everything, at two sizes.

use std::fs;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Instant;

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::fleet::{App, Fleet};
use crate::support::binary::program;
use crate::{report, size};

/// What one application adds to the input.
type Objects = fn(App) -> Vec<Value>;

#[derive(Clone, Copy)]
enum Layout {
    Stream,
    List,
    OneLine,
    FolderEach,
}

fn named(name: &str, mut app: App) -> App {
    app.name = name.into();
    app
}

fn with(mut object: Value, pointer: &str, value: Value) -> Value {
    *object.pointer_mut(pointer).unwrap() = value;
    object
}

fn without_requests(app: App) -> Vec<Value> {
    vec![
        with(
            app.deployment(),
            "/spec/template/spec/containers/0/resources",
            json!({}),
        ),
        app.hpa(),
    ]
}

const UNREADABLE: &str = "Unreadable objects in one List";

const SHAPES: [(&str, usize, Layout, Objects); 8] = [
    (
        "Folders that each define the same Deployment and HPA",
        1000,
        Layout::FolderEach,
        |app| {
            let app = named("x", app);
            vec![app.deployment(), app.hpa()]
        },
    ),
    ("Missing targets", 2000, Layout::Stream, |app| {
        vec![
            app.deployment(),
            with(
                app.hpa(),
                "/spec/scaleTargetRef/name",
                json!(format!("{}-gone", app.name)),
            ),
        ]
    }),
    ("Unknown budgets", 2000, Layout::Stream, |app| {
        let budget = json!({"apiVersion": "scaleguard.dev/v1alpha1", "kind": "DownstreamBudget", "metadata": {"name": app.name}, "spec": {"capacity": 9}});
        let claim = json!({"scaleguard.dev/uses": format!("{}-gone=1", app.name)});
        vec![
            budget,
            app.deployment(),
            with(app.hpa(), "/metadata/annotations", claim),
        ]
    }),
    ("Workloads on one selector", 2000, Layout::Stream, |app| {
        vec![
            with(
                app.deployment(),
                "/spec",
                named("x", app.clone()).deployment()["spec"].take(),
            ),
            app.hpa(),
        ]
    }),
    (
        "Autoscalers on one target, which is defined as often",
        2000,
        Layout::Stream,
        |app| {
            vec![
                with(app.hpa(), "/spec/scaleTargetRef/name", json!("x")),
                named("x", app).deployment(),
            ]
        },
    ),
    ("Findings in one List", 5000, Layout::List, without_requests),
    (UNREADABLE, 5000, Layout::List, |app| {
        vec![with(app.deployment(), "/spec", json!({"replicas": "many"}))]
    }),
    (
        "Findings on one line",
        5000,
        Layout::OneLine,
        without_requests,
    ),
];

fn write(count: usize, layout: Layout, objects: Objects, folder: &Path) {
    let fleet = Fleet {
        per_namespace: count,
        ..Fleet::of(count)
    };
    let each = fleet.apps().map(|mut app| {
        app.fault = None;
        objects(app)
    });
    let stream = |objects: Vec<Value>| {
        objects
            .iter()
            .map(|object| format!("---\n{object:#}\n"))
            .collect::<String>()
    };
    let list = |items: Vec<Value>| json!({"apiVersion": "v1", "kind": "List", "items": items});
    let files: Vec<_> = match layout {
        Layout::Stream => vec![each.map(stream).collect()],
        Layout::List => vec![format!("{:#}", list(each.flatten().collect()))],
        Layout::OneLine => vec![list(each.flatten().collect()).to_string()],
        Layout::FolderEach => each.map(stream).collect(),
    };
    for (number, text) in files.iter().enumerate() {
        fs::create_dir(folder.join(number.to_string())).unwrap();
        fs::write(folder.join(format!("{number}/all.yaml")), text).unwrap();
    }
}

fn seconds(count: usize, layout: Layout, objects: Objects, is_readable: bool) -> f64 {
    let folder = TempDir::new().unwrap();
    write(count, layout, objects, folder.path());
    let time = |_| {
        let mut command = Command::new(program());
        command
            .args(["lint", "--format=json", "--fail-on-unreadable"])
            .arg(folder.path())
            .stdout(Stdio::null())
            .stderr(Stdio::null());
        let started = Instant::now();
        // A refusal of the whole input would be quick too.
        let expected = if is_readable { 0..=1 } else { 2..=2 };
        assert!(expected.contains(&command.status().unwrap().code().unwrap()));
        started.elapsed().as_secs_f64()
    };
    report::median((0..3).map(time).collect())
}

pub fn run() {
    report::section(
        "Shapes",
        "`lint --format json --fail-on-unreadable` on a tenth of each input, and on all of it. The median of three runs.",
    );
    report::table(&["Input", "A tenth (s)", "All (s)", "Ratio"]);
    for (name, count, layout, objects) in SHAPES {
        let [few, many] = [count / 10, count]
            .map(|count| seconds(size::count(count), layout, objects, name != UNREADABLE));
        report::row(
            &format!("{name}: {}", size::count(count)),
            &[few, many, many / few],
        );
    }
}
