//! Recognises a workload's database connection pool by the names of its variables. This is a guess, so it never denies.

use super::scale_target::ScaleTarget;
use super::variables::{Found, InContainer};
use super::view::View;
use crate::model::amount::{Amount, Variable, is_in_a_variable_name};
use crate::model::setting::{Setting, names_a_database, words_of};
use crate::text::Text;

/// How the name of a pool's size ends, after a word for a database.
const ENDINGS: [&str; 14] = [
    "_POOL",
    "_POOL_SIZE",
    "_POOLSIZE",
    "_POOL_MAX",
    "_POOL_MAX_SIZE",
    "_MAXIMUMPOOLSIZE",
    "_MAXPOOLSIZE",
    "_JDBC_MAX_SIZE",
    "_MAX_OPEN_CONN",
    "_MAX_OPEN_CONNS",
    "_MAX_OPEN_CONNECTIONS",
    "_MAX_CONNS",
    "_CONNECTION_LIMIT",
    "_PG_CONNECTIONS",
];
/// Libraries whose names say that the pool is a database's.
const LIBRARIES: [&str; 4] = ["HIKARI", "SQLALCHEMY", "DATASOURCES", "DATASTORE"];
/// With one of these, it is a floor or the size of something else.
const OTHER_WORDS: [&str; 8] = [
    "MIN", "MINIMUM", "IDLE", "INITIAL", "THREAD", "BUFFER", "HTTP", "WORKER",
];

const RAILS_THREADS: &str = "RAILS_MAX_THREADS";
const RAILS_PROCESSES: &str = "WEB_CONCURRENCY";

pub struct Pool<'a> {
    /// The connections of one pod.
    pub size: i64,
    /// The variable that sets it, with its field.
    pub name: Text,
    pub found: Found<'a>,
    pub within: InContainer<'a>,
    /// The claim that follows the pool. It is the size itself where that is part of a connection string.
    pub claim: Amount,
}

fn is_a_pool_size(name: &str) -> bool {
    let words = words_of(name);
    let has = |wanted: &[&str]| words.iter().any(|word| wanted.contains(&word.as_str()));
    let joined = format!("_{}", words.join("_"));
    (names_a_database(name) || has(&LIBRARIES))
        && !has(&OTHER_WORDS)
        && ENDINGS.iter().any(|ending| joined.ends_with(ending))
}

impl<'a> View<'a> {
    /// `None` unless exactly one is recognised. A pod that is the server has none, and a PgBouncer in it replaces the pool.
    pub fn only_pool(&self, target: &ScaleTarget<'a>) -> Option<Pool<'a>> {
        let (_, pod) = target.template()?;
        if pod.server.is_some() || pod.has_pooler {
            return None;
        }
        let containers = target.containers().into_iter().enumerate();
        let mut pools: Vec<_> = containers
            .flat_map(|(position, within)| self.pools_in(within, position == 0))
            .collect();
        if pools.len() == 1 { pools.pop() } else { None }
    }

    fn pools_in(&self, within: InContainer<'a>, is_first: bool) -> Vec<Pool<'a>> {
        let variables = self.visible_variables(within);
        let number = |wanted: &dyn Fn(&str) -> bool| {
            variables
                .iter()
                .find_map(|(name, found)| match found.setting {
                    Setting::Number(number) if wanted(name) => Some((name, *found, *number)),
                    _ => None,
                })
        };
        let follow = |name: &Text, value: i64| {
            if !name.chars().all(is_in_a_variable_name) {
                return Amount::Number(value);
            }
            let container = Some(within.container.name.clone()).filter(|_| !is_first);
            Amount::Variable(Variable {
                name: name.clone(),
                container,
            })
        };

        let mut pools = Vec::new();
        for (name, found) in &variables {
            let (mut size, mut claim) = match found.setting {
                Setting::Number(size @ 1..) if is_a_pool_size(name) => (*size, follow(name, *size)),
                Setting::Connection(connection) => match connection.pool {
                    Some(size @ 1..) => (size, Amount::Number(size)),
                    _ => continue,
                },
                _ => continue,
            };
            let is_its_overflow = |other: &str| {
                other.ends_with("OVERFLOW") && words_of(other).first() == words_of(name).first()
            };
            if let Some((overflow, _, more)) = number(&is_its_overflow) {
                size = size.saturating_add(more);
                claim = Amount::Sum(vec![claim, follow(overflow, more)]);
            }
            pools.push(Pool {
                size,
                name: name.clone(),
                found: *found,
                within,
                claim,
            });
        }
        // Rails falls back on its threads only where nothing else sets the pool. Each of its processes has a pool.
        if pools.is_empty()
            && let Some((name, found, threads @ 1..)) = number(&|name| name == RAILS_THREADS)
        {
            let (mut size, mut claim) = (threads, follow(name, threads));
            if let Some((processes, _, count @ 1..)) = number(&|name| name == RAILS_PROCESSES) {
                size = size.saturating_mul(count);
                claim = Amount::Product(vec![claim, follow(processes, count)]);
            }
            pools.push(Pool {
                size,
                name: name.clone(),
                found,
                within,
                claim,
            });
        }
        pools
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_pool_size_is_told_from_names_that_look_like_one() {
        let pools = "DB_POOL DATABASE_POOL_SIZE APP_PG_POOL_MAX MONGO_MAX_POOL_SIZE SQLALCHEMY_POOL_SIZE DB_CONNECTION_LIMIT \
            SPRING_DATASOURCE_HIKARI_MAXIMUMPOOLSIZE spring.datasource.hikari.maximum-pool-size QUARKUS_DATASOURCE_JDBC_MAX_SIZE \
            DATASOURCES_DEFAULT_MAXIMUM_POOL_SIZE KC_DB_POOL_MAX_SIZE AIRFLOW__DATABASE__SQL_ALCHEMY_POOL_SIZE GF_DATABASE_MAX_OPEN_CONN \
            DB_POSTGRESDB_POOL_SIZE HASURA_GRAPHQL_PG_CONNECTIONS PGRST_DB_POOL OPENFGA_DATASTORE_MAX_OPEN_CONNS SQL_MAX_CONNS";
        let others = "DB_POOL_MIN DB_MIN_POOL_SIZE DB_MAX_IDLE_CONNS DB_POOL_TIMEOUT DB_POOL_RECYCLE REDIS_POOL_SIZE REDIS_DB_POOL_SIZE \
            HTTPX_MAX_CONNECTIONS DB_THREAD_POOL_SIZE MYSQL_INNODB_BUFFER_POOL_SIZE POSTGRESQL_MAX_CONNECTIONS DB_SQLITE_POOL_SIZE \
            WARMPOOL_MAX POOL_SIZE MAX_THREADS MAX_CLIENT_CONN";
        for name in pools.split_whitespace() {
            assert!(super::is_a_pool_size(name), "{name}");
        }
        for name in others.split_whitespace() {
            assert!(!super::is_a_pool_size(name), "{name}");
        }
    }
}
