//! The autoscaler uses a field that this version of Kubernetes has switched off.

use jsonptr::PointerBuf;

use crate::index::IndexKey;
use crate::model::autoscaler::AutoscalerKind;
use crate::model::version::MinorVersion;
use crate::rules::prelude::*;
use crate::rules::support::autoscaler_fields::and_leave_zero;

pub static RULE: Rule = Rule {
    id: Text::new_static("feature-unavailable"),
    severity: Severity::Warning,
    summary: "The autoscaler uses a field that is off by default in this version of Kubernetes",
    page: r#"
Some fields of an HPA sit behind a feature gate:

| Field | Gate | On by default from | Where it is off |
|---|---|---|---|
| A ContainerResource metric, or a trigger's `containerName` | `HPAContainerMetrics` | 1.27 | The HPA is refused |
| `tolerance` in `behavior` | `HPAConfigurableTolerance` | 1.35 | The field is dropped in silence |
| `minReplicas: 0` | `HPAScaleToZero` | 1.37 | The HPA is refused |

The version is that of the live cluster, or else `--kube-version` or the policy's `cluster.version`.
With no version the rule is silent. KEDA reaches zero without any gate. If your cluster has a gate
switched on, turn the rule off.

An HPA that a live cluster has kept with such a field proves that the gate is on. There the rule
instead reports a `tolerance` that was applied and dropped.

The examples are for Kubernetes 1.34.

Bad:
```yaml
kind: HorizontalPodAutoscaler
spec: {behavior: {scaleUp: {tolerance: "0.05"}}}
```

Good:
```yaml
kind: HorizontalPodAutoscaler
spec: {behavior: {scaleUp: {stabilizationWindowSeconds: 0}}}
```
"#,
    symptom_of: &["scale-to-zero-unsupported"],
    checks: &[Check::Autoscaler(check)],
    ..DEFAULTS
};

struct Feature {
    name: &'static str,
    gate: &'static str,
    on_from: MinorVersion,
    where_off: &'static str,
    remedy: &'static str,
}

const CONTAINER_METRICS: Feature = Feature {
    name: "a metric of one container",
    gate: "HPAContainerMetrics",
    on_from: MinorVersion(27),
    where_off: "refuses",
    remedy: "scale on the whole pod",
};
const TOLERANCE: Feature = Feature {
    name: "tolerance",
    gate: "HPAConfigurableTolerance",
    on_from: MinorVersion(35),
    where_off: "drops in silence",
    remedy: "remove tolerance",
};
const SCALE_TO_ZERO: Feature = Feature {
    name: "a minimum of 0",
    gate: "HPAScaleToZero",
    on_from: MinorVersion(37),
    where_off: "refuses",
    remedy: "set minReplicas to 1",
};

fn check(
    cx: &Context,
    resolved: &ResolvedTarget,
    autoscaler: Typed<Autoscaler>,
    reporter: &mut Reporter,
) {
    let Some(version) = cx
        .environment
        .kubernetes_version
        .or(cx.settings.cluster.version)
    else {
        return;
    };
    let mut unavailable = features_of(&autoscaler);
    unavailable
        .retain(|(feature, _)| version < feature.on_from && !is_proven_on(cx, autoscaler, feature));
    if let AutoscalerKind::Hpa {
        tolerance_was_dropped: true,
        ..
    } = autoscaler.kind
        && version < TOLERANCE.on_from
    {
        unavailable.push((&TOLERANCE, field::pointer("spec/behavior")));
    }
    for (feature, pointer) in unavailable {
        let at = FieldRef::new(
            autoscaler.object,
            pointer,
            format!("off before {}", feature.on_from),
        );
        let message = format!(
            "{} has {}, which Kubernetes {version} {} by default",
            autoscaler.id(),
            feature.name,
            feature.where_off
        );
        let leave_zero = if feature.gate == SCALE_TO_ZERO.gate {
            and_leave_zero(&autoscaler, resolved)
        } else {
            ""
        };
        let help = format!(
            "{}{leave_zero}, or upgrade to {}, or switch on the feature gate {}",
            feature.remedy, feature.on_from, feature.gate
        );
        reporter.report(at, message, help).subject(feature.gate);
    }
}

/// Each with the first field that uses it.
fn features_of(autoscaler: &Autoscaler) -> Vec<(&'static Feature, PointerBuf)> {
    let mut features = Vec::new();
    if let Some(metric) = autoscaler
        .resource_metrics()
        .find(|metric| metric.container.is_some())
    {
        features.push((&CONTAINER_METRICS, metric.at.clone()));
    }
    if let Some(behavior) = &autoscaler.behavior {
        if behavior.up.tolerance.is_some() {
            features.push((&TOLERANCE, autoscaler.behavior_at("scaleUp/tolerance")));
        } else if behavior.down.tolerance.is_some() {
            features.push((&TOLERANCE, autoscaler.behavior_at("scaleDown/tolerance")));
        }
    }
    if autoscaler.min == 0 && autoscaler.keda().is_none() {
        features.push((&SCALE_TO_ZERO, autoscaler.min_at.pointer()));
    }
    features
}

/// Whether a live cluster has accepted the feature, in this HPA or in the one that this ScaledObject generates.
fn is_proven_on(cx: &Context, autoscaler: Typed<Autoscaler>, feature: &Feature) -> bool {
    if cx.environment.is_offline() {
        return false;
    }
    if autoscaler.keda().is_none() {
        // The objects of a Helm release have no uid, since the API server has yet to see them.
        return !autoscaler.object.meta.uid.0.is_empty();
    }
    let generated = cx
        .view
        .linked::<Autoscaler>(&IndexKey::GeneratedBy(autoscaler.id().clone()));
    let mut features = generated.iter().flat_map(|hpa| features_of(hpa));
    features.any(|(used, _)| used.gate == feature.gate)
}
