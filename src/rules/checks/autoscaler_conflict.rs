//! Two autoscalers own one target.

use crate::model::autoscaler::AutoscalerKind;
use crate::model::declarations::REPLACES;
use crate::rules::finding::Finding;
use crate::rules::prelude::*;

/// Each autoscaler is compared with this many others, which bounds the findings on a target that has hundreds.
const MOST_RIVALS: usize = 8;

pub static RULE: Rule = Rule {
    id: Text::new_static("autoscaler-conflict"),
    severity: Severity::Error,
    summary: "Two autoscalers own one target",
    page: r#"
When two HPAs select the same pods, the controller stops both with `AmbiguousSelector`. A ScaledObject runs an HPA of its own,
so it conflicts in the same way. One autoscaler can hold all the metrics: the largest proposal wins.
Two autoscaled workloads whose selectors overlap conflict too. A paused ScaledObject has no HPA, so it only warns. Worse: it resumes.

The HPA that a ScaledObject generates is no rival. Nor is one that it takes over with
`scaledobject.keda.sh/transfer-hpa-ownership`, or one marked `validations.keda.sh/hpa-ownership: "false"`.
For a rename or a move to or from KEDA, annotate either one with `scaleguard.dev/replaces: KIND/NAME`: admission then only warns.

Bad:
```yaml
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata: {name: api-events}
spec: {scaleTargetRef: {name: api}, triggers: [{type: kafka}]}
```

Good:
```yaml
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata: {name: api-events, annotations: {scaledobject.keda.sh/transfer-hpa-ownership: "true"}}
spec: {scaleTargetRef: {name: api}, triggers: [{type: kafka}], advanced: {horizontalPodAutoscalerConfig: {name: api}}}
```
"#,
    params: &[],
    symptom_of: &[],
    admission: AtAdmission::DenyNewRival,
    checks: &[Check::Autoscaler(check)],
};

fn check<'a>(
    cx: &Context<'a>,
    resolved: &ResolvedTarget<'a>,
    autoscaler: Typed<'a, Autoscaler>,
    reporter: &mut Reporter,
) {
    let target = &resolved.target;
    let is_rival = |rival: &&Typed<Autoscaler>| {
        rival.id() < autoscaler.id()
            && !agree_to_share(&autoscaler, rival)
            && !agree_to_share(rival, &autoscaler)
    };
    for rival in target.autoscalers.iter().filter(is_rival).take(MOST_RIVALS) {
        let help = format!(
            "keep one and give it all the metrics; to move from one to the other, annotate the new one with {REPLACES}: KIND/OLD-NAME"
        );
        report(
            autoscaler,
            *rival,
            format!("both scale {}", target.id),
            help,
            reporter,
        );
    }
    for other in cx.view.overlapping(target) {
        for rival in other.autoscalers.iter().filter(is_rival).take(MOST_RIVALS) {
            let help =
                "give the two workloads a label that differs, and select on it in both".into();
            let finding = report(
                autoscaler,
                *rival,
                format!(
                    "select the same pods, since the selectors of {} and {} overlap",
                    other.id, target.id
                ),
                help,
                reporter,
            );
            finding
                .exemptable_on
                .extend(other.workload.map(|workload| workload.object.clone()));
            finding.add_related([target, &other].into_iter().filter_map(|target| {
                Some(FieldRef::new(
                    target.selector()?.0,
                    field::pointer("spec/selector"),
                    "overlaps",
                ))
            }));
        }
    }
}

fn agree_to_share(hpa: &Autoscaler, other: &Autoscaler) -> bool {
    hpa.kind
        == AutoscalerKind::Hpa {
            shared_with_keda: true,
        }
        && other.keda().is_some()
}

fn report<'s>(
    autoscaler: Typed<Autoscaler>,
    rival: Typed<Autoscaler>,
    clash: String,
    help: String,
    reporter: &'s mut Reporter,
) -> &'s mut Finding {
    let target_at = |autoscaler: Typed<Autoscaler>, label| {
        FieldRef::new(
            autoscaler.object,
            field::pointer("spec/scaleTargetRef/name"),
            label,
        )
    };
    let paused = autoscaler.is_paused() || rival.is_paused();
    let message = format!(
        "{} and {} {clash}, so neither {}",
        rival.id(),
        autoscaler.id(),
        if paused {
            "will work once KEDA resumes"
        } else {
            "works"
        }
    );
    let finding = reporter.report(target_at(autoscaler, "a second owner"), message, help);
    // Resuming a paused ScaledObject makes the fault worse.
    if paused {
        finding.downgrade(Downgrade::Uncertain);
    } else {
        finding.magnitude(1);
    }
    finding.exemptable_on.push(rival.object.clone());
    finding
        .subject(format!("{}/{}", rival.id().kind, rival.id().name))
        .add_related([target_at(rival, "also scales these pods")])
}
