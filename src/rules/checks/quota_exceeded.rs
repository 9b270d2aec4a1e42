//! A ResourceQuota stops scale-out before the maximum.

use crate::model::effective_pod::EffectivePod;
use crate::model::kinds;
use crate::model::namespace::{Charge, Quota};
use crate::model::pod::Container;
use crate::model::quantity::Milli;
use crate::rules::prelude::*;

pub static RULE: Rule = Rule {
    id: Text::new_static("quota-exceeded"),
    severity: Severity::Warning,
    summary: "The namespace at its maximums does not fit a ResourceQuota",
    page: r#"
A quota does not refuse the scale; it refuses the pods, so the autoscaler reports success while nothing starts. The sum takes every
autoscaled workload at its maximum and every other at its replicas, with LimitRange defaults and the quota's scopes. It leaves out
Jobs, DaemonSets, injected proxies and rollout surge. Worse: this workload asks for more.

Bad:
```yaml
apiVersion: v1
kind: ResourceQuota
metadata: {name: compute}
spec: {hard: {requests.cpu: 2}}
```

Good:
```yaml
apiVersion: v1
kind: ResourceQuota
metadata: {name: compute}
spec: {hard: {requests.cpu: 4}}
```
"#,
    params: &[],
    symptom_of: &[],
    admission: AtAdmission::DenyIfNewOrWorse,
    checks: &[Check::Autoscaler(check)],
};

/// A quota on CPU or memory refuses a pod in which any container leaves that amount unset.
fn unset<'a>(key: &str, effective_pod: &EffectivePod<'a>) -> Option<&'a Container> {
    effective_pod
        .pod
        .containers
        .iter()
        .filter(|container| !container.placeholder && !effective_pod.has_pod_level_requests())
        .find(|container| match Charge::of(key) {
            Some(Charge::Request(resource @ ("cpu" | "memory"))) => effective_pod
                .request(&container.resources, resource)
                .is_none(),
            Some(Charge::Limit(resource @ ("cpu" | "memory"))) => effective_pod
                .limit(&container.resources, resource)
                .is_none(),
            _ => false,
        })
}

fn check<'a>(
    cx: &Context<'a>,
    resolved: &ResolvedTarget<'a>,
    autoscaler: Typed<'a, Autoscaler>,
    reporter: &mut Reporter,
) {
    let namespace = &resolved.target.id.namespace;
    for quota in cx.view.all::<Quota>(&kinds::QUOTA, namespace) {
        let Some(pods) = reporter.pods(resolved) else {
            return;
        };
        let Some(own) = cx.view.quota_share(quota, &resolved.target.id) else {
            continue;
        };
        let entry_at = |key: &str| {
            FieldRef::new(
                quota.object,
                field::pointer("spec/hard").with_trailing_token(key),
                "the quota",
            )
        };
        let refused = quota
            .hard
            .0
            .iter()
            .find_map(|(key, _)| Some((key, unset(key, &pods.effective_pod)?)))
            .filter(|_| !cx.settings.cluster.requests_injected);
        if let Some((key, container)) = refused {
            let message = format!(
                "{} admits 0 replicas of {}: it counts {key}, which container {} does not set",
                quota.id(),
                resolved.target.id,
                container.name
            );
            let at = FieldRef::new(
                pods.workload,
                pods.effective_pod.pod.container_at(container, "resources"),
                "incomplete",
            );
            reporter
                .report(
                    at,
                    message,
                    format!(
                        "set {key} on {}, or give the namespace a LimitRange",
                        container.name
                    ),
                )
                .subject(quota.id().name.clone())
                .add_related([entry_at(key), autoscaler_at(autoscaler)]);
            continue;
        }
        let total = cx.view.quota_total(quota.id());
        let fits = quota.hard.0.iter().filter_map(|(key, hard)| {
            let each = i128::from(Charge::of(key)?.for_pod(&pods.effective_pod).0);
            let room = i128::from(hard.0) - total.get(key) + own.get(key);
            (each > 0).then(|| (room.max(0) / each, key, *hard))
        });
        let Some((fit, key, hard)) = fits.min_by_key(|(fit, ..)| *fit) else {
            continue;
        };
        if fit >= autoscaler.max.into() {
            continue;
        }
        let show = |amount: i128| Milli(amount.try_into().unwrap_or(i64::MAX)).of(key);
        let message = format!(
            "{} has room for {} of {}, not {}: at its maximums the namespace needs {} of {key}, and has {}",
            quota.id(),
            text::count(fit, "replica"),
            resolved.target.id.name,
            autoscaler.max,
            show(total.get(key)),
            hard.of(key)
        );
        let lower = if fit >= autoscaler.min.max(1).into() {
            format!("set {} to {fit}", autoscaler.max_at.name())
        } else {
            "shrink the pods or their neighbours".into()
        };
        reporter
            .report(
                FieldRef::new(
                    autoscaler.object,
                    autoscaler.max_at.pointer(),
                    format!("only {fit} fit"),
                ),
                message,
                format!("raise {key} to {}, or {lower}", show(total.get(key))),
            )
            .subject(quota.id().name.clone())
            .magnitude(own.get(key))
            .add_related([
                entry_at(key),
                FieldRef::new(
                    pods.workload,
                    pods.effective_pod.pod.at("spec/containers"),
                    "the pods' size",
                ),
            ]);
    }
}
