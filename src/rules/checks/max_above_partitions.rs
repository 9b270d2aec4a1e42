//! The maximum is above the number of partitions that the consumers share.

use crate::index::IndexKey;
use crate::model::Replicas;
use crate::model::keda::trigger::{Detail, MetricType, Trigger};
use crate::model::referenced::KafkaTopic;
use crate::rules::prelude::*;
use crate::rules::support::autoscaler_fields::{lower_maximum_to, maximum_at};

pub static RULE: Rule = Rule {
    id: Text::new_static("max-above-partitions"),
    severity: Severity::Warning,
    summary: "The maximum is above the partitions of the Kafka topics that it scales on",
    page: r#"
In a consumer group each partition has one consumer, so pods beyond the partitions have nothing to
read. KEDA therefore stops at the number of partitions, and a higher maximum promises capacity that
never comes. With `allowIdleConsumers`, KEDA does start those pods, and they sit idle.

The partitions are those of Strimzi's KafkaTopic, in any namespace. If several have the topic's
name, the largest counts. The rule does not fire if a trigger of another type could use more pods,
or under a formula. Without a KafkaTopic for each topic, it is unchecked.

An existing finding counts as worse when the maximum passes the partitions by more.

Bad:
```yaml
apiVersion: kafka.strimzi.io/v1
kind: KafkaTopic
metadata: {name: orders}
spec: {partitions: 8}
---
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata: {name: worker}
spec:
  scaleTargetRef: {name: worker}
  maxReplicaCount: 20
  triggers: [{type: kafka, metadata: {bootstrapServers: "kafka.streams:9092", consumerGroup: w, topic: orders}}]
```

Good:
```yaml
apiVersion: kafka.strimzi.io/v1
kind: KafkaTopic
metadata: {name: orders}
spec: {partitions: 8}
---
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata: {name: worker}
spec:
  scaleTargetRef: {name: worker}
  maxReplicaCount: 8
  triggers: [{type: kafka, metadata: {bootstrapServers: "kafka.streams:9092", consumerGroup: w, topic: orders}}]
```
"#,
    needs: &[Fact::MaxReplicas],
    reads: &[&kinds::KAFKA_TOPIC],
    checks: &[Check::Autoscaler(check)],
    ..DEFAULTS
};

/// What one trigger reads.
struct Topics<'a> {
    partitions: Replicas,
    objects: Vec<Typed<'a, KafkaTopic>>,
    allows_idle_consumers: bool,
}

fn check(cx: &Context, _: &ResolvedTarget, autoscaler: Typed<Autoscaler>, reporter: &mut Reporter) {
    let Some(triggers) = autoscaler.object.triggers() else {
        return;
    };
    let is_kafka = |trigger: &Trigger| {
        matches!(trigger.detail, Detail::Kafka { .. })
            && trigger.metric_type == MetricType::AverageValue
    };
    if triggers.formula.is_some() || !triggers.list.iter().all(is_kafka) {
        return;
    }
    let all: Option<Vec<_>> = triggers
        .list
        .iter()
        .map(|trigger| topics_of(cx, trigger, reporter))
        .collect();
    // The HPA follows whichever trigger asks for the most.
    let Some(largest) = all
        .into_iter()
        .flatten()
        .max_by_key(|topics| topics.partitions)
    else {
        return;
    };
    let partitions = largest.partitions;
    let max = autoscaler.max;
    if max <= partitions {
        return;
    }
    let effect = if largest.allows_idle_consumers {
        "so the pods beyond those sit idle"
    } else {
        "so KEDA never runs more pods than that"
    };
    let names: Vec<_> = largest
        .objects
        .iter()
        .map(|topic| topic.name.to_string())
        .collect();
    let message = format!(
        "{} has a maximum of {max}, but reads only {} of {}, {effect}",
        autoscaler.id(),
        text::count(partitions, "partition"),
        text::first_few(&names)
    );
    let help = format!(
        "{}, or add partitions until there are {max}",
        lower_maximum_to(&autoscaler, partitions)
    );
    let partitions_at = largest.objects.iter().map(|topic| {
        FieldRef::new(
            topic.object,
            field::pointer("spec/partitions"),
            "one consumer each",
        )
    });
    reporter
        .report(
            maximum_at(autoscaler, format!("at most {partitions} can work")),
            message,
            help,
        )
        .magnitude(max - partitions)
        .add_related(partitions_at);
}

/// `None`, with the rule unchecked, unless the partitions of each topic are known.
fn topics_of<'a>(
    cx: &Context<'a>,
    trigger: &Trigger,
    reporter: &mut Reporter,
) -> Option<Topics<'a>> {
    let Detail::Kafka {
        topics: names,
        allows_idle_consumers,
    } = &trigger.detail
    else {
        return None;
    };
    if names.is_empty() {
        reporter.unchecked("a Kafka trigger does not name its topic");
        return None;
    }
    let mut topics = Topics {
        partitions: 0,
        objects: Vec::new(),
        allows_idle_consumers: *allows_idle_consumers,
    };
    for name in names {
        let namesakes = cx.view.linked::<KafkaTopic>(&IndexKey::Topic(name.clone()));
        let Some(topic) = namesakes
            .into_iter()
            .max_by_key(|topic| topic.partitions.unwrap_or(Replicas::MAX))
        else {
            reporter.needs_cluster(cx.why_not_found(&kinds::KAFKA_TOPIC, name));
            return None;
        };
        let Some(partitions) = topic.partitions else {
            reporter.unchecked(format!(
                "{} does not say how many partitions it has",
                topic.id()
            ));
            return None;
        };
        topics.partitions = topics.partitions.saturating_add(partitions);
        topics.objects.push(topic);
    }
    Some(topics)
}
