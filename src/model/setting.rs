//! What is kept of the value of an environment variable: a number, or the hosts in it. Never a password or any other text.

use std::sync::LazyLock;

use regex::Regex;

use crate::document::placeholders;
use crate::redact;
use crate::text::Text;

/// A longer value is a file's content.
const LONGEST_VALUE: usize = 2048;
const MOST_HOSTS: usize = 8;

const DATABASE_SCHEMES: [&str; 8] = [
    "postgres",
    "pgsql",
    "mysql",
    "maria",
    "mongodb",
    "jdbc",
    "sqlserver",
    "cockroach",
];
const DATABASE_WORDS: [&str; 12] = [
    "DB",
    "DATABASE",
    "DATASOURCE",
    "PG",
    "PGHOST",
    "POSTGRES",
    "POSTGRESQL",
    "MYSQL",
    "MARIADB",
    "MONGO",
    "MONGODB",
    "SQL",
];
const OTHER_STORES: [&str; 5] = ["REDIS", "VALKEY", "SQLITE", "CACHE", "MEMCACHED"];
/// Under a name that does not end in one of the words below, only a URL with one of these or a database's is taken for an address.
const OTHER_SCHEMES: [&str; 12] = [
    "http", "grpc", "ws", "tcp", "redis", "valkey", "amqp", "kafka", "nats", "mqtt", "ldap", "smtp",
];
const HOST_WORDS: [&str; 8] = [
    "HOST", "HOSTS", "HOSTNAME", "PGHOST", "SERVER", "ADDR", "ADDRESS", "ENDPOINT",
];
const URL_WORDS: [&str; 3] = ["URL", "URI", "DSN"];
const SECRET_WORDS: [&str; 6] = ["PASS", "PWD", "SECRET", "TOKEN", "KEY", "CREDENTIAL"];

static HOST: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"^([A-Za-z0-9][\w.-]*)(:\d+)?$").expect("the pattern is valid"));
/// In lower case, and with a domain or a port.
static PLAIN_HOST: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"^[a-z0-9][a-z0-9.-]*(?:\.[a-z]+\.?|:\d{1,5})$").expect("the pattern is valid")
});
/// As libpq, the drivers for .NET and Go's MySQL driver write it.
static HOST_KEY: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?i)(?:(?:^|[; ])(?:host|server) *= *(?:tcp:)?|@tcp\()([a-z0-9][\w.-]*)")
        .expect("the pattern is valid")
});
/// SQL Server's other key for the host. SQLite has it too, for a file, but with no catalog or user.
static DATA_SOURCE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?i)(?:^|;) *data ?source *= *(?:tcp:)?([a-z0-9][\w.-]*)")
        .expect("the pattern is valid")
});
static OF_A_SERVER: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?i)(?:^|;) *(?:initial catalog|database|user id|uid) *=")
        .expect("the pattern is valid")
});
/// Digits, or a reference to another variable.
static PART_OF_A_NUMBER: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"([0-9]+)|\$\(([\w.-]+)\)").expect("the pattern is valid"));
static POOL_OPTION: LazyLock<Regex> = LazyLock::new(|| {
    let keys = r"(?:^|[?&; ])(?:connection_limit|pool_max_conns|max_conns|maxPoolSize|Max(?:imum)? ?Pool ?Size)|hikari\.maximum-?pool-?size";
    Regex::new(&format!(r"(?i)(?:{keys}) *= *(\d{{1,9}})\b")).expect("the pattern is valid")
});

#[derive(Clone, Debug, PartialEq)]
pub enum Setting {
    /// A whole number that is not negative.
    Number(i64),
    /// Digits and references such as `$(SIZE)`, which the kubelet may expand to a number.
    Expanded(Box<Text>),
    /// One of those two, which the webhook has dropped because no rule reads it. It may be a password.
    NotKept,
    Connection(Box<Connection>),
    /// It is filled in from elsewhere.
    Unknown,
    Text,
}

/// What an address or a connection string tells.
#[derive(Clone, Debug, PartialEq)]
pub struct Connection {
    /// In lower case, without their ports.
    pub hosts: Vec<Text>,
    /// Whether its scheme is that of a database. `None` if it has none, so that only the variable's name can tell.
    pub has_database_scheme: Option<bool>,
    /// The size of the pool, where the value sets that too.
    pub pool: Option<i64>,
}

/// `SPRING_DATASOURCE_URL` and `spring.datasource.url` have the same words.
pub fn words_of(name: &str) -> Vec<String> {
    name.split(['_', '.', '-'])
        .filter(|word| !word.is_empty())
        .map(str::to_uppercase)
        .collect()
}

pub fn names_a_database(name: &str) -> bool {
    has_a_word_of(name, &DATABASE_WORDS) && !names_another_store(name)
}

pub fn names_another_store(name: &str) -> bool {
    has_a_word_of(name, &OTHER_STORES)
}

pub fn has_a_word_of(name: &str, wanted: &[&str]) -> bool {
    let mut words = name.split(['_', '.', '-']);
    words.any(|word| wanted.iter().any(|each| each.eq_ignore_ascii_case(word)))
}

