//! Reads the loads to replay: built in, from CSV files, or from Prometheus.

use std::path::Path;

use anyhow::{anyhow, ensure};

use super::args::Args;
use crate::index::View;
use crate::model::Seconds;
use crate::model::autoscaler::{Autoscaler, Source};
use crate::model::id::Id;
use crate::model::object::Typed;
use crate::simulate::built_in::Shape;
use crate::simulate::load::Load;
use crate::simulate::subject::Subject;
use crate::simulate::workload::SimulatedWorkload;
use crate::simulate::{csv, real_load};
use crate::text;
use crate::usage::prometheus::{Extent, History, PodsOf};

const DEFAULT_SINCE: Seconds = 6 * 3600;

pub struct Loads {
    pub all: Vec<Load>,
    pub has_built_in: bool,
    /// What a report must say about the load from Prometheus.
    pub assumptions: Vec<String>,
}

/// The one from Prometheus, then one for each `--load`.
pub async fn read(args: &Args, subject: &Subject<'_>, view: &View<'_>) -> anyhow::Result<Loads> {
    let workload = &subject.workload;
    let mut named: Vec<Load> = Vec::new();
    for name in &args.load {
        // Standard input can be read only once, so a load that is named again is copied.
        let mut earlier = args.load.iter().zip(&named);
        let load = match earlier.find(|(earlier_name, _)| *earlier_name == name) {
            Some((_, load)) => load.clone(),
            None => read_load(name, workload)?,
        };
        named.push(load);
    }
    let mut loads = Loads {
        all: named,
        has_built_in: args.load.iter().any(|name| Shape::named(name).is_some()),
        assumptions: Vec::new(),
    };
    if let Some(prometheus) = args.prometheus.connect()? {
        let autoscaler = subject.tunable.autoscaler;
        let since = args.since.unwrap_or(DEFAULT_SINCE);
        let now = jiff::Timestamp::now().as_second();
        let source = Recorded {
            history: &History::of_last(
                &prometheus,
                since,
                workload.options.sync_period,
                now,
                Extent::OneWorkload,
            ),
            since,
            query: args.query.as_deref(),
            neighbours: &workloads_in(view, &autoscaler.id().namespace),
        };
        let real = source
            .load(autoscaler, workload, view)
            .await?
            .ok_or_else(|| source.lack(workload))?;
        if args.query.is_none() && workload.main_metric().is_cpu() {
            loads.assumptions.push("The demand is the CPU that the pods used, so it lacks what overloaded pods could not serve.".into());
        }
        if real.real_replicas.is_empty() {
            loads.assumptions.push("Prometheus has no replica counts from kube-state-metrics, so the model is not compared with them.".into());
        }
        loads.all.insert(0, real);
    } else if loads.all.is_empty() {
        loads.all = Shape::ALL.map(|shape| shape.load(workload)).into();
        loads.has_built_in = true;
    }
    Ok(loads)
}

pub fn name_of(since: Seconds) -> String {
    format!("the last {}", text::duration(since))
}

pub fn workloads_in(view: &View, namespace: &str) -> Vec<Id> {
    let objects = view.every_object().into_iter();
    let own = objects.filter(|object| object.is_scalable() && object.namespace() == namespace);
    own.map(|object| object.meta.id.clone()).collect()
}

/// What Prometheus has recorded of one namespace.
pub struct Recorded<'a> {
    pub history: &'a History<'a>,
    pub since: Seconds,
    /// The user's own, for the demand on the first metric.
    pub query: Option<&'a str>,
    pub neighbours: &'a [Id],
}

impl Recorded<'_> {
    /// `None` if Prometheus has no demand for the first metric.
    pub async fn load(
        &self,
        autoscaler: Typed<'_, Autoscaler>,
        workload: &SimulatedWorkload,
        view: &View<'_>,
    ) -> anyhow::Result<Option<Load>> {
        let history = self.history;
        let hpa = autoscaler.hpa_id(autoscaler.id());
        let mut ids = vec![autoscaler.target.clone()];
        if view.scale_target(&autoscaler.target).has_canary() {
            ids.push(autoscaler.target.primary_copy());
        }
        let mut neighbours = [self.neighbours, &ids].concat();
        neighbours.sort();
        neighbours.dedup();

        let mut demand = Vec::new();
        for (position, metric) in workload.metrics.iter().enumerate() {
            let series = match (&autoscaler.metrics[metric.position].source, self.query) {
                (_, Some(query)) if position == 0 => history.total(query).await?,
                (Source::Resource { name, container }, _) => {
                    // The model adds start-up CPU itself, which matters only where a pod burns more than it requests.
                    let has_costly_start =
                        metric.is_cpu() && Some(workload.startup_cpu) > metric.request;
                    let pods = PodsOf {
                        ids: &ids,
                        neighbours: &neighbours,
                        container: container.as_deref(),
                        start_up: if has_costly_start {
                            workload.warm_up
                        } else {
                            0
                        },
                    };
                    history.usage(name, &pods).await?
                }
                // KEDA names a trigger's metric after its position, and a formula's `composite-metric`.
                (Source::Trigger { index, .. }, _) => {
                    let prefix = format!("s{index}-");
                    history
                        .demand_in_status(&hpa, |name| {
                            name.starts_with(&prefix) || name == "composite-metric"
                        })
                        .await?
                }
                (source, _) => {
                    history
                        .demand_in_status(&hpa, |name| name == source.name())
                        .await?
                }
            };
            if position == 0 || !series.is_empty() {
                demand.push((metric.name.to_string(), series));
            }
        }
        let replicas = history
            .replicas(&hpa, ids.last().unwrap_or(&autoscaler.target))
            .await?;
        Ok(real_load::of(
            name_of(self.since),
            demand,
            &replicas,
            history.range.step,
        ))
    }

    pub fn lack(&self, workload: &SimulatedWorkload) -> anyhow::Error {
        let target = &workload.autoscaler.target;
        anyhow!(
            "Prometheus has no {} for {} {} in {}; check the namespace and --prometheus-label, or simulate it alone, with the demand in --query",
            workload.main_metric().name,
            target.kind,
            target.path(),
            name_of(self.since)
        )
    }
}

fn read_load(name: &str, workload: &SimulatedWorkload) -> anyhow::Result<Load> {
    if let Some(shape) = Shape::named(name) {
        return Ok(shape.load(workload));
    }
    let path = Path::new(name);
    let is_file = name.contains('.') || name == "-" || path.exists();
    ensure!(
        is_file,
        "{name} is neither a file nor a built-in load; {}",
        text::suggest(name, &Shape::ALL.map(Shape::name))
    );
    let load = csv::read(path)?;
    let metrics: Vec<_> = workload
        .metrics
        .iter()
        .map(|metric| metric.name.as_str())
        .collect();
    ensure!(
        load.columns.len() == 1 || load.column_of(&workload.main_metric().name).is_some(),
        "{name} has {} columns of demand: keep one, or name them after the metrics ({})",
        load.columns.len(),
        metrics.join(", ")
    );
    Ok(load)
}
