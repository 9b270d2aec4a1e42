//! Remote bases, with `--offline` and without a network.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use flate2::Compression;
use flate2::write::GzEncoder;

use crate::repository::*;

/// Answers every request with `status` and `body`. Returns its address, and the count of its connections.
fn serve(status: &'static str, body: String) -> (String, Arc<AtomicUsize>) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = format!("http://{}", listener.local_addr().unwrap());
    let connections = Arc::new(AtomicUsize::new(0));
    let counted = connections.clone();
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            counted.fetch_add(1, Ordering::SeqCst);
            let mut lines = BufReader::new(&stream).lines().map_while(Result::ok);
            lines.find(String::is_empty);
            let length = body.len();
            let _ = write!(
                stream,
                "HTTP/1.1 {status}\r\nContent-Length: {length}\r\nConnection: close\r\n\r\n{body}"
            );
        }
    });
    (address, connections)
}

fn with_a_remote_deployment(address: &str) -> Option<Repository> {
    let patch = "{apiVersion: apps/v1, kind: Deployment, metadata: {name: api, labels: {a: b}}}";
    Repository::with_tools(&[
        (
            "app/kustomization.yaml",
            &format!(
                "resources: [hpa.yaml, '{address}/api.yaml']\npatches: [{{path: patch.yaml}}]"
            ),
        ),
        ("app/hpa.yaml", &hpa_up_to(9)),
        ("app/patch.yaml", patch),
    ])
}

#[test]
fn with_offline_nothing_is_fetched_and_the_rest_is_judged() {
    let (address, connections) = serve("200 OK", without_request());
    let Some(repository) = with_a_remote_deployment(&address) else {
        return;
    };
    let report = repository.report(". --offline", 1);
    assert_eq!(findings(&report), ["error budget-exceeded /api in app"]);
    assert!(not_read(&report)[0].ends_with("is not fetched with --offline"));

    let transformer = format!(
        "apiVersion: builtin\nkind: PatchTransformer\nmetadata: {{name: p}}\npath: {address}/p.yaml"
    );
    repository
        .write("other/transformer.yaml", transformer)
        .write("other/hpa.yaml", HPA);
    for remote in [
        format!("components: ['{address}/acme/fleet.git//part?ref=v1']"),
        format!("patches: [{{path: '{address}/p.yaml'}}]"),
        format!("configMapGenerator: [{{name: c, files: ['a={address}/a']}}]"),
        format!("openapi: {{path: '{address}/schema.json'}}"),
        "transformers: [transformer.yaml]".into(),
    ] {
        repository.write(
            "other/kustomization.yaml",
            format!("resources: [hpa.yaml]\n{remote}"),
        );
        assert_eq!(
            not_read(&repository.report("other --offline", 0)).len(),
            1,
            "{remote}"
        );
    }
    assert_eq!(connections.load(Ordering::SeqCst), 0);

    assert_eq!(repository.report("app", 1)["summary"]["errors"], 2);
    assert_ne!(connections.load(Ordering::SeqCst), 0);
}

fn packaged(name: &str, file: &str, contents: &[u8]) -> Vec<u8> {
    let chart = format!("{{apiVersion: v2, name: {name}, version: 1.0.0}}");
    let mut archive = tar::Builder::new(GzEncoder::new(Vec::new(), Compression::fast()));
    for (file, contents) in [
        ("Chart.yaml", chart.as_bytes()),
        ("values.yaml", b"a: 1"),
        (file, contents),
    ] {
        let mut header = tar::Header::new_gnu();
        header.set_size(contents.len() as u64);
        archive
            .append_data(&mut header, format!("{name}/{file}"), contents)
            .unwrap();
    }
    archive.into_inner().unwrap().finish().unwrap()
}