impl Setting {
    /// The value of an entry of `env`. The kubelet expands references only there.
    pub fn of_variable(name: &str, value: &str) -> Setting {
        if may_expand_to_a_number(name, value) {
            Setting::Expanded(Box::new(value.into()))
        } else {
            Setting::of(name, value)
        }
    }

    /// `name` is that of the variable, or the key in a ConfigMap.
    pub fn of(name: &str, value: &str) -> Setting {
        let value = value.trim();
        if value.len() > LONGEST_VALUE || value.contains('\n') {
            return Setting::Text;
        }
        if !value.is_empty() && value.bytes().all(|byte| byte.is_ascii_digit()) {
            return if is_secret(name) {
                Setting::Text
            } else {
                Setting::Number(value.parse().unwrap_or(i64::MAX))
            };
        }
        // Most values are a plain word, which none of the patterns can match.
        if !value.contains(['=', ':', '@', '$', '{', '<', '_']) && !names_an_address(name) {
            return Setting::Text;
        }
        let pool = POOL_OPTION
            .captures(value)
            .and_then(|found| found[1].parse().ok());
        let (hosts, has_database_scheme) = hosts_in(name, value);
        if !hosts.is_empty() || pool.is_some() {
            Setting::Connection(Box::new(Connection {
                hosts,
                has_database_scheme,
                pool,
            }))
        } else if placeholders::is_in(value) {
            Setting::Unknown
        } else {
            Setting::Text
        }
    }

    /// Whether it holds digits of the value itself.
    pub fn has_digits(&self) -> bool {
        matches!(self, Setting::Number(_) | Setting::Expanded(_))
    }
}

/// Whether the value of the variable `name` has references to others, and besides those only digits.
fn may_expand_to_a_number(name: &str, value: &str) -> bool {
    value.contains("$(")
        && value.len() <= LONGEST_VALUE
        && !is_secret(name)
        && PART_OF_A_NUMBER.replace_all(value, "").trim().is_empty()
}

/// The names of the variables that such a value refers to.
pub fn references(value: &str) -> impl Iterator<Item = &str> {
    let parts = PART_OF_A_NUMBER.captures_iter(value);
    parts.filter_map(|part| Some(part.get(2)?.as_str()))
}

/// Expands such a value, as the kubelet does. A result too large for 64 bits counts as the largest such number.
pub fn expand<E>(value: &str, mut number_of: impl FnMut(&str) -> Result<i64, E>) -> Result<i64, E> {
    let mut digits = String::new();
    for part in PART_OF_A_NUMBER.captures_iter(value) {
        match part.get(2) {
            Some(name) => digits += &number_of(name.as_str())?.to_string(),
            None => digits += &part[0],
        }
    }
    Ok(digits.parse().unwrap_or(i64::MAX))
}

fn ends_in(name: &str, words: &[&str]) -> bool {
    let last = name.rsplit(['_', '.', '-']).find(|word| !word.is_empty());
    last.is_some_and(|last| words.iter().any(|word| word.eq_ignore_ascii_case(last)))
}

fn names_an_address(name: &str) -> bool {
    ends_in(name, &HOST_WORDS) || ends_in(name, &URL_WORDS)
}

/// `MAX_KEYS` or `KEYCLOAK_POOL` is none: only the last word counts.
fn is_secret(name: &str) -> bool {
    let last = name
        .rsplit(['_', '.', '-'])
        .next()
        .unwrap_or_default()
        .to_uppercase();
    last.contains("PASSWORD") || SECRET_WORDS.contains(&last.as_str())
}

/// The hosts in a value that is known to be an address, a list of them or a connection string.
pub fn hosts_in_address(value: &str) -> Vec<Text> {
    hosts_in("ADDRESS", value).0
}

fn hosts_in(name: &str, value: &str) -> (Vec<Text>, Option<bool>) {
    // A password can itself look like an address.
    let value = &*redact::without_passwords(value);
    let (list, has_database_scheme) = if let Some((scheme, rest)) = value.split_once("://") {
        let scheme = scheme.to_lowercase();
        let is_known =
            |scheme: &str, known: &[&str]| known.iter().any(|known| scheme.starts_with(known));
        // The URL may be the value of an option, as in `JAVA_OPTS`.
        let own = scheme
            .rsplit(['=', ' ', '"', '\''])
            .next()
            .unwrap_or_default();
        let is_a_url = names_an_address(name)
            || is_known(own, &DATABASE_SCHEMES)
            || is_known(own, &OTHER_SCHEMES);
        let list = if is_a_url { authority(rest) } else { "" };
        (list, Some(is_known(&scheme, &DATABASE_SCHEMES)))
    } else if let Some(found) = host_among_keys(value) {
        (found, Some(true))
    } else if is_a_list_of_hosts(name, value) {
        (value, None)
    } else {
        ("", None)
    };
    let hosts = list
        .split(',')
        .filter_map(|host| HOST.captures(host.trim()));
    let hosts = hosts.map(|host| host[1].trim_end_matches('.').to_lowercase().into());
    (hosts.take(MOST_HOSTS).collect(), has_database_scheme)
}

