//! Softens what is found in a root that may not be deployed just as it was rendered.

use itertools::Itertools;

use std::collections::BTreeMap;
use std::path::Path;

use super::results::Results;
use crate::model::loaded::{Certainty, LoadedSource};
use crate::model::object::Spec;
use crate::model::spec_error::MISSING_FIELD;
use crate::rules::finding::{Downgrade, Finding, Identity, Severity};
use crate::rules::{About, described};

/// The least certain of the sources that a finding points into.
fn least_certain<'a>(finding: &Finding, sources: &'a [LoadedSource]) -> Option<&'a LoadedSource> {
    finding
        .fields()
        .filter_map(|field| LoadedSource::of(&field.object, sources))
        .min_by_key(|source| source.certainty)
}

pub fn soften(findings: &mut Vec<Finding>, sources: &[LoadedSource]) {
    findings.retain_mut(|finding| {
        let Some(source) = least_certain(finding, sources) else {
            return true;
        };
        let note = match source.certainty {
            Certainty::AsDeployed => return true,
            Certainty::ChartDefaults if !is_about(finding, About::MissingRequest) => return true,
            Certainty::ChartDefaults => "the chart's defaults leave that to its users",
            Certainty::Incomplete => "this root could only be rendered in part",
            Certainty::MayBeElsewhere => "its source may be another repository",
            // Nobody asked for both autoscalers.
            Certainty::SwitchedOn if is_about(finding, About::RivalAutoscaler) => return false,
            // A chart may run as either of two workloads, and switching one on has not switched the other off.
            Certainty::SwitchedOn if is_about_two_workloads(finding) => return false,
            // Whoever switches it on also gives it the values that it has no defaults for.
            Certainty::SwitchedOn if is_about_a_missing_field(finding) => return false,
            Certainty::SwitchedOn => {
                "this autoscaler is switched off in every values file that was read"
            }
        };
        only_warn(finding, note);
        true
    });
}

pub fn only_warn(finding: &mut Finding, reason: &str) {
    if finding.severity_when_enforcing() == Severity::Error {
        finding.downgrade(Downgrade::Uncertain);
        finding.help = format!("{} (only a warning: {reason})", finding.help);
    }
}

fn is_about_a_missing_field(finding: &Finding) -> bool {
    let mut errors = finding.at.object.spec_errors();
    errors.any(|error| error.at == finding.at.pointer && error.problem == MISSING_FIELD)
}

fn is_about_two_workloads(finding: &Finding) -> bool {
    let workloads = finding
        .fields()
        .filter(|it| matches!(it.object.spec, Spec::Workload(_)));
    is_about(finding, About::MisleadingMetric) && !workloads.map(|it| it.id()).all_equal()
}

fn is_about(finding: &Finding, about: About) -> bool {
    described(&finding.rule).about == about
}

/// A fault that a chart shows under real values is not repeated for its defaults, or for an autoscaler that was switched on.
pub fn drop_less_certain_copies(results: &mut Results, sources: &[LoadedSource]) {
    if sources
        .iter()
        .all(|source| source.certainty == Certainty::AsDeployed)
    {
        return;
    }
    let key = |finding: &Finding| {
        let source = least_certain(finding, sources)?;
        Some((
            (source.path.as_path(), finding.identity()),
            source.certainty,
        ))
    };
    let mut most_certain = BTreeMap::<(&Path, Identity), Certainty>::new();
    for (fault, certainty) in results.to_tolerate().filter_map(key) {
        let most = most_certain.entry(fault).or_insert(certainty);
        *most = certainty.max(*most);
    }
    results.findings.retain(|finding| match key(finding) {
        Some((fault, Certainty::SwitchedOn)) => most_certain[&fault] == Certainty::SwitchedOn,
        Some((fault, Certainty::ChartDefaults)) if is_about(finding, About::MissingRequest) => {
            most_certain[&fault] == Certainty::ChartDefaults
        }
        _ => true,
    });
}
