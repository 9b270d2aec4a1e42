//! Finds values that switch on the autoscalers that a release leaves off.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value as Json;

use super::chart::{Chart, is_partial, set_value};
use super::release::Release;
use crate::model::kinds;
use crate::repository::find::scan::definitions::Definition;
use crate::repository::source::Source;
use crate::text::Text;

/// A value, unless it is negated, with the text that it is compared with.
static VALUE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"(not[\s(]+)?(eq[\s(]+)?\$?\.Values((?:\)*\.\w+)+)\)*(?:\s+"([^"]*)")?"#)
        .expect("the pattern is valid")
});

/// Also returns what was changed, as `autoscaling.enabled=true`. `None` if no value was found that would make a difference.
pub fn switch_on(release: &Release, off: &[(PathBuf, Definition)]) -> Option<(Release, Vec<Text>)> {
    let before = release.merged_values();
    let mut values = before.clone();
    let mut changes = Vec::new();
    for (template, definition) in off {
        let Some((prefix, conditions)) = way_to(&release.chart, template) else {
            continue;
        };
        let text = Source::open(template).ok()?.text;
        // An earlier document of the template has conditions of its own.
        let above = text.get(..definition.bytes.start)?;
        if release.chart.remote_with(template).is_some()
            || (is_partial(template) && is_never_included(above, &release.chart))
        {
            continue;
        }
        let mut wanted = named_in(above.rsplit("\nkind:").next()?, &prefix);
        wanted.extend(conditions.into_iter().map(|path| (path, true.into())));
        let mut names_its_switch = false;
        for (path, value) in wanted {
            let is_it =
                value.is_string() || (is_switch(&path) && is_about(&path, &definition.kind));
            changes.extend(set(&mut values, &path, value.clone()));
            let pointer = format!("/{}", path.replace('.', "/"));
            names_its_switch |= is_it && values.pointer(&pointer) == Some(&value);
        }
        // A condition on a variable, or in a named template, does not say which value it reads.
        if !names_its_switch {
            enable_by_name(&mut values, "", &definition.kind, &mut changes);
        }
    }
    let mut release = release.clone();
    let inline = difference(&before, &values)?;
    release.values.add_inline(inline);
    let key = |pair: &str| pair.split('=').next().map(String::from);
    let is_changed = |pair: &String| changes.iter().any(|change| key(change) == key(pair));
    release.values.set.retain(|pair| !is_changed(pair));
    Some((release, changes))
}

/// Whether `above` ends in a named template that nothing calls.
fn is_never_included(above: &str, chart: &Chart) -> bool {
    let Some((_, rest)) = above.rsplit_once("define \"") else {
        return false;
    };
    let name = format!("\"{}\"", rest.split('"').next().unwrap_or_default());
    let sources = chart.template_sources().iter();
    sources
        .flat_map(|it| it.text.matches(&name))
        .nth(1)
        .is_none()
}

/// What the conditions in a template's `text` ask of its chart's values, which lie under `prefix`.
fn named_in(text: &str, prefix: &str) -> Vec<(String, Json)> {
    let wanted = VALUE.captures_iter(text).map(|found| {
        let path = found[3][1..]
            .trim_start_matches([')', '.'])
            .replace(')', "");
        let prefix = if path.starts_with("global.") {
            ""
        } else {
            prefix
        };
        let value = match (found.get(1), found.get(2), found.get(4)) {
            (None, Some(_), Some(choice)) => choice.as_str().into(),
            (not, ..) => not.is_none().into(),
        };
        (format!("{prefix}{path}"), value)
    });
    wanted.collect()
}

/// Where the values of the chart that has `template` are, and the conditions of the dependencies on the way.
fn way_to(chart: &Chart, template: &Path) -> Option<(String, Vec<String>)> {
    if chart.templates().any(|own| own == template) {
        return Some(Default::default());
    }
    let mut subcharts = chart.subcharts.iter();
    let (subchart, (mut prefix, mut conditions)) =
        subcharts.find_map(|subchart| Some((subchart, way_to(subchart, template)?)))?;
    // A library's templates read the values of the chart that calls them.
    if !subchart.is_library() {
        let key = format!("{}.", chart.keys_of(&subchart.name)[0]);
        for path in conditions.iter_mut().chain([&mut prefix]) {
            path.insert_str(0, &key);
        }
    }
    let mut entries = chart.dependencies.iter();
    let entry = entries.find(|entry| entry["name"] == subchart.name.as_str());
    let own = entry.and_then(|entry| entry["condition"].as_str()?.split(',').next());
    conditions.extend(own.map(|condition| condition.trim().into()));
    Some((prefix, conditions))
}

/// Changes only a switch or a choice. What a list, a number or a name should be, nobody can guess.
fn set(values: &mut Json, path: &str, value: Json) -> Option<Text> {
    let mut keys = path.split('.');
    let current = keys.try_fold(&*values, |parent, key| {
        (parent.is_object() || parent.is_null()).then(|| &parent[key])
    })?;
    let is_changeable = match (current, &value) {
        (Json::Bool(_), Json::Bool(_)) | (Json::String(_) | Json::Null, Json::String(_)) => true,
        (Json::Null, Json::Bool(true)) => is_switch(path),
        _ => false,
    };
    if !is_changeable || *current == value {
        return None;
    }
    let change = format!("{path}={}", value.to_string().trim_matches('"'));
    set_value(values, path.split('.'), value);
    Some(change.into())
}

fn is_switch(path: &str) -> bool {
    let key = path.rsplit('.').next().unwrap_or_default();
    key.to_lowercase().contains("enable") || key == "create"
}

fn is_about(path: &str, kind: &str) -> bool {
    let path = path.to_lowercase();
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
fn enable_by_name(values: &mut Json, path: &str, kind: &str, changes: &mut Vec<Text>) {
    let last_two: Vec<_> = path.rsplit('.').take(2).collect();
    let children: Vec<(String, &mut Json)> = match values {
        Json::Object(entries) => entries
            .iter_mut()
            .map(|(key, it)| (key.clone(), it))
            .collect(),
        Json::Array(items) => (0..).map(|at: u32| at.to_string()).zip(items).collect(),
        Json::Bool(false) if is_switch(path) && is_about(&last_two.concat(), kind) => {
            *values = true.into();
            return changes.push(format!("{}=true", &path[1..]).into());
        }
        _ => return,
    };
    for (key, child) in children {
        enable_by_name(child, &format!("{path}.{key}"), kind, changes);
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
