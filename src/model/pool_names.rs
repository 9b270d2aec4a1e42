//! The names of the variables that set the size of a database connection pool.

use super::setting::{has_a_word_of, names_a_database, words_of};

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

pub const OVERFLOW: &str = "OVERFLOW";
pub const RAILS_THREADS: &str = "RAILS_MAX_THREADS";
pub const RAILS_PROCESSES: &str = "WEB_CONCURRENCY";

pub fn is_a_pool_size(name: &str) -> bool {
    (names_a_database(name) || has_a_word_of(name, &LIBRARIES)) && ends_like_a_size(name, &ENDINGS)
}

/// Only `budgets --discover` goes by this.
pub fn is_a_redis_pool_size(name: &str) -> bool {
    has_a_word_of(name, &["REDIS", "VALKEY"])
        && (ends_like_a_size(name, &ENDINGS)
            || ends_like_a_size(name, &["_MAX_CONNECTIONS", "_MAX_ACTIVE"]))
}

fn ends_like_a_size(name: &str, endings: &[&str]) -> bool {
    let joined = format!("_{}", words_of(name).join("_"));
    !has_a_word_of(name, &OTHER_WORDS) && endings.iter().any(|ending| joined.ends_with(ending))
}

/// Whether the size of a recognised pool can depend on a variable of this name.
pub fn is_part_of_a_pool(name: &str) -> bool {
    name.ends_with(OVERFLOW)
        || [RAILS_THREADS, RAILS_PROCESSES].contains(&name)
        || is_a_pool_size(name)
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
