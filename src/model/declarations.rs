//! The `scaleguard.dev/` annotations.

use std::sync::{Arc, LazyLock};

use jiff::Timestamp;
use jiff::civil::Date;
use jiff::tz::TimeZone;

use super::amount::{Amount, SyntaxError};
use super::kinds;
use super::units::{Replicas, Seconds};
use crate::document::Value;
use crate::redact;
use crate::text::{self, Text};

pub const PREFIX: &str = "scaleguard.dev/";
pub const USES: &str = "scaleguard.dev/uses";
pub const MAX_REPLICAS: &str = "scaleguard.dev/max-replicas";
pub const WARM_UP: &str = "scaleguard.dev/warm-up";
pub const IGNORE: &str = "scaleguard.dev/ignore";
pub const IGNORE_REASON: &str = "scaleguard.dev/ignore-reason";
pub const IGNORE_UNTIL: &str = "scaleguard.dev/ignore-until";
pub const REPLACES: &str = "scaleguard.dev/replaces";
const USES_EXAMPLE: &str = "orders-db=env.DB_POOL * 2, partner-api=5";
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
    pub uses: Vec<(Text, Amount)>,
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

/// What is wrong with an annotation. Each text follows the annotation's name in a sentence.
#[derive(Debug, thiserror::Error)]
enum Problem {
    #[error("is not a scaleguard annotation")]
    UnknownKey,
    /// Holds a description of the value, such as `the number 3`.
    #[error("must be a string, not {0}")]
    NotAString(String),
    #[error("must be {expected}, not \"{written}\"")]
    Malformed {
        written: String,
        expected: &'static str,
        example: &'static str,
    },
    #[error("{error} of \"{written}\"")]
    Expression { written: String, error: SyntaxError },
    #[error("exempts nothing without {IGNORE_REASON}")]
    NoReason,
}

impl Problem {
    fn malformed(written: &str, expected: &'static str, example: &'static str) -> Problem {
        Problem::Malformed {
            written: redact::quoted(written),
            expected,
            example,
        }
    }

    fn help(&self, key: &str) -> String {
        match self {
            Problem::UnknownKey => text::suggest(key, &KEYS),
            Problem::NotAString(_) => {
                "put the value in quotes: annotations hold only strings".into()
            }
            Problem::Malformed { example, .. } => format!("write it like {key}: \"{example}\""),
            Problem::Expression { .. } => format!("write it like {key}: \"{USES_EXAMPLE}\""),
            Problem::NoReason => format!("add {IGNORE_REASON} and say why"),
        }
    }
}

impl Ignore {
    pub fn has_lapsed(&self, now: Timestamp) -> bool {
        self.until.is_some_and(|until| until < now)
    }

    /// Whether it ends more than `longest` from now, or never.
    pub fn lasts_longer_than(&self, longest: Option<Seconds>, now: Timestamp) -> bool {
        longest.is_some_and(|longest| {
            self.until
                .is_none_or(|until| until.duration_since(now).as_secs() > longest)
        })
    }

    /// Whether `other` exempts from no other rule, and for no longer.
    pub fn includes(&self, other: &Ignore) -> bool {
        let end = |ignore: &Ignore| ignore.until.unwrap_or(Timestamp::MAX);
        end(other) <= end(self) && other.rules.iter().all(|rule| self.rules.contains(rule))
    }
}

impl Declarations {
    pub fn read(annotations: &Value) -> Declarations {
        Declarations::read_only(annotations, |_| true)
    }

    /// Reads the annotations whose keys `is_wanted` picks.
    pub fn read_only(annotations: &Value, is_wanted: impl Fn(&str) -> bool) -> Declarations {
        let mut declared = Declarations::default();
        for (key, value) in annotations.entries() {
            if is_wanted(key)
                && let Err(problem) = declared.add(key, value, annotations)
            {
                declared.errors.push(AnnotationError {
                    key: key.clone(),
                    problem: problem.to_string(),
                    help: problem.help(key),
                });
            }
        }
        declared
    }

    /// Most objects declare nothing, and all of those share one copy.
    pub fn shared(self) -> Arc<Declarations> {
        static NOTHING: LazyLock<Arc<Declarations>> = LazyLock::new(Arc::default);
        if self == **NOTHING {
            NOTHING.clone()
        } else {
            Arc::new(self)
        }
    }

