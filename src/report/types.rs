//! A run's results with their locations resolved. Its serialised form is the JSON output.

use std::collections::BTreeSet;
use std::ops::RangeInclusive;
use std::sync::Arc;

use jsonptr::PointerBuf;
use serde::Serialize;

use super::changes::ChangeReport;
use crate::document::ReadError;
use crate::fix::Replacement;
use crate::model::edit::Edit;
use crate::model::kinds::Kind;
use crate::model::loaded::{Certainty, LoadedSource};
use crate::model::object::Object;
use crate::model::reference::Reference;
use crate::policy::baseline::BaselineEntry;
use crate::repository::Repository;
use crate::repository::coverage::{Covered, WhyNot};
use crate::repository::locate::location::Location;
use crate::repository::skipped::{Reason, Skipped};
use crate::rules::RuleSet;
use crate::rules::finding::{FixSafety, Severity};
use crate::text::{self, Text};

/// Stands for the rule where nothing at all could be checked.
pub const EVERY_RULE: &str = "*";

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Report {
    pub(super) version: u32,
    pub findings: Vec<Entry>,
    pub unchecked: Vec<UncheckedEntry>,
    pub exempted: Vec<Entry>,
    pub baselined: Vec<Entry>,
    pub errors: Vec<ReadError>,
    /// `None` for a live cluster, in which every autoscaler is read.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) coverage: Option<Vec<Covered>>,
    #[serde(skip)]
    pub(super) coverage_text: Option<String>,
    /// The files under `vendor/` or `testdata/` that have an autoscaler.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(super) skipped_files: Vec<String>,
    /// The entries of the baseline that tolerate nothing any more.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub stale_baseline: Vec<StaleEntry>,
    /// Only with `--group-by`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub groups: Option<Vec<Group>>,
    /// Where a live cluster's policy came from.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub policy: Option<String>,
    /// Only with `--base`. `findings` are then those that the change answers for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub changes: Option<ChangeReport>,
    pub summary: Summary,
    /// Whether an autoscaler was not read, and that is to fail the run.
    #[serde(skip)]
    pub fails_on_unjudged: bool,
    /// SARIF describes each of them.
    #[serde(skip)]
    pub rules: RuleSet,
}

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Entry {
    pub rule: Text,
    pub severity: Severity,
    pub message: String,
    pub help: String,
    #[serde(flatten)]
    pub at: ResolvedField,
    pub related: Vec<ResolvedField>,
    pub fix: Vec<Edit>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fix_safety: Option<FixSafety>,
    /// The fix as a change to a file's text. Only worked out for SARIF.
    #[serde(skip)]
    pub replacement: Option<Replacement>,
    /// The autoscaler or workload that has it, in each root.
    #[serde(skip)]
    pub about: Vec<Arc<Object>>,
    /// The rendered roots that have it.
    pub roots: BTreeSet<Text>,
    /// Stays the same when lines move.
    pub fingerprint: String,
    /// Why it is exempted.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<Text>,
    /// It shows only with an autoscaler switched on that all the values leave off.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub switched_off: bool,
}

#[derive(Debug, Serialize)]
pub struct ResolvedField {
    pub object: Reference,
    pub pointer: PointerBuf,
    pub location: Option<Location>,
    pub label: String,
}

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct UncheckedEntry {
    pub rule: Text,
    pub object: Reference,
    pub reason: Text,
    /// It lacks what only a cluster provides.
    #[serde(skip)]
    pub needs_cluster: bool,
}

#[derive(Debug, Default, Serialize)]
pub struct Group {
    pub key: Text,
    pub errors: usize,
    pub warnings: usize,
    pub autoscalers: usize,
    /// Positions in the report's `findings`.
    #[serde(skip)]
    pub findings: Vec<usize>,
}

#[derive(Debug, Serialize)]
pub struct StaleEntry {
    /// `unreadable` for a file or root that can now be read.
    pub rule: Text,
    /// The object, or that file or root.
    pub name: String,
    #[serde(skip_serializing_if = "str::is_empty")]
    pub root: Text,
}

#[derive(Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Summary {
    pub files: usize,
    pub objects: usize,
    /// Documents that are no Kubernetes object.
    pub skipped: usize,
    pub errors: usize,
    pub warnings: usize,
    pub unchecked: usize,
    pub exempted: usize,
    pub baselined: usize,
    pub read_errors: usize,
    /// Errors that a mode turned into warnings.
    pub softened: usize,
    /// In a repository, those that are deployed, once for each root.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub autoscalers: Option<usize>,
    /// Those that were checked only by switching them on.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub switched_off: Option<usize>,
}

impl Report {
    /// Adds what was not read. What no offline run could check would only hide that, so it is not counted.
    pub fn add_repository(&mut self, repository: &Repository, fail_on_unjudged: bool) {
        self.errors = repository.errors();
        self.summary.read_errors = self.errors.len();
        for each in repository.not_read() {
            self.unchecked.push(UncheckedEntry {
                rule: EVERY_RULE.into(),
                object: each.reference(),
                reason: each.error.message.as_str().into(),
                needs_cluster: false,
            });
        }
        self.summary.unchecked = self
            .unchecked
            .iter()
            .filter(|entry| !entry.needs_cluster)
            .count();
        self.coverage = Some(repository.coverage.clone());
        let skipped = repository.skipped.iter();
        let in_folders = skipped.filter(|each| each.why == Reason::SkippedFolder);
        self.skipped_files = in_folders.map(|each| each.error.file.clone()).collect();
        let (deployed, off) = count_autoscalers(&repository.loaded_sources);
        (self.summary.autoscalers, self.summary.switched_off) = (Some(deployed), Some(off));
        self.coverage_text = Some(coverage_text(repository, deployed, off));
        self.fails_on_unjudged = fail_on_unjudged && self.unjudged().next().is_some();
    }

