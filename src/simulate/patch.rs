//! A tuning as patches to the manifests, and in words.

use std::sync::Arc;

use serde::Serialize;
use serde_json::{Value as Json, json};

use super::tuning::{Tunable, Tuning};
use crate::model::autoscaler::{Behavior, RatePolicy, Scaling, Step, Target};
use crate::model::edit::Edit;
use crate::model::field::FieldPath;
use crate::model::kinds;
use crate::model::object::{Object, Spec};
use crate::model::quantity::Milli;
use crate::model::reference::Reference;

#[derive(Clone, Serialize)]
pub struct Patch {
    pub object: Reference,
    /// A JSON Patch.
    pub patch: Vec<Edit>,
    #[serde(skip)]
    pub of: Arc<Object>,
}

impl Patch {
    pub fn kubectl(&self) -> String {
        let id = &self.of.meta.id;
        let resource = match kinds::of(id) {
            Some(&kinds::HPA) => "hpa".into(),
            Some(_) => id.kind.to_lowercase(),
            None => format!("{}.{}", id.kind.to_lowercase(), id.group),
        };
        let patch = json!(self.patch).to_string();
        let words = [
            "kubectl",
            "patch",
            &resource,
            &id.name,
            "-n",
            &id.namespace,
            "--type",
            "json",
            "-p",
        ];
        let quoted = shlex::try_join(words).unwrap_or_default();
        format!("{quoted} '{}'", patch.replace('\'', r"'\''"))
    }
}

