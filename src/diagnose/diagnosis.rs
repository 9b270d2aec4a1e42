//! Puts the parts of a diagnosis together.

use itertools::Itertools;
use serde::Serialize;

use super::bundle::Bundle;
use super::calculation::Calculation;
use super::contradiction::{self, Contradiction};
use super::decision::{self, Decision};
use super::proposal::{ClassifiedPod, MetricProposal};
use super::rescales::Rescale;
use super::state::AutoscalerState;
use super::status::Condition;
use super::symptoms::Symptoms;
use crate::model::Replicas;
use crate::model::autoscaler::Autoscaler;
use crate::model::object::Typed;
use crate::report::Entry;
use crate::rules::context::Context;
use crate::text::count;

/// What `--format json` prints.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Diagnosis {
    pub version: u32,
    pub autoscaler: String,
    pub target: String,
    pub current_replicas: Replicas,
    /// The winning proposal within the bounds, before windows and rate limits.
    pub expected_replicas: Replicas,
    pub metrics: Vec<MetricProposal>,
    pub pods: Vec<ClassifiedPod>,
    pub steps: Vec<String>,
    pub conditions: Vec<Condition>,
    pub keda_conditions: Vec<Condition>,
    #[serde(rename = "cycles")]
    pub rescales: Vec<Rescale>,
    pub observations: Vec<String>,
    pub contradiction: Option<Contradiction>,
    pub findings: Vec<Entry>,
    pub decision: Decision,
}

pub fn diagnose<'a>(
    cx: &'a Context<'a>,
    bundle: &'a Bundle,
    autoscaler: Typed<'a, Autoscaler>,
    findings: Vec<Entry>,
) -> Diagnosis {
    let state = AutoscalerState::read(cx, bundle, autoscaler);
    let calculation = Calculation::of(&state);
    let contradiction = contradiction::find(&state, &calculation);
    let symptoms = Symptoms::gather(&state, &findings);
    let decision = decision::decide(&state, &calculation, &symptoms, contradiction.as_ref());

    let mut observations = bundle.gaps.clone();
    let forbidden = bundle.forbidden();
    if !forbidden.is_empty() {
        observations.push(format!("you may not read: {}", forbidden.iter().join(", ")));
    }
    observations.extend(state.gaps.lines());
    observations.extend(symptoms.failed_events.clone());
    for metric in &calculation.metrics {
        observations.extend(metric.disagreement_with_status());
    }
    observations.extend(symptoms.observations());
    let earlier = state.rescales.len() - state.present_rescales().len();
    if earlier > 0 {
        observations.push(format!(
            "the advice leaves out {} from before the last change to the spec",
            count(earlier, "scale event")
        ));
    }

    Diagnosis {
        version: 1,
        autoscaler: format!("{} {}", autoscaler.id().kind, autoscaler.id().path()),
        target: state.hpa.target.to_string(),
        current_replicas: state.current_replicas,
        expected_replicas: calculation.expected,
        metrics: calculation.metrics,
        pods: calculation.pods,
        steps: calculation.steps,
        conditions: state.status.conditions,
        keda_conditions: state.keda_conditions,
        rescales: state.rescales,
        observations,
        contradiction,
        findings,
        decision,
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value as Json, json};

    use super::*;
    use crate::index::View;
    use crate::model::kinds;
    use crate::repository::source::Source;
    use crate::rules::RuleSet;
    use crate::rules::context::Environment;

    const DEPLOYMENT: &str = "
apiVersion: apps/v1
kind: Deployment
metadata: {name: api}
spec:
  replicas: 2
  selector: {matchLabels: {app: api}}
  template:
    metadata: {labels: {app: api}}
    spec: {containers: [{name: app, resources: {requests: {cpu: 1}}}]}";

    /// Its target is 1 CPU a pod.
    const HPA: &str = "
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {name: api}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: api}
  maxReplicas: 10
  metrics: [{type: Resource, resource: {name: cpu, target: {type: AverageValue, averageValue: 1}}}]";

    const POD_METRICS: &str = "
