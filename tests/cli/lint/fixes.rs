//! `lint --fix` and `--diff`: what they edit, and what they refuse.

use std::os::unix::fs::{MetadataExt, PermissionsExt, symlink};

use serde_json::json;

use crate::repository::*;

const WINDOW: &str = "  behavior: {scaleDown: {stabilizationWindowSeconds: 300}}\n";
const UNSAFE: &str = ". --fix --unsafe-fixes";

/// It has a `behavior`, so to write the window is safe.
fn without_window() -> String {
    HPA.replace(WINDOW, "  behavior:\n    scaleUp: {selectPolicy: Max}\n")
}

impl Repository {
    /// Every file, by name.
    fn all_files(&self) -> Vec<(PathBuf, Vec<u8>)> {
        let entries = ignore::WalkBuilder::new(self.top.path())
            .standard_filters(false)
            .sort_by_file_name(Ord::cmp)
            .build();
        let paths = entries.map(|entry| entry.unwrap().into_path());
        paths
            .filter_map(|path| Some((path.clone(), fs::read(path).ok()?)))
            .collect()
    }

    #[track_caller]
    fn assert_refuses(&self, args: &str, reason: &str) {
        let before = self.all_files();
        let run = self.lint(args);
        assert!(
            run.stderr.contains("not fixed") && run.stderr.contains(reason),
            "{run:?}"
        );
        assert!(self.all_files() == before, "{run:?}");
    }
}

#[test]
fn only_safe_fixes_apply_until_the_rest_are_asked_for() {
    let written = without_window().replace("maxReplicas: 6", "maxReplicas: 9 # for the sale");
    let repository = Repository::of(&[("deployment.yaml", DEPLOYMENT), ("real/hpa.txt", &written)]);
    symlink("real/hpa.txt", repository.path("hpa.yaml")).unwrap();
    fs::set_permissions(
        repository.path("hpa.yaml"),
        fs::Permissions::from_mode(0o640),
    )
    .unwrap();
    let report = repository.report(".", 1);
    assert_eq!(
        Vec::from_iter(
            items(&report["findings"])
                .iter()
                .map(|each| text(&each["fixSafety"]))
        ),
        ["unsafe", "safe"]
    );

    let run = repository.lint(". --fix");
    assert!(
        run.status == 1
            && run
                .stderr
                .contains("Made 1 edit in 1 file; --unsafe-fixes would make 1 more"),
        "{run:?}"
    );
    let with_window = written + "    scaleDown:\n      stabilizationWindowSeconds: 300\n";
    assert_eq!(repository.read("hpa.yaml"), with_window);
    assert_eq!(repository.report(UNSAFE, 0)["findings"], json!([]));
    assert_eq!(
        repository.read("hpa.yaml"),
        with_window.replace("maxReplicas: 9", "maxReplicas: 6")
    );
    assert!(repository.path("hpa.yaml").is_symlink());
    assert_eq!(
        fs::metadata(repository.path("hpa.yaml"))
            .unwrap()
            .permissions()
            .mode()
            & 0o777,
        0o640
    );
    assert_eq!(repository.lint(". --unsafe-fixes").status, 2);
    assert_eq!(repository.lint("- --fix").status, 2);
}

#[test]
fn the_default_window_is_not_written_into_an_autoscaler_with_no_behavior() {
    let written = HPA.replace(WINDOW, "");
    let repository = Repository::of(&[("deployment.yaml", DEPLOYMENT), ("hpa.yaml", &written)]);
    assert_eq!(
        only(&repository.report(". --fix", 0)["findings"])["fixSafety"],
        "unsafe"
    );
    assert_eq!(repository.read("hpa.yaml"), written);
}