    /// Lists a kind that the user may not read as unchecked for every rule.
    pub fn add_forbidden(&mut self, kind: &Kind) {
        self.summary.unchecked += 1;
        self.unchecked.push(UncheckedEntry {
            rule: EVERY_RULE.into(),
            object: Reference {
                api_version: kind.api_version().into(),
                kind: kind.name.into(),
                namespace: Text::default(),
                name: "objects".into(),
            },
            reason: "you may not list them, so the rules that need them did not run".into(),
            needs_cluster: false,
        });
    }

    pub fn add_stale<'a>(
        &mut self,
        entries: &[BaselineEntry],
        now_readable: impl Iterator<Item = &'a Text>,
    ) {
        for entry in entries {
            let owner = entry.owner();
            self.stale_baseline.push(StaleEntry {
                rule: entry.rule.clone(),
                name: format!("{} {}", owner.kind, owner.path()),
                root: entry.root.clone(),
            });
        }
        self.stale_baseline
            .extend(now_readable.map(|name| StaleEntry {
                rule: "unreadable".into(),
                name: name.to_string(),
                root: Text::default(),
            }));
    }

    pub fn coverage(&self) -> &[Covered] {
        self.coverage.as_deref().unwrap_or_default()
    }

    pub(super) fn unjudged(&self) -> impl Iterator<Item = (&Covered, &WhyNot)> {
        let coverage = self.coverage().iter();
        coverage.filter_map(|entry| Some((entry, entry.why_not.as_ref()?)))
    }

    pub(super) fn stale_text(&self) -> Option<String> {
        let describe = |entry: &StaleEntry| match entry.root.as_str() {
            "" => format!("{} for {}", entry.rule, entry.name),
            root => format!("{} for {} in {root}", entry.rule, entry.name),
        };
        let entries: Vec<_> = self.stale_baseline.iter().map(describe).collect();
        if entries.is_empty() {
            return None;
        }
        let entries = text::first_few(&entries);
        Some(format!(
            "the baseline has stale entries, for what this run did not find: {entries}; --write-baseline drops them"
        ))
    }
}

/// Those that are deployed, and those that are switched off.
fn count_autoscalers(sources: &[LoadedSource]) -> (usize, usize) {
    let of = |certainties: RangeInclusive<Certainty>| {
        let mut all = Vec::new();
        for source in sources
            .iter()
            .filter(|it| !it.context && certainties.contains(&it.certainty))
        {
            let autoscalers = source.objects.iter().filter(|it| it.defines_scaling());
            all.extend(autoscalers.map(|it| (&source.path, &it.meta.id)));
        }
        all
    };
    let deployed = of(Certainty::Incomplete..=Certainty::AsDeployed);
    // A chart that is rendered again for one autoscaler also gives those that were on.
    let mut off = BTreeSet::from_iter(of(Certainty::SwitchedOn..=Certainty::SwitchedOn));
    for autoscaler in &deployed {
        off.remove(autoscaler);
    }
    (deployed.len(), off.len())
}

/// `Checked 44 autoscalers, and 2 that are switched off. Not read: 1 autoscaler, 4 Applications`
fn coverage_text(repository: &Repository, deployed: usize, off: usize) -> String {
    let mut line = format!("Checked {}", text::count(deployed, "autoscaler"));
    match off {
        0 => {}
        1 => line += ", and 1 that is switched off",
        off => line += &format!(", and {off} that are switched off"),
    }
    let whole = repository.skipped.iter();
    let whole = whole.filter(|it| ![Reason::Part, Reason::SwitchedOn].contains(&it.why));
    let mut kinds: Vec<_> = BTreeSet::from_iter(whole.map(Skipped::reference))
        .into_iter()
        .map(|it| {
            if it.api_version.is_empty() {
                it.kind.to_lowercase()
            } else {
                it.kind.into()
            }
        })
        .collect();
    let unjudged = repository.coverage.iter().filter(|it| !it.judged);
    kinds.splice(..0, unjudged.map(|_| "autoscaler".into()));
    let counts = kinds.chunk_by(|a, b| a == b);
    let counts: Vec<_> = counts.map(|all| text::count(all.len(), &all[0])).collect();
    if !counts.is_empty() {
        line += &format!(". Not read: {}", counts.join(", "));
    }
    line
}

impl ResolvedField {
    /// `file:line`, or the object where there is no file.
    pub fn file_or_object(&self) -> String {
        match &self.location {
            Some(location) => format!("{}:{}", location.file, location.line),
            None => self.object.to_string(),
        }
    }
}

impl Entry {
    /// `in overlays/eu, overlays/us`. `None` for a finding in plain files.
    pub fn roots_text(&self) -> Option<String> {
        if self.roots.is_empty() {
            return None;
        }
        let roots: Vec<_> = self.roots.iter().map(Text::as_str).collect();
        Some(format!("in {}", roots.join(", ")))
    }

    /// The message and help, for formats that have one field for them.
    pub fn in_a_line(&self) -> String {
        match self.roots_text() {
            Some(roots) => format!("{} ({roots}); {}", self.message, self.help),
            None => format!("{}; {}", self.message, self.help),
        }
    }
}
