//! A diagnosis for a terminal.

use std::collections::BTreeMap;

use super::Diagnosis;
use crate::hpa::proposal::Class;
use crate::text::{count, one_line};

pub fn render(diagnosis: &Diagnosis) -> String {
    let unchecked = diagnosis.metrics.iter().any(|metric| metric.unchecked);
    let outcome = if unchecked {
        "no pods or samples at hand to redo the sum".into()
    } else {
        format!("the sum gives {}", diagnosis.expected_replicas)
    };
    let mut lines = vec![format!(
        "{} scales {}: {} now, and {outcome}",
        diagnosis.autoscaler,
        diagnosis.target,
        count(diagnosis.current_replicas, "replica")
    )];
    let mut section = |title: &str, body: Vec<String>| {
        if !body.is_empty() {
            lines.extend([String::new(), title.into()]);
            lines.extend(body.iter().map(|line| format!("  {line}")));
        }
    };
    section("Pods", pods(diagnosis));
    if !unchecked {
        section(
            "The sum",
            diagnosis
                .metrics
                .iter()
                .map(|metric| format!("{}: {}", metric.name, metric.arithmetic))
                .chain(diagnosis.steps.iter().cloned())
                .collect(),
        );
    }
    section(
        "Conditions",
        diagnosis
            .conditions
            .iter()
            .map(|own| {
                format!(
                    "{}={} ({}): {}",
                    own.kind, own.status, own.reason, own.meaning
                )
            })
            .collect(),
    );
    let repeats = |times: i64| {
        if times > 1 {
            format!(" (one of {times})")
        } else {
            String::new()
        }
    };
    section(
        "Scale events",
        diagnosis
            .cycles
            .iter()
            .map(|rescale| {
                format!(
                    "{}  to {}: {}{}",
                    rescale.at,
                    rescale.replicas,
                    rescale.reason,
                    repeats(rescale.count)
                )
            })
            .collect(),
    );
    section("Seen", diagnosis.observations.clone());
    if let Some(contradiction) = &diagnosis.contradiction {
        let causes = contradiction.causes.iter().flat_map(|cause| {
            [
                format!("{:<10} {}", cause.state, cause.cause),
                format!("{:<10} ({})", "", cause.evidence),
            ]
        });
        section(
            "Contradiction",
            contradiction
                .summary
                .split_inclusive("; ")
                .map(|part| part.trim_end().into())
                .chain(causes)
                .collect(),
        );
    }
    section(
        "Findings",
        diagnosis
            .findings
            .iter()
            .map(|entry| {
                format!(
                    "{}[{}]: {}",
                    entry.severity.word(),
                    entry.rule,
                    entry.in_a_line()
                )
            })
            .collect(),
    );
    section(
        &format!(
            "Decision: {} ({})",
            diagnosis.decision.action, diagnosis.decision.advice
        ),
        diagnosis
            .decision
            .evidence
            .iter()
            .map(|line| {
                if diagnosis
                    .contradiction
                    .as_ref()
                    .is_some_and(|own| own.summary == *line)
                {
                    "the contradiction above".into()
                } else {
                    line.clone()
                }
            })
            .collect(),
    );
    lines.iter().map(|line| one_line(line) + "\n").collect()
}

/// The pods by metric and by why they do or do not count.
fn pods(diagnosis: &Diagnosis) -> Vec<String> {
    let mut groups = BTreeMap::<_, (Class, Vec<&str>)>::new();
    diagnosis.pods.iter().for_each(|pod| {
        groups
            .entry((&pod.metric, pod.reason))
            .or_insert((pod.class, Vec::new()))
            .1
            .push(&pod.name)
    });
    let line =
        |((metric, reason), (class, names)): ((&String, &str), (Class, Vec<&str>))| match class {
            Class::Counted => format!("{metric}: {} counted", names.len()),
            _ => format!(
                "{metric}: {} not counted ({reason}): {}{}",
                names.len(),
                names[..names.len().min(4)].join(", "),
                if names.len() > 4 { ", …" } else { "" }
            ),
        };
    groups.into_iter().map(line).collect()
}
