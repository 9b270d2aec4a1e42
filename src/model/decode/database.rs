//! Reads the connection limit of a database server's pod, and of the objects of PostgreSQL's operators.

use std::sync::LazyLock;

use regex::Regex;

use crate::document::Value;
use crate::model::database::{ConnectionLimit, Database, Server, Software};
use crate::model::id::Id;
use crate::model::kinds;
use crate::text::Text;

const POSTGRES_DEFAULT: i64 = 100;
const POSTGRES_RESERVED: i64 = 3;
const MYSQL_DEFAULT: i64 = 151;
const PGBOUNCER_CLIENTS: i64 = 100;
const PGBOUNCER_POOL: i64 = 20;

static LIMIT_ARGUMENT: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"max[_-]connections\s*=\s*["']?([^\s"']+)"#).expect("the pattern is valid")
});
static MAX_CLIENTS: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#"--maxclients[\s"']+([^\s"']+)"#).expect("the pattern is valid"));

/// `postgres` for `registry.example/library/postgres:17`.
pub fn image_name(container: &Value) -> &str {
    let image = container.get("image").as_str().unwrap_or_default();
    let last = image
        .split('@')
        .next()
        .unwrap_or_default()
        .rsplit('/')
        .next();
    last.unwrap_or_default()
        .split(':')
        .next()
        .unwrap_or_default()
}

/// `None` unless a main container runs a known server. With a command of its own, such an image is usually a client.
pub fn server(pod_spec: &Value, template_path: &str) -> Option<Box<Server>> {
    let containers = pod_spec.get("containers").items().iter();
    containers.enumerate().find_map(|(position, container)| {
        let (default, reserved) = match image_name(container) {
            "postgres" | "postgresql" | "postgis" | "pgvector" => {
                (POSTGRES_DEFAULT, POSTGRES_RESERVED)
            }
            "mysql" | "mariadb" => (MYSQL_DEFAULT, 0),
            "redis" | "valkey" | "redis-stack-server" => {
                return redis(
                    container,
                    &format!("{template_path}/spec/containers/{position}"),
                );
            }
            _ => return None,
        };
        if !starts_the_server(container) {
            return None;
        }
        let (connections, field) = match set_limit(container) {
            Some((written, field)) => (written.parse().ok(), field),
            None => (
                Some(default).filter(|_| !may_be_configured(container, pod_spec)),
                "image".into(),
            ),
        };
        let limit = connections.map(|connections| ConnectionLimit {
            connections,
            is_default: field == "image",
            at: format!("{template_path}/spec/containers/{position}/{field}").into(),
            reserved,
        });
        Some(Box::new(Server {
            limit,
            software: Software::Database,
        }))
    })
}

/// `None` unless its flags set `maxclients`. Few applications come near the default of 10,000.
fn redis(container: &Value, path: &str) -> Option<Box<Server>> {
    let variables = container.get("env").items().iter();
    let of_flags = variables.filter(|variable| {
        let name = variable.get("name").to_text();
        name.ends_with("_EXTRA_FLAGS") || name == "REDIS_ARGS"
    });
    let mut words: Vec<_> = of_flags
        .map(|variable| variable.get("value").to_text())
        .collect();
    for list in ["command", "args"] {
        words.extend(container.get(list).items().iter().map(Value::to_text));
    }
    let line = words.join(" ");
    let limit = ConnectionLimit {
        connections: MAX_CLIENTS.captures_iter(&line).last()?[1].parse().ok()?,
        at: path.into(),
        is_default: false,
        reserved: 0,
    };
    Some(Box::new(Server {
        limit: Some(limit),
        software: Software::Redis,
    }))
}

fn starts_the_server(container: &Value) -> bool {
    let mut words = container
        .get("command")
        .items()
        .iter()
        .chain(container.get("args").items());
    let Some(first) = words.next().map(Value::to_text) else {
        return true;
    };
    let program = first.rsplit('/').next().unwrap_or_default();
    first.starts_with('-')
        || ["postgres", "mysqld", "mariadbd", "docker-entrypoint.sh"].contains(&program)
}

/// The value as it is written, and its field in the container. The last argument wins.
fn set_limit(container: &Value) -> Option<(Text, String)> {
    let mut found = None;
    for (position, variable) in container.get("env").items().iter().enumerate() {
        // Only Bitnami's image, which is called postgresql, reads this.
        if variable.get("name").as_str() == Some("POSTGRESQL_MAX_CONNECTIONS")
            && image_name(container) == "postgresql"
        {
            found = Some((
                variable.get("value").to_text(),
                format!("env/{position}/value"),
            ));
        }
    }
    for list in ["command", "args"] {
        for (position, word) in container.get(list).items().iter().enumerate() {
            if let Some(argument) = LIMIT_ARGUMENT.captures(&word.to_text()) {
                found = Some((argument[1].into(), format!("{list}/{position}")));
            }
        }
    }
    found
}