#[test]
fn a_file_stays_the_same_file() {
    let pinned = DEPLOYMENT.replace("\nspec:\n", "\nspec:\n  replicas: 2\n");
    let repository = Repository::of(&[
        ("deployment.yaml", &pinned),
        ("hpa.yaml", &without_window()),
    ]);
    let names = ["deployment.yaml", "hpa.yaml"];
    let has_attributes = names.map(|name| {
        fs::hard_link(
            repository.path(name),
            repository.path(name).with_extension("twin"),
        )
        .unwrap();
        xattr::set(repository.path(name), "user.team", b"shop").is_ok()
    });
    let folder_changed = || fs::metadata(repository.top.path()).unwrap().mtime_nsec();
    let before = folder_changed();
    assert!(repository.lint(UNSAFE).stderr.contains("Made 2 edits"));

    // One file has shrunk and the other has grown.
    assert_eq!(repository.read("deployment.twin"), DEPLOYMENT);
    assert!(repository.read("hpa.twin").ends_with("Seconds: 300\n"));
    assert_eq!(folder_changed(), before, "a file was created beside them");
    let is_kept =
        |name| xattr::get(repository.path(name), "user.team").is_ok_and(|value| value.is_some());
    assert_eq!(names.map(is_kept), has_attributes);
}

#[test]
fn sops_still_decrypts_a_file_with_a_fault() {
    let (Some(sops), Some(keygen)) = (tool("sops"), tool("age-keygen")) else {
        return;
    };
    let secret = "apiVersion: v1\nkind: Secret\nmetadata: {name: a}\nstringData: {a: hunter2}\n";
    let as_json = serde_saphyr::from_str::<Value>(&without_window())
        .unwrap()
        .to_string();
    for (name, written) in [
        ("app.yaml", joined(&[secret, &without_window()])),
        ("app.json", as_json),
    ] {
        let repository = Repository::of(&[(name, &written)]);
        let key = Run::of(&mut Command::new(&keygen), "");
        let recipient = key.stderr.trim().rsplit(' ').next().unwrap();
        let sops = |args: &[&str]| {
            let mut command = Command::new(&sops);
            command
                .current_dir(repository.top.path())
                .env("SOPS_AGE_KEY", &key.stdout);
            Run::of(command.args(args).arg(name), "")
        };
        let encrypted = sops(&[
            "encrypt",
            "--in-place",
            "--encrypted-regex=^stringData$",
            "--age",
            recipient,
        ]);
        assert_eq!(encrypted.status, 0, "{encrypted:?}");

        repository.assert_refuses(". --fix", "SOPS");
        assert_eq!(sops(&["decrypt"]).status, 0);
        assert!(
            !repository
                .lint(". --format sarif")
                .stdout
                .contains("artifactChanges")
        );
        // Even a value that is not encrypted counts for the MAC.
        repository.write(name, repository.read(name).replace("Max", "Min"));
        assert!(sops(&["decrypt"]).stderr.contains("MAC mismatch"));
    }
}

#[test]
fn the_diff_and_the_sarif_fix_are_the_edit_itself() {
    let written = joined(&[DEPLOYMENT, without_window().trim_end()]);
    let fixed = Repository::of(&[("app.yaml", &written)]);
    fixed.lint(". --fix");
    let repository = Repository::of(&[("app.yaml", &written)]);

    let sarif = repository.lint(". --format sarif").json();
    let result = only(&sarif["runs"][0]["results"]);
    assert_eq!(result["properties"]["fixSafety"], "safe");
    let change = &result["fixes"][0]["artifactChanges"][0];
    assert_eq!(change["artifactLocation"]["uri"], "app.yaml");
    let replacement = only(&change["replacements"]);
    let offset = |end: &str| {
        let number = |key: &str| {
            replacement["deletedRegion"][format!("{end}{key}")]
                .as_u64()
                .unwrap() as usize
                - 1
        };
        written
            .split_inclusive('\n')
            .take(number("Line"))
            .map(str::len)
            .sum::<usize>()
            + number("Column")
    };
    let patched = [
        &written[..offset("start")],
        text(&replacement["insertedContent"]["text"]),
        &written[offset("end")..],
    ]
    .concat();
    assert_eq!(patched, fixed.read("app.yaml"));

    let diff = repository.lint(". --diff").stdout;
    assert_eq!(repository.read("app.yaml"), written);
    assert_eq!(
        Run::of(
            Command::new("git")
                .env_remove("GIT_DIR")
                .current_dir(repository.top.path())
                .arg("apply"),
            diff
        )
        .status,
        0
    );
    assert_eq!(repository.read("app.yaml"), fixed.read("app.yaml"));
}

