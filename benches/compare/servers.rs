//! The three webhooks, each a process of its own on loopback.

use std::ffi::OsStr;
use std::net::TcpListener;
use std::path::Path;
use std::process::Command;
use std::time::{Duration, Instant};
use std::{env, fs, thread};

use reqwest::blocking::Client;
use serde_json::{Value, json};

use crate::admission::{Review, plural};
use crate::fleet::Fleet;
use crate::report::{megabytes, proc_field};
use crate::support::binary::program;
use crate::support::certificates::{Certificates, client_trusting};
use crate::support::process::{Process, Scratch};
use crate::{idle, programs};

const PATIENCE: Duration = Duration::from_secs(90);

/// Killed on drop.
pub struct Webhook {
    /// Where reviews go.
    pub url: String,
    pub ca_pem: Vec<u8>,
    /// From the start of the process until it was ready.
    pub start_up: Duration,
    ready_url: String,
    client: Client,
    process: Process,
    _folder: Scratch,
}

/// What a server needs before it starts.
struct Endpoint {
    address: String,
    certificates: Certificates,
    folder: Scratch,
}

fn free_address() -> String {
    TcpListener::bind("127.0.0.1:0")
        .unwrap()
        .local_addr()
        .unwrap()
        .to_string()
}

/// Runs a program in place of a shell that first logs its process id. All that the program logs goes to `/dev/null`.
fn silenced(program: &Path) -> Command {
    let mut command = Command::new("sh");
    command
        .args(["-c", r#"echo $$ >&2; exec "$@" 2>/dev/null"#, "sh"])
        .arg(program);
    command
}

impl Endpoint {
    fn new() -> Self {
        let folder = Scratch::create();
        Self {
            address: free_address(),
            certificates: Certificates::write(folder.path()),
            folder,
        }
    }

    fn start(self, command: &mut Command, path: &str, ready_url: Option<String>) -> Webhook {
        let ca_pem = fs::read(&self.certificates.ca).unwrap();
        let client = client_trusting(&ca_pem);
        let ready_url = ready_url.unwrap_or_else(|| format!("https://{}/health", self.address));
        let started = Instant::now();
        let mut process = Process::spawn(command);
        while !client
            .get(&ready_url)
            .send()
            .is_ok_and(|response| response.status().is_success())
        {
            process.assert_running();
            assert!(
                started.elapsed() < PATIENCE,
                "{command:?} never became ready"
            );
            thread::sleep(Duration::from_millis(10));
        }
        let url = format!("https://{}{path}", self.address);
        Webhook {
            url,
            ca_pem,
            start_up: started.elapsed(),
            ready_url,
            client,
            process,
            _folder: self.folder,
        }
    }
}

impl Webhook {
    /// `source` is `--objects` or `--kubeconfig`. The policy and the logging are the defaults.
    pub fn scaleguard(source: &str, path: impl AsRef<OsStr>) -> Self {
        let endpoint = Endpoint::new();
        let health = free_address();
        let mut command = silenced(&program());
        command
            .args([
                "serve",
                "--listen",
                &endpoint.address,
                "--health-listen",
                &health,
                source,
            ])
            .arg(path);
        command
            .arg("--tls-cert")
            .arg(&endpoint.certificates.cert)
            .arg("--tls-key")
            .arg(&endpoint.certificates.key);
        endpoint.start(
            &mut command,
            "/validate",
            Some(format!("http://{health}/readyz")),
        )
    }

    /// It holds only the Deployments and HPAs, and logs no requests.
    pub fn opa(fleet: &Fleet) -> Self {
        let endpoint = Endpoint::new();
        let mut state = json!({});
        let mut command = silenced(&programs::peer("opa"));
        for app in fleet.apps() {
            for object in app.scaling_objects() {
                let resource = plural(&object);
                let name = object["metadata"]["name"].as_str().unwrap().to_owned();
                state["kubernetes"][resource][&app.namespace][name] = object;
            }
        }
        let data = endpoint.folder.path().join("data.json");
        fs::write(&data, state.to_string()).unwrap();
        command.args([
            "run",
            "--server",
            "--skip-version-check",
            "--log-level=error",
            "--addr",
            &endpoint.address,
        ]);
        command
            .arg("--tls-cert-file")
            .arg(&endpoint.certificates.cert)
            .arg("--tls-private-key-file")
            .arg(&endpoint.certificates.key);
        command
            .args(["rego/checks.rego", "rego/admission.rego"].map(programs::asset))
            .arg(data);
        endpoint.start(&mut command, "/", None)
    }

    pub fn do_nothing() -> Self {
        let endpoint = Endpoint::new();
        let mut command = silenced(&env::current_exe().unwrap());
        command
            .args([idle::COMMAND, &endpoint.address])
            .arg(&endpoint.certificates.cert)
            .arg(&endpoint.certificates.key);
        endpoint.start(&mut command, "/validate", None)
    }

    /// Each fault must be denied by its rule, and all else allowed without a warning.
    pub fn check_verdicts(&self, reviews: &[Review]) {
        for review in reviews {
            let request = self
                .client
                .post(&self.url)
                .header("content-type", "application/json")
                .body(review.body.clone());
            let answer: Value = request
                .send()
                .unwrap()
                .error_for_status()
                .unwrap()
                .json()
                .unwrap();
            let response = &answer["response"];
            let right = match review.fault {
                Some(fault) => {
                    response["allowed"] == false
                        && response["status"]["message"]
                            .to_string()
                            .contains(fault.rule())
                }
                None => {
                    response["allowed"] == true
                        && response["warnings"].as_array().is_none_or(Vec::is_empty)
                }
            };
            assert!(right, "a wrong verdict: {answer}\nfor {}", review.body);
        }
    }

    /// The value of one of scaleguard's metrics that has no labels.
    pub fn metric(&self, name: &str) -> f64 {
        let url = self.ready_url.replace("/readyz", "/metrics");
        let text = self.client.get(url).send().unwrap().text().unwrap();
        let value = text
            .lines()
            .find_map(|line| line.strip_prefix(name)?.trim().parse().ok());
        value.expect("the metric is served")
    }

    pub fn peak_megabytes(&self) -> f64 {
        self.memory("VmHWM")
    }

    pub fn resident_megabytes(&self) -> f64 {
        self.memory("VmRSS")
    }

    fn memory(&self, field: &str) -> f64 {
        megabytes(
            &proc_field(
                &format!("/proc/{}/status", self.process.log().trim()),
                field,
            )
            .expect("the server still runs"),
        )
    }
}
