//! The objects that say where an HPA's custom and external metrics come from.

use super::autoscaler::Source;
use super::reading::Reading;
use super::selector::fits;
use crate::text::Text;

pub const DATADOG_PREFIX: &str = "datadogmetric@";

/// Starts the name that stands for the series of a rule that has many.
pub const ANY_SERIES: &str = "SERIES";

/// What the query behind a metric gives.
#[derive(Clone, Debug, PartialEq)]
pub struct Behind {
    pub reading: Reading,
    /// The counter that it reads without taking its rate.
    pub bare_counter: Option<Text>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct DatadogMetric {
    pub query: Behind,
}

/// The configuration of prometheus-adapter.
#[derive(Clone, Debug)]
pub struct Adapter {
    pub rules: Vec<AdapterRule>,
}

#[derive(Clone, Debug)]
pub struct AdapterRule {
    /// Whether it is one of `externalRules`.
    pub is_external: bool,
    /// The name that it gives, with `*` for what depends on the series.
    pub name: Text,
    /// The series that it gives that name, where it has only one.
    pub series: Option<Text>,
    /// Whether its results can be matched to pods, and to any object at all.
    pub maps_to_pods: bool,
    pub maps_to_objects: bool,
    /// `None` if it cannot be read.
    pub query: Option<Behind>,
}

impl AdapterRule {
    pub fn is_in_the_api_of(&self, source: &Source) -> bool {
        self.is_external == matches!(source, Source::External { .. })
    }

    pub fn may_give(&self, name: &str) -> bool {
        fits(&self.name, name)
    }
}

/// The namespace and the name in `datadogmetric@NAMESPACE:NAME`. `None` for what is malformed.
pub fn datadog_reference(metric: &str) -> Option<(Text, Text)> {
    let lower = metric.to_lowercase();
    let (namespace, name) = lower.strip_prefix(DATADOG_PREFIX)?.split_once(':')?;
    let is_valid = |part: &str| {
        !part.is_empty()
            && part.trim_matches('-') == part
            && part.chars().all(|c| c.is_ascii_alphanumeric() || c == '-')
    };
    (is_valid(namespace) && is_valid(name)).then(|| (namespace.into(), name.into()))
}

pub fn is_of_datadog(source: &Source) -> bool {
    matches!(source, Source::External { name } if name.to_lowercase().starts_with(DATADOG_PREFIX))
}