#[test]
fn a_new_field_takes_the_style_of_its_file() {
    let head = "apiVersion: autoscaling/v2\nkind: HorizontalPodAutoscaler\nmetadata:\n    name: api\nspec:\n    scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: api}\n    maxReplicas: 6\n";
    let window = "        scaleDown:\n            stabilizationWindowSeconds: 300\n";
    let object: Value = serde_saphyr::from_str(head).unwrap();
    let mut fixed_object = object.clone();
    fixed_object["spec"]["behavior"] = json!({"scaleDown": {"stabilizationWindowSeconds": 300}});
    for (written, expected) in [
        (
            format!("{head}\n# the end\n"),
            format!("{head}    behavior:\n{window}\n# the end\n"),
        ),
        (
            format!("{head}    behavior: # later\n"),
            format!("{head}    behavior: # later\n{window}"),
        ),
        (
            format!("{head}    behavior: {{}}\n"),
            format!("{head}    behavior: {{scaleDown: {{stabilizationWindowSeconds: 300}}}}\n"),
        ),
        (format!("{object:#}\n"), format!("{fixed_object:#}\n")),
        (
            format!("{object:#}").replace("  ", "\t"),
            format!("{fixed_object:#}").replace("  ", "\t"),
        ),
    ] {
        let repository = Repository::of(&[("hpa.yaml", &written)]);
        repository.lint(UNSAFE);
        assert_eq!(repository.read("hpa.yaml"), expected);
    }
}

#[test]
fn old_versions_are_converted_with_their_comments_and_quotes() {
    let repository = Repository::of(&[("old.yaml", include_str!("../../data/old-versions.yaml"))]);
    let run = repository.lint(UNSAFE);
    assert!(!run.stderr.contains("not fixed"), "{run:?}");
    insta::assert_snapshot!(repository.read("old.yaml"));
}

#[test]
fn an_alias_a_placeholder_a_template_and_context_are_refused() {
    let over = hpa_up_to(9);
    for (hpa, reason) in [
        (
            over.replace("maxReplicas: 9", "maxReplicas: &most 9")
                + "status: {desiredReplicas: *most}\n",
            "alias",
        ),
        (
            format!(
                "status: {{desiredReplicas: &most 9}}\n{}",
                hpa_up_to("*most")
            ),
            "alias",
        ),
        (
            format!(
                "status: &bounds {{maxReplicas: 9}}\n{}",
                over.replace("maxReplicas: 9", "<<: *bounds")
            ),
            "alias",
        ),
        (hpa_up_to("${MAX:=9}"), "template"),
        (over.replace('\n', "\r"), "carriage return"),
        (
            format!("{over}# {}\n", "x".repeat(300_000)),
            "limit of 256 KiB",
        ),
    ] {
        Repository::of(&[("deployment.yaml", DEPLOYMENT), ("hpa.yaml", &hpa)])
            .assert_refuses(UNSAFE, reason);
    }
    Repository::broken()
        .write("hpa.yaml", [over.as_bytes(), b"# caf\xe9\n"].concat())
        .assert_refuses(UNSAFE, "it is not valid UTF-8");
    Repository::broken().assert_refuses(
        "deployment.yaml --with hpa.yaml --fix --unsafe-fixes",
        "--with",
    );
    let read_only = Repository::broken();
    fs::set_permissions(
        read_only.path("hpa.yaml"),
        fs::Permissions::from_mode(0o444),
    )
    .unwrap();
    read_only.assert_refuses(UNSAFE, "read-only");
    let Some(chart) = Repository::chart() else {
        return;
    };
    chart
        .write(
            "charts/api/templates/hpa.yaml",
            hpa_up_to("{{ add 3 .Values.max }}"),
        )
        .assert_refuses(UNSAFE, "template");
}

