//! Reads which values the conditions around a place in a template ask for.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value as Json;

static ACTION: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?s)\{\{-?\s*(if|else if|else|with|range|define|block|end)\b(.*?)-?\}\}")
        .expect("the pattern is valid")
});
static VALUE: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r#"(?:\b(not|eq|ne)[\s(]+(?:"([^"]*)"\s+)?)?\$?\.Values((?:\)*\.\w+)+)\)*(?:\s+("[^"]*"|true|false))?"#;
    Regex::new(pattern).expect("the pattern is valid")
});

/// A value, and what it must be for a condition to hold.
#[derive(Debug, PartialEq)]
pub struct Wanted {
    pub path: Vec<String>,
    pub value: Json,
}

/// One branch of an `if`, `with` or `range`.
#[derive(Default)]
struct Branch<'a> {
    holds: &'a str,
    /// The conditions of the branches before it.
    fail: Vec<&'a str>,
}

/// `before` is the template's text up to the place.
pub fn wanted_by(before: &str) -> Vec<Wanted> {
    let mut open: Vec<Branch> = Vec::new();
    for action in ACTION.captures_iter(before) {
        let (_, [keyword, condition]) = action.extract();
        match (keyword, open.last_mut()) {
            ("end", _) => drop(open.pop()),
            ("else" | "else if", Some(branch)) => {
                branch
                    .fail
                    .push(std::mem::replace(&mut branch.holds, condition));
            }
            ("if" | "with", _) => open.push(Branch {
                holds: condition,
                fail: Vec::new(),
            }),
            _ => open.push(Branch::default()),
        }
    }
    let mut wanted = Vec::new();
    for branch in open {
        for condition in branch.fail {
            wanted.extend(wanted_for(condition, false));
        }
        wanted.extend(wanted_for(branch.holds, true));
    }
    wanted
}

fn wanted_for(condition: &str, outcome: bool) -> Vec<Wanted> {
    let mut wanted = Vec::new();
    for found in VALUE.captures_iter(condition) {
        let operator = found.get(1).map_or("", |operator| operator.as_str());
        let literal = match (found.get(2), found.get(4)) {
            (Some(first), _) => Some(Json::from(first.as_str())),
            (None, Some(last)) => serde_json::from_str(last.as_str()).ok(),
            (None, None) => None,
        };
        let must_hold = outcome != matches!(operator, "not" | "ne");
        let value = match (operator, literal) {
            ("eq" | "ne", Some(Json::Bool(compared))) => Json::Bool(compared == must_hold),
            ("eq" | "ne", Some(compared)) if must_hold => compared,
            ("eq" | "ne", _) => continue,
            _ => Json::Bool(must_hold),
        };
        let path = found[3].replace(')', "");
        wanted.push(Wanted {
            path: path.split('.').skip(1).map(String::from).collect(),
            value,
        });
    }
    wanted
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_the_conditions_that_are_still_open_count() {
        let cases = [
            ("{{- if .Values.hpa.on }}", "hpa.on=true"),
            ("{{ if and $.Values.a (not .Values.b) -}}", "a=true b=false"),
            (
                "{{ if .Values.a }}{{ end }}{{ if (.Values.b).c }}",
                "b.c=true",
            ),
            (
                "{{ if .Values.a }}{{ else if eq .Values.b \"hpa\" }}",
                "a=false b=\"hpa\"",
            ),
            (
                "{{ if eq \"keda\" .Values.a }}{{ range .Values.b }}",
                "a=\"keda\"",
            ),
            ("{{ if ne .Values.a false }}", "a=true"),
            ("{{ if (include \"on\" .Values) }}", ""),
        ];
        for (template, expected) in cases {
            let wanted = super::wanted_by(template);
            let pairs = wanted
                .iter()
                .map(|each| format!("{}={}", each.path.join("."), each.value));
            assert_eq!(pairs.collect::<Vec<_>>().join(" "), expected, "{template}");
        }
    }
}
