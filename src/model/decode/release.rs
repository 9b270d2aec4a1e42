//! Reads which Helm release a stored object belongs to, and which of its fields Helm did not write.

use crate::document::Value;
use crate::model::declarations::Declarations;
use crate::model::env::ConfigMap;
use crate::model::id::group_of;
use crate::model::kinds;
use crate::model::object::Spec;
use crate::model::pod::{Container, Pod, Resources, Role};
use crate::model::quantity::Amounts;
use crate::model::release::{Membership, ReleaseId, is_helm};
use crate::text::Text;

pub fn membership(root: &Value, spec: &Spec) -> Option<Box<Membership>> {
    let annotations = root.at(&["metadata", "annotations"]);
    let release = ReleaseId {
        name: annotations
            .get("meta.helm.sh/release-name")
            .as_str()?
            .into(),
        namespace: annotations
            .get("meta.helm.sh/release-namespace")
            .as_str()?
            .into(),
    };
    let helm = HelmFields::of(root);
    let is_by_others =
        |key: &str| helm.lacks(&["f:metadata", "f:annotations", &format!("f:{key}")]);
    let pod = match spec {
        Spec::Workload(workload) => workload.pod.as_deref(),
        _ => None,
    };
    Some(Box::new(Membership {
        release,
        is_kept: annotations.get("helm.sh/resource-policy").as_str() == Some("keep"),
        others_declared: Declarations::read_only(annotations, is_by_others),
        others_resources: pod
            .map(|pod| helm.others_resources(pod))
            .unwrap_or_default(),
        others_variables: pod
            .map(|pod| helm.others_variables(pod))
            .unwrap_or_default(),
        others_keys: match spec {
            Spec::ConfigMap(config_map) => helm.others_keys(config_map),
            _ => Vec::new(),
        },
        has_drifted: has_drifted(root),
    }))
}

/// Helm puts a built-in kind back whatever was done to it, so nothing needs to be known of those.
fn has_drifted(root: &Value) -> bool {
    let is_built_in = root
        .get("apiVersion")
        .as_str()
        .is_none_or(|version| kinds::is_built_in(group_of(version)));
    let mut entries = root.at(&["metadata", "managedFields"]).items().iter();
    !is_built_in
        && entries.any(|entry| {
            entry
                .get("manager")
                .as_str()
                .is_some_and(|manager| !is_helm(manager))
                && entry.get("subresource").is_null()
                && entry.at(&["fieldsV1", "f:spec"]).is_map()
        })
}

/// The `fieldsV1` of each of Helm's entries in `managedFields`.
struct HelmFields<'a>(Vec<&'a Value>);

impl<'a> HelmFields<'a> {
    fn of(root: &'a Value) -> Self {
        let entries = root.at(&["metadata", "managedFields"]).items().iter();
        let by_helm = entries.filter(|entry| entry.get("manager").as_str().is_some_and(is_helm));
        HelmFields(by_helm.map(|entry| entry.get("fieldsV1")).collect())
    }

    /// With no entry of Helm's, nothing tells who wrote a field, and it is taken to come from the chart.
    fn lacks(&self, path: &[&str]) -> bool {
        !self.0.is_empty() && self.0.iter().all(|fields| !fields.at(path).is_map())
    }

    fn lacks_in(&self, pod: &Pod, container: &Container, below: &[&str]) -> bool {
        let list = if container.role == Role::Main {
            "f:containers"
        } else {
            "f:initContainers"
        };
        let template: Vec<_> = pod.path.split('/').map(|key| format!("f:{key}")).collect();
        let item = item_named(&container.name);
        let mut path: Vec<_> = template.iter().map(String::as_str).collect();
        path.extend(["f:spec", list]);
        // A CRD can make the list atomic, as Argo Rollouts did up to 1.8. Its owner then owns all of it.
        let is_atomic = |list: &Value| list.is_map() && list.entries().is_empty();
        if self.0.iter().any(|fields| is_atomic(fields.at(&path))) {
            return false;
        }
        path.push(&item);
        path.extend(below);
        self.lacks(&path)
    }

    fn others_variables(&self, pod: &Pod) -> Vec<(Text, Text)> {
        let mut found = Vec::new();
        for container in &pod.containers {
            for (name, _) in container.env.iter().flat_map(|env| &env.variables) {
                if self.lacks_in(pod, container, &["f:env", &item_named(name)]) {
                    found.push((container.name.clone(), name.clone()));
                }
            }
        }
        found
    }

    fn others_keys(&self, config_map: &ConfigMap) -> Vec<Text> {
        let keys = config_map.data.iter().map(|(key, _)| key);
        keys.filter(|key| self.lacks(&["f:data", &format!("f:{key}")]))
            .cloned()
            .collect()
    }

    fn others_resources(&self, pod: &Pod) -> Vec<(Text, Resources)> {
        let mut found = Vec::new();
        for container in &pod.containers {
            let resources = Resources {
                requests: self.others_amounts(
                    pod,
                    container,
                    "f:requests",
                    &container.resources.requests,
                ),
                limits: self.others_amounts(
                    pod,
                    container,
                    "f:limits",
                    &container.resources.limits,
                ),
            };
            if resources != Resources::default() {
                found.push((container.name.clone(), resources));
            }
        }
        found
    }

    fn others_amounts(
        &self,
        pod: &Pod,
        container: &Container,
        field: &str,
        amounts: &Amounts,
    ) -> Amounts {
        let is_by_others = |resource: &str| {
            self.lacks_in(
                pod,
                container,
                &["f:resources", field, &format!("f:{resource}")],
            )
        };
        Amounts(
            amounts
                .0
                .iter()
                .filter(|(resource, _)| is_by_others(resource))
                .cloned()
                .collect(),
        )
    }
}

fn item_named(name: &str) -> String {
    format!(r#"k:{{"name":"{name}"}}"#)
}
