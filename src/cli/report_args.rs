//! The flags of every command that prints a report, and the exit status that it earns.

use std::io::Write;
use std::path::PathBuf;

use anyhow::{Context, bail};

use super::output::{note, print};
use super::policy_file;
use super::status::Status;
use crate::engine::results::Results;
use crate::policy::baseline::Baseline;
use crate::report::{EVERY_RULE, Format, Report, Style};
use crate::rules::RuleSet;
use crate::rules::finding::Severity;
use crate::text::count;

#[derive(Clone, Copy, clap::ValueEnum)]
enum FormatArg {
    Text,
    Json,
    Sarif,
    Github,
    Gitlab,
    Junit,
    Markdown,
}

impl From<FormatArg> for Format {
    fn from(format: FormatArg) -> Format {
        match format {
            FormatArg::Text => Format::Text,
            FormatArg::Json => Format::Json,
            FormatArg::Sarif => Format::Sarif,
            FormatArg::Github => Format::Github,
            FormatArg::Gitlab => Format::Gitlab,
            FormatArg::Junit => Format::Junit,
            FormatArg::Markdown => Format::Markdown,
        }
    }
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum FailOn {
    Error,
    Warning,
    Never,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Output")]
pub struct ReportArgs {
    /// The output format
    #[arg(long, value_enum, default_value = "text")]
    format: FormatArg,
    /// Write the report to this file
    #[arg(long, short, value_name = "FILE")]
    output: Option<PathBuf>,
    /// The lowest severity that makes the exit status 1
    #[arg(long, value_enum, default_value = "error")]
    fail_on: FailOn,
    /// Also fail when a rule, or this rule, lacked its facts
    #[arg(long, value_name = "RULE", num_args = 0..=1, require_equals = true, value_delimiter = ',', default_missing_value = EVERY_RULE, value_parser = rule_id)]
    fail_on_unchecked: Vec<String>,
    /// List what went unchecked, and why
    #[arg(long)]
    explain_unchecked: bool,
    /// Tolerate the findings in this file until they get worse
    #[arg(long, value_name = "FILE")]
    baseline: Option<PathBuf>,
    /// Write today's findings to the baseline file
    #[arg(long, requires = "baseline")]
    write_baseline: bool,
}

fn rule_id(id: &str) -> anyhow::Result<String> {
    if id != EVERY_RULE
        && let Err(advice) = RuleSet::built_in().find(id)
    {
        bail!("not a rule; {advice}");
    }
    Ok(id.into())
}

impl ReportArgs {
    pub fn baseline(&self) -> anyhow::Result<Baseline> {
        Ok(self
            .baseline
            .as_deref()
            .filter(|_| !self.write_baseline)
            .map(policy_file::load_baseline)
            .transpose()?
            .unwrap_or_default())
    }

    pub fn finish(&self, results: &Results, report: &Report) -> anyhow::Result<Status> {
        let fail_on = match self.fail_on {
            FailOn::Error => Some(Severity::Error),
            FailOn::Warning => Some(Severity::Warning),
            FailOn::Never => None,
        };
        let is_named = |rule: &str| {
            self.fail_on_unchecked
                .iter()
                .any(|named| [rule, EVERY_RULE].contains(&named.as_str()) || rule == EVERY_RULE)
        };
        let fails_unchecked = report.unchecked.iter().any(|entry| is_named(&entry.rule));
        let style = Style {
            format: self.format.into(),
            fail_on,
            explain_unchecked: self.explain_unchecked || fails_unchecked,
        };
        match &self.output {
            Some(path) => {
                let mut text = anstream::StripStream::new(Vec::new());
                report
                    .write(style, &mut text)
                    .and_then(|()| text.flush())
                    .and_then(|()| std::fs::write(path, text.into_inner()))
                    .with_context(|| format!("cannot write {}", path.display()))?;
            }
            None => print(|out| report.write(style, out))?,
        }
        if let Some(path) = self.baseline.as_ref().filter(|_| self.write_baseline) {
            // It would lose the entries of whatever could not be read.
            anyhow::ensure!(
                report.errors.is_empty(),
                "{} was not written, since some input could not be read",
                path.display()
            );
            std::fs::write(path, Baseline::text(results.to_tolerate())?)
                .with_context(|| format!("cannot write {}", path.display()))?;
            note(&format!(
                "{} now tolerates {}",
                path.display(),
                count(report.findings.len(), "finding")
            ));
            return Ok(Status::Clean);
        }
        let fails = fails_unchecked
            || report
                .findings
                .iter()
                .any(|entry| fail_on.is_some_and(|lowest| entry.severity >= lowest));
        Ok(match report.errors.is_empty() {
            false => Status::Trouble,
            true if fails => Status::Findings,
            true => Status::Clean,
        })
    }
}
