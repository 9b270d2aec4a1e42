//! A real Prometheus loaded with given samples.

use std::fs;
use std::process::Command;

use serde_json::{Value, json};

use super::serial::run_alone;
use crate::support::process::{Process, Scratch};
use crate::support::tools::{run, tool};
use crate::support::wait::wait_until;

/// Stopped on drop.
pub struct Prometheus {
    pub url: String,
    _process: Process,
    _folder: Scratch,
}

impl Prometheus {
    /// Waits until no other test runs. False is a skip: see [`tool`].
    pub fn is_available() -> bool {
        run_alone();
        tool("prometheus").is_some() && tool("promtool").is_some()
    }

    /// Serves these OpenMetrics lines on loopback, and scrapes nothing.
    pub fn start(samples: &str) -> Self {
        let promtool = tool("promtool").expect("is_available was asked first");
        let folder = Scratch::create();
        let home = folder.path();
        fs::write(home.join("samples"), format!("{samples}# EOF\n")).unwrap();
        // promtool reads the whole file again for each block, and a block is two hours by default.
        let import = [
            "tsdb",
            "create-blocks-from",
            "openmetrics",
            "--max-block-duration=2000h",
            "samples",
            "data",
        ];
        run(Command::new(promtool).current_dir(home).args(import));
        fs::remove_file(home.join("samples")).unwrap();
        Self::run(folder, &json!({}))
    }

    /// Scrapes each job's ports on loopback every second.
    pub fn scraping(jobs: &[(&str, &[u16])]) -> Self {
        let job = |(name, ports): &(&str, &[u16])| {
            let targets: Vec<_> = ports
                .iter()
                .map(|port| format!("127.0.0.1:{port}"))
                .collect();
            json!({"job_name": name, "honor_labels": true, "static_configs": [{"targets": targets}]})
        };
        let jobs: Vec<_> = jobs.iter().map(job).collect();
        Self::run(
            Scratch::create(),
            &json!({"global": {"scrape_interval": "1s"}, "scrape_configs": jobs}),
        )
    }

    fn run(folder: Scratch, configuration: &Value) -> Self {
        let prometheus = tool("prometheus").expect("is_available was asked first");
        let home = folder.path();
        fs::write(home.join("prometheus.yml"), configuration.to_string()).unwrap();
        let flags = [
            "--config.file=prometheus.yml",
            "--storage.tsdb.path=data",
            "--web.listen-address=127.0.0.1:0",
        ];
        let mut process = Process::spawn(
            Command::new(prometheus)
                .current_dir(home)
                .args(flags)
                .arg("--log.format=json"),
        );
        let url = wait_until("Prometheus is ready", || {
            process.assert_running();
            let log = process.log();
            let listening = log
                .lines()
                .filter_map(|line| line.parse::<Value>().ok())
                .find(|line| line["msg"] == "Listening on");
            match listening {
                Some(line) if log.contains("ready to receive web requests") => {
                    Ok(format!("http://{}", line["address"].as_str().unwrap()))
                }
                _ => Err(log),
            }
        });
        Self {
            url,
            _process: process,
            _folder: folder,
        }
    }
}