/// Whether anything that is not read here could raise the limit: a mounted file, an init script, a flag or an imported variable.
fn may_be_configured(container: &Value, pod_spec: &Value) -> bool {
    let holds_only_data = |volume: &Value| {
        ["persistentVolumeClaim", "emptyDir"]
            .iter()
            .any(|key| volume.get(key).is_map())
    };
    let is_a_setting = |variable: &Value| {
        ["CONF", "FLAGS", "ARGS", "CONNECTIONS"]
            .iter()
            .any(|word| variable.get("name").to_text().contains(word))
    };
    let reads_imports =
        image_name(container) == "postgresql" && !container.get("envFrom").is_null();
    let is_from_elsewhere = |word: &Value| {
        ["conf", "defaults", "$", "connections", "-N"]
            .iter()
            .any(|part| word.to_text().contains(part))
    };
    let mut words = container
        .get("command")
        .items()
        .iter()
        .chain(container.get("args").items());
    !pod_spec.get("volumes").items().iter().all(holds_only_data)
        || !pod_spec.get("initContainers").items().is_empty()
        || !container.get("lifecycle").is_null()
        || container.get("env").items().iter().any(is_a_setting)
        || reads_imports
        || words.any(is_from_elsewhere)
}

/// `None` for an object of any other kind.
pub fn of_operator(root: &Value, id: &Id) -> Option<Box<Database>> {
    let with = |suffixes: &[&str]| {
        suffixes
            .iter()
            .map(|suffix| format!("{}{suffix}", id.name).into())
            .collect()
    };
    let parameter = "spec/postgresql/parameters/max_connections";
    let (services, secrets, limit) = if kinds::CNPG_CLUSTER.is(id) {
        (
            with(&["-rw"]),
            with(&["-app", "-superuser"]),
            limit_at(root, parameter, Some(POSTGRES_DEFAULT)),
        )
    } else if kinds::ZALANDO_CLUSTER.is(id) {
        // Its default depends on the memory, and its Secrets hold no address.
        (with(&[""]), Vec::new(), limit_at(root, parameter, None))
    } else if kinds::CRUNCHY_CLUSTER.is(id) {
        let patroni = "spec/patroni/dynamicConfiguration/postgresql/parameters/max_connections";
        let default =
            Some(POSTGRES_DEFAULT).filter(|_| root.at(&["spec", "config", "files"]).is_null());
        let limit = limit_at(root, "spec/config/parameters/max_connections", None)
            .or_else(|| limit_at(root, patroni, default));
        (with(&["-primary", "-ha"]), with(&["-pguser-*"]), limit)
    } else if kinds::CNPG_POOLER.is(id) {
        return Some(Box::new(pooler(root, id)));
    } else {
        return None;
    };
    Some(Box::new(Database {
        services,
        secrets,
        limit,
        pools_for: None,
    }))
}

/// Each instance of PgBouncer has the limits to itself.
fn pooler(root: &Value, id: &Id) -> Database {
    let instances = match root.at(&["spec", "instances"]) {
        written if written.is_null() => Some(1),
        written => written.int().ok().flatten(),
    };
    let in_all = |key: &str, default: i64| {
        let mut limit = limit_at(
            root,
            &format!("spec/pgbouncer/parameters/{key}"),
            Some(default),
        )?;
        limit.connections = limit.connections.saturating_mul(instances?);
        limit.reserved = 0;
        Some(limit)
    };
    let takes_writes = matches!(root.at(&["spec", "type"]).as_str(), None | Some("rw"));
    let pool = in_all("default_pool_size", PGBOUNCER_POOL).filter(|_| takes_writes);
    let cluster = root.at(&["spec", "cluster", "name"]).to_text();
    Database {
        services: vec![id.name.clone()],
        secrets: Vec::new(),
        limit: in_all("max_client_conn", PGBOUNCER_CLIENTS),
        pools_for: pool.map(|pool| (format!("{cluster}-rw").into(), pool.connections)),
    }
}

fn limit_at(root: &Value, path: &str, default: Option<i64>) -> Option<ConnectionLimit> {
    let written = path.split('/').fold(root, Value::get).present();
    Some(ConnectionLimit {
        connections: written.map_or(default, |value| value.to_text().parse().ok())?,
        at: path.into(),
        is_default: written.is_none(),
        reserved: POSTGRES_RESERVED,
    })
}
