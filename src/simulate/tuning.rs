//! A change to the settings that decide how a workload scales, tried on copies of its objects.

use std::sync::Arc;

use crate::index::Index;
use crate::model::autoscaler::{
    Autoscaler, AutoscalerKind, Behavior, LONGEST_WINDOW, Source, Target,
};
use crate::model::object::{Object, Spec, Typed};
use crate::model::pod::{Container, Resources, Role};
use crate::model::quantity::{Milli, Quantity};
use crate::model::{Replicas, Seconds};
use crate::rules::context::ResolvedTarget;
use crate::text::{self, Text};

/// `None` leaves a setting as it is.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Tuning {
    pub min: Option<Replicas>,
    pub max: Option<Replicas>,
    /// That of the main metric.
    pub target: Option<Target>,
    /// The container's request and limit for the main metric's resource, or for CPU.
    pub request: Option<Milli>,
    pub limit: Option<Milli>,
    pub behavior: Option<Behavior>,
}

/// The objects that a tuning changes.
#[derive(Clone)]
pub struct Tunable<'a> {
    pub autoscaler: Typed<'a, Autoscaler>,
    /// The position of the main metric among the autoscaler's.
    pub main_metric: usize,
    /// `cpu` or `memory`.
    pub resource: Text,
    /// The container whose request is tuned, and the object that holds it. `None` if no container sets that itself.
    pub container: Option<(&'a Arc<Object>, &'a Container)>,
}

/// One `--set`.
#[derive(Clone, Debug)]
pub enum Setting {
    MinReplicas(Replicas),
    MaxReplicas(Replicas),
    /// A percentage for a Utilization target, and otherwise a quantity.
    Target(Milli),
    Window(Seconds),
    Request(Milli),
}

impl std::str::FromStr for Setting {
    type Err = String;

    fn from_str(written: &str) -> Result<Setting, String> {
        let (key, value) = written.split_once('=').ok_or("write it as KEY=VALUE")?;
        let count = || {
            value
                .parse::<Replicas>()
                .ok()
                .filter(|count| *count > 0)
                .ok_or(format!("{key} must be a whole number above 0"))
        };
        let amount = |text: &str| {
            let amount = text
                .parse()
                .map(Quantity::milli)
                .ok()
                .filter(|amount| amount.0 > 0);
            amount.ok_or(format!(
                "{key} must be an amount above 0, such as 70 or 500m"
            ))
        };
        match key {
            "minReplicas" => count().map(Setting::MinReplicas),
            "maxReplicas" => count().map(Setting::MaxReplicas),
            "target" => amount(value.trim_end_matches('%')).map(Setting::Target),
            "request" => amount(value).map(Setting::Request),
            "window" => {
                let seconds = value.parse().ok().or_else(|| text::parse_duration(value));
                let seconds = seconds.filter(|seconds| (0..=LONGEST_WINDOW).contains(seconds));
                seconds
                    .map(Setting::Window)
                    .ok_or("window must be at most an hour, such as 600 or 10m".into())
            }
            _ => Err(text::suggest(
                key,
                &["minReplicas", "maxReplicas", "target", "window", "request"],
            )),
        }
    }
}

impl Tuning {
    /// This one, with `earlier` in its gaps.
    pub fn over(self, earlier: &Tuning) -> Tuning {
        Tuning {
            min: self.min.or(earlier.min),
            max: self.max.or(earlier.max),
            target: self.target.or(earlier.target),
            request: self.request.or(earlier.request),
            limit: self.limit.or(earlier.limit),
            behavior: self.behavior.or(earlier.behavior.clone()),
        }
    }
}

