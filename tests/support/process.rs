//! Background processes and folders that never outlive the tests.

use std::ffi::OsStr;
use std::fs;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command, ExitStatus, Stdio};

use tempfile::{NamedTempFile, TempDir};

use super::wait::wait_until;

/// Cleans up where no destructor runs: after a static, an abort or a kill. It is a shell that waits for
/// its standard input to close, which happens however this process ends. Dropping it calls the clean-up off.
struct AfterExit(Child);

impl AfterExit {
    fn run(script: &str, argument: impl AsRef<OsStr>) -> Self {
        let mut shell = Command::new("sh");
        shell
            .arg("-c")
            .arg(format!("read -r _; {script}"))
            .arg("sh")
            .arg(argument);
        // A group of its own keeps Ctrl-C from it.
        shell
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .process_group(0);
        Self(shell.spawn().expect("sh starts"))
    }
}

impl Drop for AfterExit {
    fn drop(&mut self) {
        stop(&mut self.0);
    }
}

fn stop(child: &mut Child) {
    let _ = child.kill();
    let _ = child.wait();
}

/// A temporary folder that is removed even if a static holds it.
pub struct Scratch {
    folder: TempDir,
    _remover: AfterExit,
}

impl Scratch {
    pub fn create() -> Self {
        let folder = TempDir::with_prefix("scaleguard-").unwrap();
        // The pause lets the processes that write here die first.
        Self {
            _remover: AfterExit::run(r#"sleep 1; rm -rf "$1""#, folder.path()),
            folder,
        }
    }

    pub fn path(&self) -> &Path {
        self.folder.path()
    }
}

/// A running program, killed on drop. A failing test prints the end of its log.
pub struct Process {
    name: String,
    child: Child,
    log: NamedTempFile,
    _killer: AfterExit,
    _folder: Scratch,
}

impl Process {
    pub fn spawn(command: &mut Command) -> Self {
        let name = command.get_program().display().to_string();
        let folder = Scratch::create();
        let log = NamedTempFile::new_in(folder.path()).unwrap();
        command
            .stdin(Stdio::null())
            .stdout(Stdio::null())
            .stderr(log.reopen().unwrap());
        let child = command
            .spawn()
            .unwrap_or_else(|error| panic!("{name} does not start: {error}"));
        Self {
            _killer: AfterExit::run(r#"kill -9 "$1""#, child.id().to_string()),
            name,
            child,
            log,
            _folder: folder,
        }
    }

    #[allow(dead_code, reason = "only the benchmarks look a process up")]
    pub fn id(&self) -> u32 {
        self.child.id()
    }

    /// Its standard error so far.
    pub fn log(&self) -> String {
        String::from_utf8_lossy(&fs::read(self.log.path()).unwrap_or_default()).into_owned()
    }

    #[allow(dead_code, reason = "only the cluster tests restart a program")]
    pub fn kill(&mut self) {
        stop(&mut self.child);
    }

    /// Sends SIGTERM, as the kubelet does.
    pub fn terminate(&self) {
        self.signal("TERM");
    }

    pub fn signal(&self, name: &str) {
        let kill = format!("kill -{name} {}", self.child.id());
        assert!(
            Command::new("sh")
                .args(["-c", &kill])
                .status()
                .unwrap()
                .success()
        );
    }

    pub fn wait_for_exit(&mut self) -> ExitStatus {
        wait_until("the process ends", || {
            self.child.try_wait().unwrap().ok_or_else(|| self.log())
        })
    }

    /// Ends a wait early when there is nothing left to wait for.
    pub fn assert_running(&mut self) {
        if let Some(status) = self.child.try_wait().unwrap() {
            panic!("{} ended early with {status}", self.name);
        }
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        stop(&mut self.child);
        if std::thread::panicking() {
            let log = self.log();
            let lines: Vec<_> = log.lines().collect();
            eprintln!(
                "--- the last log lines of {}\n{}",
                self.name,
                lines[lines.len().saturating_sub(20)..].join("\n")
            );
        }
    }
}
