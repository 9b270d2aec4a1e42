//! `scaleguard lint`, run as a user runs it.

mod cases;
mod cli;
mod policy;

use std::fs;
use std::io::{Seek, Write};
use std::process::Command;

use serde_json::Value;
use tempfile::TempDir;

use crate::support::binary::scaleguard;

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

/// `scaleguard lint ARGS` in the repository's root, with no colour asked for.
fn command(args: &[&str]) -> Command {
    let mut command = scaleguard();
    command
        .current_dir(env!("CARGO_MANIFEST_DIR"))
        .env_remove("CLICOLOR_FORCE")
        .env_remove("NO_COLOR")
        .arg("lint")
        .args(args);
    command
}

fn lint(args: &[&str]) -> Run {
    Run::of(&mut command(args), "")
}

/// Lints standard input, with JSON output.
pub fn lint_stdin(manifests: impl AsRef<[u8]>, args: &[&str]) -> Run {
    Run::of(command(&["-", "--format", "json"]).args(args), manifests)
}

pub fn folder(files: &[(&str, &str)]) -> TempDir {
    let folder = TempDir::new().unwrap();
    for (name, text) in files {
        let path = folder.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }
    folder
}

pub fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn has(list: &Value, rule: &str) -> bool {
    items(list).iter().any(|entry| entry["rule"] == rule)
}

fn finding<'a>(report: &'a Value, rule: &str) -> Option<&'a Value> {
    items(&report["findings"])
        .iter()
        .find(|finding| finding["rule"] == rule)
}

fn case(name: &str) -> String {
    fs::read_to_string(format!(
        "{}/tests/cases/core/{name}.yaml",
        env!("CARGO_MANIFEST_DIR")
    ))
    .unwrap()
}
