//! Labels, label selectors and name patterns.

use kube::core::Expression;

use crate::document::{Read, Value};
use crate::text::Text;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Labels(pub Vec<(Text, Text)>);

impl Labels {
    pub fn read(map: &Value) -> Labels {
        Labels::read_some(map, |_| true)
    }

    /// Reads only the labels whose key `keep` accepts.
    pub fn read_some(map: &Value, keep: impl Fn(&str) -> bool) -> Labels {
        let mut labels = Vec::new();
        for (key, value) in map.entries() {
            if keep(key) {
                labels.push((key.clone(), value.to_text()));
            }
        }
        // A cluster has several of these for each workload, and most hold one or two.
        labels.shrink_to_fit();
        Labels(labels)
    }

    /// Leaves the labels sorted by key.
    pub fn set(&mut self, key: &str, value: &str) {
        self.0.retain(|(name, _)| name != key);
        self.0.push((key.into(), value.into()));
        self.0.sort();
    }

    pub fn contains_all(&self, wanted: &Labels) -> bool {
        wanted
            .0
            .iter()
            .all(|(key, value)| self.get(key) == Some(value))
    }

    pub fn get(&self, key: &str) -> Option<&str> {
        self.0
            .iter()
            .find(|(name, _)| name == key)
            .map(|(_, value)| value.as_str())
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Operator {
    In,
    NotIn,
    Exists,
    DoesNotExist,
    Gt,
    Lt,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Requirement {
    pub key: Text,
    pub operator: Operator,
    pub values: Vec<Text>,
}

impl Requirement {
    /// Reads one expression, whose key is in the field `key_field`.
    pub fn read<'a>(expression: &'a Value, key_field: &str) -> Read<'a, Requirement> {
        let operator = match expression.get("operator").as_str() {
            Some("In") => Operator::In,
            Some("NotIn") => Operator::NotIn,
            Some("Exists") => Operator::Exists,
            Some("DoesNotExist") => Operator::DoesNotExist,
            Some("Gt") => Operator::Gt,
            Some("Lt") => Operator::Lt,
            _ => {
                return Err(
                    expression.mismatch("needs an operator: In, NotIn, Exists or DoesNotExist")
                );
            }
        };
        let values = expression.get("values").list()?;
        Ok(Requirement {
            key: expression.get(key_field).to_text(),
            operator,
            values: values.iter().map(Value::to_text).collect(),
        })
    }

    /// Reads the items of a `matchExpressions` list.
    pub fn read_all<'a>(expressions: &'a [Value], key_field: &str) -> Read<'a, Vec<Requirement>> {
        expressions
            .iter()
            .map(|expression| Requirement::read(expression, key_field))
            .collect()
    }

    pub fn holds_for(&self, value: Option<&str>) -> bool {
        let listed = || value.is_some_and(|value| self.values.iter().any(|listed| listed == value));
        let order = || {
            let number: i64 = value?.parse().ok()?;
            let bound: i64 = self.values.first()?.parse().ok()?;
            Some(number.cmp(&bound))
        };
        match self.operator {
            Operator::In => listed(),
            Operator::NotIn => !listed(),
            Operator::Exists => value.is_some(),
            Operator::DoesNotExist => value.is_none(),
            Operator::Gt => order().is_some_and(|order| order.is_gt()),
            Operator::Lt => order().is_some_and(|order| order.is_lt()),
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Selector {
    pub labels: Labels,
    pub expressions: Vec<Requirement>,
}

impl Selector {
    pub fn read(selector: &Value) -> Read<'_, Selector> {
        let expressions = selector.map()?.get("matchExpressions").list()?;
        Ok(Selector {
            labels: Labels::read(selector.get("matchLabels").map()?),
            expressions: Requirement::read_all(expressions, "key")?,
        })
    }

    pub fn matches(&self, labels: &Labels) -> bool {
        labels.contains_all(&self.labels)
            && self
                .expressions
                .iter()
                .all(|requirement| requirement.holds_for(labels.get(&requirement.key)))
    }
}

impl From<&Selector> for kube::core::Selector {
    fn from(selector: &Selector) -> Self {
        let labels = selector
            .labels
            .0
            .iter()
            .map(|(key, value)| Expression::Equal(key.to_string(), value.to_string()));
        let expressions = selector.expressions.iter().map(|requirement| {
            let key = requirement.key.to_string();
            let values = requirement.values.iter().map(Text::to_string).collect();
            match requirement.operator {
                Operator::In => Expression::In(key, values),
                Operator::NotIn => Expression::NotIn(key, values),
                Operator::DoesNotExist => Expression::DoesNotExist(key),
                // `Gt` and `Lt` exist only in node affinity, which is never sent to the API server.
                Operator::Exists | Operator::Gt | Operator::Lt => Expression::Exists(key),
            }
        });
        labels.chain(expressions).collect()
    }
}

/// Whether `name` fits `pattern`, in which `*` stands for any run of characters.
pub fn fits(pattern: &str, name: &str) -> bool {
    let Some((head, tail)) = pattern.split_once('*') else {
        return pattern == name;
    };
    let (middle, end) = tail.rsplit_once('*').unwrap_or(("", tail));
    let Some(mut rest) = name
        .strip_prefix(head)
        .and_then(|rest| rest.strip_suffix(end))
    else {
        return false;
    };
    for part in middle.split('*') {
        let Some((_, after)) = rest.split_once(part) else {
            return false;
        };
        rest = after;
    }
    true
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_star_stands_for_any_run() {
        for (pattern, name, expected) in [
            ("batch-*", "batch-1", true),
            ("batch-*", "batch", false),
            ("*", "", true),
            ("a*b*c", "a-b-c", true),
            ("a*a", "a", false),
            ("shop", "shops", false),
        ] {
            assert_eq!(super::fits(pattern, name), expected, "{pattern} {name}");
        }
    }
}
