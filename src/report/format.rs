//! Writes a report in the format that was asked for.

use std::io::{self, Write};

use serde::Serialize;

use super::fleet::Fleet;
use super::style::{Format, Style};
use super::types::Report;
use super::{github, gitlab, html, junit, markdown, policy_report, sarif, terminal};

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
    serde_json::to_writer_pretty(&mut *out, value)?;
    writeln!(out)
}
