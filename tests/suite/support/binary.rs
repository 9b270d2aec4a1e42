//! The program under test.

use std::process::Command;

/// `scaleguard`, run from the crate's root so that relative paths name the repository's files.
pub fn scaleguard() -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_scaleguard"));
    command.current_dir(env!("CARGO_MANIFEST_DIR"));
    command
}