fn host_among_keys(value: &str) -> Option<&str> {
    let of_sql_server = || {
        DATA_SOURCE
            .captures(value)
            .filter(|_| OF_A_SERVER.is_match(value))
    };
    Some(
        HOST_KEY
            .captures(value)
            .or_else(of_sql_server)?
            .get(1)?
            .as_str(),
    )
}

/// The hosts and ports in what follows a URL's scheme. Empty where they cannot be told from a path or a password.
fn authority(rest: &str) -> &str {
    // A password may hold any character, so the hosts follow the last @ there is. Only then does a / or ? end them.
    let (user, place) = rest.rsplit_once('@').unwrap_or(("", rest));
    let first = user.split('@').next().unwrap_or_default();
    let is_in_a_path = first.contains('/') && !first.contains(':');
    if first.contains('=') || is_in_a_path {
        return "";
    }
    place
        .split(['/', '?', ';', '#', ' '])
        .next()
        .unwrap_or_default()
}

/// For a value with no scheme. People also keep a bare token under a name such as `WEBHOOK_URL` or `SENTRY_DSN`.
fn is_a_list_of_hosts(name: &str, value: &str) -> bool {
    if value.contains('@') {
        return false;
    }
    if ends_in(name, &HOST_WORDS) {
        return true;
    }
    let is_of_a_database = names_a_database(name) && !ends_in(name, &["DSN"]);
    ends_in(name, &URL_WORDS)
        && (is_of_a_database
            || value
                .split(',')
                .all(|host| PLAIN_HOST.is_match(host.trim())))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_hosts_and_numbers_are_kept() {
        let cases = [
            ("DB_POOL", " 20\n", "20"),
            ("DB_POOL", "-1", "text"),
            (
                "ConnectionStrings__Main",
                "Server=tcp:sql.example,1433;Max Pool Size=30",
                "sql.example pool 30",
            ),
            (
                "ConnectionStrings__Main",
                "Maximum Pool Size = 8; Host = orders; Password=x",
                "orders pool 8",
            ),
            (
                "ConnectionStrings__Main",
                r"Data Source=sql\ONE;Initial Catalog=shop;Password=x",
                "sql",
            ),
            (
                "ConnectionStrings__Main",
                "Data Source=shop.db;Cache=Shared",
                "text",
            ),
            ("DB_POOL", "$(THREADS)0", "$(THREADS)0"),
            ("DB_POOL", "${THREADS}", "unknown"),
            ("SIGNING", "hun://ter2", "text"),
            ("SENTRY_DSN", "hunter2", "text"),
            ("HOOK_URL", "Hun.ter2", "text"),
            ("HOOK_URL", "https://hooks.example/@hunter2", "text"),
            ("PAYMENTS_URL", "api.pay.example", "api.pay.example"),
            ("KAFKA_URL", "a:9092, b:9092", "a b"),
            ("DB_URL", "orders", "orders"),
            ("BROKER", "amqps://app:hunter2@queue/", "queue"),
            ("SEARCH_URL", "bolt://graph", "graph"),
            ("DB_PASSWORD", "123456", "text"),
            ("DB_PASSWORD", "hunter2.example", "text"),
            ("DB_HOST", "Orders-RW.db:5432", "orders-rw.db"),
            (
                "URL",
                "postgres://app:hun/ter@2@orders:5432/shop?connection_limit=9",
                "orders pool 9",
            ),
            (
                "URL",
                "jdbc:postgresql://orders/shop?user=app&password=a@hunter2",
                "orders",
            ),
            (
                "URL",
                "mongodb://a:1,b:2/shop?maxPoolSize=50",
                "a b pool 50",
            ),
            ("URL", "postgres://app@$(HOST)/shop", "unknown"),
            (
                "MAIN",
                "Host=orders;Password=hunter2;Maximum Pool Size=30",
                "orders pool 30",
            ),
            ("MAIN", "Host=orders;Password=a://hunter2", "orders"),
            ("DB_ADDR", "app:1,hunter2,a@orders", "text"),
            ("DSN", "app:hunter2@tcp(orders:3306)/shop", "orders"),
            (
                "JAVA_OPTS",
                "-Xmx1g -Dspring.datasource.hikari.maximum-pool-size=40",
                " pool 40",
            ),
        ];
        for (name, value, expected) in cases {
            let kept = match Setting::of_variable(name, value) {
                Setting::Number(number) => number.to_string(),
                Setting::Connection(connection) => {
                    let pool = connection.pool.map(|pool| format!(" pool {pool}"));
                    connection.hosts.join(" ") + &pool.unwrap_or_default()
                }
                Setting::Expanded(written) => written.to_string(),
                Setting::Unknown | Setting::NotKept => "unknown".into(),
                Setting::Text => "text".into(),
            };
            assert_eq!(kept, expected, "{value}");
        }
    }
}
