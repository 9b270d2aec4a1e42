//! Finds the values of a Helm release that switch autoscaling on to no effect.

use std::sync::{Arc, LazyLock};

use regex::Regex;
use serde_json::Value as Json;

use crate::model::kinds;
use crate::model::object::{Object, Spec};

/// In lower case. `keda.enabled` and `clusterAutoscaler.enabled` often install those programs, and so are not among them.
const SECTIONS: [&str; 6] = [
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

/// The keys that lead to each switch that is on, such as `worker.autoscaling.enabled`. Those of a component that is off are left out.
pub fn switches_that_are_on(values: &Json) -> Vec<Vec<String>> {
    let mut found = Vec::new();
    collect(values, &mut Vec::new(), &mut found);
    found
}

fn collect(values: &Json, path: &mut Vec<String>, found: &mut Vec<Vec<String>>) {
    let Some(entries) = values.as_object() else {
        return;
    };
    let switch = ["enabled", "enable", "create"]
        .into_iter()
        .find_map(|key| Some((key, entries.get(key)?.as_bool()?)));
    let is_a_section = path
        .last()
        .is_some_and(|key| SECTIONS.contains(&key.to_lowercase().as_str()));
    match switch {
        Some((_, false)) => return,
        Some((key, true)) if is_a_section => {
            return found.push([&path[..], &[key.into()]].concat());
        }
        _ => {}
    }
    for (key, child) in entries {
        path.push(key.clone());
        collect(child, path, found);
        path.pop();
    }
}

/// If nothing in `manifest` scales, which of its `objects` the first of `switches` was meant for, with that switch.
pub fn unused_switch(
    switches: impl FnOnce() -> Vec<Vec<String>>,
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
fn squeezed(name: &str) -> String {
    name.replace(['-', '_'], "").to_lowercase()
}
