//! The table of KEDA's scalers, which is in `scalers.yaml`.

use std::collections::BTreeMap;
use std::sync::{LazyLock, OnceLock};

use regex::Regex;
use serde::Deserialize;

use super::condition::Condition;
use crate::document::yaml;
use crate::text::Text;

/// The release of KEDA that the table describes.
pub const KEDA_VERSION: &str = "2.20";

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Table {
    forms: BTreeMap<Text, Form>,
    only_named: Vec<Text>,
    scalers: BTreeMap<Text, Scaler>,
}

static TABLE: LazyLock<Table> = LazyLock::new(|| {
    let documents = yaml::parse(include_str!("scalers.yaml")).expect("the tests read it");
    serde_json::from_value(documents[0].to_json()).expect("the tests read it")
});

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Scaler {
    /// Keys and conditions that it shares with other scalers.
    also: Vec<Scaler>,
    /// Whether it reads how much work is waiting.
    pub is_queue: bool,
    /// The keys that set the value for each pod. The first that is written counts.
    pub threshold: Vec<Text>,
    pub default_threshold: Option<f64>,
    /// Whether it needs no threshold under a formula, which has a target of its own.
    pub formula_replaces_threshold: bool,
    /// The keys that set the value above which it wakes a workload.
    pub activation: Vec<Text>,
    pub default_activation: f64,
    pub required: Vec<Text>,
    /// The keys that `KEYFromEnv` can set.
    from_env: Vec<Text>,
    /// The keys that a TriggerAuthentication can set, as well as the metadata.
    from_auth: Vec<Text>,
    /// The keys that a TriggerAuthentication can set, and the metadata cannot.
    secret: Vec<Text>,
    /// The keys whose values must have each form.
    forms: BTreeMap<Text, Vec<Text>>,
    one_of: BTreeMap<Text, Vec<Text>>,
    /// The keys that no other field names.
    others: Vec<Text>,
    conditions: Vec<Condition>,
}

/// What a value must look like.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct Form {
    pattern: String,
    #[serde(skip)]
    compiled: OnceLock<Regex>,
    /// What follows "must be".
    pub is: String,
    pub help: String,
    is_certain: Option<bool>,
}

impl Form {
    pub fn fits(&self, value: &str) -> bool {
        let compile =
            || Regex::new(&format!("^(?s:{})$", self.pattern)).expect("the tests read it");
        self.compiled.get_or_init(compile).is_match(value)
    }

    pub fn is_certain(&self) -> bool {
        self.is_certain.unwrap_or(true)
    }
}

impl Scaler {
    fn parts(&self) -> Box<dyn Iterator<Item = &Scaler> + '_> {
        Box::new(std::iter::once(self).chain(self.also.iter().flat_map(Scaler::parts)))
    }

    fn lists(&self, list: fn(&Scaler) -> &Vec<Text>, key: &str) -> bool {
        self.parts().flat_map(list).any(|own| own == key)
    }

    /// Every key that it reads, from wherever. One may come more than once.
    pub fn keys(&self) -> impl Iterator<Item = &str> {
        let keys = self.parts().flat_map(|part| {
            let lists = [
                &part.threshold,
                &part.activation,
                &part.required,
                &part.from_env,
                &part.from_auth,
                &part.secret,
                &part.others,
            ];
            let listed = lists.into_iter().chain(part.forms.values()).flatten();
            listed.chain(part.one_of.keys())
        });
        keys.map(Text::as_str)
    }

    pub fn is_secret(&self, key: &str) -> bool {
        self.lists(|part| &part.secret, key)
    }

    pub fn reads_from_metadata(&self, key: &str) -> bool {
        !self.is_secret(key) && self.keys().any(|own| own == key)
    }

    pub fn reads_from_env(&self, key: &str) -> bool {
        self.lists(|part| &part.from_env, key)
    }

    pub fn reads_from_auth(&self, key: &str) -> bool {
        self.is_secret(key) || self.lists(|part| &part.from_auth, key)
    }

    pub fn form_of(&self, key: &str) -> Option<&'static Form> {
        let mut forms = self.parts().flat_map(|part| &part.forms);
        let (name, _) = forms.find(|(_, keys)| keys.iter().any(|own| own == key))?;
        TABLE.forms.get(name)
    }

    pub fn choices_of(&self, key: &str) -> Option<&Vec<Text>> {
        self.parts().find_map(|part| part.one_of.get(key))
    }

    pub fn conditions(&self) -> impl Iterator<Item = &Condition> {
        self.parts().flat_map(|part| &part.conditions)
    }
}

/// The keys, of any scaler, that hold the addresses which KEDA's operator connects to.
#[rustfmt::skip]
pub const ADDRESS_KEYS: &[&str] = &[
    "address", "addresses", "adminURL", "awsEndpoint", "bootstrapServers", "clusterIPAddress", "connection", "connectionString", "endpoint",
    "endpoints", "host", "hosts", "managementEndpoint", "natsServerMonitoringEndpoint", "nsqLookupdHTTPAddresses", "prometheusAddress",
    "scalerAddress", "server", "serverAddress", "serverURL", "solaceSempBaseURL", "url",
];

pub fn described(name: &str) -> Option<&'static Scaler> {
    TABLE.scalers.get(name)
}

pub fn names() -> impl Iterator<Item = &'static str> {
    let names = TABLE.scalers.keys().chain(&TABLE.only_named);
    names.map(Text::as_str)
}

pub fn is_known(name: &str) -> bool {
    names().any(|known| known == name)
}

/// Such a scaler hands all of its metadata to a program of the user's.
pub fn is_external(name: &str) -> bool {
    name.starts_with("external")
}

/// Whether `key` sets the threshold of any scaler.
pub fn is_a_threshold_key(key: &str) -> bool {
    let mut keys = TABLE.scalers.values().flat_map(|scaler| &scaler.threshold);
    keys.any(|own| own == key)
}

/// These two read the pods' own usage, and become the HPA's Resource metrics.
pub fn is_cpu_or_memory(scaler: &str) -> bool {
    scaler == "cpu" || scaler == "memory"
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::keda::condition::POD_IDENTITY;

    #[test]
    fn the_table_names_only_forms_keys_and_choices_that_it_has() {
        assert!(TABLE.forms.values().all(|form| !form.fits("")));
        for (name, scaler) in &TABLE.scalers {
            for form in scaler.parts().flat_map(|part| part.forms.keys()) {
                assert!(TABLE.forms.contains_key(form), "{name}: {form}");
            }
            let conditions = scaler.conditions();
            for term in conditions.flat_map(|it| it.given.iter().chain(&it.needs_one_of)) {
                let key = term.key.as_str();
                assert!(
                    key == POD_IDENTITY || scaler.keys().any(|own| own == key),
                    "{name}: {key}"
                );
                if let Some(choices) = scaler.choices_of(key) {
                    assert!(
                        term.values.iter().all(|it| choices.contains(it)),
                        "{name}: {key}"
                    );
                }
            }
        }
    }

    #[test]
    fn the_manual_names_the_release() {
        let manual = include_str!("../../../docs/reference/ecosystem.md");
        assert!(manual.contains(&format!("**KEDA {KEDA_VERSION}**")));
    }
}
