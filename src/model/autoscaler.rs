//! One autoscaler type for every HPA version and for KEDA's ScaledObject.

use std::fmt;

use jsonptr::PointerBuf;

use super::edit::Edit;
use super::failure::Failure;
use super::field::{self, FieldPath};
use super::id::Id;
use super::ignored_in_eq::IgnoredInEq;
use super::keda::trigger::Triggers;
use super::quantity::Milli;
use super::spec_error::SpecError;
use super::units::{Replicas, Seconds};
use crate::text::Text;

#[derive(Clone, Debug, PartialEq)]
pub struct Autoscaler {
    pub target: Id,
    pub min: Replicas,
    pub max: Replicas,
    pub min_at: FieldPath,
    pub max_at: FieldPath,
    pub metrics: Vec<Metric>,
    /// The controller takes another path when this is absent than when it is empty.
    pub behavior: Option<Box<Behavior>>,
    /// The scale-down window. `None` for the versions that keep `behavior` in an annotation.
    pub window_at: Option<FieldPath>,
    pub kind: AutoscalerKind,
    pub errors: Vec<SpecError>,
    /// What its status says. The webhook's cache does not keep this up to date.
    pub failure: IgnoredInEq<Option<Box<Failure>>>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum AutoscalerKind {
    Hpa {
        /// `validations.keda.sh/hpa-ownership: "false"`.
        shared_with_keda: bool,
        /// Whether its manifest set a `tolerance` that the API server left out.
        tolerance_was_dropped: bool,
        conversion: IgnoredInEq<Option<Box<Conversion>>>,
    },
    ScaledObject(Box<Keda>),
}

/// How an HPA in an older API version becomes one in `autoscaling/v2`.
#[derive(Clone, Debug)]
pub struct Conversion {
    pub edits: Vec<Edit>,
    /// The scale-down window, after those edits.
    pub window_at: FieldPath,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Keda {
    pub triggers: Triggers,
    /// The name that is given to its HPA. `None` is `keda-hpa-NAME`.
    pub hpa_name: Option<Text>,
    pub polling_interval: Seconds,
    /// How long no trigger must be active before the last pods go.
    pub cooldown: Seconds,
    pub cooldown_at: FieldPath,
    /// How long after its creation a workload that was never active may go to zero.
    pub initial_cooldown: Seconds,
    /// `paused-scale-out`, which also keeps it from waking.
    pub scale_out_paused: bool,
    /// The existing HPA that this ScaledObject takes over.
    pub takes_over: Option<Text>,
    /// KEDA has deleted its HPA and leaves the replicas alone.
    pub paused: bool,
    /// Whether `idleReplicaCount` lets it go below its minimum.
    pub idles: bool,
    /// Whether only the `paused-scale-in` annotation keeps it from scaling down.
    pub scale_in_paused: bool,
    /// The count that KEDA writes while it is paused, whatever the maximum.
    pub paused_replicas: Option<Replicas>,
    /// `restoreToOriginalReplicaCount`: when it is deleted, KEDA writes back the count that the workload had before.
    pub restores_original: bool,
    pub status: KedaStatus,
}

/// What KEDA has recorded in a ScaledObject's status.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct KedaStatus {
    pub hpa_name: Option<Text>,
    pub original_replicas: Option<Replicas>,
}

pub const PAUSED_REPLICAS: &str = "autoscaling.keda.sh/paused-replicas";
pub const RESTORES_ORIGINAL: &str = "spec/advanced/restoreToOriginalReplicaCount";

#[derive(Clone, Debug, PartialEq)]
pub struct Metric {
    pub source: Source,
    pub target: Target,
    /// The target's `type`, where it names another field than the one that is set.
    pub contrary_type: Option<TargetType>,
    /// The field that holds the target's value.
    pub at: PointerBuf,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Source {
    /// CPU or memory, of the whole pod or of one container.
    Resource {
        name: Text,
        container: Option<Text>,
    },
    Pods {
        name: Text,
    },
    Object {
        name: Text,
    },
    External {
        name: Text,
    },
    /// `index` is its position in `spec.triggers`.
    Trigger {
        name: Text,
        index: usize,
    },
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Target {
    /// A percentage of the request.
    Utilization(i64),
    AverageValue(Milli),
    Value(Milli),
    /// A KEDA scaler's threshold, whose field differs from scaler to scaler.
    Threshold,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum TargetType {
    Utilization,
    AverageValue,
    Value,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Behavior {
    pub up: Scaling,
    pub down: Scaling,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Scaling {
    pub window: Option<Seconds>,
    pub select: Select,
    pub policies: Vec<RatePolicy>,
    pub tolerance: Option<f64>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Select {
    Max,
    Min,
    Disabled,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct RatePolicy {
    pub step: Step,
    pub period: Seconds,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Step {
    Pods(i64),
    Percent(i64),
}

/// The longest stabilization window that the API server accepts.
pub const LONGEST_WINDOW: Seconds = 3600;

pub const BEHAVIOR_ANNOTATION: &str = "autoscaling.alpha.kubernetes.io/behavior";

impl Default for Behavior {
    /// What the API server makes of `behavior: {}`.
    fn default() -> Behavior {
        let every_sync = |step| RatePolicy { step, period: 15 };
        let scaling = |window, policies| Scaling {
            window,
            select: Select::Max,
            policies,
            tolerance: None,
        };
        Behavior {
            up: scaling(
                Some(0),
                vec![every_sync(Step::Pods(4)), every_sync(Step::Percent(100))],
            ),
            down: scaling(None, vec![every_sync(Step::Percent(100))]),
        }
    }
}

impl Source {
    /// For a trigger, its type.
    pub fn name(&self) -> &Text {
        match self {
            Source::Resource { name, .. }
            | Source::Pods { name }
            | Source::Object { name }
            | Source::External { name }
            | Source::Trigger { name, .. } => name,
        }
    }
}

impl Target {
    pub fn target_type(self) -> Option<TargetType> {
        match self {
            Target::Utilization(_) => Some(TargetType::Utilization),
            Target::AverageValue(_) => Some(TargetType::AverageValue),
            Target::Value(_) => Some(TargetType::Value),
            Target::Threshold => None,
        }
    }
}

impl Keda {
    /// `name` is the ScaledObject's own.
    pub fn name_of_hpa(&self, name: &str) -> Text {
        match &self.hpa_name {
            Some(given) => given.clone(),
            None => default_name_of_hpa(name),
        }
    }

    /// Whether KEDA gives its HPA the name `hpa`, or may have before a rename.
    pub fn may_name_its_hpa(&self, name: &str, hpa: &Text) -> bool {
        *hpa == default_name_of_hpa(name)
            || [&self.hpa_name, &self.status.hpa_name]
                .into_iter()
                .flatten()
                .any(|given| given == hpa)
    }
}

fn default_name_of_hpa(scaled_object: &str) -> Text {
    format!("keda-hpa-{scaled_object}").into()
}

impl Metric {
    /// The field that names a custom or external metric, or the nearest to it.
    pub fn name_at(&self) -> PointerBuf {
        if let Some(target) = self.at.parent()
            && target.as_str().ends_with("/target")
            && let Some(source) = target.parent()
        {
            return source.concat(&field::pointer("metric/name"));
        }
        self.at.clone()
    }
}

impl Autoscaler {
    pub fn keda(&self) -> Option<&Keda> {
        match &self.kind {
            AutoscalerKind::ScaledObject(keda) => Some(keda),
            AutoscalerKind::Hpa { .. } => None,
        }
    }

    pub fn conversion(&self) -> Option<&Conversion> {
        match &self.kind {
            AutoscalerKind::Hpa { conversion, .. } => conversion.0.as_deref(),
            AutoscalerKind::ScaledObject(_) => None,
        }
    }

    /// The HPA that acts for the autoscaler `id`, which is this one.
    pub fn hpa_id(&self, id: &Id) -> Id {
        let name = self
            .keda()
            .map_or(id.name.clone(), |keda| keda.name_of_hpa(&id.name));
        super::kinds::HPA.id(&id.namespace, &name)
    }

    pub fn is_paused(&self) -> bool {
        self.keda().is_some_and(|keda| keda.paused)
    }

    pub fn scale_down_window(&self) -> Option<Seconds> {
        self.behavior.as_ref()?.down.window
    }

    pub fn never_scales_down(&self) -> bool {
        self.behavior
            .as_ref()
            .is_some_and(|behavior| behavior.down.select == Select::Disabled)
    }

    /// The pointer to a field below `behavior`, such as `scaleDown/policies`.
    pub fn behavior_at(&self, path: &str) -> PointerBuf {
        if self.window_at.is_none() {
            return field::annotation(BEHAVIOR_ANNOTATION);
        }
        let parent = match self.kind {
            AutoscalerKind::Hpa { .. } => "spec",
            AutoscalerKind::ScaledObject(_) => "spec/advanced/horizontalPodAutoscalerConfig",
        };
        field::pointer(&format!("{parent}/behavior/{path}"))
    }

    /// The CPU and memory metrics.
    pub fn resource_metrics(&self) -> impl Iterator<Item = ResourceMetric<'_>> {
        self.metrics
            .iter()
            .filter_map(|metric| match &metric.source {
                Source::Resource { name, container } => Some(ResourceMetric {
                    resource: name,
                    container: container.as_deref(),
                    target: metric.target,
                    at: &metric.at,
                }),
                _ => None,
            })
    }

    /// The metrics that divide by a request for `resource`.
    pub fn utilization_metrics<'a>(
        &'a self,
        resource: &'a str,
    ) -> impl Iterator<Item = ResourceMetric<'a>> {
        self.resource_metrics()
            .filter(move |metric| metric.resource == resource && metric.percent().is_some())
    }
}

#[derive(Clone, Copy, Debug)]
pub struct ResourceMetric<'a> {
    pub resource: &'a str,
    pub container: Option<&'a str>,
    pub target: Target,
    pub at: &'a PointerBuf,
}

impl ResourceMetric<'_> {
    pub fn percent(&self) -> Option<i64> {
        if let Target::Utilization(percent) = self.target {
            Some(percent)
        } else {
            None
        }
    }

    /// What tells this metric from its neighbours, wherever it stands in the list: `cpu`, `memory/app`.
    pub fn subject(&self) -> Text {
        match self.container {
            Some(container) => format!("{}/{container}", self.resource).into(),
            None => self.resource.into(),
        }
    }

    /// `60%` or `300m`.
    pub fn target_text(&self) -> String {
        match self.target {
            Target::Utilization(percent) => format!("{percent}%"),
            Target::AverageValue(value) | Target::Value(value) => value.of(self.resource),
            Target::Threshold => String::new(),
        }
    }
}

/// `CPU`, or `memory of container app`.
impl fmt::Display for ResourceMetric<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(resource_word(self.resource))?;
        if let Some(container) = self.container {
            write!(f, " of container {container}")?;
        }
        Ok(())
    }
}

/// A resource's name as prose has it.
pub fn resource_word(resource: &str) -> &str {
    if resource == "cpu" { "CPU" } else { resource }
}
