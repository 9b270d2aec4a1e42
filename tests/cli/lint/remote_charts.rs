//! Charts from a Helm repository and from an OCI registry, both on loopback, and from nowhere.

use std::io::{BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::path::Path;
use std::sync::{Arc, Mutex};

use tempfile::TempDir;

use super::values::shared_chart;
use crate::repository::*;
use crate::support::process::Process;
use crate::support::wait::wait_until;

const VALUES: &str = "{autoscaling: {enabled: true, maxReplicas: 9}}";
/// `reader:sesame`, as HTTP sends it.
const CREDENTIALS: &str = "Basic cmVhZGVyOnNlc2FtZQ==";

/// The chart `api`, packaged and indexed by Helm. Under `/private` the same files need credentials.
struct Publisher {
    source: Repository,
    /// Helm's own settings, for the publisher and for `lint` alike.
    home: TempDir,
    address: String,
    /// The paths that were asked for. `None` once the server is down.
    requests: Arc<Mutex<Option<Vec<String>>>>,
}

impl Publisher {
    fn start() -> Option<Publisher> {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let publisher = Publisher {
            source: shared_chart()?,
            home: TempDir::new().unwrap(),
            address: format!("http://{}", listener.local_addr().unwrap()),
            requests: Arc::new(Mutex::new(Some(Vec::new()))),
        };
        let (folder, requests) = (publisher.source.path("site"), publisher.requests.clone());
        std::thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                if let Some(requests) = &mut *requests.lock().unwrap() {
                    requests.push(answer(stream, &folder));
                }
            }
        });
        publisher.publish("1.0.0");
        Some(publisher)
    }

    fn in_home<'a>(&self, command: &'a mut Command) -> &'a mut Command {
        let homes = ["HELM_CONFIG_HOME", "HELM_CACHE_HOME", "HELM_DATA_HOME"];
        command.envs(homes.map(|name| (name, self.home.path())))
    }

    fn helm(&self, arguments: &str) {
        let mut helm = Command::new(tool("helm").unwrap());
        run(self.in_home(
            helm.current_dir(self.source.path(""))
                .args(arguments.split(' ')),
        ));
    }

    fn publish(&self, version: &str) {
        self.helm(&format!(
            "package charts/api --destination site --version {version}"
        ));
        self.helm("repo index site");
    }

    fn fetch(&self, repository: &Repository) -> Run {
        Run::of(
            self.in_home(&mut repository.command(". --fetch-charts --format json")),
            "",
        )
    }

    fn downloads(&self) -> usize {
        let requests = self.requests.lock().unwrap();
        requests
            .iter()
            .flatten()
            .filter(|it| it.ends_with(".tgz"))
            .count()
    }

    fn stop(&self) {
        *self.requests.lock().unwrap() = None;
    }

    fn application(&self, name: &str, version: &str) -> String {
        let source = format!(
            "repoURL: {}, chart: api, targetRevision: '{version}'",
            self.address
        );
        application(name, &source, &format!("valuesObject: {VALUES}"))
    }
}

fn answer(mut stream: TcpStream, folder: &Path) -> String {
    let lines = BufReader::new(&stream).lines().map_while(Result::ok);
    let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
    let path = head[0].split(' ').nth(1).unwrap();
    let is_allowed =
        !path.starts_with("/private") || head.iter().any(|it| it.ends_with(CREDENTIALS));
    let (status, body) = match fs::read(folder.join(path.rsplit('/').next().unwrap())) {
        Ok(body) if is_allowed => ("200 OK", body),
        Ok(_) => ("401 Unauthorized", Vec::new()),
        Err(_) => ("404 Not Found", Vec::new()),
    };
    let length = body.len();
    write!(
        stream,
        "HTTP/1.1 {status}\r\nContent-Length: {length}\r\nConnection: close\r\n\r\n"
    )
    .unwrap();
    stream.write_all(&body).unwrap();
    path.into()
}

