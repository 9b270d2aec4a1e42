//! Runs a program, with limits on its time and its output.

use std::io::{self, ErrorKind};
use std::path::Path;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};

use tempfile::NamedTempFile;

use super::files::source::MAX_BYTES;

const TIMEOUT: Duration = Duration::from_secs(120);
const POLL_INTERVAL: Duration = Duration::from_millis(5);
/// How much of a program's error is kept, in bytes.
const LONGEST_ERROR: usize = 600;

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
    #[error("{program} passed the limit of {} s or {} MiB", TIMEOUT.as_secs(), MAX_BYTES >> 20)]
    OverLimit { program: String },
    #[error("{program} failed: {stderr}")]
    Failed { program: String, stderr: String },
}

/// The program's output. It goes through files, so that no pipe can fill while we watch the time.
/// `copy` is the temporary folder that the program works on, which its error should not name.
pub fn run(command: &mut Command, copy: Option<&Path>) -> Result<String, RunError> {
    let program = command.get_program().display().to_string();
    let stdout = NamedTempFile::new()?;
    let stderr = NamedTempFile::new()?;
    let spawned = command
        .stdin(Stdio::null())
        .stdout(stdout.reopen()?)
        .stderr(stderr.reopen()?)
        .spawn();
    let mut child = match spawned {
        Ok(child) => child,
        Err(error) if error.kind() == ErrorKind::NotFound => {
            return Err(RunError::NotFound { program });
        }
        Err(source) => return Err(RunError::NotStarted { program, source }),
    };
    let Some(status) = wait_within_limits(&mut child, [&stdout, &stderr])? else {
        child.kill()?;
        child.wait()?;
        return Err(RunError::OverLimit { program });
    };
    if !status.success() {
        let stderr = cause(&without_folders(read(&stderr)?, copy));
        return Err(RunError::Failed { program, stderr });
    }
    Ok(read(&stdout)?)
}

/// `None` if the program wrote too much or ran too long. It may then still be running.
fn wait_within_limits(
    child: &mut Child,
    outputs: [&NamedTempFile; 2],
) -> io::Result<Option<ExitStatus>> {
    let started = Instant::now();
    loop {
        for output in outputs {
            if output.as_file().metadata()?.len() > MAX_BYTES {
                return Ok(None);
            }
        }
        if let Some(status) = child.try_wait()? {
            return Ok(Some(status));
        }
        if started.elapsed() >= TIMEOUT {
            return Ok(None);
        }
        std::thread::sleep(POLL_INTERVAL);
    }
}

fn read(file: &NamedTempFile) -> io::Result<String> {
    let bytes = std::fs::read(file)?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}

/// An error should read the same on every machine and in every run.
fn without_folders(mut stderr: String, copy: Option<&Path>) -> String {
    if let Some(copy) = copy {
        stderr = stderr.replace(&copy.display().to_string(), "");
    }
    match std::env::current_dir() {
        Ok(here) if here.parent().is_some() => stderr.replace(&format!("{}/", here.display()), ""),
        _ => stderr,
    }
}

/// Both tools wrap an error in its context, so the cause is at the end.
fn cause(stderr: &str) -> String {
    // After a panic comes only its stack.
    let stderr = stderr.split("\ngoroutine ").next().unwrap_or(stderr);
    let is_noise = |line: &str| NOISE.iter().any(|start| line.starts_with(start));
    let lines = stderr.lines().filter(|line| !is_noise(line));
    let words: Vec<_> = lines.flat_map(str::split_whitespace).collect();
    let text = words.join(" ");
    if text.len() <= LONGEST_ERROR {
        return text;
    }
    format!(
        "…{}",
        &text[text.ceil_char_boundary(text.len() - LONGEST_ERROR)..]
    )
}
