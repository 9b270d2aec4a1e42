//! The functions of Go, Sprig and Argo CD that ApplicationSets use most. A template that calls another is named as not rendered.

use std::cmp::Ordering;
use std::sync::LazyLock;

use itertools::Itertools;
use regex::Regex;
use serde_json::Value as Json;

pub const TOO_MUCH: &str = "it takes too much time or memory";
/// For the functions whose result can be many times their arguments.
const LONGEST_RESULT: usize = 1 << 20;

static VERB: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"%[^a-zA-Z%]*.?").expect("the pattern is valid"));

pub fn call(name: &str, arguments: &[Json]) -> Result<Json, String> {
    Ok(match (name, arguments) {
        ("and" | "or", [.., last]) => last.clone(),
        ("not" | "empty", [value]) => is_empty(value).into(),
        ("eq", [first, others @ ..]) if !others.is_empty() => others.contains(first).into(),
        ("ne", [first, second]) => (first != second).into(),
        ("lt", [first, second]) => compare(first, second)?.is_lt().into(),
        ("le", [first, second]) => compare(first, second)?.is_le().into(),
        ("gt", [first, second]) => compare(first, second)?.is_gt().into(),
        ("ge", [first, second]) => compare(first, second)?.is_ge().into(),
        ("len", [Json::String(text)]) => text.len().into(),
        ("len", [Json::Array(items)]) => items.len().into(),
        ("len", [Json::Object(map)]) => map.len().into(),
        ("index", [value, keys @ ..]) => keys.iter().try_fold(value, index)?.clone(),
        ("slice", [Json::Array(items), bounds @ ..]) => slice(items, bounds)
            .ok_or("a slice is out of range")?
            .into(),
        ("print", _) => print(arguments).into(),
        ("printf", [Json::String(format), values @ ..]) => printf(format, values)?.into(),
        ("toJson", [value]) => sorted(value).to_string().into(),
        ("toYaml", [value]) => serde_saphyr::to_string(&sorted(value))
            .map_err(|error| error.to_string())?
            .trim_end_matches('\n')
            .into(),
        ("first", [Json::Array(items)]) => items.first().cloned().into(),
        ("last", [Json::Array(items)]) => items.last().cloned().into(),
        ("list", _) => arguments.into(),
        ("join", [Json::String(by), Json::Array(items)]) => {
            within_bounds(items.len(), by.len())?;
            items.iter().map(printed).join(by).into()
        }
        ("default", [_, given]) if !is_empty(given) => given.clone(),
        ("default", [default] | [default, _]) => default.clone(),
        ("ternary", [yes, no, condition]) => if is_empty(condition) { no } else { yes }.clone(),
        ("hasKey", [Json::Object(map), Json::String(key)]) => map.contains_key(key).into(),
        ("dig", [keys @ .., default, map]) => {
            let found = keys
                .iter()
                .try_fold(map, |parent, key| parent.get(key.as_str()?));
            found.unwrap_or(default).clone()
        }
        ("quote", [Json::Null]) => "".into(),
        _ => {
            let texts: Vec<_> = arguments.iter().map(printed).collect();
            of_texts(name, &texts.iter().map(String::as_str).collect_vec())?
        }
    })
}

fn of_texts(name: &str, arguments: &[&str]) -> Result<Json, String> {
    Ok(match (name, arguments) {
        ("normalize", [text]) => normalize(text).into(),
        ("lower", [text]) => text.to_lowercase().into(),
        ("upper", [text]) => text.to_uppercase().into(),
        ("trim", [text]) => text.trim().into(),
        ("toString", [text]) => (*text).into(),
        ("quote", [text]) => Json::from(*text).to_string().into(),
        ("trimPrefix", [prefix, text]) => text.strip_prefix(prefix).unwrap_or(text).into(),
        ("trimSuffix", [suffix, text]) => text.strip_suffix(suffix).unwrap_or(text).into(),
        ("replace", [from, to, text]) => replace(text, from, to)?.into(),
        ("contains", [part, text]) => text.contains(part).into(),
        ("hasPrefix", [prefix, text]) => text.starts_with(prefix).into(),
        ("hasSuffix", [suffix, text]) => text.ends_with(suffix).into(),
        ("base", [path]) => path.rsplit('/').next().into(),
        ("dir", [path]) => path
            .rsplit_once('/')
            .map_or(".", |(folder, _)| folder)
            .into(),
        ("splitList", [by, text]) => text.split(by).collect(),
        ("trunc", [length, text]) => truncated(text, length.parse().unwrap_or(0)).into(),
        ("indent", [width, text]) => indented(text, width)?.into(),
        ("nindent", [width, text]) => format!("\n{}", indented(text, width)?).into(),
        _ => {
            return Err(format!(
                "the function {name} is not supported, or is given the wrong arguments"
            ));
        }
    })
}

