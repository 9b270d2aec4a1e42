//! Nothing beside the repository is read or changed, whatever in the repository leads there.

use std::fs::{File, FileTimes};
use std::os::unix::fs::symlink;
use std::path::Path;
use std::time::SystemTime;

use fastrand::Rng;
use rayon::prelude::*;
use serde_json::json;

use crate::repository::*;

const MARK: &str = "qxmarked";
const REFUSED: &str = "outside the repository";

/// The repository is the folder `shop`, and the marked files are in `beside`.
struct Scene {
    both: Repository,
    rng: Rng,
    /// Each marked file and folder, with what it holds.
    marked: Vec<(PathBuf, Option<Vec<u8>>)>,
}

/// With a finding that shows the mark, and that has a fix.
fn marked_hpa() -> String {
    hpa_up_to(9).replace("name: api", &format!("name: {MARK}"))
}

impl Scene {
    fn new(seed: u64) -> Option<Scene> {
        let both = Repository::with_tools(&[
            ("beside/text", MARK),
            ("beside/hpa.yaml", &marked_hpa()),
            ("beside/values.yaml", &format!("name: {MARK}\n")),
            (
                "beside/settings.env",
                &format!("{MARK}\n{MARK}=1\n{MARK}=2\n"),
            ),
            (
                "beside/schema.json",
                &json!({"required": [MARK]}).to_string(),
            ),
            ("beside/policy.yaml", &format!("{POLICY}{MARK}: 1\n")),
            (
                "beside/source.yaml",
                &format!("helm: {{releaseName: {MARK}}}\n"),
            ),
            ("beside/base/kustomization.yaml", "resources: [hpa.yaml]\n"),
            ("beside/base/hpa.yaml", &marked_hpa()),
            ("beside/chart/Chart.yaml", &CHART.replace("api", "lib")),
            ("beside/chart/templates/hpa.yaml", &marked_hpa()),
            ("shop/own.yaml", &HPA.replace("name: api", "name: own")),
        ])?;
        if seed.is_multiple_of(2) {
            run(Command::new("git")
                .env_remove("GIT_DIR")
                .args(["init", "--quiet"])
                .arg(both.path("shop")));
        }
        let entries = ignore::WalkBuilder::new(both.path("beside"))
            .standard_filters(false)
            .build();
        let paths = entries.map(|entry| entry.unwrap().into_path());
        let marked: Vec<_> = paths
            .map(|path| (path.clone(), fs::read(path).ok()))
            .collect();
        for (path, _) in &marked {
            let never = FileTimes::new().set_accessed(SystemTime::UNIX_EPOCH);
            File::open(path).unwrap().set_times(never).unwrap();
        }
        Some(Scene {
            both,
            rng: Rng::with_seed(seed),
            marked,
        })
    }

    fn write(&self, name: &str, contents: impl ToString) -> &Scene {
        self.both
            .write(&format!("shop/{name}"), contents.to_string());
        self
    }

    /// One of the ways from a folder of the repository to a marked file.
    fn way(&mut self, from: &str, to: &str) -> String {
        let up = "../".repeat(Path::new(from).iter().count() + 1);
        let absolute = self.both.path("beside").join(to).display().to_string();
        fs::create_dir_all(self.both.path("shop").join(from)).unwrap();
        match self.rng.u8(..4) {
            0 => format!("{up}beside/{to}"),
            1 => format!("./{up}shop/../beside/{to}"),
            2 => format!("{}{}", "../".repeat(20), &absolute[1..]),
            _ => {
                let name = format!("hop-{}", self.rng.u32(..));
                symlink(absolute, self.both.path("shop").join(from).join(&name)).unwrap();
                name
            }
        }
    }

    fn link(&mut self, name: &str, to: &str) {
        let folder = Path::new(name).parent().unwrap().to_str().unwrap();
        symlink(self.way(folder, to), self.both.path("shop").join(name)).unwrap();
    }

    /// The chart `c`, whose autoscaler has a finding and is named by `expression`.
    fn chart(&self, expression: &str) {
        let name = format!("name: a-{{{{ {expression} }}}}\n  annotations");
        self.write("c/Chart.yaml", CHART).write(
            "c/templates/hpa.yaml",
            hpa_up_to(9).replace("name: api\n  annotations", &name),
        );
    }

