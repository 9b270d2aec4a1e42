//! A run's results with their locations resolved. Its serialised form is the JSON output.

mod text;

use std::io::{self, Write};

use jsonptr::PointerBuf;
use serde::Serialize;

use crate::engine::survey::Survey;
use crate::manifest::ReadError;
use crate::manifest::locate::{Location, locate};
use crate::manifest::source::{Contents, Source};
use crate::model::Text;
use crate::model::object::Object;
use crate::model::slot::Edit;
use crate::rules::finding::{Finding, Place, Severity};

#[derive(Clone, Copy, Debug, PartialEq, clap::ValueEnum)]
pub enum Format {
    Text,
    Json,
}

#[derive(Debug, Serialize)]
pub struct Report {
    version: u32,
    pub findings: Vec<Entry>,
    pub unchecked: Vec<UncheckedEntry>,
    pub exempted: Vec<Entry>,
    pub errors: Vec<ReadError>,
    pub summary: Summary,
}

#[derive(Debug, Serialize)]
pub struct Entry {
    pub rule: &'static str,
    pub severity: Severity,
    pub message: String,
    pub help: String,
    #[serde(flatten)]
    pub at: Spot,
    pub related: Vec<Spot>,
    pub fix: Vec<Edit>,
    /// Why it is exempted.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<Text>,
}

#[derive(Debug, Serialize)]
pub struct Spot {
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

#[derive(Debug, Serialize)]
pub struct UncheckedEntry {
    pub rule: &'static str,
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
    pub read_errors: usize,
    /// Errors that a mode turned into warnings.
    pub softened: usize,
}

impl Reference {
    pub fn to(object: &Object) -> Reference {
        let id = object.meta.id.clone();
        Reference { api_version: object.meta.api_version.clone(), kind: id.kind, namespace: id.namespace, name: id.name }
    }
}

impl std::fmt::Display for Reference {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} {}{}{}", self.kind, self.namespace, if self.namespace.is_empty() { "" } else { "/" }, self.name)
    }
}

impl Report {
    pub fn new(survey: &Survey, sources: &[Source], contents: &Contents) -> Report {
        let all = survey.findings.iter().chain(survey.exempted.iter().map(|(finding, _)| finding));
        let locations = locate(
            sources,
            all.flat_map(Finding::places)
                .filter_map(|place| Some((place.object.meta.origin.0?, place.pointer.as_ptr())))
                .collect(),
        );
        let spot = |place: &Place| Spot {
            object: Reference::to(&place.object),
            pointer: place.pointer.clone(),
            location: place.object.meta.origin.0.and_then(|origin| locations.get(&(origin, place.pointer.as_ptr())).cloned()),
            label: place.label.clone(),
        };
        let entry = |finding: &Finding, reason: Option<&Text>| Entry {
            rule: finding.rule.id,
            severity: finding.severity,
            message: finding.message.clone(),
            help: finding.help.clone(),
            at: spot(&finding.at),
            related: finding.related.iter().map(spot).collect(),
            fix: finding.fix.clone(),
            reason: reason.cloned(),
        };
        let findings = in_reading_order(survey.findings.iter().map(|finding| entry(finding, None)).collect());
        let errors = findings.iter().filter(|entry| entry.severity == Severity::Error).count();
        Report {
            version: 1,
            summary: Summary {
                files: sources.len(),
                objects: contents.seen,
                skipped: contents.skipped,
                errors,
                warnings: findings.len() - errors,
                unchecked: survey.unchecked.len(),
                exempted: survey.exempted.len(),
                read_errors: contents.errors.len(),
                softened: survey.softened(),
            },
            findings,
            unchecked: survey
                .unchecked
                .iter()
                .map(|entry| UncheckedEntry {
                    rule: entry.rule.id,
                    object: Reference::to(&entry.object),
                    reason: entry.reason.clone(),
                })
                .collect(),
            exempted: in_reading_order(survey.exempted.iter().map(|(finding, reason)| entry(finding, Some(reason))).collect()),
            errors: contents.errors.clone(),
        }
    }

    /// Text is written with colours, which the stream strips where they are not wanted.
    pub fn write(&self, format: Format, out: &mut dyn Write) -> io::Result<()> {
        match format {
            Format::Text => text::write(self, out),
            Format::Json => write_json(self, out),
        }
    }
}

pub fn write_json(value: &impl Serialize, out: &mut dyn Write) -> io::Result<()> {
    serde_json::to_writer_pretty(&mut *out, value)?;
    writeln!(out)
}

fn in_reading_order(mut entries: Vec<Entry>) -> Vec<Entry> {
    entries.sort_by_cached_key(|entry| {
        entry.at.location.as_ref().map(|location| (location.file.clone(), location.line, location.column))
    });
    entries
}
