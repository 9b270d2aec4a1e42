//! The flags of every command that prints a report, and the exit status that it earns.

use std::fs::File;
use std::io::Write;
use std::path::PathBuf;

use anyhow::{Context, bail, ensure};

use super::output::{print, write_file};
use super::status::Status;
use super::{baseline_file, policy_file};
use crate::engine::Checker;
use crate::engine::results::Results;
use crate::model::loaded::LoadedSource;
use crate::policy::Policy;
use crate::report::{EVERY_RULE, Fleet, Format, GroupBy, Report, Style};
use crate::repository::Repository;
use crate::rules::finding::Severity;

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
    format: Format,
    /// Print counts in place of the findings
    #[arg(long, value_name = "namespace|rule|label:KEY")]
    group_by: Option<GroupBy>,
    /// Write the report to this file
    #[arg(long, short, value_name = "FILE")]
    output: Option<PathBuf>,
    /// The lowest severity that makes the exit status 1
    #[arg(long, value_enum, default_value = "error")]
    fail_on: FailOn,
    /// Also fail if any rule, or one of these, lacked the data to run
    #[arg(long, value_name = "RULE", num_args = 0..=1, require_equals = true, value_delimiter = ',', default_missing_value = EVERY_RULE)]
    fail_on_unchecked: Vec<String>,
    /// List what went unchecked, and why
    #[arg(long)]
    explain_unchecked: bool,
    /// Show every warning, where a rule has more than three
    #[arg(long)]
    all_warnings: bool,
    /// In SARIF, also list exempted findings. GitHub opens alerts for them
    #[arg(long)]
    include_exempted: bool,
    /// Tolerate the findings in this file until they get worse
    #[arg(long, value_name = "FILE")]
    pub baseline: Option<PathBuf>,
    /// Write today's findings to the baseline file
    #[arg(long, requires = "baseline")]
    write_baseline: bool,
}

impl ReportArgs {
    /// Checks these flags against the policy, and gives it the baseline. One that is about to be replaced tolerates nothing.
    pub fn prepare(&self, policy: Policy) -> anyhow::Result<Policy> {
        let has_groups = matches!(
            self.format,
            Format::Text | Format::Json | Format::Markdown | Format::Html
        );
        ensure!(
            self.group_by.is_none() || has_groups,
            "--group-by needs the format text, json, markdown or html"
        );
        for id in self.fail_on_unchecked.iter().filter(|id| *id != EVERY_RULE) {
            if let Err(advice) = policy.rules.find(id) {
                bail!("--fail-on-unchecked names {id}, which is not a rule; {advice}");
            }
        }
        match &self.baseline {
            Some(path) if !self.write_baseline => {
                Ok(policy.with_baseline(policy_file::load_baseline(path)?))
            }
            _ => Ok(policy),
        }
    }

    /// Whether the format holds each fix as a change to a file's text.
    pub fn carries_fixes(&self) -> bool {
        matches!(self.format, Format::Sarif)
    }

    /// Writes the report, and the baseline if that was asked for.
    pub fn finish(
        &self,
        checker: Checker,
        sources: &[LoadedSource],
        results: &Results,
        report: &mut Report,
        repository: Option<&Repository>,
    ) -> anyhow::Result<Status> {
        let shows_the_fleet =
            self.group_by.is_some() || matches!(self.format, Format::Html | Format::PolicyReport);
        let fleet = Fleet::of(if shows_the_fleet { sources } else { &[] }, checker);
        report.groups = self
            .group_by
            .as_ref()
            .map(|by| by.groups(&report.findings, &fleet));
        let style = Style {
            format: self.format,
            fail_on: self.lowest_failing(),
            explain_unchecked: self.explain_unchecked || self.fails_unchecked(report),
            all_warnings: self.all_warnings,
            include_exempted: self.include_exempted,
            group_by: self.group_by.as_ref(),
        };
        match &self.output {
            Some(path) => {
                let mut text = anstream::StripStream::new(Vec::new());
                report.write(&fleet, style, &mut text)?;
                text.flush()?;
                write_file(path, text.into_inner())?;
            }
            None => print(|out| report.write(&fleet, style, out))?,
        }
        if style.format == Format::Github
            && report.changes.is_some()
            && let Some(summary) = std::env::var_os("GITHUB_STEP_SUMMARY")
        {
            let file = File::options().append(true).create(true).open(summary);
            let style = Style {
                format: Format::Markdown,
                ..style
            };
            let written = file.and_then(|mut file| report.write(&fleet, style, &mut file));
            written.context("cannot write the job summary")?;
        }

        if self.write_baseline
            && let Some(path) = &self.baseline
        {
            baseline_file::write(path, results, report, repository)?;
            return Ok(Status::Clean);
        }
        Ok(self.status(report))
    }

    pub fn status(&self, report: &Report) -> Status {
        let has_failing_finding = self
            .lowest_failing()
            .is_some_and(|lowest| report.findings.iter().any(|entry| entry.severity >= lowest));
        if !report.errors.is_empty() {
            Status::Trouble
        } else if has_failing_finding || self.fails_unchecked(report) || report.fails_on_unjudged {
            Status::Findings
        } else {
            Status::Clean
        }
    }

    fn lowest_failing(&self) -> Option<Severity> {
        match self.fail_on {
            FailOn::Error => Some(Severity::Error),
            FailOn::Warning => Some(Severity::Warning),
            FailOn::Never => None,
        }
    }

    fn fails_unchecked(&self, report: &Report) -> bool {
        report
            .unchecked
            .iter()
            .any(|entry| self.fails_if_unchecked(&entry.rule))
    }

    fn fails_if_unchecked(&self, rule: &str) -> bool {
        self.fail_on_unchecked
            .iter()
            .any(|named| named == rule || named == EVERY_RULE || rule == EVERY_RULE)
    }
}
