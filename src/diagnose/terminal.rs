//! A diagnosis for a terminal.

use std::collections::BTreeMap;

use super::decision::Evidence;
use super::diagnosis::Diagnosis;
use super::proposal::MetricProposal;
use crate::hpa::proposal::Class;
use crate::text::{count, one_line};

const MOST_POD_NAMES: usize = 4;

pub fn render(diagnosis: &Diagnosis) -> String {
    let decision = &diagnosis.decision;
    let decision_title = format!("Decision: {} ({})", decision.action.name(), decision.advice);
    let sections = [
        ("Readings", readings(diagnosis)),
        ("Pods", pods(diagnosis)),
        ("The sum", calculation(diagnosis)),
        ("Conditions", conditions(diagnosis)),
        ("Scale events", rescales(diagnosis)),
        ("Seen", diagnosis.observations.clone()),
        ("Contradiction", contradiction(diagnosis)),
        ("Findings", findings(diagnosis)),
        (&decision_title, evidence(diagnosis)),
    ];

    let mut lines = vec![headline(diagnosis)];
    for (title, body) in sections {
        if body.is_empty() {
            continue;
        }
        lines.push(String::new());
        lines.push(title.into());
        lines.extend(body.iter().map(|line| format!("  {line}")));
    }
    lines.iter().map(|line| one_line(line) + "\n").collect()
}

fn has_unchecked_metric(diagnosis: &Diagnosis) -> bool {
    diagnosis.metrics.iter().any(|metric| metric.unchecked)
}

fn headline(diagnosis: &Diagnosis) -> String {
    let outcome = if has_unchecked_metric(diagnosis) {
        "there are no pods or samples to repeat the calculation with".into()
    } else {
        format!("the sum gives {}", diagnosis.expected_replicas)
    };
    format!(
        "{} scales {}: {} now, and {outcome}",
        diagnosis.autoscaler,
        diagnosis.target,
        count(diagnosis.current_replicas, "replica")
    )
}

fn readings(diagnosis: &Diagnosis) -> Vec<String> {
    let line = |metric: &MetricProposal| {
        Some(format!("{}: {}", metric.name, metric.explanation.as_ref()?))
    };
    diagnosis.metrics.iter().filter_map(line).collect()
}

/// The pods by metric and by why they do or do not count.
fn pods(diagnosis: &Diagnosis) -> Vec<String> {
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    for pod in &diagnosis.pods {
        groups
            .entry((&pod.metric, pod.reason))
            .or_default()
            .push(pod);
    }
    let mut lines = Vec::new();
    for ((metric, reason), pods) in groups {
        if pods[0].class == Class::Counted {
            lines.push(format!("{metric}: {} counted", pods.len()));
            continue;
        }
        let mut names: Vec<_> = pods
            .iter()
            .take(MOST_POD_NAMES)
            .map(|pod| pod.name.as_str())
            .collect();
        if pods.len() > MOST_POD_NAMES {
            names.push("…");
        }
        lines.push(format!(
            "{metric}: {} not counted ({reason}): {}",
            pods.len(),
            names.join(", ")
        ));
    }
    lines
}

fn calculation(diagnosis: &Diagnosis) -> Vec<String> {
    if has_unchecked_metric(diagnosis) {
        return Vec::new();
    }
    let mut lines = Vec::new();
    for metric in &diagnosis.metrics {
        lines.push(format!("{}: {}", metric.name, metric.arithmetic));
    }
    lines.extend_from_slice(&diagnosis.steps);
    lines
}

fn conditions(diagnosis: &Diagnosis) -> Vec<String> {
    let mut lines = Vec::new();
    for condition in &diagnosis.conditions {
        lines.push(format!(
            "{}={} ({}): {}",
            condition.type_, condition.status, condition.reason, condition.meaning
        ));
        if !condition.message.is_empty() {
            lines.push(format!("  \"{}\"", condition.message));
        }
    }
    for condition in &diagnosis.keda_conditions {
        let line = format!(
            "KEDA: {}={} ({}) {}",
            condition.type_, condition.status, condition.reason, condition.message
        );
        lines.push(line.trim_end().into());
    }
    lines
}

fn rescales(diagnosis: &Diagnosis) -> Vec<String> {
    let mut lines = Vec::new();
    for rescale in &diagnosis.rescales {
        let mut line = format!(
            "{}  to {}: {}",
            rescale.at, rescale.replicas, rescale.reason
        );
        if rescale.count > 1 {
            line += &format!(" (one of {})", rescale.count);
        }
        lines.push(line);
    }
    lines
}

fn contradiction(diagnosis: &Diagnosis) -> Vec<String> {
    let Some(contradiction) = &diagnosis.contradiction else {
        return Vec::new();
    };
    let mut lines = Vec::new();
    // The summary is too long for one line.
    for clause in contradiction.summary.split_inclusive("; ") {
        lines.push(clause.trim_end().into());
    }
    for cause in &contradiction.causes {
        lines.push(format!("{:<10} {}", cause.state.name(), cause.cause));
        lines.push(format!("{:<10} ({})", "", cause.evidence));
    }
    lines
}

fn findings(diagnosis: &Diagnosis) -> Vec<String> {
    let mut lines = Vec::new();
    for entry in &diagnosis.findings {
        lines.push(format!(
            "{}[{}]: {}",
            entry.severity.word(),
            entry.rule,
            entry.in_a_line()
        ));
    }
    lines
}

fn evidence(diagnosis: &Diagnosis) -> Vec<String> {
    let line = |evidence: &Evidence| match evidence {
        Evidence::Line(line) => line.clone(),
        Evidence::Contradiction(_) => "the contradiction above".into(),
    };
    diagnosis.decision.evidence.iter().map(line).collect()
}
