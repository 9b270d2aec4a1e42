//! A database or a connection pooler, as far as its manifest shows how many connections it takes.

use crate::text::Text;

#[derive(Clone, Debug, PartialEq)]
pub struct ConnectionLimit {
    pub connections: i64,
    /// The field that sets it, or where that would go. Its keys are separated by `/`.
    pub at: Text,
    /// Whether nothing sets it, and it is the server's or the operator's default.
    pub is_default: bool,
    /// What the server keeps for its superusers.
    pub reserved: i64,
}

/// A pod that runs a database server.
#[derive(Clone, Debug, PartialEq)]
pub struct Server {
    /// `None` if it has configuration that cannot be read.
    pub limit: Option<ConnectionLimit>,
    pub software: Software,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Software {
    /// PostgreSQL, MySQL or MariaDB.
    #[default]
    Database,
    /// Or Valkey.
    Redis,
}

/// What an operator runs for one of its objects.
#[derive(Clone, Debug, PartialEq)]
pub struct Database {
    /// Those that lead to the one instance that takes writes.
    pub services: Vec<Text>,
    /// Patterns for the Secrets that hold the address of such a Service.
    pub secrets: Vec<Text>,
    pub limit: Option<ConnectionLimit>,
    /// For a pooler: the Service of its database, and the most connections that it opens there.
    pub pools_for: Option<(Text, i64)>,
}
