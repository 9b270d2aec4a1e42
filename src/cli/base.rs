//! `lint --base`: reads the merge base too, and reports what the working tree changes.

use std::path::{Path, PathBuf};

use super::policy_args::PROJECT_POLICY;
use crate::change::unread::Unread;
use crate::change::waivers::{Kind, Waiver};
use crate::change::{self, Side};
use crate::engine::Checker;
use crate::engine::results::Results;
use crate::report::{ChangeReport, Report};
use crate::repository::Repository;
use crate::repository::paths::shown_from_the_top;
use crate::repository::revision::Revision;
use crate::repository::source::Source;
use crate::rules::context::Environment;

pub struct Base {
    pub revision: Revision,
    pub repository: Repository,
}

impl Base {
    /// `settings` are the policy's file and the baseline's. Returns only the findings that the change answers for.
    pub fn compare(
        self,
        later: &mut Repository,
        checker: Checker,
        settings: [Option<PathBuf>; 2],
    ) -> anyhow::Result<(Results, ChangeReport)> {
        let Base {
            revision,
            repository,
        } = &self;
        let unread = revision.inside(|| Unread::of(repository))?;
        let unread_later = Unread::of(later);
        unread.tolerate_in(later);

        let environment = Environment {
            missing_target_hints: repository.missing_target_hints.clone(),
            ..checker.environment.clone()
        };
        let before = Side {
            repository,
            checker: Checker {
                environment: &environment,
                ..checker
            },
        };
        let mut outcome = change::compare(
            before,
            Side {
                repository: later,
                checker,
            },
        );
        outcome.changes.not_read = unread.touched(unread_later, later);
        let [policy, baseline] = settings;
        let edits = [
            (Kind::Policy, policy.or(Some(PROJECT_POLICY.into()))),
            (Kind::Baseline, baseline),
        ];
        let edits = edits
            .into_iter()
            .filter_map(|(kind, file)| self.edit_of(kind, &file?));
        outcome.changes.waivers.splice(..0, edits);

        let locate = || {
            Report::new(
                &outcome.fixed,
                &repository.sources,
                &repository.contents,
                &checker.policy.rules,
            )
        };
        let report = ChangeReport {
            base: revision.commit.clone(),
            fixed: revision.inside(locate)?.findings,
            changes: outcome.changes,
        };
        Ok((outcome.results, report))
    }

    fn edit_of(&self, kind: Kind, file: &Path) -> Option<Waiver> {
        let text = |file: &Path| Some(Source::reopen(file)?.text.replace('\r', ""));
        let what = match (text(&self.revision.file(file)), text(file)) {
            (old, new) if old == new => return None,
            (None, _) => "added",
            (_, None) => "removed",
            _ => "edited",
        };
        let noun = if kind == Kind::Policy {
            "policy"
        } else {
            "baseline"
        };
        Some(Waiver {
            kind,
            object: None,
            message: format!("The {noun} {} is {what}", shown_from_the_top(file)),
        })
    }
}
