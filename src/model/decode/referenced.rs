//! Decodes Services, PersistentVolumeClaims, KafkaTopics and TriggerAuthentications. None can fail: a field of the wrong type is unknown.

use crate::document::{Value, placeholders};
use crate::model::id::Id;
use crate::model::keda::authentication::Authentication;
use crate::model::keda::condition::POD_IDENTITY;
use crate::model::referenced::{KafkaTopic, Service, VolumeClaim};
use crate::model::selector::{Labels, Selector};
use crate::text::Text;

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

pub fn authentication(root: &Value) -> Authentication {
    let spec = root.get("spec");
    let mut gives: Vec<Text> = Vec::new();
    // Each source is a list of parameters, or a vault that has such a list.
    for (_, source) in spec.entries() {
        let entries = source.items().iter().chain(source.get("secrets").items());
        gives.extend(entries.map(|entry| entry.get("parameter").to_text()));
    }
    if spec.get("oauth2").is_map() {
        gives.extend(["oauthTokenURI", "clientID", "clientSecret"].map(Text::from));
    }
    let provider = spec.at(&[POD_IDENTITY, "provider"]).to_text();
    if !["", "none"].contains(&provider.as_str()) {
        gives.extend([
            POD_IDENTITY.into(),
            format!("{POD_IDENTITY}={provider}").into(),
        ]);
    }
    gives.sort();
    let is_known = spec.is_map()
        && spec.get("filePath").is_null()
        && !gives.iter().any(|it| placeholders::is_in(it));
    Authentication {
        gives: is_known.then_some(gives),
    }
}
