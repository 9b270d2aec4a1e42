//! Marked passwords, and objects that have them wherever a finding points.

use fastrand::Rng;
use k8s_openapi::ByteString;
use serde_json::{Value, json};

use super::objects::{CONTAINER, Vary, budget, deployment, hpa, scaled_object};

/// The rules that [`Passwords::objects`] break, beside a password.
pub const RULES: [&str; 4] = [
    "budget-consumer-undeclared",
    "keda-invalid",
    "trigger-unknown",
    "trigger-unreachable",
];

pub struct Passwords {
    rng: Rng,
    /// What must appear nowhere: both halves of each password, and the whole in Base64.
    marks: Vec<String>,
}

impl Passwords {
    pub fn seeded(seed: u64) -> Passwords {
        Passwords {
            rng: Rng::with_seed(seed),
            marks: Vec::new(),
        }
    }

    /// One of any shape, with one of `separators` in its middle.
    fn around(&mut self, separators: &[&str]) -> String {
        let alphabets = ["qxzjkw", "QXZJKW", "qxzQXZ789", "123456789"];
        let alphabet = self.rng.choice(alphabets).unwrap();
        self.of_letters(alphabet.as_bytes(), separators)
    }

    fn of_letters(&mut self, alphabet: &[u8], separators: &[&str]) -> String {
        let halves = [(); 2].map(|()| {
            let letters = (0..9).map(|_| *self.rng.choice(alphabet).unwrap() as char);
            letters.collect::<String>()
        });
        let password = halves.join(self.rng.choice(separators).unwrap());
        let encoded = json!(ByteString(password.clone().into()));
        self.marks.push(encoded.as_str().unwrap().into());
        // Go's YAML parser quotes the first seven characters.
        self.marks.extend(halves.map(|half| half[..7].to_owned()));
        password
    }

    /// One that could be a variable's name.
    pub fn word(&mut self) -> String {
        self.around(&["", "_", "-", "."])
    }

    #[allow(dead_code, reason = "only the journal keeps numbers")]
    pub fn digits(&mut self) -> String {
        self.of_letters(b"123456789", &[""])
    }

    #[allow(dead_code, reason = "only the journal keeps hosts")]
    pub fn like_a_url(&mut self) -> String {
        self.of_letters(b"qxzjkw", &["://"])
    }

    /// One that people put into an address without escaping it.
    pub fn for_an_address(&mut self) -> String {
        self.around(&["", "@", "/", ":", "#", "?", "!", ","])
    }

    pub fn any(&mut self) -> String {
        self.around(&[
            "", " ", "\"", "'", "]", "}", "`", "\\", "=", "@", ": ", " #",
        ])
    }

    #[track_caller]
    pub fn assert_none_in(&self, what: &str, text: &str) {
        assert!(!self.marks.is_empty());
        for mark in &self.marks {
            let line = text.lines().find(|line| line.contains(mark));
            assert!(line.is_none(), "{what} shows {mark}: {}", line.unwrap());
        }
    }

    /// A budget with the namespace's name, and what lives in that namespace.
    pub fn objects(&mut self, namespace: &str) -> Vec<Value> {
        let host = format!("{namespace}-rw.db");
        let mut connection = || match self.rng.u8(..4) {
            0 => format!("postgres://app:{}@{host}:5432/x", self.for_an_address()),
            1 => format!("jdbc:postgresql://{host}/x?password={}", self.word()),
            2 => format!("Host={host};Password={}", self.word()),
            _ => format!("app:{}@tcp({host}:3306)/x", self.word()),
        };
        let (in_env, in_config_map) = (connection(), connection());
        let variables = json!([
            {"name": "SIGNING", "value": self.any()},
            {"name": "DATABASE_URL", "value": in_env},
            {"name": "DB_PASSWD", "value": self.word()},
        ]);
        let metadata = |name| json!({"name": name, "namespace": namespace});
        let broker = format!("amqp://app:{}@localhost:5672/", self.for_an_address());
        let database = format!("host=localhost password={}", self.word());
        let triggers = json!([
            {"type": "rabbitmq", "metadata": {"host": broker, "queueName": "jobs", "mode": "QueueLength", "value": 5}},
            {"type": "postgresql", "metadata": {"connection": database, "query": "select 1", "targetQueryValue": "1"}},
            {"type": "redis", "metadata": {
                "passwordFromEnv": self.word(), "listLenght": "5", "password": self.any(),
                "address": "cache.shop:6379", "listName": "jobs", "passwordsFromEnv": self.any(),
            }},
            {"type": "redis", "connection": self.any(), "metadata": format!("password {}", self.any())},
        ]);
        let imports =
            json!([{"configMapRef": {"name": "settings"}}, {"secretRef": {"name": "keys"}}]);
        let redis = json!([{"type": "redis", "metadata": {"address": "cache.shop:6379", "listName": "a", "passwordFromEnv": self.word()}}]);
        vec![
            budget(namespace, 100).with("/spec/match/hosts", json!([host])),
            json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata("settings"), "data": {"SIGNING": self.any(), "DB_URL": in_config_map}}),
            deployment(namespace, "api")
                .with(
                    &format!("{CONTAINER}/args"),
                    json!(["--signing", self.any()]),
                )
                .with(&format!("{CONTAINER}/env"), variables),
            hpa(namespace, "api").with("/spec/behavior", json!({})),
            json!({"apiVersion": "v1", "kind": "Secret", "metadata": metadata("keys"), "stringData": {"signing": self.any()}}),
            deployment(namespace, "worker"),
            scaled_object(namespace, "worker").with("/spec/triggers", triggers),
            deployment(namespace, "mailer").with(&format!("{CONTAINER}/envFrom"), imports),
            scaled_object(namespace, "mailer").with("/spec/triggers", redis),
        ]
    }
}