#[test]
fn a_values_schema_is_applied_unless_it_would_be_fetched() {
    const SCHEMA: &str = "values.schema.json";
    let (address, connections) = serve("200 OK", "{}".into());
    let own = r##"{"$schema": "http://json-schema.org/draft-07/schema#", "$ref": "#/definitions/a", "definitions": {"a": {"required": ["image"]}}}"##;
    for schema in [
        own.into(),
        format!(r#"{{"$ref": "{address}/schema.json"}}"#),
        format!(r#"{{"$schema": "{address}/schema.json"}}"#),
        format!(r#"{{"\u0024ref": "{}"}}"#, address.replace('/', r"\/")),
        format!(r#"{{"$id": "{address}/a.json", "allOf": [{{"$ref": "b.json"}}]}}"#),
    ] {
        let inner = packaged("lib", SCHEMA, schema.as_bytes());
        for (file, contents) in [
            (SCHEMA, schema.clone().into_bytes()),
            (
                "charts/outer-1.0.0.tgz",
                packaged("outer", "charts/lib-1.0.0.tgz", &inner),
            ),
            ("charts/lib-1.0.0.tgz", inner),
        ] {
            let Some(chart) = Repository::chart() else {
                return;
            };
            chart.write(&format!("charts/api/{file}"), contents);
            if schema == own {
                let report = chart.report(". --offline", 2);
                assert!(
                    text(&only(&report["errors"])["message"]).contains("image"),
                    "{report}"
                );
            } else {
                let report = chart.report(". --offline --fail-on-unjudged", 0);
                assert!(
                    not_read(&report)
                        .concat()
                        .contains("a values schema is not applied")
                );
            }
        }
    }
    assert_eq!(connections.load(Ordering::SeqCst), 0);
}

#[test]
fn a_base_that_cannot_be_fetched_is_named_without_its_token() {
    let (address, _) = serve("404 Not Found", String::new());
    let Some(repository) = with_a_remote_deployment(&address.replace("://", "://user:hunter2@"))
    else {
        return;
    };
    let report = repository.report(".", 1);
    assert!(not_read(&report)[0].ends_with("could not be fetched"));
    assert!(!report.to_string().contains("hunter2"));
}

#[test]
fn a_root_is_rendered_once_with_the_remote_parts_that_can_be_fetched() {
    let (public, _) = serve("200 OK", without_request());
    let (private, refusals) = serve("404 Not Found", String::new());
    let Some(mut repository) = Repository::with_tools(&[]) else {
        return;
    };
    for name in ["a", "b", "c"] {
        let resources =
            format!("resources: [hpa.yaml, '{public}/api.yaml', '{private}/more.yaml']");
        repository
            .write(
                &format!("{name}/kustomization.yaml"),
                format!("namespace: {name}\n{resources}"),
            )
            .write(&format!("{name}/hpa.yaml"), HPA);
    }
    let runs = repository.log_the_tools();
    let report = repository.report(".", 1);
    assert_eq!(
        findings(&report),
        ["a", "b", "c"].map(|it| format!("error cpu-request-missing {it}/api in {it}"))
    );
    let left_out = not_read(&report);
    assert!(
        left_out.len() == 3 && left_out.iter().all(|it| it.contains(&private[7..])),
        "{left_out:?}"
    );
    // One for each root, and one for each address.
    assert_eq!(runs().len(), 5, "{:?}", runs());
    assert_eq!(refusals.load(Ordering::SeqCst), 1);
}

#[test]
fn a_broken_root_is_not_taken_for_one_whose_base_cannot_be_fetched() {
    let (address, _) = serve(
        "200 OK",
        without_request().replace("name: api", "name: other"),
    );
    let Some(repository) = with_a_remote_deployment(&address) else {
        return;
    };
    let report = repository.report(".", 2);
    assert!(
        text(&only(&report["errors"])["message"]).contains("patch"),
        "{report}"
    );
}

fn patched_by(patches: &str) -> Option<Repository> {
    Repository::with_tools(&[
        (
            "kustomization.yaml",
            &format!("resources: [all.yaml]\n{patches}"),
        ),
        ("all.yaml", &joined(&[DEPLOYMENT, HPA])),
    ])
}

#[test]
fn a_remote_patch_that_holds_no_object_is_fetched() {
    let (address, _) = serve(
        "200 OK",
        "- {op: replace, path: /spec/maxReplicas, value: 9}".into(),
    );
    let patches = format!(
        "patches: [{{path: '{address}/p.yaml', target: {{kind: HorizontalPodAutoscaler}}}}]"
    );
    let Some(repository) = patched_by(&patches) else {
        return;
    };
    assert_eq!(
        only(&repository.report(".", 1)["findings"])["rule"],
        "budget-exceeded"
    );
}

#[test]
fn a_patch_on_one_line_is_no_address() {
    let patch = "{apiVersion: autoscaling/v2, kind: HorizontalPodAutoscaler, metadata: {name: api}, spec: {maxReplicas: 9}}";
    let Some(repository) = patched_by(&format!("patchesStrategicMerge: ['{patch}']")) else {
        return;
    };
    assert_eq!(
        only(&repository.report(". --offline", 1)["findings"])["rule"],
        "budget-exceeded"
    );
}

#[test]
fn a_base_and_a_component_are_fetched_from_git() {
    let raise = "[{target: {kind: HorizontalPodAutoscaler}, patch: '- {op: replace, path: /spec/maxReplicas, value: 9}'}]";
    let mut remote = Repository::of(&[
        ("base/kustomization.yaml", "resources: [all.yaml]"),
        ("base/all.yaml", &joined(&[DEPLOYMENT, HPA])),
        (
            "part/kustomization.yaml",
            &format!("kind: Component\npatches: {raise}"),
        ),
    ]);
    remote.commit();
    let address = "ssh://git@127.0.0.1/acme/fleet.git";
    let kustomization = format!(
        "resources: ['{address}//base?ref=main']\ncomponents: ['{address}//part?ref=main']"
    );
    let Some(mut repository) = Repository::with_tools(&[("kustomization.yaml", &kustomization)])
    else {
        return;
    };
    let settings = format!(
        "[protocol \"file\"]\nallow = always\n[url {:?}]\ninsteadOf = {address}\n",
        remote.top.path()
    );
    remote.write("gitconfig", settings);
    let mut lint = repository.commit().command(". --format json");
    let report = Run::of(lint.env("GIT_CONFIG_GLOBAL", remote.path("gitconfig")), "").json();
    assert_eq!(not_read(&report), [""; 0]);
    assert_eq!(only(&report["findings"])["rule"], "budget-exceeded");
}
