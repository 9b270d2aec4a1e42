//! A run's results with their locations resolved. Its serialised form is the JSON output.

use std::collections::{BTreeMap, BTreeSet};

use jsonptr::PointerBuf;
use serde::Serialize;

use crate::document::ReadError;
use crate::engine::results::Results;
use crate::input::files::locate::{Location, locate};
use crate::input::files::source::Source;
use crate::model::field::Edit;
use crate::model::loaded::Contents;
use crate::model::object::Object;
use crate::rules::RuleSet;
use crate::rules::finding::{FieldRef, Finding, Severity};
use crate::text::Text;

/// Stands for the rule where nothing at all could be checked.
pub const EVERY_RULE: &str = "*";

#[derive(Debug, Serialize)]
pub struct Report {
    version: u32,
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
        write!(
            f,
            "{} {}{}{}",
            self.kind,
            self.namespace,
            if self.namespace.is_empty() { "" } else { "/" },
            self.name
        )
    }
}

impl ResolvedField {
    /// `file:line`, or the object where there is no file.
    pub fn place(&self) -> String {
        self.location.as_ref().map_or_else(
            || self.object.to_string(),
            |at| format!("{}:{}", at.file, at.line),
        )
    }
}

impl Entry {
    pub fn roots_text(&self) -> Option<String> {
        (!self.roots.is_empty()).then(|| {
            format!(
                "in {}",
                self.roots
                    .iter()
                    .map(Text::as_str)
                    .collect::<Vec<_>>()
                    .join(", ")
            )
        })
    }

    /// The message and help, for formats that have one field for them.
    pub fn in_a_line(&self) -> String {
        format!(
            "{}{}; {}",
            self.message,
            self.roots_text()
                .map(|roots| format!(" ({roots})"))
                .unwrap_or_default(),
            self.help
        )
    }
}

/// FNV-1a, which unlike the standard hasher is the same in every release.
pub fn fingerprint(parts: &[&str]) -> String {
    let bytes = parts.iter().flat_map(|part| part.bytes().chain([0]));
    format!(
        "{:016x}",
        bytes.fold(0xcbf2_9ce4_8422_2325_u64, |hash, byte| (hash
            ^ u64::from(byte))
        .wrapping_mul(0x0100_0000_01b3))
    )
}

/// The findings in reading order. A fault that several roots share is one entry.
fn entries<'a>(
    findings: impl Iterator<Item = (&'a Finding, Option<&'a Text>)> + Clone,
    sources: &[Source],
    rules: &RuleSet,
) -> Vec<Entry> {
    let located = |field: &'a FieldRef| Some((field.object.meta.origin.0?, field.pointer.as_ptr()));
    let locations = locate(
        sources,
        findings
            .clone()
            .flat_map(|(finding, _)| finding.fields())
            .filter_map(located)
            .collect(),
    );
    let resolve = |field: &'a FieldRef| ResolvedField {
        object: Reference::to(&field.object),
        pointer: field.pointer.clone(),
        location: located(field).and_then(|field| locations.get(&field).cloned()),
        label: field.label.clone(),
    };
    let root = |object: &Object| {
        Some(
            sources
                .get(object.meta.origin.0?.source as usize)?
                .rendered
                .as_ref()?
                .root
                .clone(),
        )
    };
    let mut entries = BTreeMap::new();
    for (finding, reason) in findings {
        let (at, owner) = (resolve(&finding.at), &finding.owner);
        let roots: BTreeSet<_> = finding
            .fields()
            .filter_map(|field| root(&field.object))
            .collect();
        // Overlays rename what they share, so there the line alone says which object it is.
        let by_line = root(&finding.at.object).is_some()
            && at
                .location
                .as_ref()
                .is_some_and(|location| !location.approximate);
        let line = at
            .location
            .as_ref()
            .map(|location| (location.file.clone(), location.line, location.column));
        let file = line.as_ref().map_or("", |(file, ..)| file);
        let fingerprint = fingerprint(&[
            &finding.rule,
            &owner.kind,
            &owner.namespace,
            &owner.name,
            &finding.subject,
            file,
        ]);
        let key = (
            line,
            (!by_line).then(|| owner.clone()),
            rules.position(&finding.rule),
            finding.subject.clone(),
            finding.magnitude,
            finding.severity(),
            serde_json::to_string(&finding.fix).ok(),
        );
        let entry = entries.entry(key).or_insert_with(|| Entry {
            rule: finding.rule.clone(),
            severity: finding.severity(),
            message: finding.message.clone(),
            help: finding.help.clone(),
            at,
            related: finding.related.iter().map(resolve).collect(),
            fix: finding.fix.clone(),
            roots: BTreeSet::new(),
            fingerprint,
            reason: reason.cloned(),
        });
        entry.roots.extend(roots);
    }
    // Roots can give one field different faults, and GitLab drops all but one entry of a fingerprint.
    let (mut entries, mut taken) = (Vec::from_iter(entries.into_values()), BTreeSet::new());
    for entry in &mut entries {
        while !taken.insert(entry.fingerprint.clone()) {
            entry.fingerprint = fingerprint(&[
                &entry.fingerprint,
                entry.roots.first().map_or("", Text::as_str),
            ]);
        }
    }
    entries
}

impl Report {
    pub fn new(
        results: &Results,
        sources: &[Source],
        contents: &Contents,
        rules: &RuleSet,
    ) -> Report {
        let findings = entries(
            results.findings.iter().map(|finding| (finding, None)),
            sources,
            rules,
        );
        let exempted = entries(
            results
                .exempted
                .iter()
                .map(|(finding, reason)| (finding, Some(reason))),
            sources,
            rules,
        );
        let baselined = entries(
            results.baselined.iter().map(|finding| (finding, None)),
            sources,
            rules,
        );
        let unchecked = results.unchecked.iter().map(|entry| UncheckedEntry {
            rule: entry.rule.clone(),
            object: Reference::to(&entry.object),
            reason: entry.reason.clone(),
        });
        let mut unchecked: Vec<_> = unchecked.collect();
        unchecked.sort();
        unchecked.dedup();
        let errors = findings
            .iter()
            .filter(|entry| entry.severity == Severity::Error)
            .count();
        let summary = Summary {
            files: sources.len(),
            objects: contents.seen,
            skipped: contents.skipped,
            errors,
            warnings: findings.len() - errors,
            unchecked: unchecked.len(),
            exempted: exempted.len(),
            baselined: baselined.len(),
            read_errors: contents.errors.len(),
            softened: results.softened().min(findings.len()),
        };
        Report {
            version: 1,
            findings,
            unchecked,
            exempted,
            baselined,
            errors: contents.errors.clone(),
            summary,
            rules: rules.clone(),
        }
    }

    /// Lists an object whose manifests no rule saw.
    pub fn add_unjudged(&mut self, object: &Object, reason: &str) {
        self.unchecked.push(UncheckedEntry {
            rule: EVERY_RULE.into(),
            object: Reference::to(object),
            reason: reason.into(),
        });
        self.summary.unchecked += 1;
    }
}
