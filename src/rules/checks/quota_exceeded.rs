//! A ResourceQuota stops scale-out before the maximum.

use crate::index::totals::QuotaTotal;
use crate::model::effective_pod::EffectivePod;
use crate::model::id::Id;
use crate::model::namespace::{Charge, Quota};
use crate::model::pod::Container;
use crate::model::quantity::Milli;
use crate::rules::prelude::*;
use crate::rules::support::autoscaler_fields::maximum_at;

pub static RULE: Rule = Rule {
    id: Text::new_static("quota-exceeded"),
    severity: Severity::Warning,
    summary: "The namespace at its maximums does not fit a ResourceQuota",
    page: r#"
A ResourceQuota does not refuse a change of replicas. It refuses the new pods, so the autoscaler
reports success while nothing starts. In the bad example, 6 replicas x 500m need 3 CPUs, but the
quota allows 2.

The rule adds up the namespace, with every autoscaled workload at its maximum and every other at
its `spec.replicas`. It applies LimitRange defaults and the quota's scopes. It leaves out Jobs,
DaemonSets, proxies that a service mesh injects, and the extra pods of a rollout.

An existing finding counts as worse when this workload, at its maximum, needs more of the quota.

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
    needs: &[Fact::MaxReplicas, Fact::Resources],
    reads: &[&kinds::QUOTA],
    checks: &[Check::Autoscaler(check)],
    ..DEFAULTS
};

fn check(
    cx: &Context,
    resolved: &ResolvedTarget,
    autoscaler: Typed<Autoscaler>,
    reporter: &mut Reporter,
) {
    let workload = &resolved.target.id;
    for quota in cx.view.all::<Quota>(&kinds::QUOTA, &workload.namespace) {
        let Some(pods) = reporter.pods(resolved) else {
            return;
        };
        let Some(own_share) = cx.view.quota_share(quota, workload) else {
            continue;
        };
        let under_quota = UnderQuota {
            quota,
            workload,
            pods,
            autoscaler,
            own_share,
        };
        if !cx.settings.cluster.requests_injected
            && let Some((key, container)) = first_unset_amount(&quota, &pods.effective_pod)
        {
            under_quota.report_unset_amount(key, container, reporter);
            continue;
        }
        let mut total = QuotaTotal::clone(&cx.view.quota_total(quota.id()));
        cx.environment.reserved.add_to_quota(quota.id(), &mut total);
        if let Some(entry) = under_quota.tightest_entry(&total)
            && entry.replicas_that_fit < autoscaler.max.into()
        {
            under_quota.report_too_small(&entry, &total, reporter);
        }
    }
}

/// A quota on CPU or memory refuses a pod in which any container leaves that amount unset.
/// Returns the quota's key, such as `limits.cpu`, and the container.
fn first_unset_amount<'a>(
    quota: &'a Quota,
    effective_pod: &EffectivePod<'a>,
) -> Option<(&'a str, &'a Container)> {
    if effective_pod.has_pod_level_requests() {
        return None;
    }
    for (key, _) in &quota.hard.0 {
        for container in &effective_pod.pod.containers {
            // Istio's injector gives a placeholder its resources.
            if !container.placeholder && leaves_unset(container, key, effective_pod) {
                return Some((key, container));
            }
        }
    }
    None
}

fn leaves_unset(container: &Container, key: &str, effective_pod: &EffectivePod) -> bool {
    let resources = &container.resources;
    match Charge::of(key) {
        Some(Charge::Request(resource @ ("cpu" | "memory"))) => {
            effective_pod.request(resources, resource).is_none()
        }
        Some(Charge::Limit(resource @ ("cpu" | "memory"))) => {
            effective_pod.limit(resources, resource).is_none()
        }
        _ => false,
    }
}

/// An autoscaled workload, and one quota that counts its pods.
struct UnderQuota<'a> {
    quota: Typed<'a, Quota>,
    workload: &'a Id,
    pods: &'a Pods<'a>,
    autoscaler: Typed<'a, Autoscaler>,
    /// What the workload is charged at its maximum.
    own_share: QuotaTotal,
}

/// One entry of a quota's `spec.hard`.
struct Entry<'a> {
    key: &'a str,
    hard: Milli,
    /// With every other workload at its maximum.
    replicas_that_fit: i128,
}

impl UnderQuota<'_> {
    /// The entry that leaves room for the fewest replicas. `total` is what the whole namespace is charged.
    fn tightest_entry(&self, total: &QuotaTotal) -> Option<Entry<'_>> {
        let entries = self.quota.hard.0.iter().filter_map(|(key, hard)| {
            let per_pod = i128::from(Charge::of(key)?.for_pod(&self.pods.effective_pod).0);
            if per_pod <= 0 {
                return None;
            }
            let others = total.get(key) - self.own_share.get(key);
            let room = (i128::from(hard.0) - others).max(0);
            Some(Entry {
                key,
                hard: *hard,
                replicas_that_fit: room / per_pod,
            })
        });
        entries.min_by_key(|entry| entry.replicas_that_fit)
    }

    fn report_unset_amount(&self, key: &str, container: &Container, reporter: &mut Reporter) {
        let name = &container.name;
        let at = self.pods.container_at(container, "resources", "incomplete");
        let message = format!(
            "{} admits 0 replicas of {}: it counts {key}, which container {name} does not set",
            self.quota.id(),
            self.workload
        );
        let help = format!("set {key} on {name}, or give the namespace a LimitRange");
        reporter
            .report(at, message, help)
            .subject(self.quota.id().name.clone())
            .add_related([self.entry_at(key), autoscaler_at(self.autoscaler)]);
    }

    fn report_too_small(&self, entry: &Entry, total: &QuotaTotal, reporter: &mut Reporter) {
        let autoscaler = self.autoscaler;
        let key = entry.key;
        let fit = entry.replicas_that_fit;
        let needed = Milli(total.get(key).try_into().unwrap_or(i64::MAX)).of(key);
        let at = maximum_at(autoscaler, format!("only {fit} fit"));
        let message = format!(
            "{} has room for {} of {}, not {}: at its maximums the namespace needs {needed} of {key}, and has {}",
            self.quota.id(),
            text::count(fit, "replica"),
            self.workload.name,
            autoscaler.max,
            entry.hard.of(key)
        );
        let alternative = if fit >= autoscaler.min.max(1).into() {
            format!("set {} to {fit}", autoscaler.max_at.name())
        } else {
            "lower the requests of this or other workloads".into()
        };
        let help = format!("raise {key} to {needed}, or {alternative}");
        let containers_at = self.pods.template_at("spec/containers", "the pods' size");
        reporter
            .report(at, message, help)
            .subject(self.quota.id().name.clone())
            .magnitude(self.own_share.get(key))
            .add_related([self.entry_at(key), containers_at]);
    }

    fn entry_at(&self, key: &str) -> FieldRef {
        let pointer = field::pointer("spec/hard").with_trailing_token(key);
        FieldRef::new(self.quota.object, pointer, "the quota")
    }
}