fn flux(kind: &str, source: &str, chart: &str) -> String {
    format!(
        "apiVersion: source.toolkit.fluxcd.io/v1\nkind: {kind}\nmetadata: {{name: {name}, namespace: flux}}\nspec: {source}\n---\n\
         apiVersion: helm.toolkit.fluxcd.io/v2\nkind: HelmRelease\nmetadata: {{name: {name}, namespace: flux}}\nspec:\n  {chart}\n  values: {VALUES}\n",
        name = kind.to_lowercase()
    )
}

/// One release of the chart for each way to ask for it, each with a maximum that is too high.
fn users_of(repository: &str) -> Option<Repository> {
    let for_argo = format!(
        "repoURL: {}, chart: api, targetRevision: 1.0.0",
        repository.trim_start_matches("oci://")
    );
    let chart = "chart: {spec: {chart: api, version: 1.0.0, sourceRef: {kind: HelmRepository, name: helmrepository}}}";
    let entry = format!(
        "{{name: api, repo: '{repository}', version: 1.0.0, releaseName: kept, valuesFile: values.yaml}}"
    );
    let dependency =
        format!("{{name: api, alias: web, version: 1.0.0, repository: '{repository}'}}");
    Repository::with_tools(&[
        (
            "argo.yaml",
            &application("argo", &for_argo, &format!("valuesObject: {VALUES}")),
        ),
        (
            "flux.yaml",
            &flux("HelmRepository", &format!("{{url: '{repository}'}}"), chart),
        ),
        (
            "kustomize/kustomization.yaml",
            &format!("namePrefix: a-\nhelmCharts: [{entry}]"),
        ),
        ("kustomize/values.yaml", VALUES),
        (
            "umbrella/Chart.yaml",
            &format!(
                "{{apiVersion: v2, name: umbrella, version: 1.0.0, dependencies: [{dependency}]}}"
            ),
        ),
        ("umbrella/values.yaml", &format!("web: {VALUES}")),
    ])
}

const LINES: [&str; 4] = [
    "argo.yaml:11",
    "flux.yaml:11",
    "kustomize/values.yaml:1",
    "umbrella/values.yaml:1",
];

fn places(report: &Value) -> Vec<String> {
    let places = items(&report["findings"]).iter().map(place);
    places
        .map(|(file, line)| format!("{file}:{line}"))
        .collect()
}

fn cached(repository: &Repository) -> usize {
    fs::read_dir(repository.path(".cache/scaleguard/charts")).map_or(0, Iterator::count)
}

#[test]
fn a_chart_is_fetched_once_and_only_when_asked_and_then_needs_no_network() {
    let Some(publisher) = Publisher::start() else {
        return;
    };
    let repository = users_of(&publisher.address).unwrap();
    let report = repository.report(". --fail-on-unjudged", 1);
    assert_eq!(publisher.requests.lock().unwrap().as_deref(), Some(&[][..]));
    assert_eq!(coverage(&report).len(), LINES.len(), "{report:#}");
    for (entry, line) in items(&report["coverage"]).iter().zip(LINES) {
        assert_eq!(format!("{}:{}", text(&entry["file"]), entry["line"]), line);
        assert_eq!(entry["help"], "run with --fetch-charts");
    }

    let fetched = publisher.fetch(&repository);
    assert_eq!(places(&fetched.json()), LINES, "{fetched:?}");
    assert_eq!(publisher.fetch(&repository).stdout, fetched.stdout);
    assert_eq!(publisher.downloads(), 1);

    publisher.stop();
    let scratch = TempDir::new().unwrap();
    let later = Run::of(
        repository
            .command(". --offline --format json")
            .env("TMPDIR", scratch.path()),
        "",
    );
    assert_eq!(later.stdout, fetched.stdout);
    assert_eq!(coverage(&later.json()), LINES);
    assert!(
        later
            .stdout
            .contains("rendered by templates/hpa.yaml of the chart api 1.0.0")
    );
    assert_eq!(fs::read_dir(scratch.path()).unwrap().count(), 0);

    let run = repository.lint(". --fix --unsafe-fixes --fail-on-unjudged");
    assert!(run.status == 0 && run.stderr.contains("4 edits"), "{run:?}");
    assert_eq!(
        repository
            .lint(". --chart-cache elsewhere --fail-on-unjudged")
            .status,
        1
    );
}

