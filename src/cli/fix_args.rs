//! `lint --fix` and `--diff`.

use std::collections::BTreeMap;
use std::path::PathBuf;

use super::output::{note, print_text};
use crate::engine::Checker;
use crate::engine::results::Results;
use crate::fix::{Fixer, Outcome};
use crate::report::Report;
use crate::repository::Repository;
use crate::rules::finding::FixSafety;
use crate::text::{self, count};

#[derive(clap::Args)]
#[command(next_help_heading = "Fixes", group(clap::ArgGroup::new("fixing").multiple(true)))]
pub struct FixArgs {
    /// Apply the safe fixes to the files, and report what is left
    #[arg(long, group = "fixing")]
    fix: bool,
    /// Print the edits in place of the report, and change no file
    #[arg(long, group = "fixing", conflicts_with_all = ["output", "write_baseline"])]
    pub diff: bool,
    /// Also make the fixes that change what runs, such as a lower maximum
    #[arg(long, requires = "fixing")]
    unsafe_fixes: bool,
}

impl FixArgs {
    pub fn is_wanted(&self) -> bool {
        self.fix || self.diff
    }

    /// Returns the repository as `reload` read it after the edits, if there were any.
    pub fn run(
        &self,
        checker: Checker,
        loaded: &Repository,
        paths: &[PathBuf],
        reload: impl Fn() -> Repository,
    ) -> anyhow::Result<Option<Repository>> {
        if !self.is_wanted() {
            return Ok(None);
        }
        let mut fixer = Fixer {
            checker,
            loaded,
            paths,
            up_to: if self.unsafe_fixes {
                FixSafety::Unsafe
            } else {
                FixSafety::Safe
            },
            left_alone: BTreeMap::new(),
        };
        loop {
            let outcome = fixer.plan();
            if self.diff || outcome.edits == 0 {
                let diff = outcome.files.diff();
                print_text(&diff.text)?;
                if !diff.incomplete.is_empty() {
                    note(&format!(
                        "note: the diff of {} hides values that may be passwords, so Git cannot apply it; --fix makes the edits",
                        text::first_few(&diff.incomplete)
                    ));
                }
                self.tell(&outcome, loaded, checker);
                return Ok(None);
            }
            outcome.files.write()?;
            let reloaded = reload();
            let surprises = outcome.surprises(&reloaded);
            if surprises.is_empty() {
                self.tell(&outcome, loaded, checker);
                return Ok(Some(reloaded));
            }
            // Each round leaves at least one more file alone, so this ends.
            outcome.files.restore()?;
            fixer.left_alone.extend(surprises);
        }
    }

    fn tell(&self, outcome: &Outcome, loaded: &Repository, checker: Checker) {
        let mut by_cause = BTreeMap::<_, Results>::new();
        for (finding, refusal) in &outcome.refused {
            by_cause
                .entry((refusal, &finding.rule))
                .or_default()
                .findings
                .push(finding.clone());
        }
        for ((refusal, rule), results) in by_cause {
            let report = Report::new(
                &results,
                &loaded.sources,
                &loaded.contents,
                &checker.policy.rules,
            );
            let mut files: Vec<_> = report
                .findings
                .iter()
                .filter_map(|entry| Some(entry.at.location.as_ref()?.file.clone()))
                .collect();
            files.dedup();
            note(&format!(
                "not fixed: {rule} in {}: {refusal}",
                text::first_few(&files)
            ));
        }
        let made = if self.diff { "Would make" } else { "Made" };
        let mut summary = format!(
            "{made} {} in {}",
            count(outcome.edits, "edit"),
            count(outcome.files.changed().count(), "file")
        );
        if outcome.unsafe_left > 0 {
            summary += &format!("; --unsafe-fixes would make {} more", outcome.unsafe_left);
        }
        note(&summary);
    }
}
