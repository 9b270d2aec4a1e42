//! No password of the input is in any output, whatever its shape and however the files are laid out.

use rayon::prelude::*;
use serde_json::json;

use crate::repository::*;
use crate::serve::Webhook;
use crate::support::binary::FORMATS;
use crate::support::objects::{Vary, hpa};
use crate::support::passwords::{Passwords, RULES};
use crate::support::review::create;

/// As block YAML, with each object on one line, or with all on one.
fn laid_out(objects: &[Value], seed: u64) -> String {
    let each =
        |write: fn(&Value) -> String| Vec::from_iter(objects.iter().map(write)).join("\n---\n");
    match seed % 3 {
        0 => each(|object| serde_saphyr::to_string(object).unwrap()),
        1 => each(Value::to_string),
        _ => json!({"apiVersion": "v1", "kind": "List", "items": objects}).to_string(),
    }
}

/// Returns the text report.
fn assert_no_output_has_one(repository: &Repository, passwords: &Passwords, seed: u64) -> String {
    let flags = ". --offline --all-warnings --explain-unchecked --fail-on-unreadable";
    let mut runs = FORMATS.map(|format| format!("--format {format}")).to_vec();
    runs.push("--diff --unsafe-fixes".into());
    runs.push("--baseline baseline.txt --write-baseline".into());
    let outputs = runs.iter().map(|more| {
        let run = repository.lint(&format!("{flags} {more}"));
        let output = run.stdout + &run.stderr;
        passwords.assert_none_in(&format!("with seed {seed}, {more}"), &output);
        output
    });
    let text = outputs.collect::<Vec<_>>().remove(0);
    passwords.assert_none_in("the baseline", &repository.read("baseline.txt"));
    text
}

#[test]
fn findings_their_snippets_and_their_fixes_show_none() {
    seeds(9).for_each(|seed| {
        let mut passwords = Passwords::seeded(seed);
        let repository =
            Repository::of(&[("all.yaml", &laid_out(&passwords.objects("shop"), seed))]);
        let text = assert_no_output_has_one(&repository, &passwords, seed);
        for rule in RULES {
            assert!(text.contains(&format!("[{rule}]")), "{rule}: {text}");
        }
        assert!(
            text.contains("…shop-rw.db…") && text.contains("…localhost…"),
            "{text}"
        );
        for command in [&["budgets", "--discover"][..], &["view", "worker"]] {
            let mut command = repository.scaleguard(command);
            let run = Run::of(command.args(["--from", "."]), "");
            assert_eq!(run.status, 0, "{run:?}");
            passwords.assert_none_in("another command", &(run.stdout + &run.stderr));
        }
    });
}

#[test]
fn the_webhook_answers_and_logs_none() {
    seeds(4).for_each(|seed| {
        let mut passwords = Passwords::seeded(seed);
        let objects = passwords.objects("shop");
        for (position, rule) in [(2, RULES[0]), (6, RULES[3])] {
            let mut others = objects.clone();
            let written = others.remove(position);
            let webhook = Webhook::start(&others, "extends: recommended", &[]);
            let reply = format!("{:?}", webhook.ask(&create(&written)));
            assert!(reply.contains(rule), "{reply}");
            passwords.assert_none_in("the answer", &reply);
            webhook.0.wait_for_log(&[rule]);
            passwords.assert_none_in("the log", &webhook.0.logs());
        }
    });
}

