//! One PolicyReport for each namespace, as Policy Reporter and other dashboards read them.

use std::collections::BTreeMap;
use std::io::{self, Write};

use serde_json::{Value, json};

use super::fleet::Fleet;
use super::types::{Entry, Report};
use crate::cluster::policy_reports::{self, WG_POLICY_REPORT};
use crate::model::reference::Reference;
use crate::rules::finding::Severity;
use crate::text::{self, Text};

/// With messages of at most this length, a report stays below etcd's limit on an object.
const MOST_RESULTS: usize = 800;
const MESSAGE_CHARS: usize = 1000;

/// The `summary` and `results` for each namespace that has an autoscaler or a finding.
pub fn by_namespace(report: &Report, fleet: &Fleet) -> BTreeMap<Text, Value> {
    let mut results: BTreeMap<_, Vec<Value>> = fleet
        .autoscalers()
        .map(|autoscaler| (autoscaler.namespace().clone(), Vec::new()))
        .collect();
    let shown = report.findings.iter().map(|entry| (entry, false));
    let hidden = report
        .exempted
        .iter()
        .chain(&report.baselined)
        .map(|entry| (entry, true));
    for (entry, is_hidden) in shown.chain(hidden) {
        let mut namespaces = BTreeMap::new();
        for object in &entry.about {
            // Overlays share the entry, and each puts the object in a namespace of its own.
            let is_elsewhere = !entry.at.object.namespace.is_empty()
                && entry.at.object.namespace != *object.namespace();
            namespaces.insert(
                object.namespace(),
                if is_elsewhere {
                    Reference::to(object)
                } else {
                    entry.at.object.clone()
                },
            );
        }
        for (namespace, resource) in namespaces {
            results
                .entry(namespace.clone())
                .or_default()
                .push(of_finding(entry, is_hidden, &resource));
        }
    }
    for entry in report.unchecked.iter().filter(|entry| !entry.needs_cluster) {
        let result = result(
            &entry.rule,
            "skip",
            &format!("unchecked: {}", entry.reason),
            &entry.object,
        );
        if let Some(own) = results.get_mut(&entry.object.namespace) {
            own.push(result);
        }
    }
    results
        .into_iter()
        .map(|(namespace, results)| (namespace, body(results)))
        .collect()
}

fn of_finding(entry: &Entry, is_hidden: bool, resource: &Reference) -> Value {
    let (outcome, severity) = match entry.severity {
        _ if is_hidden => ("skip", "info"),
        Severity::Error => ("fail", "high"),
        _ => ("warn", "medium"),
    };
    let message = match &entry.reason {
        Some(reason) => format!("exempted ({reason}): {}", entry.message),
        None if is_hidden => format!("in the baseline: {}", entry.message),
        None => entry.in_a_line(),
    };
    let mut value = result(&entry.rule, outcome, &message, resource);
    value["severity"] = severity.into();
    value
}

fn result(rule: &str, outcome: &str, message: &str, resource: &Reference) -> Value {
    json!({
        "source": "scaleguard",
        "category": "Autoscaling",
        "policy": rule,
        "rule": rule,
        "result": outcome,
        "message": text::clip(&text::one_line(message), MESSAGE_CHARS),
        "resources": [resource],
    })
}

/// The summary also counts the results that do not fit.
fn body(mut results: Vec<Value>) -> Value {
    let count = |outcome: &str| {
        results
            .iter()
            .filter(|result| result["result"] == outcome)
            .count()
    };
    let summary = json!({"pass": 0, "fail": count("fail"), "warn": count("warn"), "error": 0, "skip": count("skip")});
    results.truncate(MOST_RESULTS);
    json!({"summary": summary, "results": results})
}

pub fn write(report: &Report, fleet: &Fleet, out: &mut dyn Write) -> io::Result<()> {
    for (namespace, body) in by_namespace(report, fleet) {
        let object = policy_reports::object(&WG_POLICY_REPORT, &namespace, &body);
        write!(
            out,
            "---\n{}",
            text::yaml(object).map_err(io::Error::other)?
        )?;
    }
    Ok(())
}