#[test]
fn a_fix_that_would_cause_an_error_is_refused() {
    let hpa = HPA.replace("apiVersion: apps/v1, ", "");
    let repository = Repository::of(&[("deployment.yaml", &without_request()), ("hpa.yaml", &hpa)]);
    repository.assert_refuses(UNSAFE, "an error from cpu-request-missing");
    repository
        .write("deployment.yaml", DEPLOYMENT)
        .report(UNSAFE, 0);
}

#[test]
fn only_as_many_consumers_are_lowered_as_the_budget_needs() {
    use crate::support::objects::{Vary, budget, deployment, hpa};
    let claiming = |name| deployment("shop", name).annotated("scaleguard.dev/uses", "db=10");
    let objects = [
        budget("db", 100),
        claiming("a"),
        hpa("shop", "a"),
        claiming("b"),
        hpa("shop", "b"),
    ];
    let repository = Repository::of(&[("all.json", &crate::support::input::list(&objects))]);
    repository.report(UNSAFE, 0);
    let fixed: Value = repository.read("all.json").parse().unwrap();
    assert_eq!(
        [2, 4].map(|item| fixed["items"][item]["spec"]["maxReplicas"]
            .as_u64()
            .unwrap()),
        [4, 6]
    );
}

const MERGE_PATCH: &str = "apiVersion: autoscaling/v2\nkind: HorizontalPodAutoscaler\nmetadata: {name: api}\nspec:\n  maxReplicas: 9 # peak\n";
const JSON_PATCH: &str = "- op: replace\n  path: /spec/maxReplicas\n  value: 9 # peak\n";

fn inline(patch: &str) -> String {
    format!(
        "patches:\n  - target: {{kind: HorizontalPodAutoscaler}}\n    patch: |-\n      {}\n# the end\n",
        patch.trim_end().replace('\n', "\n      ")
    )
}

#[test]
fn the_patch_that_sets_a_value_is_edited_in_every_form() {
    let by_path = "namePrefix: eu-\npatches: [{path: patch.yaml, target: {name: api, kind: HorizontalPodAutoscaler}}]\n";
    for (more, patch) in [
        ("patches: [{path: patch.yaml}]\n".into(), MERGE_PATCH),
        (by_path.into(), JSON_PATCH),
        (inline(MERGE_PATCH), ""),
        (inline(JSON_PATCH), ""),
        (inline(JSON_PATCH).replace('\n', "\r\n"), ""),
    ] {
        let Some(repository) = Repository::overlays() else {
            return;
        };
        repository
            .overlay("prod", &more)
            .write("overlays/prod/patch.yaml", patch);
        let mut expected = repository.all_files();
        for (_, bytes) in &mut expected {
            *bytes = String::from_utf8_lossy(bytes)
                .replace("9 # peak", "6 # peak")
                .into();
        }
        let run = repository.lint(UNSAFE);
        assert!(
            run.status == 0 && repository.all_files() == expected,
            "{more}: {run:?}"
        );
    }
}

