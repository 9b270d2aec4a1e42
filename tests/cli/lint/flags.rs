//! Choosing the input and the policy, and fitting into a shell.

use crate::repository::*;

#[test]
fn unchecked_rules_are_explained_and_fail_on_request() {
    let repository = Repository::of(&[("hpa.yaml", HPA)]);
    let report = repository.report(".", 0);
    let entry = items(&report["unchecked"])
        .iter()
        .find(|entry| entry["rule"] == "cpu-request-missing")
        .unwrap();
    let explains = |args| {
        repository
            .lint(args)
            .stdout
            .contains(text(&entry["reason"]))
    };
    assert!(
        explains(". --explain-unchecked") && explains(". --fail-on-unchecked") && !explains(".")
    );
    for (rule, status) in [
        ("", 1),
        ("=cpu-request-missing", 1),
        ("=api-version-removed", 0),
        ("=cpu-request-mising", 2),
    ] {
        assert_eq!(
            repository
                .lint(&format!("--fail-on-unchecked{rule} ."))
                .status,
            status,
            "{rule}"
        );
    }
}

#[test]
fn excluded_and_ignored_files_are_left_out() {
    let repository = Repository::of(&[
        ("deployment.yaml", DEPLOYMENT),
        ("old/deep/hpa.yaml", &hpa_up_to(9)),
    ]);
    for (pattern, status) in [("old", 0), ("old/**", 0), ("hpa.*", 0), ("new", 1)] {
        assert_eq!(
            repository.lint(&format!(". --exclude {pattern}")).status,
            status,
            "{pattern}"
        );
    }
    assert_eq!(repository.write(".gitignore", "old/\n").lint(".").status, 0);
    assert_eq!(repository.lint(". old/deep/hpa.yaml").status, 1);
}

#[test]
fn the_policy_is_found_from_the_working_folder_upward() {
    let repository = Repository::of(&[
        ("a/b/hpa.yaml", &hpa_up_to(9)),
        ("a/b/deployment.yaml", DEPLOYMENT),
    ]);
    repository.write(".scaleguard.yaml", format!("{POLICY}mode: warn"));
    let status = |args| {
        Run::of(
            repository.command(args).current_dir(repository.path("a/b")),
            "",
        )
        .status
    };
    assert_eq!((status("."), status(". --policy default")), (0, 1));
    fs::create_dir(repository.path("a/.git")).unwrap();
    assert_eq!(
        status("."),
        1,
        "the search ends at the top of the repository"
    );
}

#[test]
fn the_committed_schema_is_current_and_knows_every_rule() {
    let schema = Run::of(scaleguard().args(["generate", "schema"]), "").json();
    let committed = fs::read_to_string(concat!(
        env!("CARGO_MANIFEST_DIR"),
        "/policies/policy.schema.json"
    ))
    .unwrap();
    assert!(
        schema == committed.parse::<Value>().unwrap(),
        "run `scaleguard generate schema > policies/policy.schema.json`"
    );
    for rule in items(&Run::of(scaleguard().args(["rules", "--format", "json"]), "").json()) {
        assert!(committed.contains(&rule["id"].to_string()), "{rule}");
    }
}

#[test]
fn completions_know_the_flags() {
    for shell in ["bash", "zsh", "fish"] {
        let run = Run::of(scaleguard().args(["completions", shell]), "");
        assert!(
            run.status == 0 && run.stdout.contains("write-baseline"),
            "{shell}: {}",
            run.stderr
        );
    }
}

#[test]
fn a_closed_pipe_is_quiet_and_keeps_the_status() {
    let repository = Repository::broken();
    let mut completions = scaleguard();
    completions.args(["completions", "bash"]);
    let lints = ["text", "json", "sarif", "junit"]
        .map(|format| (repository.command(&format!(". --format {format}")), 1));
    for (mut command, status) in lints.into_iter().chain([(completions, 0)]) {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let run = Run::of(command.stdout(writer), "");
        assert_eq!(
            (run.status, run.stderr.as_str()),
            (status, ""),
            "{command:?}"
        );
    }
}

#[test]
fn no_color_wins_over_forced_colour() {
    let repository = Repository::broken();
    let mut command = repository.command(".");
    assert!(
        Run::of(command.env("CLICOLOR_FORCE", "1"), "")
            .stdout
            .contains('\u{1b}')
    );
    assert!(
        !Run::of(command.env("NO_COLOR", "1"), "")
            .stdout
            .contains('\u{1b}')
    );
}

