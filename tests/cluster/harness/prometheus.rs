//! A real Prometheus loaded with given samples.

use std::fs;
use std::process::Command;

use serde_json::Value;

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
        let [prometheus, promtool] = ["prometheus", "promtool"]
            .map(|name| tool(name).expect("is_available was asked first"));
        let folder = Scratch::create();
        let home = folder.path();
        fs::write(home.join("samples"), format!("{samples}# EOF\n")).unwrap();
        fs::write(home.join("prometheus.yml"), "{}").unwrap();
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
