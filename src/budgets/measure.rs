//! Asks Prometheus about each budget that has `spec.measure`.

use std::collections::BTreeMap;

use itertools::Itertools;

use super::measured::{Claimed, compare};
use super::summary::{Consumer, Summary};
use crate::model::Seconds;
use crate::model::id::Id;
use crate::model::measure::{Measure, Measurement, Measurements};
use crate::usage::prometheus::{Extent, History, MeasureError, PodsOf, Prometheus, ServerHistory};

const SHORTEST_STEP: Seconds = 15;
/// A server with fewer points than this is new to Prometheus, and is read again second by second.
const FEW_POINTS: Seconds = 20;

pub async fn all(prometheus: &Prometheus, budgets: &[Summary], window: Seconds) -> Measurements {
    let mut measurements = Measurements::new();
    for budget in budgets {
        let Some(measure) = &budget.measure else {
            continue;
        };
        let is_alone = budgets
            .iter()
            .filter(|other| other.name == budget.name)
            .count()
            == 1;
        let measurement = if is_alone {
            one(prometheus, budget, measure, window).await
        } else {
            Measurement {
                server: Err("several clusters have it; name the manifests of the one that this Prometheus watches".into()),
                pools: BTreeMap::new(),
            }
        };
        measurements.insert(budget.name.clone(), measurement);
    }
    measurements
}

async fn one(
    prometheus: &Prometheus,
    budget: &Summary,
    measure: &Measure,
    window: Seconds,
) -> Measurement {
    let now = jiff::Timestamp::now().as_second();
    let history = |(since, step)| History::of_last(prometheus, since, step, now, Extent::Namespace);
    let mut span = (window, SHORTEST_STEP);
    let mut server = history(span).server(measure).await;
    let is_short = |server: &Result<ServerHistory, MeasureError>| match server {
        Ok(server) => (server.used.len() as Seconds) < FEW_POINTS,
        Err(error) => matches!(error, MeasureError::NoSeries(_)),
    };
    if is_short(&server) {
        let recent = (window.min(FEW_POINTS * history(span).range.step), 1);
        let closer = history(recent).server(measure).await;
        if !matches!(closer, Err(MeasureError::NoSeries(_))) {
            (span, server) = (recent, closer);
        }
    }

    let mut claims = Vec::new();
    let mut pools = BTreeMap::new();
    let mut server = server.map_err(|error| error.to_string());
    for consumers in budget
        .consumers
        .iter()
        .into_group_map_by(|it| &it.id.namespace)
        .into_values()
    {
        let history = history(span);
        for consumer in consumers {
            match of_consumer(&history, consumer, server.is_ok()).await {
                Ok((claimed, pool)) => {
                    claims.extend(claimed);
                    pools.extend(pool.map(|size| (consumer.id.clone(), size as i64)));
                }
                Err(error) => {
                    let why = format!("cannot read the pods of {}: {error:#}", consumer.object);
                    return Measurement {
                        server: server.and(Err(why)),
                        pools,
                    };
                }
            }
        }
    }
    if let Some(unknown) = budget.consumers.iter().find(|it| it.per_replica.is_none()) {
        server = server.and(Err(format!("the claim of {} is not known", unknown.object)));
    }
    Measurement {
        server: server.map(|server| compare(&server, budget.reserved, budget.claimed, &claims)),
        pools,
    }
}

async fn of_consumer(
    history: &History<'_>,
    consumer: &Consumer,
    wants_pods: bool,
) -> anyhow::Result<(Option<Claimed>, Option<f64>)> {
    // Flagger runs the pods of a workload under a copy of it.
    let ids: [Id; 2] = [consumer.id.clone(), consumer.id.primary_copy()];
    let pods = PodsOf {
        ids: &ids,
        neighbours: &ids,
        container: None,
        start_up: 0,
    };
    let mut claimed = None;
    if let Some(per_replica) = consumer.per_replica.filter(|_| wants_pods) {
        let running = history.running(consumer.hpa.as_ref(), &pods).await?;
        anyhow::ensure!(
            consumer.replicas.is_some() || !running.is_empty(),
            "neither Prometheus nor its manifest says how many ran"
        );
        claimed = Some(Claimed {
            per_replica,
            running,
            most_pods: consumer.replicas.unwrap_or(0),
        });
    }
    Ok((claimed, history.pool(&pods).await?))
}