#[test]
fn the_pre_commit_hook_sees_unchanged_neighbours() {
    let hooks: Value =
        serde_saphyr::from_str(include_str!("../../../.pre-commit-hooks.yaml")).unwrap();
    assert!(!items(&hooks).is_empty());
    let repository = Repository::of(&[
        ("hpa.yaml", HPA),
        (
            "other/deployment.yaml",
            &DEPLOYMENT.replace("cpu: 500m", ""),
        ),
    ]);
    for hook in items(&hooks) {
        assert_eq!(hook["pass_filenames"], false);
        // A user's `args` would replace the hook's own.
        assert_eq!(hook["args"], Value::Null);
        let entry = text(&hook["entry"])
            .strip_prefix("scaleguard lint ")
            .unwrap();
        for (args, rule) in [
            ("", "cpu-request-missing"),
            ("--mode enforce", "cpu-request-missing"),
            ("hpa.yaml --fail-on warning", "target-not-found"),
        ] {
            let report = repository.report(&format!("{entry} {args}"), 1);
            assert_eq!(only(&report["findings"])["rule"], rule);
        }
    }
}

#[test]
fn the_action_passes_its_inputs_as_text_and_keeps_the_status() {
    let action: Value = serde_saphyr::from_str(include_str!("../../../action.yml")).unwrap();
    let steps = items(&action["runs"]["steps"]);
    assert!(steps.iter().all(|step| !text(&step["run"]).contains("${{")));
    let repository = Repository::of(&[
        ("my $(app)/hpa.yaml", &hpa_up_to(9)),
        ("b/deployment.yaml", DEPLOYMENT),
    ]);
    let lint = steps.iter().find(|step| step["name"] == "Lint").unwrap();
    let mut bash = Command::new("bash");
    bash.args(["-eo", "pipefail", "-c", text(&lint["run"])])
        .current_dir(repository.top.path());
    bash.env("SCALEGUARD", crate::support::binary::program());
    bash.envs([
        ("PATHS", "my $(app)\nb\n"),
        ("ARGS", "--policy\ndefault"),
        ("FORMAT", "github"),
        ("OUTPUT", ""),
        ("GITHUB_BASE_REF", ""),
    ]);
    let run = Run::of(&mut bash, "");
    assert!(
        run.status == 1 && run.stdout.starts_with("::error file=my $(app)/hpa.yaml,"),
        "{run:?}"
    );
}

#[test]
fn the_action_uses_a_released_binary_only_if_its_digest_is_right() {
    let action: Value = serde_saphyr::from_str(include_str!("../../../action.yml")).unwrap();
    let releases = tempfile::tempdir().unwrap();
    let publish = r#"mkdir v1.0.0 && cd v1.0.0 && echo released > scaleguard
        for target in x86_64-unknown-linux-musl aarch64-unknown-linux-musl aarch64-apple-darwin; do
            tar -czf "scaleguard-v1.0.0-$target.tar.gz" scaleguard
        done
        sha256sum scaleguard-* > SHA256SUMS
        mkdir ../v2.0.0 && for name in scaleguard-v1*; do cp "$name" "../v2.0.0/${name/v1/v2}"; done
        sed 's/^..../0000/; s/v1/v2/' SHA256SUMS > ../v2.0.0/SHA256SUMS"#;
    assert_eq!(
        Run::of(
            Command::new("bash")
                .args(["-ec", publish])
                .current_dir(&releases),
            ""
        )
        .status,
        0
    );

    // Each gives the exit status, whether a binary is installed, and whether the action goes on to build one.
    for (reference, version, digest, expected) in [
        ("v1.0.0", "", "", (0, true, false)),
        ("0a1b2c3", "v1.0.0", "", (0, true, false)),
        ("0a1b2c3", "", "", (0, false, true)),
        ("v3.0.0", "", "", (0, false, true)),
        ("0a1b2c3", "v3.0.0", "", (3, false, false)),
        ("v2.0.0", "", "", (1, false, false)),
        ("v1.0.0", "", "0000", (1, false, false)),
    ] {
        let temporary = tempfile::tempdir().unwrap();
        let outputs = temporary.path().join("outputs");
        let mut bash = Command::new("bash");
        bash.args([
            "-eo",
            "pipefail",
            "-c",
            text(&action["runs"]["steps"][0]["run"]),
        ]);
        bash.envs([
            ("REF", reference),
            ("VERSION", version),
            ("SHA256", digest),
            ("GITHUB_ACTION_PATH", env!("CARGO_MANIFEST_DIR")),
        ]);
        bash.env("RELEASES", format!("file://{}", releases.path().display()))
            .env("RUNNER_TEMP", temporary.path())
            .env("GITHUB_OUTPUT", &outputs);
        let run = Run::of(&mut bash, "");
        let is_installed = temporary.path().join("scaleguard/bin/scaleguard").exists();
        assert_eq!(
            (run.status, is_installed, outputs.exists()),
            expected,
            "{reference} {version}: {run:?}"
        );
    }
}