impl Tunable<'_> {
    /// Whether the main metric's target has a field that a patch can set.
    pub fn can_patch_target(&self) -> bool {
        self.target_edit(self.target()).is_some()
    }

    /// Whether the autoscaler has `behavior`, or can be converted to a version that has it.
    pub fn can_patch_behavior(&self) -> bool {
        self.window_at().is_some()
    }

    fn window_at(&self) -> Option<&FieldPath> {
        let autoscaler = self.autoscaler.spec();
        autoscaler.window_at.as_ref().or(autoscaler
            .conversion()
            .map(|conversion| &conversion.window_at))
    }

    /// The autoscaler's comes first: larger pods at the old maximum could pass a quota.
    pub fn patches(&self, tuning: &Tuning) -> Vec<Patch> {
        let autoscaler = self.autoscaler;
        let mut edits = Vec::new();
        edits.extend(tuning.min.map(|min| autoscaler.min_at.set(min)));
        edits.extend(tuning.max.map(|max| autoscaler.max_at.set(max)));
        edits.extend(tuning.target.and_then(|target| self.target_edit(target)));
        edits.extend(
            tuning
                .behavior
                .iter()
                .flat_map(|behavior| self.behavior_edits(behavior)),
        );

        let mut patches = vec![(autoscaler.object, edits)];
        patches.extend(
            self.container
                .map(|(workload, _)| (workload, self.resource_edits(tuning))),
        );
        patches.retain(|(_, edits)| !edits.is_empty());
        let patch = |(object, patch): (&Arc<Object>, _)| Patch {
            object: Reference::to(object),
            patch,
            of: object.clone(),
        };
        patches.into_iter().map(patch).collect()
    }

    fn target_edit(&self, target: Target) -> Option<Edit> {
        let autoscaler = self.autoscaler;
        let at = autoscaler.metrics[self.main_metric].at.clone();
        let value = match target {
            _ if self.target() == Target::Threshold || at.as_str().starts_with("/metadata/") => {
                return None;
            }
            Target::Utilization(percent) if autoscaler.keda().is_some() => {
                json!(percent.to_string())
            }
            Target::Utilization(percent) => json!(percent),
            Target::AverageValue(amount) | Target::Value(amount) => json!(self.quantity(amount)),
            Target::Threshold => return None,
        };
        // An HPA that names no metric aims at 80% CPU, and has no field for that.
        if at.as_str() == "/spec/metrics" {
            let target = json!({"type": "Utilization", "averageUtilization": value});
            let metrics =
                json!([{"type": "Resource", "resource": {"name": "cpu", "target": target}}]);
            return autoscaler
                .window_at
                .is_some()
                .then(|| Edit::add(at, metrics));
        }
        let is_written = autoscaler.window_at.is_some()
            || autoscaler
                .conversion()?
                .edits
                .iter()
                .any(|edit| edit.removed() == Some(&at));
        is_written.then(|| Edit::replace(at, value))
    }

    fn behavior_edits(&self, new: &Behavior) -> Vec<Edit> {
        let Some(window_at) = self.window_at() else {
            return Vec::new();
        };
        let mut edits = Vec::new();
        if self.autoscaler.window_at.is_none() {
            edits.extend(
                self.autoscaler
                    .conversion()
                    .iter()
                    .flat_map(|conversion| conversion.edits.clone()),
            );
        }
        let old = self.behavior();
        let down_at = window_at.parent();
        let changed = scaling_json(&new.down, &old.down);
        if down_at.is_written() {
            for (key, value) in changed.as_object().into_iter().flatten() {
                edits.push(Edit::add(
                    down_at.pointer().with_trailing_token(key.as_str()),
                    value.clone(),
                ));
            }
        } else {
            edits.push(down_at.set(changed));
        }
        if new.up != old.up {
            edits.push(Edit::add(
                down_at.sibling("scaleUp").pointer(),
                scaling_json(&new.up, &Behavior::default().up),
            ));
        }
        edits
    }

    fn resource_edits(&self, tuning: &Tuning) -> Vec<Edit> {
        let Some((Spec::Workload(workload), container)) = self
            .container
            .map(|(object, container)| (&object.spec, container))
        else {
            return Vec::new();
        };
        let Some(pod) = &workload.pod else {
            return Vec::new();
        };
        let at = |path: &str| pod.container_at(container, &format!("resources/{path}"));
        let resource = self.resource.as_str();
        let request = tuning
            .request
            .map(|amount| match container.resources.requests.0[..] {
                [] => Edit::add(at("requests"), json!({ resource: self.quantity(amount) })),
                _ => Edit::add(at(&format!("requests/{resource}")), self.quantity(amount)),
            });
        let limit = tuning
            .limit
            .map(|amount| Edit::replace(at(&format!("limits/{resource}")), self.quantity(amount)));
        request.into_iter().chain(limit).collect()
    }

    fn quantity(&self, amount: Milli) -> String {
        amount.of(self.autoscaler.metrics[self.main_metric].source.name())
    }

    /// The new settings as a manifest writes them, under the names that `--set` takes.
    pub fn settings(&self, tuning: &Tuning) -> Json {
        let target = tuning.target.map(|target| match target {
            Target::Utilization(percent) => json!(percent),
            Target::AverageValue(amount) | Target::Value(amount) => json!(self.quantity(amount)),
            Target::Threshold => Json::Null,
        });
        let all = [
            ("minReplicas", tuning.min.map(Json::from)),
            ("maxReplicas", tuning.max.map(Json::from)),
            ("target", target),
            (
                "request",
                tuning
                    .request
                    .map(|amount| amount.of(&self.resource).into()),
            ),
            (
                "limit",
                tuning.limit.map(|amount| amount.of(&self.resource).into()),
            ),
            ("behavior", tuning.behavior.as_ref().map(behavior_json)),
        ];
        all.into_iter()
            .filter_map(|(key, value)| Some((key, value?)))
            .collect()
    }

    /// `maxReplicas 6, request 1 CPU, window 600 s`
    pub fn in_words(&self, tuning: &Tuning) -> String {
        let mut words = Vec::new();
        for (key, value) in self
            .settings(tuning)
            .as_object()
            .into_iter()
            .flatten()
            .filter(|(key, _)| *key != "behavior")
        {
            let unit = match key.as_str() {
                "target" if value.is_number() => "%",
                "request" | "limit" if self.resource == "cpu" => " CPU",
                _ => "",
            };
            words.push(format!(
                "{key} {}{unit}",
                value.to_string().trim_matches('"')
            ));
        }
        if let Some(new) = &tuning.behavior {
            let old = self.behavior();
            let window =
                |new: &Scaling, old: &Scaling| new.window.filter(|_| new.window != old.window);
            words.extend(window(&new.down, &old.down).map(|seconds| format!("window {seconds} s")));
            words.extend(
                window(&new.up, &old.up).map(|seconds| format!("scale-up window {seconds} s")),
            );
            if new.up.policies != old.up.policies {
                words.push("faster scale-up".into());
            }
            match new.down.policies[..] {
                _ if new.down.policies == old.down.policies => {}
                [
                    RatePolicy {
                        step: Step::Pods(pods),
                        ..
                    },
                ] => words.push(format!("down {pods} a minute")),
                [
                    RatePolicy {
                        step: Step::Percent(percent),
                        ..
                    },
                ] => words.push(format!("down {percent}% a minute")),
                _ => words.push("other scale-down policies".into()),
            }
        }
        words.join(", ")
    }
}

/// A behavior as a manifest writes it, without its defaults.
fn behavior_json(behavior: &Behavior) -> Json {
    let default = Behavior::default();
    let mut json = json!({});
    if behavior.up != default.up {
        json["scaleUp"] = scaling_json(&behavior.up, &default.up);
    }
    if behavior.down != default.down {
        json["scaleDown"] = scaling_json(&behavior.down, &default.down);
    }
    json
}

/// The fields in which `scaling` differs from `base`.
fn scaling_json(scaling: &Scaling, base: &Scaling) -> Json {
    let mut json = json!({});
    if scaling.window != base.window {
        json["stabilizationWindowSeconds"] = scaling.window.into();
    }
    if scaling.select != base.select {
        json["selectPolicy"] = format!("{:?}", scaling.select).into();
    }
    if scaling.policies != base.policies {
        json["policies"] = scaling.policies.iter().map(policy_json).collect();
    }
    if scaling.tolerance != base.tolerance {
        json["tolerance"] = scaling.tolerance.into();
    }
    json
}

fn policy_json(policy: &RatePolicy) -> Json {
    let (type_, value) = match policy.step {
        Step::Pods(value) => ("Pods", value),
        Step::Percent(value) => ("Percent", value),
    };
    json!({"type": type_, "value": value, "periodSeconds": policy.period})
}
