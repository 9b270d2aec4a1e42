//! Results to standard output; notes and progress to standard error.

use std::io::{self, BufWriter, ErrorKind, Write};

use anyhow::Context;
use indicatif::{ProgressBar, ProgressStyle};

use super::status::Status;
use crate::text::one_line;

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