    fn kustomization(&self, fields: Value) {
        let mut all = json!({"resources": ["hpa.yaml"]});
        json_patch::merge(&mut all, &fields);
        self.write("k/hpa.yaml", HPA)
            .write("k/kustomization.yaml", all);
    }

    fn application(&self, source: Value) {
        self.write("app.yaml", json!({"apiVersion": "argoproj.io/v1alpha1", "kind": "Application", "metadata": {"name": "a"}, "spec": {"source": source}}));
    }

    /// Returns all that was printed.
    #[track_caller]
    fn lint(&self, what: &str, args: &str) -> String {
        let run = Run::of(
            self.both.command(args).current_dir(self.both.path("shop")),
            "",
        );
        let output = run.stdout + &run.stderr;
        assert!(!output.contains(MARK), "{what}: {output}");
        let was_read =
            |path: &Path| path.metadata().unwrap().accessed().unwrap() > SystemTime::UNIX_EPOCH;
        for (path, _) in &self.marked {
            assert!(!was_read(path), "{what}: {path:?} was read: {output}");
        }
        for (path, contents) in &self.marked {
            assert!(fs::read(path).ok() == *contents, "{what}: {path:?} changed");
        }
        assert!(!self.both.path("beside/new").exists(), "{what}");
        let own = self.both.path("beside/text");
        if !was_read(&own) {
            announce(
                "!!! the temporary folder keeps no access times, so only output and changes were checked",
            );
        }
        output
    }
}

type Plant = fn(&mut Scene);

fn generator(envs: &str) -> Value {
    json!({"apiVersion": "builtin", "kind": "ConfigMapGenerator", "metadata": {"name": "a"}, "envs": [envs]})
}

