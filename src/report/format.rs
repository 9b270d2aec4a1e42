//! Writes a report in the format that was asked for.

use std::io::{self, BufWriter, Write};

use serde::Serialize;

use super::fleet::Fleet;
use super::style::{Format, Style};
use super::types::Report;
use super::{github, gitlab, html, junit, markdown, policy_report, sarif, terminal};
use crate::text;

impl Report {
    /// Text is written with colours, which the stream strips where they are not wanted.
    pub fn write(&self, fleet: &Fleet, style: Style, out: &mut dyn Write) -> io::Result<()> {
        match style.format {
            Format::Text => terminal::write(self, style, out),
            Format::Json => write_json(self, out),
            Format::Sarif => write_json(&sarif::log(self, style.include_exempted), out),
            Format::Github => github::write(self, out),
            Format::Gitlab => write_json(&gitlab::issues(self), out),
            Format::Junit => junit::write(self, style.fail_on, out),
            Format::Markdown => markdown::write(self, style, out),
            Format::Html => html::write(self, fleet, style.group_by, out),
            Format::PolicyReport => policy_report::write(self, fleet, out),
        }
    }
}

pub fn write_json(value: &impl Serialize, out: &mut dyn Write) -> io::Result<()> {
    let mut buffered = BufWriter::new(out);
    serde_json::to_writer_pretty(Escaping(&mut buffered), value)?;
    writeln!(buffered)?;
    buffered.flush()
}

pub fn json(value: &impl Serialize) -> io::Result<String> {
    let mut bytes = Vec::new();
    write_json(value, &mut bytes)?;
    String::from_utf8(bytes).map_err(io::Error::other)
}

/// JSON is often printed into a job's log, so this escapes what [`text::one_line`] would change. serde_json writes each run of
/// plain characters at once, and any such run is inside a string.
struct Escaping<W>(W);

impl<W: Write> Escaping<W> {
    fn write_escaped(&mut self, bytes: &[u8]) -> io::Result<()> {
        let run = String::from_utf8_lossy(bytes);
        let has_command = text::LOG_COMMANDS
            .iter()
            .any(|command| run.contains(command));
        for c in run.chars() {
            if text::is_hidden(c) || (has_command && c == '#') {
                write!(self.0, "\\u{:04x}", c as u32)?;
            } else {
                write!(self.0, "{c}")?;
            }
        }
        Ok(())
    }
}

impl<W: Write> Write for Escaping<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.write_all(bytes).map(|()| bytes.len())
    }

    fn write_all(&mut self, bytes: &[u8]) -> io::Result<()> {
        if bytes.iter().all(|byte| *byte < 0x7f && *byte != b'#') {
            self.0.write_all(bytes)
        } else {
            self.write_escaped(bytes)
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}
