//! A count of one budget that works from the stored JSON, and shares no code with the real one.

use std::collections::BTreeMap;

use serde_json::Value;

use super::objects::USES;

pub const BY_KUBECTL: [&str; 3] = ["a", "b", "batch"];
pub const BY_HELM: [&str; 2] = ["c", "d"];
pub const PAUSED: &str = "autoscaling.keda.sh/paused";
pub const WINDOW_HOURS: u64 = 24;

/// All the objects of an application have its name.
#[derive(Clone, Default)]
pub struct Ledger {
    pub hour: u64,
    pub capacity: u64,
    /// By name and kind.
    pub objects: BTreeMap<(String, String), Value>,
    /// By name: the claim that was taken away, and the hour of that.
    pub removed: BTreeMap<String, (u64, u64)>,
}

pub fn key(object: &Value) -> (String, String) {
    let text = |value: &Value| value.as_str().unwrap().to_owned();
    (text(&object["metadata"]["name"]), text(&object["kind"]))
}

impl Ledger {
    pub fn get(&self, app: &str, kind: &str) -> Option<&Value> {
        self.objects.get(&(app.into(), kind.into()))
    }

    pub fn workload(&self, app: &str) -> Option<&Value> {
        self.get(app, "Deployment").or(self.get(app, "Job"))
    }

    fn pool(&self, app: &str) -> Option<u64> {
        let container = &self.workload(app)?["spec"]["template"]["spec"]["containers"][0];
        let in_config_map = || self.get(app, "ConfigMap")?["data"]["DB_POOL"].as_str();
        container["env"][0]["value"]
            .as_str()
            .or_else(in_config_map)?
            .parse()
            .ok()
    }

    fn written_claims(&self, app: &str) -> Vec<&str> {
        let own = self.objects.iter().filter(|((name, _), _)| name == app);
        own.filter_map(|(_, object)| {
            object["metadata"]["annotations"][USES]
                .as_str()?
                .strip_prefix("db=")
        })
        .collect()
    }

    fn declared_claim(&self, app: &str) -> Option<u64> {
        let amounts = self.written_claims(app).into_iter();
        amounts
            .filter_map(|amount| amount.parse().ok().or_else(|| self.pool(app)))
            .max()
    }

    fn removed_claim(&self, app: &str) -> Option<u64> {
        let (claim, hour) = self.removed.get(app)?;
        (self.hour - hour < WINDOW_HOURS).then_some(*claim)
    }

    /// The highest maximum, and whether any autoscaler is at work.
    pub fn maximum(&self, app: &str) -> (u64, bool) {
        let hpa = self.get(app, "HorizontalPodAutoscaler");
        let keda = self.get(app, "ScaledObject");
        let maximums = [
            hpa.and_then(|hpa| hpa["spec"]["maxReplicas"].as_u64()),
            keda.and_then(|keda| keda["spec"]["maxReplicaCount"].as_u64()),
        ];
        let is_at_work = hpa.is_some()
            || keda.is_some_and(|keda| keda["metadata"]["annotations"][PAUSED].is_null());
        (
            maximums.into_iter().flatten().max().unwrap_or(0),
            is_at_work,
        )
    }

    fn pods(&self, app: &str) -> u64 {
        let (maximum, is_at_work) = self.maximum(app);
        let Some(workload) = self.workload(app).filter(|_| !is_at_work) else {
            return maximum;
        };
        let spec = &workload["spec"];
        maximum.max(
            spec["replicas"]
                .as_u64()
                .or(spec["parallelism"].as_u64())
                .unwrap(),
        )
    }

    pub fn demand(&self, app: &str) -> u64 {
        self.declared_claim(app)
            .or(self.removed_claim(app))
            .unwrap_or(0)
            * self.pods(app)
    }

    pub fn total(&self) -> u64 {
        BY_KUBECTL
            .iter()
            .chain(&BY_HELM)
            .map(|app| self.demand(app))
            .sum()
    }

    /// The ledger once these objects of one application are written and deleted.
    pub fn after(&self, app: &str, written: &[Value], deleted: &[Value]) -> Ledger {
        let mut next = self.clone();
        for object in written {
            next.objects.insert(key(object), object.clone());
        }
        for object in deleted {
            next.objects.remove(&key(object));
        }
        if next.workload(app).is_none() || next.declared_claim(app).is_some() {
            next.removed.remove(app);
        } else if let Some(claim) = self.declared_claim(app) {
            next.removed.insert(app.into(), (claim, self.hour));
        }
        next
    }

    pub fn fits_after(&self, before: &Ledger) -> bool {
        self.total() <= self.capacity.max(before.total())
    }

    pub fn is_first_claim_after(&self, before: &Ledger, app: &str) -> bool {
        before.workload(app).is_some()
            && before.written_claims(app).is_empty()
            && before.removed_claim(app).is_none()
            // A lower maximum is always admitted, and so may come with it.
            && before.pods(app) >= self.pods(app)
    }
}
