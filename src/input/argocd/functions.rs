//! The functions of Sprig and Argo CD that ApplicationSets use most. A template that calls another is named as not rendered.

use gtmpl::{Func, FuncError, Value};
use serde_json::Value as Json;

type Outcome = Result<Value, FuncError>;

pub const ALL: &[(&str, Func)] = &[
    ("normalize", |args| texts(args, |[text]| normalize(text))),
    ("lower", |args| texts(args, |[text]| text.to_lowercase())),
    ("upper", |args| texts(args, |[text]| text.to_uppercase())),
    ("trim", |args| texts(args, |[text]| text.trim().to_owned())),
    ("toString", |args| texts(args, |[text]| text.to_owned())),
    ("quote", |args| {
        texts(args, |[text]| Json::from(text).to_string())
    }),
    ("trimPrefix", |args| {
        texts(args, |[prefix, text]| {
            text.strip_prefix(prefix).unwrap_or(text).to_owned()
        })
    }),
    ("trimSuffix", |args| {
        texts(args, |[suffix, text]| {
            text.strip_suffix(suffix).unwrap_or(text).to_owned()
        })
    }),
    ("replace", |args| {
        texts(args, |[from, to, text]| text.replace(from, to))
    }),
    ("contains", |args| {
        texts(args, |[part, text]| text.contains(part))
    }),
    ("hasPrefix", |args| {
        texts(args, |[prefix, text]| text.starts_with(prefix))
    }),
    ("hasSuffix", |args| {
        texts(args, |[suffix, text]| text.ends_with(suffix))
    }),
    ("base", |args| {
        texts(args, |[path]| {
            path.rsplit('/').next().unwrap_or(path).to_owned()
        })
    }),
    ("dir", |args| {
        texts(args, |[path]| {
            path.rsplit_once('/')
                .map_or(".", |(folder, _)| folder)
                .to_owned()
        })
    }),
    ("splitList", |args| {
        texts(args, |[by, text]| {
            text.split(by).map(String::from).collect::<Vec<_>>()
        })
    }),
    ("trunc", |args| {
        texts(args, |[length, text]| {
            truncated(text, length.parse().unwrap_or(0))
        })
    }),
    ("indent", |args| {
        texts(args, |[width, text]| indented(text, width))
    }),
    ("nindent", |args| {
        texts(args, |[width, text]| format!("\n{}", indented(text, width)))
    }),
    ("toJson", as_json),
    // JSON is YAML too.
    ("toYaml", as_json),
    ("first", |args| {
        Ok(list(args)?.first().cloned().unwrap_or(Value::Nil))
    }),
    ("last", |args| {
        Ok(list(args)?.last().cloned().unwrap_or(Value::Nil))
    }),
    ("default", default),
    ("ternary", ternary),
    ("hasKey", has_key),
    ("dig", dig),
];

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

pub fn from_json(json: &Json) -> Value {
    match json {
        Json::Null => Value::Nil,
        Json::Bool(value) => Value::Bool(*value),
        Json::Number(number) => number
            .as_i64()
            .map_or_else(|| number.as_f64().unwrap_or_default().into(), Value::from),
        Json::String(text) => Value::String(text.clone()),
        Json::Array(items) => Value::Array(items.iter().map(from_json).collect()),
        Json::Object(entries) => Value::Map(
            entries
                .iter()
                .map(|(key, child)| (key.clone(), from_json(child)))
                .collect(),
        ),
    }
}

fn to_json(value: &Value) -> Json {
    match value {
        Value::Bool(value) => (*value).into(),
        Value::Number(number) => serde_json::from_str(&number.to_string()).unwrap_or_default(),
        Value::String(text) => text.as_str().into(),
        Value::Array(items) => items.iter().map(to_json).collect(),
        Value::Map(entries) | Value::Object(entries) => {
            let mut json: Json = entries
                .iter()
                .map(|(key, child)| (key.clone(), to_json(child)))
                .collect();
            json.sort_all_objects();
            json
        }
        Value::NoValue | Value::Nil | Value::Function(_) => Json::Null,
    }
}

fn wrong_arguments() -> FuncError {
    FuncError::Generic("a function is given the wrong arguments".into())
}

/// Calls a function of `N` strings.
fn texts<const N: usize, T: Into<Value>>(args: &[Value], function: fn([&str; N]) -> T) -> Outcome {
    let texts: Vec<_> = args.iter().map(Value::to_string).collect();
    let texts: Vec<_> = texts.iter().map(String::as_str).collect();
    Ok(function(texts.try_into().map_err(|_| wrong_arguments())?).into())
}

fn list(args: &[Value]) -> Result<&[Value], FuncError> {
    match args {
        [Value::Array(items)] => Ok(items),
        _ => Err(wrong_arguments()),
    }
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

fn indented(text: &str, width: &str) -> String {
    let spaces = " ".repeat(width.parse::<u8>().unwrap_or(0).into());
    format!("{spaces}{}", text.replace('\n', &format!("\n{spaces}")))
}

fn as_json(args: &[Value]) -> Outcome {
    Ok(to_json(args.first().ok_or_else(wrong_arguments)?)
        .to_string()
        .into())
}

fn is_empty(value: &Value) -> bool {
    match to_json(value) {
        Json::Null | Json::Bool(false) => true,
        json => ["\"\"", "0", "[]", "{}"].contains(&json.to_string().as_str()),
    }
}

fn default(args: &[Value]) -> Outcome {
    match args {
        [_, given] if !is_empty(given) => Ok(given.clone()),
        [default] | [default, _] => Ok(default.clone()),
        _ => Err(wrong_arguments()),
    }
}

fn ternary(args: &[Value]) -> Outcome {
    match args {
        [yes, no, condition] => Ok(if is_empty(condition) { no } else { yes }.clone()),
        _ => Err(wrong_arguments()),
    }
}

fn has_key(args: &[Value]) -> Outcome {
    match args {
        [Value::Map(entries), Value::String(key)] => Ok(entries.contains_key(key).into()),
        _ => Err(wrong_arguments()),
    }
}

fn dig(args: &[Value]) -> Outcome {
    let [keys @ .., default, map] = args else {
        return Err(wrong_arguments());
    };
    let found = keys.iter().try_fold(map, |parent, key| match parent {
        Value::Map(entries) => entries.get(&key.to_string()),
        _ => None,
    });
    Ok(found.unwrap_or(default).clone())
}
