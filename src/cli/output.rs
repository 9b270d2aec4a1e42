//! Results to standard output or a file; notes and progress to standard error.

use std::io::{self, BufWriter, ErrorKind, Write};
use std::path::Path;

use anyhow::{Context, anyhow};
use indicatif::{ProgressBar, ProgressStyle};

use super::status::Status;
use crate::repository::boundary;
use crate::repository::not_read::{NotRead, Subject};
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
    print_to(anstream::AutoStream::new(stdout.lock(), colours), write)
}

/// The same for JSON, which has no colours to strip, and may be many megabytes.
pub fn print_json(write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> anyhow::Result<()> {
    print_to(io::stdout().lock(), write)
}

fn print_to(
    stream: impl Write,
    write: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> anyhow::Result<()> {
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

/// For the commands that have no report in which to list it.
pub fn note_not_read(all: &[NotRead]) {
    for each in all {
        let Subject { kind, name, .. } = &each.subject;
        note(&format!("not read: {kind} {name}: {}", each.reason()));
    }
}

/// One line on standard error. If that is closed too, there is nobody left to tell.
pub fn note(text: &str) {
    let _ = writeln!(io::stderr(), "{}", one_line(text));
}

/// A bar on standard error, which shows only on a terminal and leaves nothing behind.
pub fn progress(length: usize, what: &'static str) -> ProgressBar {
    let style = ProgressStyle::with_template("{bar:40} {pos}/{len} {msg}, {eta} left")
        .unwrap_or_else(|_| ProgressStyle::default_bar());
    ProgressBar::new(length as u64)
        .with_style(style)
        .with_message(what)
}
