//! The real `kubectl`, bound to one cluster.

use std::io::{Seek, Write};
use std::path::PathBuf;
use std::process::{Command, ExitStatus};
use std::{env, fmt, iter};

use serde_json::Value;

pub struct Kubectl {
    pub program: PathBuf,
    pub kubeconfig: PathBuf,
    /// Stands in for the user's home, so that their cache and preferences are neither read nor written.
    pub home: PathBuf,
}

impl Kubectl {
    pub fn run(&self, args: &[&str]) -> Outcome {
        self.capture(Command::new(&self.program).args(args))
    }

    /// Runs `kubectl ARGS -f -` with the object on standard input.
    pub fn send(&self, args: &[&str], object: &Value) -> Outcome {
        let mut input = tempfile::tempfile().unwrap();
        input.write_all(object.to_string().as_bytes()).unwrap();
        input.rewind().unwrap();
        self.capture(
            Command::new(&self.program)
                .args(args)
                .args(["-f", "-"])
                .stdin(input),
        )
    }

    /// Runs a line as a person would paste it into a shell.
    pub fn paste(&self, line: &str) -> Outcome {
        let inherited = env::var_os("PATH").unwrap_or_default();
        let path = iter::once(self.program.parent().unwrap().to_owned())
            .chain(env::split_paths(&inherited));
        self.capture(
            Command::new("sh")
                .args(["-c", line])
                .env("PATH", env::join_paths(path).unwrap()),
        )
    }

    fn capture(&self, command: &mut Command) -> Outcome {
        let output = command
            .env("KUBECONFIG", &self.kubeconfig)
            .env("HOME", &self.home)
            .output()
            .unwrap();
        let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
        Outcome {
            status: output.status,
            stdout: text(&output.stdout),
            stderr: text(&output.stderr),
        }
    }
}

pub struct Outcome {
    pub status: ExitStatus,
    pub stdout: String,
    pub stderr: String,
}

impl Outcome {
    #[track_caller]
    pub fn assert_success(self) -> Self {
        assert!(self.status.success(), "{self}");
        self
    }
}

impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(
            f,
            "kubectl ended with {}\n{}{}",
            self.status, self.stdout, self.stderr
        )
    }
}
