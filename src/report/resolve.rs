//! Makes a report of a run's results: finds each field's file and line, and merges what several roots share.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use foldhash::HashMap;

use super::fingerprint;
use super::types::{Entry, Report, ResolvedField, Summary, UncheckedEntry};
use crate::engine::results::Results;
use crate::fix::Replacement;
use crate::model::id::Id;
use crate::model::loaded::Contents;
use crate::model::object::Object;
use crate::model::reference::Reference;
use crate::repository::locate::location::Location;
use crate::repository::locate::{Field, locate};
use crate::repository::source::{Rendered, Source};
use crate::rules::RuleSet;
use crate::rules::finding::{FieldRef, Finding, Severity};
use crate::text::Text;

impl Report {
    pub fn new(
        results: &Results,
        sources: &[Source],
        contents: &Contents,
        rules: &RuleSet,
    ) -> Report {
        Report::with_replacements(results, sources, contents, rules, &[])
    }

    /// `replacements` has one entry for each finding, or none at all.
    pub fn with_replacements(
        results: &Results,
        sources: &[Source],
        contents: &Contents,
        rules: &RuleSet,
        replacements: &[Option<Replacement>],
    ) -> Report {
        let findings = results.findings.iter().map(|finding| (finding, None));
        let mut findings = entries(findings.collect(), replacements, sources, rules);
        findings.sort_by_key(|entry| Reverse(entry.severity));
        let exempted = results
            .exempted
            .iter()
            .map(|(finding, reason)| (finding, Some(reason)));
        let exempted = entries(exempted.collect(), &[], sources, rules);
        let baselined = results.baselined.iter().map(|finding| (finding, None));
        let baselined = entries(baselined.collect(), &[], sources, rules);
        let unchecked = unchecked_entries(results);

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
            autoscalers: None,
            switched_off: None,
            softened: results.softened().min(findings.len()),
        };
        Report {
            version: 1,
            findings,
            unchecked,
            exempted,
            baselined,
            errors: contents.errors.clone(),
            coverage: None,
            coverage_text: None,
            skipped_files: Vec::new(),
            stale_baseline: Vec::new(),
            groups: None,
            policy: None,
            changes: None,
            summary,
            fails_on_unjudged: false,
            rules: rules.clone(),
        }
    }
}

fn unchecked_entries(results: &Results) -> Vec<UncheckedEntry> {
    let mut entries = Vec::new();
    for unchecked in &results.unchecked {
        entries.push(UncheckedEntry {
            rule: unchecked.rule.clone(),
            object: Reference::to(&unchecked.object),
            reason: unchecked.reason.clone(),
            needs_cluster: unchecked.needs_cluster,
        });
    }
    entries.sort_unstable();
    entries.dedup();
    entries
}

/// The findings in reading order. An exempted one comes with its reason.
/// A finding that several roots share is one entry.
fn entries(
    findings: Vec<(&Finding, Option<&Text>)>,
    replacements: &[Option<Replacement>],
    sources: &[Source],
    rules: &RuleSet,
) -> Vec<Entry> {
    let fields = findings.iter().flat_map(|(finding, _)| finding.fields());
    let locations = locate(sources, fields.filter_map(in_source).collect());

    let mut entries = BTreeMap::new();
    for (position, &(finding, reason)) in findings.iter().enumerate() {
        let at = resolve(&finding.at, &locations);
        let key = EntryKey::new(finding, at.location.as_ref(), sources, rules);
        let entry = entries.entry(key).or_insert_with(|| Entry {
            rule: finding.rule.clone(),
            severity: finding.severity(),
            message: finding.message.clone(),
            help: finding.help.clone(),
            fingerprint: fingerprint::of_finding(finding, at.location.as_ref()),
            related: finding
                .related
                .iter()
                .map(|field| resolve(field, &locations))
                .chain(template_of(&at, finding))
                .collect(),
            at,
            fix: finding.fix.clone(),
            fix_safety: (!finding.fix.is_empty()).then_some(finding.fix_safety),
            replacement: replacements.get(position).cloned().flatten(),
            about: Vec::new(),
            roots: BTreeSet::new(),
            reason: reason.cloned(),
            switched_off: true,
        });
        let mut rendered = finding
            .fields()
            .filter_map(|it| rendered(&it.object, sources));
        entry.switched_off &= rendered.any(|it| it.is_switched_off);
        entry.about.push(
            finding
                .exemptable_on
                .first()
                .unwrap_or(&finding.at.object)
                .clone(),
        );
        for field in finding.fields() {
            if let Some(root) = root_of(&field.object, sources) {
                entry.roots.insert(root.clone());
            }
        }
    }
    let mut entries: Vec<_> = entries.into_values().collect();
    fingerprint::make_distinct(&mut entries);
    entries
}

/// `None` for a field of an object that was read from a cluster.
fn in_source(field: &FieldRef) -> Option<Field<'_>> {
    Some((field.object.meta.origin.0?, field.pointer.as_ptr()))
}

fn resolve<'a>(field: &'a FieldRef, locations: &HashMap<Field<'a>, Location>) -> ResolvedField {
    ResolvedField {
        object: Reference::to(&field.object),
        pointer: field.pointer.clone(),
        location: in_source(field).and_then(|field| locations.get(&field).cloned()),
        label: field.label.clone(),
    }
}

/// For a field whose location is not the line of the template that renders it.
fn template_of(field: &ResolvedField, finding: &Finding) -> Option<ResolvedField> {
    let template = field.location.as_ref()?.template.as_ref()?;
    let must_go = finding
        .fix
        .iter()
        .any(|it| it.removed() == Some(&field.pointer));
    Some(ResolvedField {
        object: field.object.clone(),
        pointer: field.pointer.clone(),
        location: template.location.clone(),
        label: match template.location {
            Some(_) if must_go => {
                "this is the line to delete, or to render only under a condition".into()
            }
            Some(_) => "rendered here".into(),
            None => format!("rendered by {}", template.name),
        },
    })
}

fn rendered<'a>(object: &Object, sources: &'a [Source]) -> Option<&'a Rendered> {
    sources
        .get(object.meta.origin.0?.source as usize)?
        .rendered
        .as_deref()
}

/// The name of the root that rendered `object`.
fn root_of<'a>(object: &Object, sources: &'a [Source]) -> Option<&'a Text> {
    Some(&rendered(object, sources)?.root)
}

/// Findings with equal keys are one entry, and entries are sorted by these fields in this order.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct EntryKey {
    position: Option<Position>,
    owner: Option<Id>,
    rule_position: Option<usize>,
    subject: Text,
    magnitude: i128,
    severity: Severity,
    /// As JSON text, since JSON values have no order.
    fix: Option<String>,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Position {
    file: String,
    line: u32,
    column: u32,
}

impl EntryKey {
    fn new(
        finding: &Finding,
        location: Option<&Location>,
        sources: &[Source],
        rules: &RuleSet,
    ) -> EntryKey {
        let is_rendered = root_of(&finding.at.object, sources).is_some();
        let is_exact = location.is_some_and(|it| !it.approximate && it.template.is_none());
        // Overlays rename what they share, so there the line alone says which object it is.
        let owner = if is_rendered && is_exact {
            None
        } else {
            Some(finding.owner.clone())
        };
        EntryKey {
            position: location.map(|location| Position {
                file: location.file.clone(),
                line: location.line,
                column: location.column,
            }),
            owner,
            rule_position: rules.position(&finding.rule),
            subject: finding.subject.clone(),
            magnitude: finding.magnitude,
            severity: finding.severity(),
            fix: serde_json::to_string(&finding.fix).ok(),
        }
    }
}
