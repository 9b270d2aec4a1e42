//! Two autoscalers own one target.

use crate::index::ScaleTarget;
use crate::model::autoscaler::AutoscalerKind;
use crate::model::declarations::REPLACES;
use crate::rules::finding::Finding;
use crate::rules::prelude::*;
use crate::rules::support::autoscaler_fields::target_ref_at;

/// Each autoscaler is compared with this many others, which bounds the findings on a target that has hundreds.
const MOST_RIVALS: usize = 8;

pub static RULE: Rule = Rule {
    id: Text::new_static("autoscaler-conflict"),
    severity: Severity::Error,
    summary: "Two autoscalers own one target",
    page: r#"
When two HPAs select the same pods, the HPA controller stops both with `AmbiguousSelector`. That
happens if they name the same workload, or two workloads whose selectors overlap. KEDA runs an HPA
for each ScaledObject, so a ScaledObject conflicts in the same way. To scale on several metrics,
put them all in one autoscaler: it follows whichever asks for the most replicas.

These HPAs do not conflict with a ScaledObject:

- The one that KEDA generates for it.
- One that it takes over with `scaledobject.keda.sh/transfer-hpa-ownership`.
- One marked `validations.keda.sh/hpa-ownership: "false"`.

To rename an autoscaler, or to move to or from KEDA, annotate either of the two with
`scaleguard.dev/replaces: KIND/NAME`, naming the other. The webhook then warns and does not deny.

A paused ScaledObject has no HPA, so a conflict with one is only a warning. An existing finding
counts as worse when the ScaledObject resumes.

An HTTPScaledObject is an owner too, unless it has `skip-scaledobject-creation`. A conflict that only
it causes is a warning.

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
spec:
  scaleTargetRef: {name: api}
  triggers: [{type: kafka}]
  advanced: {horizontalPodAutoscalerConfig: {name: api}}
```
"#,
    admission: AtAdmission::DenyNewRival,
    about: About::RivalAutoscaler,
    checks: &[
        Check::Autoscaler(check_same_target),
        Check::Autoscaler(check_overlapping_targets),
        Check::ScaleTarget(check_http_scalers),
    ],
    ..DEFAULTS
};

fn check_same_target(
    cx: &Context,
    resolved: &ResolvedTarget,
    autoscaler: Typed<Autoscaler>,
    reporter: &mut Reporter,
) {
    // Two HPAs are still compared.
    if cx
        .environment
        .forbidden_kinds
        .contains(&&kinds::SCALED_OBJECT)
    {
        reporter.forbidden(&kinds::SCALED_OBJECT);
    }
    let target = &resolved.target;
    for rival in rivals(autoscaler, target) {
        let conflict = format!("both scale {}", target.id);
        let help = format!(
            "keep one and give it all the metrics; to move from one to the other, annotate the new one with {REPLACES}: KIND/OLD-NAME"
        );
        report(autoscaler, rival, &conflict, &help, reporter);
    }
}

/// The add-on generates a ScaledObject, which is then the second owner. Until it has, nothing is broken yet.
fn check_http_scalers(_: &Context, resolved: &ResolvedTarget, reporter: &mut Reporter) {
    let target = &resolved.target;
    for scaler in &target.http_scalers {
        let is_its_own =
            |other: &Typed<Autoscaler>| other.object.meta.owner.as_deref() == Some(scaler.id());
        let has_generated = target.generated.iter().any(is_its_own);
        let autoscalers = target
            .autoscalers
            .iter()
            .map(|autoscaler| autoscaler.object);
        let earlier = target
            .http_scalers
            .iter()
            .filter(|other| other.id() < scaler.id());
        for rival in autoscalers
            .chain(earlier.map(|other| other.object))
            .take(MOST_RIVALS)
        {
            let name_at = |object, label| {
                FieldRef::new(object, field::pointer("spec/scaleTargetRef/name"), label)
            };
            let message = format!(
                "{} and {} both scale {}, so neither works",
                rival.meta.id,
                scaler.id(),
                target.id
            );
            let help = "keep one; to scale on requests too, annotate the HTTPScaledObject with httpscaledobject.keda.sh/skip-scaledobject-creation: \"true\" and give a ScaledObject its trigger";
            let finding = reporter
                .report(name_at(scaler.object, "a second owner"), message, help)
                .subject(format!("{}/{}", rival.meta.id.kind, rival.meta.id.name))
                .add_related([name_at(rival, "also scales these pods")]);
            if !has_generated {
                finding.downgrade(Downgrade::Uncertain);
            }
        }
    }
}

fn check_overlapping_targets(
    cx: &Context,
    resolved: &ResolvedTarget,
    autoscaler: Typed<Autoscaler>,
    reporter: &mut Reporter,
) {
    let target = &resolved.target;
    for other in cx.view.overlapping(target) {
        for rival in rivals(autoscaler, &other) {
            let conflict = format!(
                "select the same pods, since the selectors of {} and {} overlap",
                other.id, target.id
            );
            let help = "give the two workloads a label that differs, and select on it in both";
            let finding = report(autoscaler, rival, &conflict, help, reporter)
                .add_related(selector_at(target))
                .add_related(selector_at(&other));
            if let Some(workload) = other.workload {
                finding.exemptable_on.push(workload.object.clone());
            }
        }
    }
}

/// The autoscalers of `target` that conflict with `autoscaler`. Only those with a lower id count, so that each pair is reported once.
fn rivals<'a>(
    autoscaler: Typed<Autoscaler>,
    target: &ScaleTarget<'a>,
) -> impl Iterator<Item = Typed<'a, Autoscaler>> {
    let is_rival = move |other: &Typed<Autoscaler>| {
        other.id() < autoscaler.id()
            && !shares_with_keda(&autoscaler, other)
            && !shares_with_keda(other, &autoscaler)
    };
    target
        .autoscalers
        .iter()
        .copied()
        .filter(is_rival)
        .take(MOST_RIVALS)
}

/// Whether `other` is a ScaledObject, and `hpa` is marked as allowed beside one.
fn shares_with_keda(hpa: &Autoscaler, other: &Autoscaler) -> bool {
    match hpa.kind {
        AutoscalerKind::Hpa {
            shared_with_keda, ..
        } => shared_with_keda && other.keda().is_some(),
        AutoscalerKind::ScaledObject(_) => false,
    }
}

fn selector_at(target: &ScaleTarget) -> Option<FieldRef> {
    let (workload, _) = target.selector()?;
    let pointer = field::pointer("spec/selector");
    Some(FieldRef::new(workload, pointer, "overlaps"))
}

fn report<'r>(
    autoscaler: Typed<Autoscaler>,
    rival: Typed<Autoscaler>,
    conflict: &str,
    help: &str,
    reporter: &'r mut Reporter,
) -> &'r mut Finding {
    let is_paused = autoscaler.is_paused() || rival.is_paused();
    let effect = if is_paused {
        "neither will work once KEDA resumes"
    } else {
        "neither works"
    };
    let at = target_ref_at(autoscaler, "name", "a second owner");
    let message = format!(
        "{} and {} {conflict}, so {effect}",
        rival.id(),
        autoscaler.id()
    );
    let finding = reporter
        .report(at, message, help)
        .subject(format!("{}/{}", rival.id().kind, rival.id().name))
        .add_related([target_ref_at(rival, "name", "also scales these pods")]);
    finding.exemptable_on.push(rival.object.clone());
    // The magnitude stays 0 while a ScaledObject is paused, so that resuming it counts as worse.
    if is_paused {
        finding.downgrade(Downgrade::Uncertain)
    } else {
        finding.magnitude(1)
    }
}