pub fn is_empty(value: &Json) -> bool {
    match value {
        Json::Null => true,
        Json::Bool(value) => !value,
        Json::Number(number) => number.as_f64() == Some(0.0),
        Json::String(text) => text.is_empty(),
        Json::Array(items) => items.is_empty(),
        Json::Object(map) => map.is_empty(),
    }
}

/// As Go prints it.
pub fn printed(value: &Json) -> String {
    match value {
        Json::Null => "<no value>".into(),
        Json::String(text) => text.clone(),
        Json::Array(items) => format!("[{}]", items.iter().map(printed).join(" ")),
        Json::Object(map) => {
            let entries = map.iter().sorted_by_key(|(key, _)| *key);
            format!(
                "map[{}]",
                entries
                    .map(|(key, item)| format!("{key}:{}", printed(item)))
                    .join(" ")
            )
        }
        scalar => scalar.to_string(),
    }
}

/// As Argo CD makes a name valid for Kubernetes.
pub fn normalize(name: &str) -> String {
    let valid = |c: char| {
        if c.is_ascii_alphanumeric() || c == '.' {
            c.to_ascii_lowercase()
        } else {
            '-'
        }
    };
    let name: String = name.chars().map(valid).take(253).collect();
    name.trim_matches(['-', '.']).into()
}

fn sorted(value: &Json) -> Json {
    let mut value = value.clone();
    value.sort_all_objects();
    value
}

fn compare(first: &Json, second: &Json) -> Result<Ordering, &'static str> {
    let order = match (first, second) {
        (Json::String(first), Json::String(second)) => Some(first.cmp(second)),
        (Json::Number(first), Json::Number(second)) => first.as_f64().partial_cmp(&second.as_f64()),
        _ => None,
    };
    order.ok_or("only two numbers or two strings can be compared")
}

fn position(value: &Json) -> Option<usize> {
    value.as_u64()?.try_into().ok()
}

fn index<'a>(value: &'a Json, key: &Json) -> Result<&'a Json, &'static str> {
    match (value, key) {
        (Json::Object(_), Json::String(key)) => Ok(&value[key]),
        (Json::Array(items), _) => position(key)
            .and_then(|at| items.get(at))
            .ok_or("an index is out of range"),
        _ => Err("index needs a list or a map"),
    }
}

fn slice<'a>(items: &'a [Json], bounds: &[Json]) -> Option<&'a [Json]> {
    match bounds {
        [from] => items.get(position(from)?..),
        [from, to] => items.get(position(from)?..position(to)?),
        _ => None,
    }
}

/// A space goes between two values of which neither is a string.
fn print(values: &[Json]) -> String {
    let mut text = String::new();
    for (at, value) in values.iter().enumerate() {
        if at > 0 && !value.is_string() && !values[at - 1].is_string() {
            text.push(' ');
        }
        text += &printed(value);
    }
    text
}

fn printf(format: &str, values: &[Json]) -> Result<String, String> {
    let mut values = values.iter();
    let mut between = VERB.split(format);
    let mut text = between.next().unwrap_or_default().to_owned();
    for (verb, after) in VERB.find_iter(format).zip(between) {
        let verb = verb.as_str();
        let value = if verb == "%%" { None } else { values.next() };
        text += &match (verb, value) {
            ("%%", _) => "%".into(),
            ("%v", Some(value))
            | ("%s", Some(value @ Json::String(_)))
            | ("%d", Some(value @ Json::Number(_))) => printed(value),
            ("%q", Some(value @ Json::String(_))) => value.to_string(),
            _ => {
                return Err(format!(
                    "printf's {verb} is not supported, or lacks a value of its type"
                ));
            }
        };
        text += after;
    }
    Ok(text)
}

fn within_bounds(times: usize, bytes: usize) -> Result<(), &'static str> {
    if times.saturating_mul(bytes) > LONGEST_RESULT {
        Err(TOO_MUCH)
    } else {
        Ok(())
    }
}

fn replace(text: &str, from: &str, to: &str) -> Result<String, &'static str> {
    within_bounds(text.matches(from).count(), to.len())?;
    Ok(text.replace(from, to))
}

/// A negative length keeps the end.
fn truncated(text: &str, length: isize) -> String {
    let skipped = if length < 0 {
        text.chars().count().saturating_sub(length.unsigned_abs())
    } else {
        0
    };
    text.chars()
        .skip(skipped)
        .take(length.unsigned_abs())
        .collect()
}

fn indented(text: &str, width: &str) -> Result<String, &'static str> {
    let spaces = " ".repeat(width.parse::<u8>().unwrap_or(0).into());
    let rest = replace(text, "\n", &format!("\n{spaces}"))?;
    Ok(spaces + &rest)
}