#[test]
fn a_base_is_edited_only_if_no_root_needs_it_unchanged() {
    let Some(repository) = Repository::overlays() else {
        return;
    };
    let over = hpa_up_to(9);
    let allow_nine = MERGE_PATCH.replace(
        "{name: api}",
        "{name: api, annotations: {scaleguard.dev/max-replicas: '9'}}",
    );
    repository.write("base/hpa.yaml", &over);
    repository.assert_refuses(
        "overlays/dev --fix --unsafe-fixes",
        "overlays/prod/kustomization.yaml also uses this file",
    );
    repository.overlay(
        "prod",
        &inline(&allow_nine.replace("  maxReplicas: 9 # peak", "  minReplicas: 2")),
    );
    repository.assert_refuses(UNSAFE, "HPA api in overlays/prod also uses this");

    // Once prod sets its own maximum, the base's no longer reaches it.
    repository.overlay("prod", &inline(&allow_nine));
    let run = repository.lint(UNSAFE);
    assert!(
        run.status == 0 && run.stderr.contains("Made 1 edit"),
        "{run:?}"
    );
    assert_eq!(repository.read("base/hpa.yaml"), HPA);
}

#[test]
fn a_field_that_a_patch_also_sets_is_not_taken_away() {
    let Some(repository) = Repository::overlays() else {
        return;
    };
    let pinned = DEPLOYMENT.replace("\nspec:\n", "\nspec:\n  replicas: 2\n");
    repository.write("base/deployment.yaml", &pinned);
    repository.overlay("prod", "replicas: [{name: api, count: 5}]\n");
    repository.assert_refuses(UNSAFE, "also sets this field");
    repository.overlay("prod", "").report(UNSAFE, 0);
    assert_eq!(repository.read("base/deployment.yaml"), DEPLOYMENT);

    let old = |text: &str| text.replace("autoscaling/v2", "autoscaling/v2beta2");
    repository.write("base/hpa.yaml", old(HPA)).write(
        "overlays/prod/patch.yaml",
        old(&MERGE_PATCH.replace('9', "5")),
    );
    repository
        .overlay("prod", "patches: [{path: patch.yaml}]\n")
        .assert_refuses(". --fix", "also sets this field");
}

#[test]
fn an_edit_that_breaks_a_deployers_own_patch_is_undone_and_the_others_stay() {
    let flux = "
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata: {name: api, namespace: flux-system}
spec:
  path: ./app
  sourceRef: {kind: GitRepository, name: flux-system}
  patches: [{target: {kind: Deployment}, patch: '[{\"op\": \"test\", \"path\": \"/spec/replicas\", \"value\": 2}]'}]
";
    let pinned = DEPLOYMENT.replace("\nspec:\n", "\nspec:\n  replicas: 2\n");
    let files = [
        ("flux.yaml", flux),
        (
            "app/kustomization.yaml",
            "resources: [deployment.yaml, hpa.yaml]",
        ),
        ("app/deployment.yaml", &pinned),
        ("app/hpa.yaml", HPA),
        (
            "other/hpa.yaml",
            &hpa_up_to(9).replace("name: api", "name: other"),
        ),
    ];
    let Some(repository) = Repository::with_tools(&files) else {
        return;
    };
    let run = repository.lint(UNSAFE);
    assert!(
        run.status == 0 && run.stderr.contains("would not render as expected"),
        "{run:?}"
    );
    assert_eq!(
        (
            repository.read("app/deployment.yaml"),
            repository.read("other/hpa.yaml")
        ),
        (pinned, HPA.replace("name: api", "name: other"))
    );
}

#[test]
fn an_exempted_finding_is_in_sarif_only_when_asked_for() {
    let exempted = hpa_up_to(9).replace("annotations: {", "annotations: {scaleguard.dev/ignore: budget-exceeded, scaleguard.dev/ignore-reason: sale, ");
    let repository = Repository::of(&[("deployment.yaml", DEPLOYMENT), ("hpa.yaml", &exempted)]);
    let results = |more: &str| {
        repository.lint(&format!(". --format sarif {more}")).json()["runs"][0]["results"].take()
    };
    assert_eq!(results(""), json!([]));
    assert_eq!(
        only(&results("--include-exempted"))["suppressions"][0]["justification"],
        "sale"
    );
    repository.lint(UNSAFE);
    assert_eq!(repository.read("hpa.yaml"), exempted);
}
