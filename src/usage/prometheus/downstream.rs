//! The PromQL queries that give a server's limit and use, and the pools of its clients.

use itertools::Itertools;

use super::client::{Range, matcher};
use super::history::{Answer, History, PodsOf, Series, highest};
use crate::model::Seconds;
use crate::model::measure::{Measure, Preset};
use crate::text::Text;

/// Each library's metric for a pool's maximum, with the label that names the pool.
/// That label may hold a connection string, so no query returns it.
const POOLS: [(&str, &str); 6] = [
    ("hikaricp_connections_max", "pool"),
    ("hikaricp_max_connections", "pool"),
    ("db_client_connection_max", "db_client_connection_pool_name"),
    ("db_client_connections_max", "pool_name"),
    ("go_sql_max_open_connections", "db_name"),
    ("activerecord_connection_pool_size", "config"),
];
/// The instants at which pools are looked for. A job that runs now and then may be missed.
const POOL_INSTANTS: Seconds = 168;
/// The labels that tell two servers apart. Any others may be those of a second Prometheus.
const SERVER_LABELS: [&str; 3] = ["instance", "pod", "server"];

#[derive(Debug, thiserror::Error)]
pub enum MeasureError {
    #[error("Prometheus has no series for {0}")]
    NoSeries(String),
    #[error("{query} finds {count} servers; narrow it to one")]
    Several { query: String, count: usize },
    #[error("{query} failed: {error:#}")]
    Failed { query: String, error: anyhow::Error },
    #[error("{0:#}")]
    Labels(anyhow::Error),
}

pub struct ServerHistory {
    /// As it is now.
    pub limit: f64,
    /// The part of that which only administrators may use.
    pub reserve: f64,
    pub used: Series,
}

struct Queries {
    limit: String,
    reserve: Option<String>,
    used: String,
}

/// `labels` are matchers. Each selector names one metric, since Azure takes no other.
fn queries_of(preset: Preset, labels: &[String]) -> Queries {
    let of = |metric: &str| format!("{metric}{{{}}}", labels.join(","));
    let setting = |name: &str| {
        of("cnpg_pg_settings_setting").replacen('{', &format!("{{name=\"{name}\","), 1)
    };
    let (limit, reserve, used) = match preset {
        Preset::Postgres => (
            of("pg_settings_max_connections"),
            Some(of("pg_settings_superuser_reserved_connections")),
            format!(
                "sum without (datid, datname) ({})",
                of("pg_stat_database_numbackends")
            ),
        ),
        Preset::CloudNativePg => (
            setting("max_connections"),
            Some(setting("superuser_reserved_connections")),
            format!(
                "sum without (datname, usename, application_name, state) ({})",
                of("cnpg_backends_total")
            ),
        ),
        Preset::PgBouncer => (
            of("pgbouncer_config_max_client_connections"),
            None,
            of("pgbouncer_used_clients"),
        ),
        Preset::MySql => (
            of("mysql_global_variables_max_connections"),
            None,
            of("mysql_global_status_threads_connected"),
        ),
        Preset::Redis => (
            format!(
                "{} or {}",
                of("redis_max_clients"),
                of("redis_config_maxclients")
            ),
            None,
            of("redis_connected_clients"),
        ),
    };
    Queries {
        limit,
        reserve,
        used,
    }
}

impl History<'_> {
    pub async fn server(&self, measure: &Measure) -> Result<ServerHistory, MeasureError> {
        let (queries, is_a_preset) = match measure {
            Measure::Queries { limit, used } => (
                Queries {
                    limit: limit.to_string(),
                    reserve: None,
                    used: used.to_string(),
                },
                false,
            ),
            Measure::Preset { preset, labels } => {
                let own = labels.iter().map(|(name, value)| matcher(name, value));
                let mut matchers: Vec<_> = own.try_collect().map_err(MeasureError::Labels)?;
                matchers.extend_from_slice(&self.prometheus.matchers);
                (queries_of(*preset, &matchers), true)
            }
        };
        let latest = |series: Series| series.last_key_value().map_or(0.0, |(_, value)| *value);
        let limit = latest(self.of_one_server(&queries.limit, is_a_preset).await?);
        let reserve = match &queries.reserve {
            None => 0.0,
            Some(query) => match self.of_one_server(query, is_a_preset).await {
                Err(MeasureError::NoSeries(_)) => 0.0,
                series => latest(series?),
            },
        };
        let used = self.of_one_server(&queries.used, is_a_preset).await?;
        Ok(ServerHistory {
            limit,
            reserve,
            used,
        })
    }

    /// A server may have had other labels earlier, as after a failover, but only one may be there now.
    async fn of_one_server(&self, query: &str, is_a_preset: bool) -> Result<Series, MeasureError> {
        let failed = |error| MeasureError::Failed {
            query: query.into(),
            error,
        };
        let answer = self.query(query, 0).await.map_err(failed)?;
        let series = highest(answer.values());
        let (last, _) = series
            .last_key_value()
            .ok_or_else(|| MeasureError::NoSeries(query.into()))?;
        let present = answer.iter().filter(|(_, own)| own.contains_key(last));
        let is_telling =
            |(name, _): &(&Text, &Text)| !is_a_preset || SERVER_LABELS.contains(&name.as_str());
        match present
            .map(|(labels, _)| Vec::from_iter(labels.iter().filter(is_telling)))
            .unique()
            .count()
        {
            1 => Ok(series),
            count => Err(MeasureError::Several {
                query: query.into(),
                count,
            }),
        }
    }

    /// The most that one pod's pools may open together, when its pods were last seen. A library that exports 0 has no limit.
    pub async fn pool(&self, pods: &PodsOf<'_>) -> anyhow::Result<Option<f64>> {
        let Range { start, end, step } = self.range;
        let step = ((end - start) / POOL_INSTANTS).max(step);
        // The last instant is asked for alone, since a range may be moved onto multiples of its step.
        let ranges = vec![
            Range {
                start: start / step * step,
                end: end / step * step,
                step,
            },
            Range {
                start: end,
                end,
                step: 1,
            },
        ];
        let mut matchers = vec![matcher("namespace", &pods.ids[0].namespace)?];
        matchers.extend_from_slice(&self.prometheus.matchers);
        let mut latest = Series::new();
        for (metric, label) in POOLS {
            let query = format!(
                "sum by (pod) (max by (pod, {label}) ({metric}{{{}}})) > 0",
                matchers.join(",")
            );
            let answer: &Answer = &*self.query_over(&query, ranges.clone(), 0).await?;
            // Two libraries may report one pool.
            latest = highest(pods.series_in(answer).into_iter().chain([&latest]));
        }
        Ok(latest.last_key_value().map(|(_, size)| *size))
    }
}
