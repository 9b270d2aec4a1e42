//! `lint`'s own CPU time on real repositories, beside that of the Helm and Kustomize runs that it starts.

use std::io::BufReader;
use std::path::Path;
use std::process::Command;
use std::time::Duration;
use std::{env, fs, thread};

use serde_json::Value;
use tempfile::NamedTempFile;

use crate::report;
use crate::support::binary::program;

/// `/proc` counts CPU time in hundredths of a second.
const TICKS_A_SECOND: f64 = 100.0;

pub fn run() {
    let Some(checkouts) = env::var_os("BENCH_REPOSITORIES") else {
        eprintln!(
            "No repository measured: list checkouts in BENCH_REPOSITORIES, separated as in PATH."
        );
        return;
    };
    report::section("Repositories", "`lint .` with no network, once each.");
    report::table(&["CPU time (s)", "scaleguard", "Helm and Kustomize", "Ratio"]);
    for checkout in env::split_paths(&checkouts) {
        let [own, tools] = cpu_seconds(&checkout);
        let name = checkout.file_name().unwrap().to_string_lossy();
        report::row(&name, &[own, tools, own / tools]);
    }
}

fn cpu_seconds(checkout: &Path) -> [f64; 2] {
    let printed = NamedTempFile::new().unwrap();
    let mut lint = Command::new("unshare")
        .args(["--map-root-user", "--net"])
        .arg(program())
        .args(["lint", ".", "--format=json"])
        .current_dir(checkout)
        .stdout(printed.reopen().unwrap())
        .spawn()
        .unwrap();
    // A process that has ended shows its own time apart from its children's until it is waited for.
    let fields = loop {
        let stat = fs::read_to_string(format!("/proc/{}/stat", lint.id())).unwrap();
        let (_, after_its_name) = stat.rsplit_once(") ").unwrap();
        if after_its_name.starts_with('Z') {
            break Vec::from_iter(after_its_name.split(' ').map(String::from));
        }
        thread::sleep(Duration::from_millis(100));
    };
    lint.wait().unwrap();
    serde_json::from_reader::<_, Value>(BufReader::new(printed))
        .expect("lint has printed a report");
    let seconds = |position: usize| fields[position].parse::<f64>().unwrap() / TICKS_A_SECOND;
    [seconds(11) + seconds(12), seconds(13) + seconds(14)]
}
