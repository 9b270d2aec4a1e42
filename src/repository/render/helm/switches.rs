//! Finds the values of a Helm release that switch autoscaling on, and those that do so to no effect.

use std::sync::{Arc, LazyLock};

use regex::Regex;
use serde_json::Value as Json;

use super::values::{Keys, children};
use crate::model::kinds;
use crate::model::object::{Object, Spec};
use crate::text::Text;

/// In lower case. A switch in one of these can mean nothing else than an autoscaler for the chart's own workload.
const PLAIN_SECTIONS: [&str; 6] = [
    "autoscaling",
    "autoscale",
    "autoscaler",
    "hpa",
    "horizontalpodautoscaler",
    "scaledobject",
];

/// A render with one of these keys hands the scaling to something else, such as an operator or Knative.
static HANDED_ON: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"(?im)^[\s"-]*(autoscal\w*|hpa\w*|max_?replica\w*|scaleTargetRef|autoscaling\.knative\.dev/\S+)"?:"#)
        .expect("the pattern is valid")
});

pub const SWITCH_KEYS: [&str; 3] = ["enabled", "enable", "create"];

/// Whether the key names the settings of an HPA or of KEDA's objects, and not those of something that scales nodes or requests.
pub fn names_an_autoscaler(key: &str) -> bool {
    let key = squeezed(key);
    let has = |words: &[&str]| words.iter().any(|word| key.contains(word));
    let is_one = has(&["autoscal", "scaledobject", "scaledjob"])
        || key.starts_with("hpa")
        || key.ends_with("hpa");
    is_one
        && !has(&[
            "cluster",
            "node",
            "proportional",
            "vertical",
            "vpa",
            "disk",
            "storage",
        ])
}

/// The kind that a switch under these keys most likely gives.
pub fn kind_of(keys: &str) -> &'static str {
    let keys = squeezed(keys);
    if keys.contains("scaledjob") {
        kinds::SCALED_JOB.name
    } else if keys.contains("keda") || keys.contains("scaledobject") {
        kinds::SCALED_OBJECT.name
    } else {
        kinds::HPA.name
    }
}

/// The keys that lead to each switch that is on, such as `worker.autoscaling.enabled`. Those of a component that is off are left out.
/// Where a section has a maximum and no switch, the maximum stands for one, since the chart's default may well be on.
pub fn that_are_on(values: &Json) -> Vec<Keys> {
    let mut found = Vec::new();
    collect(values, &mut Vec::new(), &mut found);
    found
}

fn collect(values: &Json, path: &mut Keys, found: &mut Vec<Keys>) {
    let switch = SWITCH_KEYS.into_iter().find(|key| values[key].is_boolean());
    if switch.is_some_and(|key| values[key] == false) {
        return;
    }
    let children = children(values);
    let keys = || children.iter().map(|(key, _)| key.as_str());
    let maximum = keys().find(|key| key.starts_with("maxReplica"));
    let section = path.last().map_or("", Text::as_str);
    // With nothing else beside it, `keda.enabled` installs KEDA.
    let is_of_keda = section == "keda" && (maximum.is_some() || !values["triggers"].is_null());
    if let Some(key) = switch.or(maximum)
        && (names_an_autoscaler(section) || is_of_keda)
    {
        return found.push([&path[..], &[key.into()]].concat());
    }
    for (key, child) in &children {
        path.push(key.clone());
        if **child == true && names_an_autoscaler(key) && key.to_lowercase().contains("enable") {
            found.push(path.clone());
        }
        collect(child, path, found);
        path.pop();
    }
}

/// If nothing in `manifest` scales, which of its `objects` the first of `switches` was meant for, with that switch.
pub fn unused_switch(
    switches: impl FnOnce() -> Vec<Keys>,
    manifest: &str,
    objects: &[Arc<Object>],
) -> Option<(usize, String)> {
    if objects.iter().any(|it| it.defines_scaling()) || HANDED_ON.is_match(manifest) {
        return None;
    }
    let scalable = objects.iter().enumerate().filter(|(_, object)| {
        let id = &object.meta.id;
        let has_scale = kinds::SCALABLE.iter().any(|kind| kind.is(id)) || kinds::ROLLOUT.is(id);
        has_scale && matches!(&object.spec, Spec::Workload(workload) if workload.pod.is_some())
    });
    switches().into_iter().find_map(|switch| {
        // A component's switch counts only if that component is rendered.
        let [.., section, key] = &switch[..] else {
            return None;
        };
        if !PLAIN_SECTIONS.contains(&&*section.to_lowercase()) || !SWITCH_KEYS.contains(&&**key) {
            return None;
        }
        let component = match &switch[..] {
            [.., component, _, _] if !is_of_the_whole_chart(component) => squeezed(component),
            _ => String::new(),
        };
        let (position, _) = scalable
            .clone()
            .find(|(_, object)| squeezed(&object.meta.id.name).contains(&component))?;
        Some((position, switch.join(".")))
    })
}

fn is_of_the_whole_chart(key: &str) -> bool {
    ["app", "application", "deployment", "global", "keda"].contains(&key)
}

/// The key `ingestWorker` stands for the name `ingest-worker`.
pub fn squeezed(name: &str) -> String {
    name.replace(['-', '_'], "").to_lowercase()
}
