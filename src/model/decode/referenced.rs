//! Decodes Services, PersistentVolumeClaims and KafkaTopics. None can fail: a field of the wrong type is unknown.

use crate::document::Value;
use crate::model::id::Id;
use crate::model::referenced::{KafkaTopic, Service, VolumeClaim};
use crate::model::selector::{Labels, Selector};

pub fn service(root: &Value) -> Service {
    let labels = Labels::read(root.at(&["spec", "selector"]));
    if labels.0.is_empty() {
        return Service { selector: None };
    }
    Service {
        selector: Some(Selector {
            labels,
            expressions: Vec::new(),
        }),
    }
}

/// `None` unless its access modes are all known.
pub fn volume_claim(root: &Value) -> Option<VolumeClaim> {
    let mut widest = None;
    for mode in root.at(&["spec", "accessModes"]).items() {
        match mode.as_str()? {
            "ReadWriteMany" | "ReadOnlyMany" => return Some(VolumeClaim::Shared),
            "ReadWriteOnce" => widest = Some(VolumeClaim::ForOneNode),
            "ReadWriteOncePod" => widest = widest.or(Some(VolumeClaim::ForOnePod)),
            _ => return None,
        }
    }
    widest
}

pub fn kafka_topic(root: &Value, id: &Id) -> KafkaTopic {
    let spec = root.get("spec");
    KafkaTopic {
        name: spec.get("topicName").as_str().unwrap_or(&id.name).into(),
        partitions: spec
            .get("partitions")
            .int()
            .ok()
            .flatten()
            .filter(|count| *count > 0),
    }
}
