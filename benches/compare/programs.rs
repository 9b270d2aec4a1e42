//! Finds the programs that are measured.

use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::support::tools::run;

/// A file under `benches/`.
pub fn asset(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("benches")
        .join(name)
}

fn on_path(name: &str) -> Option<PathBuf> {
    env::split_paths(&env::var_os("PATH")?)
        .map(|folder| folder.join(name))
        .find(|path| path.is_file())
}

pub fn system(name: &str) -> PathBuf {
    on_path(name)
        .unwrap_or_else(|| panic!("{name} is not on PATH; on Debian, run `apt-get install {name}`"))
}

/// `opa` or `conftest` from `PATH`, else installed once from conda-forge under `target/`.
pub fn peer(name: &str) -> PathBuf {
    on_path(name).unwrap_or_else(|| {
        let prefix = Path::new(env!("CARGO_TARGET_TMPDIR"))
            .join("tools")
            .join(name);
        let program = prefix.join("bin").join(name);
        if !program.exists() {
            let installer = ["micromamba", "mamba", "conda"]
                .into_iter()
                .find_map(on_path);
            let mut create = Command::new(
                installer.unwrap_or_else(|| panic!("neither {name} nor micromamba is on PATH")),
            );
            create.args([
                "create",
                "--yes",
                "--override-channels",
                "--channel",
                "conda-forge",
                "--prefix",
            ]);
            run(create.arg(prefix).arg(name));
        }
        program
    })
}

/// The version that a peer prints after `label`.
pub fn version(name: &str, argument: &str, label: &str) -> String {
    let output = Command::new(peer(name)).arg(argument).output().unwrap();
    let text = String::from_utf8_lossy(&output.stdout);
    text.lines()
        .find_map(|line| line.strip_prefix(label))
        .unwrap_or("unknown")
        .trim()
        .to_owned()
}
