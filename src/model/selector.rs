//! Labels, label selectors and name patterns.

use crate::document::{Read, Value};
use crate::text::Text;
use kube::core::Expression;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Labels(pub Vec<(Text, Text)>);

impl Labels {
    pub fn read(node: &Value) -> Labels {
        Labels::read_some(node, |_| true)
    }

    pub fn read_some(node: &Value, keep: impl Fn(&str) -> bool) -> Labels {
        Labels(
            node.entries()
                .iter()
                .filter(|(key, _)| keep(key))
                .map(|(key, value)| (key.clone(), value.to_text()))
                .collect(),
        )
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
    pub fn read<'a>(node: &'a Value, key_field: &str) -> Read<'a, Requirement> {
        let operator = match node.get("operator").as_str() {
            Some("In") => Operator::In,
            Some("NotIn") => Operator::NotIn,
            Some("Exists") => Operator::Exists,
            Some("DoesNotExist") => Operator::DoesNotExist,
            Some("Gt") => Operator::Gt,
            Some("Lt") => Operator::Lt,
            _ => return Err(node.mismatch("needs an operator: In, NotIn, Exists or DoesNotExist")),
        };
        Ok(Requirement {
            key: node.get(key_field).to_text(),
            operator,
            values: node
                .get("values")
                .list()?
                .iter()
                .map(Value::to_text)
                .collect(),
        })
    }

    pub fn holds_for(&self, value: Option<&str>) -> bool {
        let listed = || value.is_some_and(|value| self.values.iter().any(|listed| listed == value));
        let order = || {
            Some(
                value?
                    .parse::<i64>()
                    .ok()?
                    .cmp(&self.values.first()?.parse().ok()?),
            )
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
    pub fn read(node: &Value) -> Read<'_, Selector> {
        let expressions = node
            .map()?
            .get("matchExpressions")
            .list()?
            .iter()
            .map(|item| Requirement::read(item, "key"));
        Ok(Selector {
            labels: Labels::read(node.get("matchLabels").map()?),
            expressions: expressions.collect::<Read<_>>()?,
        })
    }

    pub fn matches(&self, labels: &Labels) -> bool {
        self.labels
            .0
            .iter()
            .all(|(key, value)| labels.get(key) == Some(value))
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
    let inner = name
        .strip_prefix(head)
        .and_then(|rest| rest.strip_suffix(end));
    inner.is_some_and(|inner| {
        middle
            .split('*')
            .try_fold(inner, |rest, part| Some(rest.split_once(part)?.1))
            .is_some()
    })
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
