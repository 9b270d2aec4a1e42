//! The `scaleguard.dev/` annotations.

use jiff::Timestamp;
use jiff::civil::Date;
use jiff::tz::TimeZone;

use super::{Replicas, Seconds, kinds};
use crate::document::Value;
use crate::text::{self, Text};

pub const PREFIX: &str = "scaleguard.dev/";
pub const USES: &str = "scaleguard.dev/uses";
pub const MAX_REPLICAS: &str = "scaleguard.dev/max-replicas";
pub const WARM_UP: &str = "scaleguard.dev/warm-up";
pub const IGNORE: &str = "scaleguard.dev/ignore";
pub const IGNORE_REASON: &str = "scaleguard.dev/ignore-reason";
pub const IGNORE_UNTIL: &str = "scaleguard.dev/ignore-until";
pub const REPLACES: &str = "scaleguard.dev/replaces";
const KEYS: [&str; 7] = [
    USES,
    MAX_REPLICAS,
    WARM_UP,
    IGNORE,
    IGNORE_REASON,
    IGNORE_UNTIL,
    REPLACES,
];

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Declarations {
    /// Claims per replica, by budget name.
    pub uses: Vec<(Text, i64)>,
    pub max_replicas: Option<Replicas>,
    pub warm_up: Option<Seconds>,
    pub ignore: Option<Box<Ignore>>,
    /// The kind and name of the autoscaler that this one takes over from.
    pub replaces: Option<Box<(Text, Text)>>,
    pub errors: Vec<AnnotationError>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Ignore {
    pub rules: Vec<Text>,
    pub reason: Text,
    pub until: Option<Timestamp>,
}

/// An annotation that could not be understood, and so declares nothing.
#[derive(Clone, Debug, PartialEq)]
pub struct AnnotationError {
    pub key: Text,
    pub problem: String,
    pub help: String,
}

impl Ignore {
    pub fn has_lapsed(&self, now: Timestamp) -> bool {
        self.until.is_some_and(|until| until < now)
    }
}

impl Declarations {
    pub fn read(annotations: &Value) -> Declarations {
        let mut declared = Declarations::default();
        for (key, node) in annotations.entries() {
            if let Err((problem, help)) = declared.take(key, node, annotations) {
                declared.errors.push(AnnotationError {
                    key: key.clone(),
                    problem,
                    help,
                });
            }
        }
        declared
    }

    pub fn claim_on(&self, budget: &str) -> Option<i64> {
        self.uses
            .iter()
            .filter(|(name, _)| name == budget)
            .map(|(_, amount)| *amount)
            .max()
    }

    fn take(
        &mut self,
        key: &str,
        node: &Value,
        annotations: &Value,
    ) -> Result<(), (String, String)> {
        if !KEYS.contains(&key) {
            let ours = key.starts_with(PREFIX) || is_misspelt_prefix(key);
            return if ours {
                Err((
                    "is not a scaleguard annotation".into(),
                    text::suggest(key, &KEYS),
                ))
            } else {
                Ok(())
            };
        }
        let text = node.text().map_err(|mismatch| {
            (
                mismatch.problem,
                "put the value in quotes: annotations hold only strings".into(),
            )
        })?;
        let text = text.unwrap_or_default().trim();
        let expected = |what: &str, example: &str| {
            (
                format!("must be {what}, not \"{}\"", text::clip(text, 60)),
                format!("write it like {key}: \"{example}\""),
            )
        };
        match key {
            USES => {
                let claims = items(text).map(|item| {
                    let (budget, amount) = item.split_once('=')?;
                    let budget = Some(budget.trim())
                        .filter(|name| !name.is_empty() && !name.contains(char::is_whitespace))?;
                    Some((
                        budget.into(),
                        amount.trim().parse().ok().filter(|amount| *amount >= 0)?,
                    ))
                });
                self.uses = claims.collect::<Option<_>>().ok_or_else(|| {
                    expected(
                        "a list of budget=amount with whole amounts",
                        "orders-db=20, partner-api=5",
                    )
                })?;
            }
            MAX_REPLICAS => {
                self.max_replicas = Some(
                    text.parse()
                        .ok()
                        .filter(|limit| *limit >= 1)
                        .ok_or_else(|| expected("a whole number of 1 or more", "10"))?,
                )
            }
            WARM_UP => {
                self.warm_up = Some(
                    text::parse_duration(text)
                        .ok_or_else(|| expected("a duration with a unit", "90s"))?,
                )
            }
            REPLACES => {
                let replaced = text.split_once('/').and_then(|(kind, name)| {
                    let kind = [kinds::HPA.name, kinds::SCALED_OBJECT.name]
                        .into_iter()
                        .find(|known| *known == kind.trim())?;
                    Some(Box::new((
                        kind.into(),
                        Some(name.trim()).filter(|name| !name.is_empty())?.into(),
                    )))
                });
                self.replaces = Some(replaced.ok_or_else(|| {
                    expected(
                        "HorizontalPodAutoscaler/NAME or ScaledObject/NAME",
                        "HorizontalPodAutoscaler/old",
                    )
                })?);
            }
            IGNORE_UNTIL => drop(
                parse_until(text)
                    .ok_or_else(|| expected("a date or an RFC 3339 time", "2027-01-31"))?,
            ),
            IGNORE if !text.is_empty() => {
                let reason = annotations
                    .get(IGNORE_REASON)
                    .as_str()
                    .map(str::trim)
                    .filter(|reason| !reason.is_empty());
                let reason = reason.ok_or_else(|| {
                    (
                        format!("exempts nothing without {IGNORE_REASON}"),
                        format!("add {IGNORE_REASON} and say why"),
                    )
                })?;
                let until = annotations
                    .get(IGNORE_UNTIL)
                    .present()
                    .map(|until| parse_until(until.to_text().trim()));
                // An expiry that cannot be read must not turn into an exemption without one.
                if until != Some(None) {
                    self.ignore = Some(Box::new(Ignore {
                        rules: items(text).map(Text::from).collect(),
                        reason: reason.into(),
                        until: until.flatten(),
                    }));
                }
            }
            _ => {}
        }
        Ok(())
    }
}

/// One of our names under a prefix that is a slip for ours, such as `scaleguard.io/uses`.
fn is_misspelt_prefix(key: &str) -> bool {
    key.split_once('/').is_some_and(|(prefix, name)| {
        KEYS.iter().any(|known| known[PREFIX.len()..] == *name)
            && strsim::osa_distance(prefix, PREFIX.trim_end_matches('/')) <= 3
    })
}

fn items(text: &str) -> impl Iterator<Item = &str> {
    text.split([',', '\n'])
        .map(str::trim)
        .filter(|item| !item.is_empty())
}

/// A bare date lasts through the end of that day in UTC.
fn parse_until(text: &str) -> Option<Timestamp> {
    let end_of_day = || Some(Date::strptime("%Y-%m-%d", text).ok()?.at(23, 59, 59, 0));
    text.parse().ok().or_else(|| {
        Some(
            TimeZone::UTC
                .to_timestamp(end_of_day()?)
                .unwrap_or(Timestamp::MAX),
        )
    })
}