#[test]
fn a_chart_is_fetched_from_a_registry() {
    let Some((publisher, program)) = Publisher::start().zip(tool("docker-registry")) else {
        return;
    };
    let host = TcpListener::bind("127.0.0.1:0")
        .unwrap()
        .local_addr()
        .unwrap();
    let storage = publisher.source.path("registry");
    let settings = format!(
        "version: 0.1\nstorage: {{filesystem: {{rootdirectory: {storage:?}}}}}\nhttp: {{addr: '{host}'}}"
    );
    publisher.source.write("registry.yml", settings);
    let registry = Process::spawn(
        Command::new(program)
            .arg("serve")
            .arg(publisher.source.path("registry.yml")),
    );
    wait_until("the registry listens", || {
        TcpStream::connect(host).map_err(|it| it.to_string())
    });
    publisher.helm(&format!(
        "push site/api-1.0.0.tgz oci://{host}/charts --plain-http"
    ));

    let repository = users_of(&format!("oci://{host}/charts")).unwrap();
    let source =
        format!("{{url: 'oci://{host}/charts/api', insecure: true, ref: {{semver: 1.x}}}}");
    repository.write(
        "with-ref.yaml",
        flux(
            "OCIRepository",
            &source,
            "chartRef: {kind: OCIRepository, name: ocirepository}",
        ),
    );
    let fetched = publisher.fetch(&repository);
    assert_eq!(
        places(&fetched.json()),
        [&LINES[..], &["with-ref.yaml:11"]].concat(),
        "{fetched:?}"
    );
    drop(registry);
    assert_eq!(repository.report(".", 1), fetched.json());
}

#[test]
fn a_range_is_resolved_at_each_fetch_and_says_to_what() {
    let Some(publisher) = Publisher::start() else {
        return;
    };
    let repository =
        Repository::with_tools(&[("app.yaml", &publisher.application("web", "1.x"))]).unwrap();
    assert!(
        publisher
            .fetch(&repository)
            .stderr
            .contains("which is 1.0.0")
    );
    publisher.publish("1.2.0");
    publisher.publish("2.0.0");
    let run = publisher.fetch(&repository);
    assert!(
        run.stderr.contains("which is 1.2.0") && run.stdout.contains("chart api 1.2.0"),
        "{run:?}"
    );
    publisher.stop();
    let later = publisher.fetch(&repository);
    assert!(
        later.stderr.contains("the one in the cache is used"),
        "{later:?}"
    );
    assert_eq!(later.stdout, run.stdout);
}

#[test]
fn a_failed_download_is_named_and_leaves_nothing_behind() {
    let Some(publisher) = Publisher::start() else {
        return;
    };
    publisher
        .source
        .write("site/api-1.0.0.tgz", "half an archive");
    let both = joined(&[
        &publisher.application("web", "1.0.0"),
        &publisher.application("mail", "7.0.0"),
    ]);
    let repository = Repository::with_tools(&[(
        "apps.yaml",
        &both.replace("http://", "http://reader:sesame@"),
    )])
    .unwrap();
    let run = publisher.fetch(&repository);
    for version in ["1.0.0", "7.0.0"] {
        let is_it = |line: &str| {
            line.contains(&format!("api {version} from")) && line.contains("cannot download")
        };
        assert!(
            run.stderr.lines().any(is_it) && not_read(&run.json()).iter().any(|it| is_it(it)),
            "{run:?}"
        );
    }
    assert!(!format!("{run:?}").contains("sesame"), "{run:?}");
    assert_eq!((cached(&repository), coverage(&run.json()).len()), (0, 2));
}

