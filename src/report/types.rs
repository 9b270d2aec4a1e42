//! A run's results with their locations resolved. Its serialised form is the JSON output.

use std::collections::BTreeSet;

use jsonptr::PointerBuf;
use serde::Serialize;

use crate::document::ReadError;
use crate::input::files::location::Location;
use crate::model::field::Edit;
use crate::model::object::Object;
use crate::rules::RuleSet;
use crate::rules::finding::Severity;
use crate::text::Text;

/// Stands for the rule where nothing at all could be checked.
pub const EVERY_RULE: &str = "*";

#[derive(Debug, Serialize)]
pub struct Report {
    pub(super) version: u32,
    pub findings: Vec<Entry>,
    pub unchecked: Vec<UncheckedEntry>,
    pub exempted: Vec<Entry>,
    pub baselined: Vec<Entry>,
    pub errors: Vec<ReadError>,
    pub summary: Summary,
    /// SARIF describes each of them.
    #[serde(skip)]
    pub rules: RuleSet,
}

#[derive(Debug, Serialize)]
pub struct Entry {
    pub rule: Text,
    pub severity: Severity,
    pub message: String,
    pub help: String,
    #[serde(flatten)]
    pub at: ResolvedField,
    pub related: Vec<ResolvedField>,
    pub fix: Vec<Edit>,
    /// The rendered roots that have it.
    pub roots: BTreeSet<Text>,
    /// Stays the same when lines move.
    pub fingerprint: String,
    /// Why it is exempted.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<Text>,
}

#[derive(Debug, Serialize)]
pub struct ResolvedField {
    pub object: Reference,
    pub pointer: PointerBuf,
    pub location: Option<Location>,
    pub label: String,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Reference {
    pub api_version: Text,
    pub kind: Text,
    pub namespace: Text,
    pub name: Text,
}

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct UncheckedEntry {
    pub rule: Text,
    pub object: Reference,
    pub reason: Text,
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
}

impl Report {
    /// Lists an object whose manifests no rule saw.
    pub fn add_unchecked(&mut self, object: &Object, reason: &str) {
        self.unchecked.push(UncheckedEntry {
            rule: EVERY_RULE.into(),
            object: Reference::to(object),
            reason: reason.into(),
        });
        self.summary.unchecked += 1;
    }
}

impl Reference {
    pub fn to(object: &Object) -> Reference {
        let id = object.meta.id.clone();
        Reference {
            api_version: object.meta.api_version.clone(),
            kind: id.kind,
            namespace: id.namespace,
            name: id.name,
        }
    }
}

impl std::fmt::Display for Reference {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        if self.namespace.is_empty() {
            write!(f, "{} {}", self.kind, self.name)
        } else {
            write!(f, "{} {}/{}", self.kind, self.namespace, self.name)
        }
    }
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
