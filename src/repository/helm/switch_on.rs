//! Finds values that switch on the autoscalers that a release leaves off.

use std::path::{Path, PathBuf};

use serde_json::Value as Json;

use super::chart::{Chart, set_value};
use super::guards::{self, Wanted};
use super::merged_values::merged_values;
use super::release::Release;
use crate::model::kinds;
use crate::repository::files::source::Source;
use crate::repository::scan::definitions::Definition;

pub struct SwitchedOn {
    pub release: Release,
    /// What was changed, as `autoscaling.enabled=true`.
    pub changes: Vec<String>,
}

/// `None` if no value was found that would make a difference.
pub fn switch_on(release: &Release, off: &[(PathBuf, Definition)]) -> Option<SwitchedOn> {
    let before = merged_values(release);
    let mut values = before.clone();
    let mut changes = Vec::new();
    for (template, definition) in off {
        let Some((prefix, mut wanted)) = way_to(&release.chart, template) else {
            continue;
        };
        let text = Source::open(template).ok()?.text;
        let mut guards = guards::wanted_by(text.get(..definition.bytes.start)?);
        for guard in guards.iter_mut().filter(|guard| guard.path[0] != "global") {
            guard.path.splice(..0, prefix.clone());
        }
        wanted.extend(guards);
        for each in &wanted {
            changes.extend(set(&mut values, each));
        }
        // A condition on a variable, or in a named template, does not say which value it reads.
        let names_its_switch = wanted.iter().any(|each| {
            let is_set = values.pointer(&format!("/{}", each.path.join("/"))) == Some(&each.value);
            is_set && (each.value.is_string() || is_about_scaling(&each.path, &definition.kind))
        });
        if !names_its_switch {
            enable_by_name(&mut values, &mut Vec::new(), &definition.kind, &mut changes);
        }
    }
    let mut release = release.clone();
    release
        .values
        .inline
        .push(difference(&before, &values)?.to_string());
    let is_changed = |pair: &String| {
        let key = pair.split('=').next();
        changes.iter().any(|change| change.split('=').next() == key)
    };
    release.values.set.retain(|pair| !is_changed(pair));
    Some(SwitchedOn { release, changes })
}

/// Where the values of the chart that has `template` are, and the conditions of the dependencies on the way.
fn way_to(chart: &Chart, template: &Path) -> Option<(Vec<String>, Vec<Wanted>)> {
    if chart.templates().any(|own| own == template) {
        return Some(Default::default());
    }
    let (subchart, (mut prefix, mut wanted)) = chart
        .subcharts
        .iter()
        .find_map(|subchart| Some((subchart, way_to(subchart, template)?)))?;
    // A library's templates read the values of the chart that calls them.
    if !subchart.is_library() {
        let key = chart.keys_of(&subchart.name)[0];
        prefix.insert(0, key.into());
        for each in &mut wanted {
            each.path.insert(0, key.into());
        }
    }
    let dependency = chart
        .dependencies
        .iter()
        .find(|entry| entry["name"] == subchart.name.as_str());
    if let Some(conditions) = dependency.and_then(|entry| entry["condition"].as_str()) {
        let first = conditions.split(',').next().unwrap_or_default();
        wanted.push(Wanted {
            path: first.trim().split('.').map(String::from).collect(),
            value: true.into(),
        });
    }
    Some((prefix, wanted))
}

/// Changes only a switch or a choice. What a list, a number or a name should be, nobody can guess.
fn set(values: &mut Json, wanted: &Wanted) -> Option<String> {
    let mut current = &*values;
    for key in &wanted.path {
        if !current.is_object() && !current.is_null() {
            return None;
        }
        current = &current[key];
    }
    let is_changeable = match (current, &wanted.value) {
        (Json::Bool(_), Json::Bool(_)) | (Json::String(_) | Json::Null, Json::String(_)) => true,
        (Json::Null, Json::Bool(true)) => wanted.path.last().is_some_and(|key| is_switch(key)),
        _ => false,
    };
    if !is_changeable || *current == wanted.value {
        return None;
    }
    set_value(values, wanted.path.iter(), wanted.value.clone());
    Some(format!(
        "{}={}",
        wanted.path.join("."),
        wanted.value.to_string().trim_matches('"')
    ))
}

fn is_switch(key: &str) -> bool {
    key.to_lowercase().contains("enable") || key == "create"
}

fn is_about_scaling(path: &[String], kind: &str) -> bool {
    let path = path.join(".").to_lowercase();
    let has = |words: &[&str]| words.iter().any(|word| path.contains(word));
    if has(&["vertical", "vpa"]) {
        false
    } else if kind == kinds::HPA.name {
        has(&["autoscal", "hpa"]) && !has(&["keda"])
    } else {
        has(&["autoscal", "keda", "scaledobject", "scaledjob"]) && !has(&["hpa"])
    }
}

/// Turns on each switch whose name says that it is one for autoscalers of `kind`.
fn enable_by_name(
    values: &mut Json,
    path: &mut Vec<String>,
    kind: &str,
    changes: &mut Vec<String>,
) {
    let children: Vec<(String, &mut Json)> = match values {
        Json::Object(entries) => entries
            .iter_mut()
            .map(|(key, child)| (key.clone(), child))
            .collect(),
        Json::Array(items) => items
            .iter_mut()
            .enumerate()
            .map(|(at, item)| (at.to_string(), item))
            .collect(),
        Json::Bool(false) => {
            let last_two = &path[path.len().saturating_sub(2)..];
            if path.last().is_some_and(|key| is_switch(key)) && is_about_scaling(last_two, kind) {
                *values = true.into();
                changes.push(format!("{}=true", path.join(".")));
            }
            return;
        }
        _ => return,
    };
    for (key, child) in children {
        path.push(key);
        enable_by_name(child, path, kind, changes);
        path.pop();
    }
}

/// The values that turn `before` into `after`. Helm replaces a list whole.
fn difference(before: &Json, after: &Json) -> Option<Json> {
    if before == after {
        return None;
    }
    let Json::Object(entries) = after else {
        return Some(after.clone());
    };
    let changed = entries
        .iter()
        .filter_map(|(key, child)| Some((key.clone(), difference(&before[key], child)?)));
    Some(Json::Object(changed.collect()))
}
