//! A running `scaleguard serve`.

use std::fs;
use std::path::Path;
use std::process::Command;

use reqwest::blocking::Client;
use serde_json::Value;

use super::binary::scaleguard;
use super::certificates::{Certificates, client_trusting};
use super::process::{Process, Scratch};
use super::wait::wait_until;

/// Killed on drop.
pub struct Server {
    /// `https://IP:PORT`, with no path.
    pub url: String,
    /// `http://IP:PORT`, with no path.
    pub health_url: String,
    /// Trusts the server's CA.
    pub client: Client,
    pub ca_pem: Vec<u8>,
    pub process: Process,
    _certificates: Option<Scratch>,
}

impl Server {
    /// Serves on free loopback ports with a new certificate and these further arguments, and waits until it is ready.
    pub fn start(args: &[&str]) -> Self {
        let folder = Scratch::create();
        let certificates = Certificates::write(folder.path());
        let mut command = scaleguard();
        command.args([
            "serve",
            "--listen",
            "127.0.0.1:0",
            "--health-listen",
            "127.0.0.1:0",
        ]);
        command
            .arg("--tls-cert")
            .arg(&certificates.cert)
            .arg("--tls-key")
            .arg(&certificates.key)
            .args(args);
        let server = Self {
            _certificates: Some(folder),
            ..Self::spawn(&mut command, &certificates.ca)
        };
        server.wait_until_ready();
        server
    }

    /// Runs any `serve` command until it listens, ready or not. `ca` is read only then, so the server may write it.
    pub fn spawn(command: &mut Command, ca: &Path) -> Self {
        let mut process = Process::spawn(command);
        let listening = wait_until("the server listens", || {
            process.assert_running();
            let log = process.log();
            let line = log
                .lines()
                .filter_map(|line| line.parse::<Value>().ok())
                .find(|line| line["message"] == "listening");
            line.ok_or(log)
        });
        let address = |key: &str| {
            listening[key]
                .as_str()
                .unwrap_or_else(|| panic!("no {key} address in {listening}"))
        };
        let ca_pem = fs::read(ca).unwrap();
        Self {
            url: format!("https://{}", address("https")),
            health_url: format!("http://{}", address("health")),
            client: client_trusting(&ca_pem),
            ca_pem,
            process,
            _certificates: None,
        }
    }

    pub fn wait_until_ready(&self) {
        wait_until("the server is ready", || {
            self.health("/readyz").map_err(|error| error.to_string())
        });
    }

    /// Posts an AdmissionReview and returns the whole one that answers it.
    pub fn review(&self, review: &Value) -> Value {
        let response = self
            .client
            .post(format!("{}/validate", self.url))
            .json(review)
            .send()
            .unwrap();
        response.error_for_status().unwrap().json().unwrap()
    }

    /// A review is counted before it is answered. Whatever else a test expects to find here, it must wait for.
    pub fn metrics(&self) -> String {
        self.health("/metrics").unwrap()
    }

    /// The sum of the series that start with `scaleguard_{prefix}`; 0 if there are none.
    pub fn metric(&self, prefix: &str) -> i64 {
        let metrics = self.metrics();
        let prefix = format!("scaleguard_{prefix}");
        let series = metrics.lines().filter(|line| line.starts_with(&prefix));
        series
            .map(|line| line.rsplit(' ').next().unwrap().parse::<i64>().unwrap())
            .sum()
    }

    /// Its standard error so far: one JSON object a line.
    pub fn logs(&self) -> String {
        self.process.log()
    }

    /// Waits for a line that has all these words. What the server does can show in an answer or a metric before it is logged.
    #[track_caller]
    pub fn wait_for_log(&self, words: &[&str]) {
        wait_until(&format!("{words:?} is logged"), || {
            let logs = self.logs();
            let has_all = |line: &str| words.iter().all(|word| line.contains(word));
            if logs.lines().any(has_all) {
                Ok(())
            } else {
                Err(logs)
            }
        });
    }

    /// The log lines so far that have this message.
    pub fn logged(&self, message: &str) -> Vec<Value> {
        self.logs()
            .lines()
            .filter_map(|line| line.parse::<Value>().ok())
            .filter(|line| line["message"] == message)
            .collect()
    }

    /// How often the server has listed a kind: once for each start of its watch.
    #[allow(dead_code, reason = "only the cluster tests have watches")]
    pub fn times_listed(&self, kind: &str) -> usize {
        let lists = self.logged("watching");
        lists.iter().filter(|line| line["kind"] == kind).count()
    }

    pub fn health(&self, path: &str) -> reqwest::Result<String> {
        self.client
            .get(format!("{}{path}", self.health_url))
            .send()?
            .error_for_status()?
            .text()
    }
}
