//! Runs a program, with limits on its time and its output.

use std::io::{self, ErrorKind};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};

use tempfile::NamedTempFile;

use super::files::source::MAX_BYTES;
use crate::text::clip;

const TIMEOUT: Duration = Duration::from_secs(120);
const POLL_INTERVAL: Duration = Duration::from_millis(5);

#[derive(Debug, thiserror::Error)]
pub enum RunError {
    #[error(transparent)]
    Io(#[from] io::Error),
    #[error("{program} passed the limit of {} s or {} MiB", TIMEOUT.as_secs(), MAX_BYTES >> 20)]
    OverLimit { program: String },
    #[error("{program} failed: {stderr}")]
    Failed { program: String, stderr: String },
}

impl RunError {
    pub fn is_not_found(&self) -> bool {
        matches!(self, RunError::Io(error) if error.kind() == ErrorKind::NotFound)
    }
}

/// The program's output. It goes through files, so that no pipe can fill while we watch the time.
pub fn run(command: &mut Command) -> Result<String, RunError> {
    let program = command.get_program().display().to_string();
    let stdout = NamedTempFile::new()?;
    let stderr = NamedTempFile::new()?;
    let mut child = command
        .stdin(Stdio::null())
        .stdout(stdout.reopen()?)
        .stderr(stderr.reopen()?)
        .spawn()?;
    let Some(status) = wait_within_limits(&mut child, &stdout)? else {
        child.kill()?;
        child.wait()?;
        return Err(RunError::OverLimit { program });
    };
    if !status.success() {
        let stderr = clip(read(&stderr)?.trim(), 1000).into_owned();
        return Err(RunError::Failed { program, stderr });
    }
    Ok(read(&stdout)?)
}

/// `None` if the program wrote too much or ran too long. It may then still be running.
fn wait_within_limits(child: &mut Child, stdout: &NamedTempFile) -> io::Result<Option<ExitStatus>> {
    let started = Instant::now();
    loop {
        if stdout.as_file().metadata()?.len() > MAX_BYTES {
            return Ok(None);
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
