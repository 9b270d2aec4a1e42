//! Runs a program, with limits on its time, its memory and its output.

use std::fs::File;
use std::io::{self, ErrorKind, Read, Seek};
use std::path::Path;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};

use wait_timeout::ChildExt;

use crate::repository::source::MAX_BYTES;

const TIMEOUT: Duration = Duration::from_secs(120);
const CHECK_LIMITS_EVERY: Duration = Duration::from_millis(50);
const MOST_MEMORY_MIB: u64 = 1024;
const MOST_ERROR_MIB: u64 = 8;

/// How the lines start that say nothing about why Helm or Kustomize failed.
const NOISE: [&str; 6] = [
    "# Warning:",
    "WARNING:",
    "level=",
    "coalesce.go",
    "walk.go",
    "Use --debug flag",
];

#[derive(Debug, thiserror::Error)]
pub enum RunError {
    #[error("{program} is not on PATH")]
    NotFound { program: String },
    #[error("cannot use a temporary file: {0}")]
    TemporaryFile(#[from] io::Error),
    #[error("cannot run {program}: {source}")]
    NotStarted { program: String, source: io::Error },
    #[error("{program} was stopped, since it passed the limit of {limit}")]
    OverLimit { program: String, limit: Limit },
    #[error("{program} failed: {stderr}")]
    Failed { program: String, stderr: String },
}

#[derive(Debug, thiserror::Error)]
pub enum Limit {
    #[error("{} s", TIMEOUT.as_secs())]
    Time,
    #[error("{MOST_MEMORY_MIB} MiB of memory")]
    Memory,
    #[error("{} MiB of output", MAX_BYTES >> 20)]
    Output,
    #[error("{MOST_ERROR_MIB} MiB of errors")]
    Errors,
}

/// The program's output. It goes through files, so that no pipe can fill while we watch the limits.
/// `copy` is the temporary folder that the program works on, which its error should not name.
pub fn run(command: &mut Command, copy: Option<&Path>) -> Result<String, RunError> {
    let program = command.get_program().display().to_string();
    let stdout = tempfile::tempfile()?;
    let stderr = tempfile::tempfile()?;
    let spawned = command
        // Both tools are written in Go, which otherwise lets its garbage grow as large as what it uses.
        .env("GOMEMLIMIT", format!("{}MiB", MOST_MEMORY_MIB * 3 / 4))
        .stdin(Stdio::null())
        .stdout(stdout.try_clone()?)
        .stderr(stderr.try_clone()?)
        .spawn();
    let mut child = match spawned {
        Ok(child) => child,
        Err(error) if error.kind() == ErrorKind::NotFound => {
            return Err(RunError::NotFound { program });
        }
        Err(source) => return Err(RunError::NotStarted { program, source }),
    };
    let status = match wait_within_limits(&mut child, &stdout, &stderr)? {
        Ok(status) => status,
        Err(limit) => {
            child.kill()?;
            child.wait()?;
            return Err(RunError::OverLimit { program, limit });
        }
    };
    if !status.success() {
        let stderr = cause(&without_folders(&read(stderr)?, copy));
        return Err(RunError::Failed { program, stderr });
    }
    Ok(read(stdout)?)
}

/// A program that has passed a limit may still be running.
fn wait_within_limits(
    child: &mut Child,
    stdout: &File,
    stderr: &File,
) -> io::Result<Result<ExitStatus, Limit>> {
    let started = Instant::now();
    loop {
        // This comes first, so that the sizes include the last thing that it wrote.
        let status = child.wait_timeout(CHECK_LIMITS_EVERY)?;
        if stdout.metadata()?.len() > MAX_BYTES {
            return Ok(Err(Limit::Output));
        }
        if stderr.metadata()?.len() > MOST_ERROR_MIB << 20 {
            return Ok(Err(Limit::Errors));
        }
        if let Some(status) = status {
            return Ok(Ok(status));
        }
        if resident_kib(child).is_some_and(|kib| kib > MOST_MEMORY_MIB << 10) {
            return Ok(Err(Limit::Memory));
        }
        if started.elapsed() >= TIMEOUT {
            return Ok(Err(Limit::Time));
        }
    }
}

/// `None` on a system without `/proc`.
fn resident_kib(child: &Child) -> Option<u64> {
    let status = std::fs::read_to_string(format!("/proc/{}/status", child.id())).ok()?;
    let (_, rest) = status.split_once("VmRSS:")?;
    rest.split_whitespace().next()?.parse().ok()
}

fn read(mut file: File) -> io::Result<String> {
    let mut bytes = Vec::new();
    file.rewind()?;
    file.read_to_end(&mut bytes)?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}

/// An error should read the same on every machine and in every run.
fn without_folders(stderr: &str, copy: Option<&Path>) -> String {
    let stderr = copy.map_or(stderr.into(), |it| {
        stderr.replace(&*it.to_string_lossy(), "")
    });
    match std::env::current_dir() {
        Ok(here) if here.parent().is_some() => stderr.replace(&format!("{}/", here.display()), ""),
        _ => stderr,
    }
}

/// The lines that say why it failed, as one.
fn cause(stderr: &str) -> String {
    // After a panic comes only its stack.
    let stderr = stderr.split("\ngoroutine ").next().unwrap_or(stderr);
    let is_noise = |line: &str| NOISE.iter().any(|start| line.starts_with(start));
    let lines = stderr.lines().filter(|line| !is_noise(line));
    let words: Vec<_> = lines.flat_map(str::split_whitespace).collect();
    words.join(" ")
}
