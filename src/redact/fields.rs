//! The fields of a manifest in which people put passwords.

/// Whatever lies below these keys is free text: the data of a Secret or a ConfigMap, a command line, or a chart's values.
const FREE_TEXT: [&str; 13] = [
    "data",
    "stringData",
    "binaryData",
    "literals",
    "args",
    "command",
    "httpHeaders",
    "values",
    "valuesObject",
    "valuesInline",
    "parameters",
    "substitute",
    "kubectl.kubernetes.io/last-applied-configuration",
];
/// The keys of a trigger and its metadata that hold a name or one of a few words.
const PLAIN_IN_A_TRIGGER: [&str; 11] = [
    "type",
    "name",
    "kind",
    "metricType",
    "value",
    "mode",
    "protocol",
    "containerName",
    "timezone",
    "start",
    "end",
];
/// A longer number may be a password.
const LONGEST_THRESHOLD: usize = 6;
const SECRET_WORDS: [&str; 16] = [
    "password",
    "passwords",
    "passwd",
    "passphrase",
    "pass",
    "pwd",
    "pw",
    "pin",
    "secret",
    "token",
    "key",
    "apikey",
    "auth",
    "authorization",
    "credential",
    "credentials",
];
/// A key that ends in one of these says where a secret is, or how it is used.
const REFERENCE_WORDS: [&str; 5] = ["name", "ref", "path", "file", "modes"];

/// Whether the scalar `value` under these keys may be a password.
pub fn is_private(path: &[&str], value: &str) -> bool {
    let key = path.last().copied().unwrap_or_default();
    let is_below = |parent| path.contains(&parent);
    if value.is_empty() || value == "true" || value == "false" {
        return false;
    }
    if names_a_secret(key) || FREE_TEXT.into_iter().any(is_below) {
        return true;
    }
    if is_below("triggers") {
        let is_a_threshold = value.len() <= LONGEST_THRESHOLD && value.parse::<f64>().is_ok();
        return !is_a_threshold && !PLAIN_IN_A_TRIGGER.contains(&key);
    }
    // A chart's values have names of their own for these, such as `extraEnv` and `secrets`.
    let holds_variables = |parent: &&str| {
        let words = words_of(parent);
        words.iter().any(|it| it == "env" || it == "secrets")
    };
    let parents = &path[..path.len().saturating_sub(1)];
    (key == "env" || parents.iter().any(holds_variables)) && key != "name" && !is_below("valueFrom")
}

/// Such as `password`, `authToken`, `passwordFromEnv` or `API_KEY`, but not `secretName` or a selector's `key`.
pub fn names_a_secret(name: &str) -> bool {
    let words = words_of(name);
    let is_secret =
        |word: &String| SECRET_WORDS.contains(&word.as_str()) || word.ends_with("password");
    let is_a_reference = |word: &String| REFERENCE_WORDS.contains(&word.as_str());
    !["key", "topologyKey"].contains(&name)
        && words.iter().any(is_secret)
        && !words.last().is_some_and(is_a_reference)
}

/// In lower case.
fn words_of(name: &str) -> Vec<String> {
    let mut spaced = String::new();
    let mut follows_lower_case = false;
    for c in name.chars() {
        if c.is_uppercase() && follows_lower_case {
            spaced.push(' ');
        }
        follows_lower_case = c.is_lowercase();
        spaced.push(if c.is_alphabetic() { c } else { ' ' });
    }
    spaced.split_whitespace().map(str::to_lowercase).collect()
}
