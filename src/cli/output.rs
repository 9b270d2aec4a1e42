//! Results to standard output or a file; notes and progress to standard error.

use std::io::{self, BufWriter, ErrorKind, Write};
use std::path::Path;

use anyhow::{Context, anyhow};

use super::status::Status;
use crate::repository::boundary;
use crate::text::one_line;

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum TextOrJson {
    Text,
    Json,
}

/// Writes results to standard output. A reader that has gone, such as `head`, is no error.
pub fn print(write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> anyhow::Result<()> {
    let stdout = io::stdout();
    let colours = anstream::AutoStream::choice(&stdout);
    let stream = anstream::AutoStream::new(stdout.lock(), colours);
    let mut out = BufWriter::with_capacity(1 << 16, stream);
    match write(&mut out).and_then(|()| out.flush()) {
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
        written => written.context("cannot write the output"),
    }
}

pub fn print_text(text: &str) -> anyhow::Result<Status> {
    print(|out| out.write_all(text.as_bytes())).map(|()| Status::Clean)
}

/// Writes a file that the command line names, but through no link that leads out of the repository.
pub fn write_file(path: &Path, content: impl AsRef<[u8]>) -> anyhow::Result<()> {
    boundary::check_stays_inside(path).map_err(|error| anyhow!("cannot write {error}"))?;
    std::fs::write(path, content).with_context(|| format!("cannot write {}", path.display()))
}

/// One line on standard error. If that is closed too, there is nobody left to tell.
pub fn note(text: &str) {
    let _ = writeln!(io::stderr(), "{}", one_line(text));
}