#[test]
fn the_users_own_credentials_are_used() {
    let Some(mut publisher) = Publisher::start() else {
        return;
    };
    publisher.address += "/private";
    let repository =
        Repository::with_tools(&[("app.yaml", &publisher.application("web", "1.0.0"))]).unwrap();
    assert!(publisher.fetch(&repository).stderr.contains("401"));
    publisher.helm(&format!(
        "repo add ours {} --username reader --password sesame",
        publisher.address
    ));
    assert_eq!(
        places(&publisher.fetch(&repository).json()),
        ["app.yaml:11"]
    );
}

#[test]
fn runs_at_the_same_time_share_a_cache_and_a_damaged_one_is_filled_again() {
    let Some(publisher) = Publisher::start() else {
        return;
    };
    let repository =
        Repository::with_tools(&[("app.yaml", &publisher.application("web", "1.0.0"))]).unwrap();
    let finds_the_fault = || {
        assert_eq!(
            places(&publisher.fetch(&repository).json()),
            ["app.yaml:11"]
        )
    };
    std::thread::scope(|scope| {
        for _ in 0..4 {
            scope.spawn(finds_the_fault);
        }
    });
    assert_eq!(cached(&repository), 1);
    let archive = fs::read_dir(repository.path(".cache/scaleguard/charts"))
        .unwrap()
        .next()
        .unwrap()
        .unwrap()
        .path();
    let bytes = fs::read(&archive).unwrap();
    fs::write(&archive, &bytes[..bytes.len() / 2]).unwrap();
    assert_eq!(
        findings(&repository.report(". --fail-on-unjudged", 1)),
        [""; 0]
    );
    finds_the_fault();
}

#[test]
fn only_what_the_values_leave_switched_on_is_listed() {
    let from_elsewhere = "repoURL: https://charts.example.com, chart: api, targetRevision: 1.0.0";
    let from_git = "repoURL: https://example.com/other.git, path: deploy/chart";
    let terraform = "resource \"helm_release\" \"a\" {\n  set {\n    name  = \"hpa.enabled\"\n    value = true\n  }\n}";
    let repository = Repository::of(&[
        (
            "a-on.yaml",
            &application(
                "a",
                from_git,
                "parameters: [{name: worker.hpa.enabled, value: 'true'}]",
            ),
        ),
        (
            "b-off.yaml",
            &application(
                "b",
                from_elsewhere,
                &format!(
                    "valuesObject: {VALUES}\nparameters: [{{name: autoscaling.enabled, value: 'false'}}]"
                ),
            ),
        ),
        (
            "c-component-off.yaml",
            &application(
                "c",
                from_elsewhere,
                "valuesObject: {worker: {enabled: false, hpa: {enabled: true}}}",
            ),
        ),
        (
            "d-installs.yaml",
            &application(
                "d",
                from_elsewhere,
                "valuesObject: {keda: {enabled: true}, clusterAutoscaler: {enabled: true}}",
            ),
        ),
        (
            "e-helmfile/live.yaml.gotmpl",
            "name: {{ .Environment.Name }}\nautoscaling:\n  enabled: true\n",
        ),
        ("f-terraform.tf", terraform),
        (
            "g-cloud.tf",
            "module \"service\" {\n  autoscaling = {\n    enabled = true\n  }\n}",
        ),
    ]);
    let report = repository.report(". --fail-on-unjudged", 1);
    let listed = coverage(&report);
    let listed: Vec<_> = listed
        .iter()
        .map(|it| it.split(' ').next().unwrap())
        .collect();
    assert_eq!(
        listed,
        [
            "a-on.yaml:10",
            "e-helmfile/live.yaml.gotmpl:3",
            "f-terraform.tf:3"
        ]
    );
}