kind: PodMetrics
metadata: {name: api-0}
timestamp: 2026-03-02T10:00:00Z
containers: [{name: app, usage: {cpu: 3}}]";

    fn report(documents: &[&str]) -> Json {
        let text = [&[DEPLOYMENT], documents].concat().join("\n---\n");
        let bundle = Bundle {
            documents: Source::of("export.yaml", text).documents().unwrap(),
            ..Bundle::default()
        };
        let index = bundle.index().unwrap();
        let view = View::of(&index);
        let cx = Context {
            view: &view,
            environment: &Environment::offline(jiff::Timestamp::now()),
            settings: &RuleSet::built_in().default_settings(),
        };
        let hpa = view.object(&kinds::HPA.id("default", "api")).unwrap();
        json!(diagnose(&cx, &bundle, Typed::of(hpa).unwrap(), Vec::new()))
    }

    #[test]
    fn a_hand_made_pod_with_only_a_status_is_counted() {
        let pod = "
kind: Pod
metadata: {name: api-0, labels: {app: api, shard: 1}, creationTimestamp: null}
status: {phase: Running, startTime: 2026-03-02T08:00:00Z, conditions: [{type: Ready, status: True}]}";
        let report = report(&[HPA, pod, POD_METRICS]);
        assert_eq!(report["expectedReplicas"], 3);
        assert_eq!(report["observations"], json!([]));
    }

    #[test]
    fn a_status_may_give_a_quantity_as_a_number() {
        let status = "status: {desiredReplicas: 2.0, currentMetrics: [{resource: {name: cpu, current: {averageValue: 2.5}}}]}";
        let report = report(&[&format!("{HPA}\n{status}")]);
        let summary = report["contradiction"]["summary"].to_string();
        assert!(summary.contains("reports 2500m"), "{report:#}");
    }

    #[test]
    fn a_status_with_no_desired_replicas_contradicts_nothing() {
        let status =
            "status: {currentMetrics: [{resource: {name: cpu, current: {averageValue: 3}}}]}";
        let report = report(&[&format!("{HPA}\n{status}")]);
        assert_eq!(report["contradiction"], Json::Null);
    }

    #[test]
    fn the_status_of_autoscaling_v1_is_read() {
        let hpa = "
apiVersion: autoscaling/v1
kind: HorizontalPodAutoscaler
metadata: {name: api}
spec: {scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: api}, maxReplicas: 10}
status: {desiredReplicas: 2, currentCPUUtilizationPercentage: 160}";
        let report = report(&[hpa]);
        let summary = report["contradiction"]["summary"].to_string();
        assert!(summary.contains("reports 160%"), "{report:#}");
    }

    #[test]
    fn events_of_the_events_api_are_read() {
        let event = "
apiVersion: events.k8s.io/v1
kind: Event
regarding: {kind: HorizontalPodAutoscaler, name: api}
reason: SuccessfulRescale
note: 'New size: 2; reason: All metrics below target'
eventTime: 2026-03-02T09:00:00.000000Z
deprecatedCount: 3";
        let rescale = json!({"at": "2026-03-02T09:00:00.000000Z", "replicas": 2, "reason": "All metrics below target", "count": 3});
        assert_eq!(report(&[HPA, event])["cycles"], json!([rescale]));
    }

    #[test]
    fn what_cannot_be_read_is_named() {
        let pod = "kind: Pod\nmetadata: {name: api-0, labels: {app: api}}";
        let event = "kind: Event\nmetadata: {name: api.1}\nreason: SuccessfulRescale";
        let ours = format!("{event}\ninvolvedObject: {{kind: HorizontalPodAutoscaler, name: api}}");
        let cases = [
            (
                format!("{pod}\nstatus: {{startTime: today}}"),
                "status.startTime of Pod api-0",
            ),
            (format!("{pod}\nstatus: Running"), "status of Pod api-0"),
            (
                format!("{pod}\nstatus: {{conditions: [7]}}"),
                "status.conditions[0] of Pod api-0",
            ),
            (
                format!("{pod}\nspec: {{containers: app}}"),
                "spec.containers of Pod api-0",
            ),
            (
                "kind: Pod\nmetadata: {name: api-0, labels: [app]}".into(),
                "metadata.labels of Pod api-0",
            ),
            (
                format!("{event}\ninvolvedObject: api"),
                "involvedObject of Event api.1",
            ),
            (format!("{ours}\nmessage: resized"), "Event api.1"),
            (
                format!("{ours}\nmessage: 'New size: 2; reason: x'"),
                "Event api.1",
            ),
        ];
        for (document, named) in cases {
            let report = report(&[HPA, &document]);
            let gap = report["observations"][0].as_str().unwrap_or_default();
            assert!(
                gap.starts_with(&format!("{named} could not be read: ")),
                "{document}: {gap}"
            );
        }
    }
}
