//! A ResourceQuota stops scale-out before the maximum.

use crate::index::View;
use crate::model::id::Id;
use crate::model::kinds;
use crate::model::namespace::{Charge, Quota};
use crate::model::pod::{Container, EffectivePod};
use crate::model::quantity::Milli;
use crate::model::selector::Selector;
use crate::rules::prelude::*;

pub static RULE: Rule = Rule {
    id: "quota-exceeded",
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
    checks: &[Check::Autoscaler(check)],
};

/// What one pod is charged under each of the quota's entries.
fn charges(quota: &Quota, effective_pod: &EffectivePod) -> Vec<i128> {
    quota.hard.0.iter().map(|(key, _)| Charge::of(key).map_or(0, |charge| charge.for_pod(effective_pod).0.into())).collect()
}

fn share(view: &View, quota: Typed<Quota>, id: &Id) -> Option<Vec<i128>> {
    let target = Some(id)
        .filter(|id| id.namespace == quota.id().namespace && !kinds::JOB.is(id) && !kinds::CRON_JOB.is(id))
        .map(|id| view.scale_target(id))?;
    let (effective_pod, replicas) =
        (view.effective_pod(&id.namespace, target.template()?.1), i128::from(target.most_replicas()?));
    quota.covers(&effective_pod).then(|| charges(&quota, &effective_pod).into_iter().map(|each| each * replicas).collect())
}

/// A quota on CPU or memory refuses a pod in which any container leaves that amount unset.
fn unset<'a>(key: &str, effective_pod: &EffectivePod<'a>) -> Option<&'a Container> {
    effective_pod
        .pod
        .containers
        .iter()
        .filter(|container| !container.placeholder && !effective_pod.has_pod_level_requests())
        .find(|container| match Charge::of(key) {
            Some(Charge::Request(resource @ ("cpu" | "memory"))) => {
                effective_pod.request(&container.resources, resource).is_none()
            }
            Some(Charge::Limit(resource @ ("cpu" | "memory"))) => effective_pod.limit(&container.resources, resource).is_none(),
            _ => false,
        })
}

fn check<'a>(cx: &Context<'a>, resolved: &ResolvedTarget<'a>, autoscaler: Typed<'a, Autoscaler>, reporter: &mut Reporter) {
    let namespace = &resolved.target.id.namespace;
    for quota in cx.view.all::<Quota>(&kinds::QUOTA, namespace) {
        let Some(pods) = reporter.pods(resolved) else { return };
        let Some(own) = share(cx.view, quota, &resolved.target.id) else { continue };
        let entry_at = |key: &str| FieldRef::new(quota.object, field::pointer("spec/hard").with_trailing_token(key), "the quota");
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
            let at = FieldRef::new(pods.workload, pods.effective_pod.pod.container_at(container, "resources"), "incomplete");
            reporter
                .report(at, message, format!("set {key} on {}, or give the namespace a LimitRange", container.name))
                .subject(quota.id().name.clone())
                .add_related([entry_at(key), autoscaler_at(autoscaler)]);
            continue;
        }
        let sum = cx.view.sum(quota.id(), &|view| view.selected(namespace, &Selector::default()), &|view, id| {
            share(view, view.get(quota.id())?, id)
        });
        let entries =
            quota.hard.0.iter().zip(charges(&quota, &pods.effective_pod)).enumerate().filter(|(_, (_, each))| *each > 0);
        let fits = entries.map(|(column, ((key, hard), each))| {
            ((i128::from(hard.0) - sum.total(column) + own[column]).max(0) / each, column, key, *hard)
        });
        let Some((fit, column, key, hard)) = fits.min().filter(|(fit, ..)| *fit < autoscaler.max.into()) else { continue };
        let show = |amount: i128| Milli(amount.try_into().unwrap_or(i64::MAX)).of(key);
        let message = format!(
            "{} has room for {} of {}, not {}: at its maximums the namespace needs {} of {key}, and has {}",
            quota.id(),
            text::count(fit, "replica"),
            resolved.target.id.name,
            autoscaler.max,
            show(sum.total(column)),
            hard.of(key)
        );
        let lower = if fit >= autoscaler.min.max(1).into() {
            format!("set {} to {fit}", autoscaler.max_at.name())
        } else {
            "shrink the pods or their neighbours".into()
        };
        reporter
            .report(
                FieldRef::new(autoscaler.object, autoscaler.max_at.pointer(), format!("only {fit} fit")),
                message,
                format!("raise {key} to {}, or {lower}", show(sum.total(column))),
            )
            .subject(quota.id().name.clone())
            .magnitude(own[column])
            .add_related([
                entry_at(key),
                FieldRef::new(pods.workload, pods.effective_pod.pod.at("spec/containers"), "the pods' size"),
            ]);
    }
}
