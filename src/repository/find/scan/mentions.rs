//! What a text speaks of. It decides whether a root is worth rendering, and whether a failure to read one matters.

use std::sync::LazyLock;

use foldhash::HashSet;
use regex::Regex;

use crate::model::kinds::Decoder;
use crate::model::{declarations, kinds};
use crate::repository::deployers;

#[derive(Clone, Copy, Debug, Default)]
pub struct Mentions {
    /// An autoscaler, a VPA or a Canary, if only in a patch.
    pub scaling: bool,
    /// Together, these two fields show an autoscaler even where its kind is misspelt or computed.
    pub scale_target_ref: bool,
    pub max_replicas: bool,
    /// What may be a value that switches an autoscaler on.
    pub switch: bool,
    /// A budget, a claim on one, or any other object or annotation of ours.
    pub claim: bool,
    pub workload: bool,
    pub limit_range: bool,
    pub kafka_topic: bool,
    pub deployer: bool,
    /// An object that a deployer may look up by name.
    pub looked_up: bool,
}

static KIND: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"kind["']?[ \t]*:[ \t]*["']?([A-Z][A-Za-z]+)"#).expect("the pattern is valid")
});

static SECTION: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"(?i-u)(autoscal[a-z]*|hpa|scaledobject|scaledjob)["']? *[+:=.]"#)
        .expect("the pattern is valid")
});

impl Mentions {
    pub fn of(text: &str) -> Mentions {
        let kinds: HashSet<_> = KIND
            .find_iter(text)
            .map(|found| last_word(found.as_str()))
            .collect();
        let has = |wanted: &[&str]| wanted.iter().any(|kind| kinds.contains(kind));

        let scale_target_ref =
            text.contains("scaleTargetRef") && !has(&["CustomResourceDefinition"]);
        Mentions {
            scaling: scale_target_ref
                || kinds::autoscalers().any(|kind| has(&[kind.name]))
                || has(&["VerticalPodAutoscaler", "Canary"]),
            scale_target_ref,
            max_replicas: text.contains("maxReplica"),
            switch: text.contains("true") && SECTION.is_match(text),
            claim: text.contains(declarations::PREFIX) || has(&["DownstreamBudget"]),
            workload: kinds::ALL
                .iter()
                .any(|kind| kind.decoder == Decoder::Workload && has(&[kind.name])),
            limit_range: has(&["LimitRange"]),
            kafka_topic: has(&["KafkaTopic"]),
            deployer: deployers::kinds()
                .any(|kind| has(&[kind.name]) && text.contains(&format!("{}/v", kind.group))),
            looked_up: has(deployers::LOOKED_UP),
        }
    }

    pub fn and(self, other: Mentions) -> Mentions {
        Mentions {
            scaling: self.scaling || other.scaling,
            scale_target_ref: self.scale_target_ref || other.scale_target_ref,
            max_replicas: self.max_replicas || other.max_replicas,
            switch: self.switch || other.switch,
            claim: self.claim || other.claim,
            workload: self.workload || other.workload,
            limit_range: self.limit_range || other.limit_range,
            kafka_topic: self.kafka_topic || other.kafka_topic,
            deployer: self.deployer || other.deployer,
            looked_up: self.looked_up || other.looked_up,
        }
    }
}

pub(super) fn last_word(text: &str) -> &str {
    text.rsplit(|c: char| !c.is_ascii_alphabetic())
        .next()
        .unwrap_or_default()
}