/// Each of these roots fails, or is not read, with a password in what its tool or its deployer quotes. Returns what the report must say.
fn add_failures(repository: &Repository, passwords: &mut Passwords) -> Vec<&'static str> {
    let secret = |passwords: &mut Passwords| json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "a"}, "stringData": {"a": passwords.any()}});
    let literals = json!([format!("A={}", passwords.any()), passwords.word()]);
    let repeated = json!([
        format!("A={}", passwords.any()),
        format!("A={}", passwords.any())
    ]);
    let nameless = secret(passwords).without("/metadata/name");
    let patch = secret(passwords).without("/kind").to_string();
    let base = format!(
        "https://ci:{}@git.invalid/a/b?token={}",
        passwords.for_an_address(),
        passwords.word()
    );
    for (name, kustomization) in [
        (
            "literal",
            json!({"secretGenerator": [{"name": "a", "literals": literals}]}),
        ),
        (
            "repeated",
            json!({"secretGenerator": [{"name": "a", "literals": repeated}]}),
        ),
        (
            "env-file",
            json!({"secretGenerator": [{"name": "a", "envs": ["a.env", "a.env"]}]}),
        ),
        ("nameless", json!({"resources": ["secret.yaml"]})),
        ("patch", json!({"patches": [{"patch": patch}]})),
        ("remote", json!({"resources": [base]})),
    ] {
        repository.write(
            &format!("{name}/kustomization.yaml"),
            kustomization.to_string(),
        );
    }
    repository
        .write("env-file/a.env", format!("A={}\n", passwords.any()))
        .write("nameless/secret.yaml", nameless.to_string());

    let schema =
        json!({"properties": {"a": {"pattern": "^$"}, "b": {"maximum": 1}, "c": {"enum": ["x"]}}});
    for (name, file, text) in [
        ("schema", "values.schema.json", schema.to_string()),
        (
            "fail",
            "templates/a.yaml",
            "{{ fail (print \"weak: \" .Values.a) }}".into(),
        ),
        (
            "no-yaml",
            "templates/a.yaml",
            "{{ .Values.a | quote }}".into(),
        ),
        (
            "key",
            "templates/a.yaml",
            "? {a: {{ .Values.a | b64enc }} }\n: 1".into(),
        ),
    ] {
        let values = json!({"a": passwords.any(), "b": 987654321, "c": passwords.any()});
        repository
            .write(&format!("{name}/Chart.yaml"), CHART)
            .write(&format!("{name}/values.yaml"), values.to_string())
            .write(&format!("{name}/{file}"), text);
    }

    let mut address = || {
        format!(
            "https://ci:{}@git.example/acme/other.git",
            passwords.for_an_address()
        )
    };
    let application = |name: &str, spec: Value| json!({"apiVersion": "argoproj.io/v1alpha1", "kind": "Application", "metadata": {"name": name}, "spec": spec});
    let source_ref = json!({"kind": "GitRepository", "name": "other"});
    let deployers = [
        application(
            "other",
            json!({"source": {"repoURL": address(), "path": "."}}),
        ),
        application(
            "values",
            json!({"source": {"path": "api", "helm": {"valueFiles": [address()]}}}),
        ),
        application(
            "set",
            json!({"generators": [{"git": {"repoURL": address()}}]}),
        )
        .with("/kind", "ApplicationSet"),
        json!({"apiVersion": "source.toolkit.fluxcd.io/v1", "kind": "GitRepository", "metadata": {"name": "other"}, "spec": {"url": address()}}),
        json!({"apiVersion": "kustomize.toolkit.fluxcd.io/v1", "kind": "Kustomization", "metadata": {"name": "flux"}, "spec": {"sourceRef": source_ref}}),
    ];
    // A template's line is searched for as text, so what shares that line cannot be told apart.
    let one_line = hpa("shop", "api")
        .with("/metadata/annotations/note", passwords.word())
        .without("/spec/behavior");
    repository
        .write("deployers.yaml", laid_out(&deployers, 0))
        .write("api/Chart.yaml", CHART)
        .write(
            "api/templates/hpa.yaml",
            one_line.to_string().replace('"', "").replace(':', ": "),
        )
        .write(
            "wrong.yaml",
            DEPLOYMENT.replace(
                "{requests: {cpu: 500m}}",
                &json!(passwords.any()).to_string(),
            ),
        );
    repository.set_remote("https://git.example/acme/shop.git");
    vec![
        "invalid literal source",
        "illegally repeats the key",
        "missing metadata.name",
        "unable to parse SM or JSON patch",
        "Folder remote: what it takes from",
        "at '/a': ",
        "maximum: got …",
        "weak: …",
        "cannot unmarshal",
        "Application other: its source is https://…",
        "its values file https://…",
        "ApplicationSet set: its source is https://…",
        "Kustomization flux: its source is https://…",
        "resources must be a map, not a string",
        "api/templates/hpa.yaml:1",
    ]
}