    pub fn claims_on<'a>(&'a self, budget: &str) -> impl Iterator<Item = &'a Amount> {
        self.uses
            .iter()
            .filter(move |(name, _)| name == budget)
            .map(|(_, amount)| amount)
    }

    fn add(&mut self, key: &str, value: &Value, annotations: &Value) -> Result<(), Problem> {
        if !KEYS.contains(&key) {
            if key.starts_with(PREFIX) || is_misspelt_prefix(key) {
                return Err(Problem::UnknownKey);
            }
            return Ok(());
        }
        let Ok(text) = value.text() else {
            return Err(Problem::NotAString(value.to_string()));
        };
        let text = text.unwrap_or_default().trim();
        match key {
            USES => self.uses = parse_uses(text)?,
            MAX_REPLICAS => self.max_replicas = Some(parse_max_replicas(text)?),
            WARM_UP => self.warm_up = Some(parse_warm_up(text)?),
            REPLACES => self.replaces = Some(Box::new(parse_replaces(text)?)),
            IGNORE if !text.is_empty() => self.ignore = read_ignore(text, annotations)?,
            // It is only checked here. `read_ignore` keeps its value.
            IGNORE_UNTIL => {
                parse_until(text)?;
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

fn parse_uses(text: &str) -> Result<Vec<(Text, Amount)>, Problem> {
    let mut claims = Vec::new();
    for item in items(text) {
        let named = item
            .split_once('=')
            .map(|(budget, amount)| (budget.trim(), amount));
        let Some((budget, amount)) =
            named.filter(|(budget, _)| !budget.is_empty() && !budget.contains(char::is_whitespace))
        else {
            return Err(Problem::malformed(
                text,
                "a list of budget=amount",
                USES_EXAMPLE,
            ));
        };
        let parsed = Amount::parse(amount).map_err(|mut error| {
            // `amount` is a part of `text`, so their addresses give its offset.
            let offset = amount.as_ptr().addr() - text.as_ptr().addr();
            error.column += text[..offset].chars().count();
            Problem::Expression {
                written: redact::quoted(text),
                error,
            }
        });
        claims.push((budget.into(), parsed?));
    }
    Ok(claims)
}

fn parse_max_replicas(text: &str) -> Result<Replicas, Problem> {
    match text.parse() {
        Ok(limit) if limit >= 1 => Ok(limit),
        _ => Err(Problem::malformed(
            text,
            "a whole number of 1 or more",
            "10",
        )),
    }
}

fn parse_warm_up(text: &str) -> Result<Seconds, Problem> {
    text::parse_duration(text)
        .ok_or_else(|| Problem::malformed(text, "a duration with a unit", "90s"))
}

fn parse_replaces(text: &str) -> Result<(Text, Text), Problem> {
    if let Some((kind, name)) = text.split_once('/') {
        let kind = kind.trim();
        let name = name.trim();
        let is_autoscaler = kind == kinds::HPA.name || kind == kinds::SCALED_OBJECT.name;
        if is_autoscaler && !name.is_empty() {
            return Ok((kind.into(), name.into()));
        }
    }
    Err(Problem::malformed(
        text,
        "HorizontalPodAutoscaler/NAME or ScaledObject/NAME",
        "HorizontalPodAutoscaler/old",
    ))
}

fn read_ignore(rules: &str, annotations: &Value) -> Result<Option<Box<Ignore>>, Problem> {
    let reason = annotations
        .get(IGNORE_REASON)
        .as_str()
        .unwrap_or_default()
        .trim();
    if reason.is_empty() {
        return Err(Problem::NoReason);
    }
    let mut until = None;
    if let Some(written) = annotations.get(IGNORE_UNTIL).present() {
        // An expiry that cannot be read must not turn into an exemption without one.
        // The error is reported under the expiry's own key.
        let Ok(expiry) = parse_until(written.to_text().trim()) else {
            return Ok(None);
        };
        until = Some(expiry);
    }
    Ok(Some(Box::new(Ignore {
        rules: items(rules).map(Text::from).collect(),
        reason: reason.into(),
        until,
    })))
}

/// A bare date lasts through the end of that day in UTC.
fn parse_until(text: &str) -> Result<Timestamp, Problem> {
    if let Ok(time) = text.parse() {
        return Ok(time);
    }
    let date = Date::strptime("%Y-%m-%d", text)
        .map_err(|_| Problem::malformed(text, "a date or an RFC 3339 time", "2027-01-31"))?;
    let end_of_day = TimeZone::UTC.to_timestamp(date.at(23, 59, 59, 0));
    Ok(end_of_day.unwrap_or(Timestamp::MAX))
}
