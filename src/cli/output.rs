//! Where results go, and the exit status that a report earns.

use std::io::{self, BufWriter, ErrorKind, Write};

use anyhow::Context;
use indicatif::{ProgressBar, ProgressStyle};

use super::Status;
use crate::model::words::one_line;
use crate::report::{Format, Report};

#[derive(Clone, Copy, clap::ValueEnum)]
enum FailOn {
    Error,
    Warning,
    Never,
}

/// The flags of every command that prints a report.
#[derive(clap::Args)]
pub struct ReportArgs {
    /// The output format
    #[arg(long, value_enum, default_value = "text")]
    format: Format,
    /// The lowest severity that makes the exit status 1
    #[arg(long, value_enum, default_value = "error")]
    fail_on: FailOn,
}

impl ReportArgs {
    pub fn finish(&self, report: &Report) -> anyhow::Result<Status> {
        print(|out| report.write(self.format, out))?;
        let failing = match self.fail_on {
            FailOn::Error => report.summary.errors,
            FailOn::Warning => report.findings.len(),
            FailOn::Never => 0,
        };
        Ok(if !report.errors.is_empty() {
            Status::Trouble
        } else if failing > 0 {
            Status::Findings
        } else {
            Status::Clean
        })
    }
}

/// Writes results to standard output. A reader that has gone, such as `head`, is no error.
pub fn print(write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> anyhow::Result<()> {
    let stdout = io::stdout();
    let colours = anstream::AutoStream::choice(&stdout);
    let mut out = BufWriter::with_capacity(1 << 16, anstream::AutoStream::new(stdout.lock(), colours));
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
    let style =
        ProgressStyle::with_template("{bar:40} {pos}/{len} {msg}, {eta} left").unwrap_or_else(|_| ProgressStyle::default_bar());
    ProgressBar::new(length as u64).with_style(style).with_message(what)
}