#[test]
fn the_errors_of_helm_and_kustomize_and_the_addresses_of_deployers_show_none() {
    seeds(2).for_each(|seed| {
        let Some(repository) = Repository::with_tools(&[]) else {
            return;
        };
        let mut passwords = Passwords::seeded(seed);
        let causes = add_failures(&repository, &mut passwords);
        let text = assert_no_output_has_one(&repository, &passwords, seed);
        for cause in causes {
            assert!(text.contains(cause), "{cause}: {text}");
        }
        assert!(!text.contains("654"), "{text}");
    });
}

#[test]
fn a_diff_stops_short_of_a_password_and_a_sarif_fix_shrinks_to_the_edit() {
    let secret = "{apiVersion: v1, kind: Secret, metadata: {name: a}, stringData: {a: hunter2}}";
    let written = joined(&[secret, hpa_up_to(9).trim_end(), secret]);
    let repository = Repository::of(&[("app.yaml", &written)]);
    let run = repository.lint(". --diff --unsafe-fixes");
    assert!(
        !run.stdout.contains("hunter2") && !run.stderr.contains("cannot apply"),
        "{run:?}"
    );
    let mut apply = Command::new("git");
    apply
        .env_remove("GIT_DIR")
        .current_dir(repository.top.path())
        .arg("apply");
    assert_eq!(Run::of(&mut apply, run.stdout).status, 0);
    assert_eq!(
        repository.read("app.yaml"),
        written.replace("maxReplicas: 9", "maxReplicas: 6")
    );

    let objects = [secret, &hpa_up_to(9)].map(|text| serde_saphyr::from_str(text).unwrap());
    let line = laid_out(&objects, 2);
    repository.write("app.yaml", &line);
    let run = repository.lint(". --diff --unsafe-fixes");
    assert!(
        run.stdout.contains("\"maxReplicas\":6") && run.stderr.contains("cannot apply"),
        "{run:?}"
    );
    let sarif = repository.lint(". --format sarif").json();
    let column = line.find("\"maxReplicas\":9").unwrap() + "\"maxReplicas\":9".len();
    assert_eq!(
        sarif["runs"][0]["results"][0]["fixes"][0]["artifactChanges"][0]["replacements"],
        json!([{
            "deletedRegion": {"startLine": 1, "startColumn": column, "endLine": 1, "endColumn": column + 1},
            "insertedContent": {"text": "6"},
        }])
    );
}

#[test]
fn a_stored_baseline_still_covers_a_variable_that_is_no_longer_named() {
    let scaled = "
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata: {name: api}
spec:
  scaleTargetRef: {name: api}
  triggers: [{type: redis, metadata: {address: 'cache.shop:6379', listName: a, passwordFromEnv: REDIS_PASSWORD}}]
";
    let entry = json!({"namespace": "", "name": "api", "kind": "ScaledObject", "apiGroup": "keda.sh", "rule": "trigger-unreachable", "subject": "REDIS_PASSWORD", "magnitude": 0});
    let repository = Repository::of(&[
        ("app.yaml", &joined(&[DEPLOYMENT, scaled])),
        (
            "baseline.txt",
            &json!({"version": 1, "findings": [entry]}).to_string(),
        ),
    ]);
    let report = repository.report(". --baseline baseline.txt", 0);
    assert_eq!(only(&report["baselined"])["rule"], "trigger-unreachable");
}