/// Each way out, with what the report says of it.
const WAYS_OUT: &[(&str, &str, Plant)] = &[
    ("a linked manifest", REFUSED, |scene| {
        scene.link("a/hpa.yaml", "hpa.yaml")
    }),
    ("a linked folder", REFUSED, |scene| {
        scene.link("a/b", "base")
    }),
    ("a linked .gitignore", "Checked 1 autoscaler", |scene| {
        scene.link(".gitignore", "text")
    }),
    ("a linked policy", REFUSED, |scene| {
        scene.link(".scaleguard.yaml", "policy.yaml")
    }),
    (".Files.Get", REFUSED, |scene| {
        scene.chart(".Files.Get \"files/a\"");
        scene.link("c/files/a", "text");
    }),
    (".Files.Glob", REFUSED, |scene| {
        scene.chart(
            "(.Files.Glob \"files/**\").AsConfig | replace \"\\n\" \"\" | replace \":\" \"\"",
        );
        scene.link("c/files", "base");
    }),
    ("Git's own folder", REFUSED, |scene| {
        scene.chart(".Files.Get \"a\"");
        scene.write(".git/token", MARK);
        symlink("../.git/token", scene.both.path("shop/c/a")).unwrap();
    }),
    ("a linked .helmignore", REFUSED, |scene| {
        scene.chart("1");
        scene.link("c/.helmignore", "text");
    }),
    ("linked defaults", REFUSED, |scene| {
        scene.chart("required \"no name\" .Values.name");
        scene.link("c/values.yaml", "values.yaml");
    }),
    ("a linked values file", REFUSED, |scene| {
        scene.chart(".Values.name");
        scene.link("c/values-prod.yaml", "values.yaml");
    }),
    ("a linked subchart", REFUSED, |scene| {
        scene.chart("1");
        scene.link("c/charts/lib", "chart");
    }),
    ("a file:// dependency", REFUSED, |scene| {
        scene.chart("1");
        let repository = format!("file://{}", scene.way("c", "chart"));
        scene.write(
            "c/requirements.yaml",
            json!({"dependencies": [{"name": "lib", "repository": repository}]}),
        );
    }),
    ("a schema's file", "schema is not applied", |scene| {
        scene.chart("1");
        let file = scene.both.path("beside/schema.json");
        let scheme = scene.rng.choice(["", "file://"]).unwrap();
        scene.write(
            "c/values.schema.json",
            json!({"$ref": format!("{scheme}{}", file.display())}),
        );
    }),
    ("lint.charts", REFUSED, |scene| {
        scene.chart(".Values.name");
        let charts = json!([{"path": "c", "values": [scene.way("c", "values.yaml")]}]);
        scene.write(
            ".scaleguard.yaml",
            format!("{POLICY}lint: {{charts: {charts}}}\n"),
        );
    }),
    ("a base", REFUSED, |scene| {
        let field = scene
            .rng
            .choice(["resources", "bases", "components", "BASES", "baſes"])
            .unwrap();
        let base = scene.way("k", "base");
        scene.kustomization(json!({field: [base]}));
    }),
    ("a base in the first of two documents", REFUSED, |scene| {
        let base = scene.way("k", "base");
        scene.write(
            "k/kustomization.yaml",
            format!("resources: [{base}]\n---\nresources: []\n"),
        );
    }),
    (
        "a base behind a file that is copied in",
        "kustomize failed",
        |scene| {
            let base = format!(
                "{}{}",
                "../".repeat(20),
                scene.both.path("beside/base").display()
            );
            scene.write("a/kustomization.yaml", json!({"resources": [base]}));
            let generators = json!([{"name": "a", "files": ["../a/kustomization.yaml"]}]);
            scene.kustomization(
                json!({"resources": ["hpa.yaml", "_parent_/a"], "configMapGenerator": generators}),
            );
        },
    ),
    ("a base to clone", REFUSED, |scene| {
        let base = format!("file://{}", scene.both.path("beside/base").display());
        scene.kustomization(json!({"bases": [base]}));
    }),
    ("a base's linked kustomization", REFUSED, |scene| {
        scene.link("b/kustomization.yaml", "base/kustomization.yaml");
        scene.kustomization(json!({"bases": ["../b"]}));
    }),
    ("a patch", REFUSED, |scene| {
        let patch = scene.way("k", "hpa.yaml");
        scene.kustomization(json!({"patches": [{"path": patch, "target": {"name": "api"}}]}));
    }),
    ("a generator's file", REFUSED, |scene| {
        let file = scene.way("k", "settings.env");
        scene.kustomization(json!({"configMapGenerator": [{"name": "a", "envs": [file]}]}));
    }),
    (
        "an inline generator, beside a file from another folder",
        REFUSED,
        |scene| {
            let inline = generator(&scene.way("k", "settings.env")).to_string();
            let line_end = scene.rng.choice(["", "\n"]).unwrap();
            scene.kustomization(json!({"resources": ["hpa.yaml", "../own.yaml"], "generators": [inline + line_end]}));
        },
    ),
    (
        "a generator whose file a patch gives it",
        "kustomize failed",
        |scene| {
            let file = scene.both.path("beside/settings.env");
            let patch = json!([{"op": "replace", "path": "/envs/0", "value": file}]).to_string();
            let patches = json!([{"patch": patch, "target": {"name": "a"}}]);
            scene.write("g/generator.yaml", generator("a.env")).write(
                "g/kustomization.yaml",
                json!({"resources": ["generator.yaml"], "patches": patches}),
            );
            scene.kustomization(
                json!({"resources": ["hpa.yaml", "../own.yaml"], "generators": ["../g"]}),
            );
        },
    ),
    ("an Application's path", "not in this repository", |scene| {
        let path = scene.way("", "base");
        scene.application(json!({"path": path}));
    }),
    (
        "an Application's values",
        "not in this repository",
        |scene| {
            scene.chart(".Values.name");
            let file = scene.way("c", "values.yaml");
            scene.application(json!({"path": "c", "helm": {"valueFiles": [file, "../../beside/*.yaml"], "ignoreMissingValueFiles": true}}));
        },
    ),
    ("an Application's overrides", REFUSED, |scene| {
        scene.chart(".Release.Name");
        scene.link("c/.argocd-source.yaml", "source.yaml");
        scene.application(json!({"path": "c"}));
    }),
    (
        "a link in an Application's folder",
        "its link a/hpa.yaml",
        |scene| {
            scene.link("a/hpa.yaml", "hpa.yaml");
            scene.application(json!({"path": "a"}));
        },
    ),
    (
        "a link in a Flux folder",
        "what it takes from ./hpa.yaml",
        |scene| {
            scene.link("a/hpa.yaml", "hpa.yaml");
            let spec =
                json!({"path": "a", "sourceRef": {"kind": "GitRepository", "name": "flux-system"}});
            scene.write("flux.yaml", json!({"apiVersion": "kustomize.toolkit.fluxcd.io/v1", "kind": "Kustomization", "metadata": {"name": "a"}, "spec": spec}));
        },
    ),
];

