//! The program under test.

use std::env;
use std::io::{Seek, Write};
use std::path::PathBuf;
use std::process::Command;

use serde_json::Value;

#[allow(dead_code, reason = "only the offline tests try every format")]
pub const FORMATS: [&str; 9] = [
    "text",
    "json",
    "sarif",
    "github",
    "gitlab",
    "junit",
    "markdown",
    "html",
    "policy-report",
];

/// The one that Cargo built, unless `SCALEGUARD_BIN` names another.
pub fn program() -> PathBuf {
    env::var_os("SCALEGUARD_BIN")
        .map_or_else(|| env!("CARGO_BIN_EXE_scaleguard").into(), PathBuf::from)
}

/// `scaleguard`, run from the crate's root so that relative paths name the repository's files.
pub fn scaleguard() -> Command {
    let mut command = Command::new(program());
    command.current_dir(env!("CARGO_MANIFEST_DIR"));
    command
}

/// `scaleguard lint ARGS` in the repository's root, with no colour asked for.
pub fn lint_command(args: &[&str]) -> Command {
    let mut command = scaleguard();
    command
        .env_remove("CLICOLOR_FORCE")
        .env_remove("NO_COLOR")
        .arg("lint")
        .args(args);
    command
}

/// What a command printed, and its exit status.
#[derive(Debug)]
pub struct Run {
    pub status: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Run {
    pub fn of(command: &mut Command, stdin: impl AsRef<[u8]>) -> Run {
        let mut input = tempfile::tempfile().unwrap();
        input.write_all(stdin.as_ref()).unwrap();
        input.rewind().unwrap();
        let output = command.stdin(input).output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Run {
            status: output.status.code().expect("no signal"),
            stdout: text(output.stdout),
            stderr: text(output.stderr),
        }
    }

    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("{error}: {self:?}"))
    }
}
