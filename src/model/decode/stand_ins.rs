//! Decodes a manifest that has placeholders. Each is swapped for a stand-in, so that the rest of the object can be read.
//! What a rule makes of a stand-in is thrown away, and one that ends up in a sum adds next to nothing to it.

use jsonptr::PointerBuf;

use crate::document::{Data, Value, placeholders};
use crate::model::autoscaler::PAUSED_REPLICAS;
use crate::model::declarations;
use crate::model::kinds;
use crate::model::object::Object;
use crate::model::unknown::{Fact, Unknown};
use crate::text::Text;

const MANY_REPLICAS: i64 = 10_000;
const LARGE_CAPACITY: i64 = i32::MAX as i64;

/// What was swapped in one manifest.
#[derive(Default)]
pub struct StandIns {
    unknown: Unknown,
    pointers: Vec<PointerBuf>,
}

impl StandIns {
    pub fn put_into(manifest: &mut Value) -> StandIns {
        let mut stand_ins = StandIns::default();
        let kind = manifest.get("kind").to_text();
        let Some(known) = kinds::named(&kind).filter(|known| **known != kinds::CONFIG_MAP) else {
            return stand_ins;
        };
        if let Some(api_version) = manifest.get_mut("apiVersion")
            && placeholders::is_in(&api_version.to_text())
        {
            api_version.data = Data::Text(known.api_version().into());
        }
        stand_ins.visit(manifest, &kind, &mut Vec::new());
        stand_ins
    }

    /// Tells the decoded object what it does not know.
    pub fn mark(&self, object: &mut Object) {
        object.meta.unknown = self.unknown;
        object.retain_spec_errors(|error| {
            let is_below = |pointer: &PointerBuf| error.at.starts_with(pointer);
            !self.pointers.iter().any(is_below)
        });
    }

    fn visit(&mut self, value: &mut Value, kind: &str, path: &mut Vec<Text>) {
        match &mut value.data {
            Data::Map(entries) => {
                for (key, child) in entries.iter_mut() {
                    path.push(key.clone());
                    self.visit(child, kind, path);
                    path.pop();
                }
                if path.last().is_some_and(|key| key == "annotations") {
                    entries.retain(|(_, annotation)| !annotation.is_null());
                }
            }
            Data::List(items) => {
                for (position, item) in items.iter_mut().enumerate() {
                    path.push(position.to_string().into());
                    self.visit(item, kind, path);
                    path.pop();
                }
            }
            Data::Text(text) if placeholders::is_in(text) => {
                let keys: Vec<_> = path.iter().map(Text::as_str).collect();
                if let Some((fact, stand_in)) = stand_in(kind, &keys, text) {
                    self.unknown.add(fact);
                    self.pointers.push(PointerBuf::from_tokens(keys));
                    value.data = stand_in;
                }
            }
            _ => {}
        }
    }
}

/// `None` for a field that no rule reads, or that is only ever compared with other text, as a name is.
fn stand_in(kind: &str, path: &[&str], written: &Text) -> Option<(Fact, Data)> {
    let tiny = || Data::Text("1m".into());
    let is_budget = kind == kinds::BUDGET.name;
    let is_of_keda = kind == kinds::SCALED_OBJECT.name || kind == kinds::SCALED_JOB.name;
    Some(match path {
        ["metadata", "annotations", declarations::WARM_UP] => (Fact::WarmUp, Data::Null),
        [
            "metadata",
            "annotations",
            declarations::USES | declarations::MAX_REPLICAS,
        ] => (Fact::Budget, Data::Null),
        ["spec", "minReplicas" | "minReplicaCount"] => (Fact::MinReplicas, Data::Int(1)),
        ["spec", "idleReplicaCount"] => (Fact::MinReplicas, Data::Int(0)),
        ["spec", "maxReplicaCount"] | [.., "jobTargetRef", "parallelism"]
            if kind == kinds::SCALED_JOB.name =>
        {
            (Fact::Replicas, Data::Int(1))
        }
        ["spec", "maxReplicas" | "maxReplicaCount"] | ["spec", "replicas", "max"] => {
            (Fact::MaxReplicas, Data::Int(MANY_REPLICAS))
        }
        ["spec", "replicas"] | [.., "spec", "parallelism"] => (Fact::Replicas, Data::Int(1)),
        ["spec", "scaleTargetRef", "kind" | "apiVersion"] => {
            (Fact::TargetKind, Data::Text(written.clone()))
        }
        ["spec", "targetCPUUtilizationPercentage"]
        | [
            "spec",
            "metrics",
            ..,
            "averageUtilization" | "targetAverageUtilization",
        ] => (Fact::Metrics, Data::Int(50)),
        [
            "spec",
            "metrics",
            ..,
            "value" | "averageValue" | "targetValue" | "targetAverageValue",
        ]
        | ["spec", "triggers", _, "metadata", "value"] => (Fact::Metrics, Data::Text("50".into())),
        ["spec", "metrics" | "triggers"]
        | ["spec", "metrics" | "triggers", .., "type" | "metricType"] => {
            (Fact::Metrics, Data::Text(written.clone()))
        }
        ["spec", rest @ ..] if rest.contains(&"behavior") => (Fact::Behavior, Data::Null),
        ["spec", "cooldownPeriod"] => (Fact::Cooldown, Data::Null),
        [
            "spec",
            "triggers"
            | "fallback"
            | "advanced"
            | "pollingInterval"
            | "initialCooldownPeriod"
            | "scalingStrategy"
            | "rollout"
            | "rolloutStrategy"
            | "successfulJobsHistoryLimit"
            | "failedJobsHistoryLimit",
            ..,
        ]
        | ["metadata", "annotations", PAUSED_REPLICAS]
            if is_of_keda =>
        {
            (Fact::KedaSetting, Data::Text(written.clone()))
        }
        ["spec", "strategy", .., "maxSurge"] => (Fact::Surge, Data::Int(0)),
        ["spec", "minAvailable" | "maxUnavailable"] => (Fact::Disruptions, Data::Int(1)),
        ["spec", .., "capacity" | "overcommit"] if is_budget => {
            (Fact::Budget, Data::Int(LARGE_CAPACITY))
        }
        ["spec", "limitScaling"] if is_budget => (Fact::Budget, Data::Null),
        ["spec", .., "reserved" | "perReplica" | "defaultPerReplica"] if is_budget => {
            (Fact::Budget, Data::Int(0))
        }
        ["spec", .., "resources"] => (Fact::Resources, under("requests", cpu_and_memory(tiny()))),
        ["spec", .., "resources", "requests" | "limits"] => {
            (Fact::Resources, cpu_and_memory(tiny()))
        }
        ["spec", .., "requests" | "limits" | "overhead" | "hard", _]
        | ["spec", "limits", _, _, _] => (Fact::Resources, tiny()),
        _ => return None,
    })
}

fn under(key: &str, data: Data) -> Data {
    Data::Map(vec![(key.into(), data.into())])
}

fn cpu_and_memory(amount: Data) -> Data {
    Data::Map(vec![
        ("cpu".into(), amount.clone().into()),
        ("memory".into(), amount.into()),
    ])
}