#[test]
fn no_way_out_is_taken_and_each_is_named() {
    seeds(4).for_each(|seed| {
        for (position, (what, said, plant)) in WAYS_OUT.iter().enumerate() {
            let Some(mut scene) = Scene::new(seed * 1001 + position as u64) else {
                return;
            };
            plant(&mut scene);
            let what = format!("{what}, with seed {seed}");
            let output = scene.lint(&what, ". --fix --unsafe-fixes --explain-unchecked");
            assert!(output.contains(said), "{what}: {output}");
        }
    });
}

#[test]
fn nothing_is_written_through_a_link() {
    seeds(4).for_each(|seed| {
        for (args, link, to) in [
            (". --output report", "report", "text"),
            (". --output report", "report", "new"),
            (". --output out/new", "out", ""),
            (". --baseline report --write-baseline", "report", "new"),
        ] {
            let Some(mut scene) = Scene::new(seed) else {
                return;
            };
            scene.link(link, to);
            let output = scene.lint(args, args);
            assert!(
                output.contains("cannot write") && output.contains(REFUSED),
                "{output}"
            );
        }
    });
}

#[test]
fn a_checkouts_link_is_not_followed_although_the_command_line_names_it() {
    for (args, to) in [
        ("named/", "base"),
        ("named/hpa.yaml", "base"),
        (". --with named", "base"),
        (". --values named", "values.yaml"),
        (". --policy named", "policy.yaml"),
        (". --baseline named", "text"),
    ] {
        let Some(mut scene) = Scene::new(0) else {
            return;
        };
        scene.link("named", to);
        assert!(
            scene
                .lint(args, args)
                .contains("the link named leads outside")
        );
    }
}

#[test]
fn what_the_command_line_names_and_the_rest_of_the_checkout_are_inside() {
    let Some(scene) = Scene::new(0) else {
        return;
    };
    let lint = |folder: &str, args: &str| {
        let mut command = scene.both.command(&format!("{args} --format json"));
        Run::of(command.current_dir(scene.both.path(folder)), "").json()
    };
    scene.chart(".Values.name");
    scene.kustomization(json!({"bases": ["../../beside/base"]}));
    for args in [
        "c --values ../beside/values.yaml",
        "k --with ../beside",
        "../beside/base",
    ] {
        let report = lint("shop", args);
        assert!(
            findings(&report).concat().contains(MARK) && not_read(&report).is_empty(),
            "{args}: {report}"
        );
    }

    // Files from other folders, in each way that a kustomization names one.
    let patch = |max: u32| json!([{"op": "replace", "path": "/spec/maxReplicas", "value": max}]);
    let transformer = json!({"apiVersion": "builtin", "kind": "PatchTransformer", "metadata": {"name": "a"}, "path": "../shared/patch.json", "target": {"name": "own"}});
    scene
        .write("shared/patch.json", patch(9))
        .write("shared/transformer.yaml", &transformer)
        .write(
            "shared/kustomization.yaml",
            "resources: [transformer.yaml]\n",
        );
    symlink(
        "../shared/patch.json",
        scene.both.path("shop/k/linked.json"),
    )
    .unwrap();
    for mut fields in [
        json!({"patches": [{"path": "../shared/patch.json", "target": {"name": "own"}}]}),
        json!({"patches": [{"path": "linked.json", "target": {"name": "own"}}]}),
        json!({"transformers": ["../shared/transformer.yaml"]}),
        json!({"transformers": ["../shared"]}),
        json!({"transformers": [transformer.to_string()]}),
    ] {
        fields["resources"] = json!(["../own.yaml"]);
        scene.kustomization(fields.clone());
        assert_eq!(
            findings(&lint("shop/k", "."))[0],
            "error budget-exceeded /own in .",
            "{fields}"
        );
    }
}

#[test]
fn the_other_commands_name_what_they_do_not_read() {
    let Some(mut scene) = Scene::new(0) else {
        return;
    };
    let base = scene.way("k", "base");
    scene.kustomization(json!({"bases": [base]}));
    for (args, status) in [
        (&["budgets", "--from", "k"][..], 0),
        (&["simulate", "k"], 2),
    ] {
        let run = Run::of(
            scene
                .both
                .scaleguard(args)
                .current_dir(scene.both.path("shop")),
            "",
        );
        assert!(
            run.status == status && run.stderr.contains(REFUSED),
            "{run:?}"
        );
    }
}
