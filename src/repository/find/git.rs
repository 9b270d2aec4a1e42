//! Asks Git about a checkout. Without Git, or outside a checkout, every answer is empty.

use std::path::{Path, PathBuf};
use std::process::Command;

pub fn remote_addresses(folder: &Path) -> Vec<String> {
    let listed = run(
        folder,
        &["config", "--local", "--get-regexp", r"^remote\..*\.url$"],
    );
    listed.lines().map(String::from).collect()
}

/// The files under `folder` that are committed although an ignore file names them.
pub fn tracked_but_ignored(folder: &Path) -> Vec<PathBuf> {
    let listed = run(
        folder,
        &[
            "ls-files",
            "-z",
            "--cached",
            "--ignored",
            "--exclude-standard",
        ],
    );
    let names = listed.split_terminator('\0');
    names.map(|name| folder.join(name)).collect()
}

pub fn command(folder: &Path) -> Command {
    let mut git = Command::new("git");
    // A CI job's checkout often belongs to another user. Of that user's settings, only the monitor would run a program here.
    git.args(["-c", "safe.directory=*", "-c", "core.fsmonitor=", "-C"]);
    git.arg(folder);
    git
}

pub fn run(folder: &Path, arguments: &[&str]) -> String {
    let output = command(folder).args(arguments).output();
    output.map_or(String::new(), |output| {
        String::from_utf8_lossy(&output.stdout).into()
    })
}