impl<'a> Tunable<'a> {
    pub fn of(
        autoscaler: Typed<'a, Autoscaler>,
        resolved: &ResolvedTarget<'a>,
        main_metric: usize,
    ) -> Tunable<'a> {
        let (resource, named) = match &autoscaler.spec().metrics[main_metric].source {
            Source::Resource { name, container } => (name.clone(), container.as_deref()),
            _ => ("cpu".into(), None),
        };
        let container = resolved.pods.as_ref().ok().and_then(|pods| {
            let own = pods
                .containers_read(named)
                .filter(|own| named.is_some() || own.role == Role::Main);
            let largest =
                own.min_by_key(|own| std::cmp::Reverse(own.resources.own_request(&resource)))?;
            let is_its_own = largest
                .resources
                .own_request(&resource)
                .is_some_and(|request| request.0 > 0);
            (is_its_own && !pods.effective_pod.has_pod_level_requests())
                .then_some((pods.workload, largest))
        });
        Tunable {
            autoscaler,
            main_metric,
            resource,
            container,
        }
    }

    pub fn target(&self) -> Target {
        self.autoscaler.metrics[self.main_metric].target
    }

    pub fn request(&self) -> Option<Milli> {
        self.container?.1.resources.own_request(&self.resource)
    }

    pub fn limit(&self) -> Option<Milli> {
        self.container?
            .1
            .resources
            .limits
            .get(&self.resource)
            .filter(|limit| limit.0 > 0)
    }

    pub fn behavior(&self) -> Behavior {
        self.autoscaler
            .behavior
            .as_deref()
            .cloned()
            .unwrap_or_default()
    }

    pub fn tuning(&self, settings: &[Setting]) -> Result<Tuning, String> {
        let mut tuning = Tuning::default();
        for setting in settings {
            match *setting {
                Setting::MinReplicas(count) => tuning.min = Some(count),
                Setting::MaxReplicas(count) => tuning.max = Some(count),
                Setting::Target(amount) => {
                    tuning.target = Some(match self.target() {
                        Target::Utilization(_) if amount.0 % 1000 != 0 => {
                            return Err("the target is a whole percentage, such as 70".into());
                        }
                        Target::Utilization(_) => Target::Utilization(amount.0 / 1000),
                        Target::Value(_) => Target::Value(amount),
                        Target::AverageValue(_) | Target::Threshold => Target::AverageValue(amount),
                    })
                }
                Setting::Window(seconds) => {
                    tuning
                        .behavior
                        .get_or_insert_with(|| self.behavior())
                        .down
                        .window = Some(seconds)
                }
                Setting::Request(amount) => {
                    self.request().ok_or(format!(
                        "no container has a {} request of its own to change",
                        self.resource
                    ))?;
                    tuning.request = Some(amount);
                    // The API server refuses a request above the limit.
                    tuning.limit = self.limit().filter(|limit| *limit < amount).map(|_| amount);
                }
            }
        }
        let min = tuning.min.unwrap_or(self.autoscaler.min);
        let max = tuning.max.unwrap_or(self.autoscaler.max);
        if min > max {
            return Err(format!(
                "the minimum of {min} would be above the maximum of {max}; set both"
            ));
        }
        Ok(tuning)
    }

    /// The changed objects, as a layer over the others.
    pub fn layer(&self, tuning: &Tuning) -> Index {
        let mut layer = Index::default();
        let mut object = Object::clone(self.autoscaler.object);
        if let Spec::Autoscaler(autoscaler) = &mut object.spec {
            self.change_autoscaler(autoscaler, tuning);
        }
        layer.insert(Arc::new(object));

        if let Some((workload, tuned)) = self.container.filter(|_| tuning.request.is_some()) {
            let mut object = Object::clone(workload);
            if let Spec::Workload(workload) = &mut object.spec
                && let Some(pod) = &mut workload.pod
                && let Some(container) =
                    pod.containers.iter_mut().find(|own| own.name == tuned.name)
            {
                self.change_resources(&mut container.resources, tuning);
            }
            layer.insert(Arc::new(object));
        }
        layer
    }

    fn change_autoscaler(&self, autoscaler: &mut Autoscaler, tuning: &Tuning) {
        autoscaler.min = tuning.min.unwrap_or(autoscaler.min);
        autoscaler.max = tuning.max.unwrap_or(autoscaler.max);
        if let Some(behavior) = &tuning.behavior {
            autoscaler.behavior = Some(Box::new(behavior.clone()));
        }
        let metric = &mut autoscaler.metrics[self.main_metric];
        match (tuning.target, &metric.source, &mut autoscaler.kind) {
            (
                Some(Target::AverageValue(amount)),
                Source::Trigger { index, .. },
                AutoscalerKind::ScaledObject(keda),
            ) => {
                let threshold = Some(amount.0 as f64 / 1000.0);
                match &mut keda.triggers.formula {
                    Some(formula) => formula.target = threshold,
                    None => keda.triggers.list[*index].threshold = threshold,
                }
            }
            (Some(target), ..) => metric.target = target,
            (None, ..) => {}
        }
        if let AutoscalerKind::ScaledObject(keda) = &mut autoscaler.kind
            && tuning.min.is_some()
        {
            keda.triggers.reaches_zero &= keda.idles;
        }
    }

    fn change_resources(&self, resources: &mut Resources, tuning: &Tuning) {
        for (amounts, new) in [
            (&mut resources.requests, tuning.request),
            (&mut resources.limits, tuning.limit),
        ] {
            if let Some(new) = new {
                amounts.0.retain(|(name, _)| *name != self.resource);
                amounts.0.push((self.resource.clone(), new));
            }
        }
    }
}
