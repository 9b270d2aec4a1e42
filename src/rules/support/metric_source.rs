//! Follows an HPA's custom or external metric to the object that defines it.

use crate::index::IndexKey;
use crate::model::autoscaler::Source;
use crate::model::env::ConfigMap;
use crate::model::metric_source::{
    AdapterRule, Behind, DatadogMetric, datadog_reference, is_of_datadog,
};
use crate::rules::prelude::*;

/// The rules of every adapter that is known, each with its ConfigMap.
pub fn adapter_rules<'a>(cx: &Context<'a>) -> Vec<(Typed<'a, ConfigMap>, &'a AdapterRule)> {
    let mut rules = Vec::new();
    for config_map in cx.view.linked::<ConfigMap>(&IndexKey::Adapters) {
        let own = config_map
            .spec()
            .adapter
            .0
            .iter()
            .flat_map(|adapter| &adapter.rules);
        rules.extend(own.map(|rule| (config_map, rule)));
    }
    rules
}

pub fn datadog_metric<'a>(cx: &Context<'a>, metric: &str) -> Option<Typed<'a, DatadogMetric>> {
    let (namespace, name) = datadog_reference(metric)?;
    cx.referenced(&kinds::DATADOG_METRIC, &namespace, &name)
}

/// `None` unless every rule that may give the metric says the same of it.
pub fn query_behind<'a>(cx: &Context<'a>, source: &Source) -> Option<&'a Behind> {
    if is_of_datadog(source) {
        return Some(&datadog_metric(cx, source.name())?.spec().query);
    }
    let rules = adapter_rules(cx).into_iter().map(|(_, rule)| rule);
    // A rule that keeps any name says nothing about this one.
    let giving = rules.filter(|rule| {
        rule.is_in_the_api_of(source) && rule.name != "*" && rule.may_give(source.name())
    });
    let queries: Vec<_> = giving.map(|rule| rule.query.as_ref()).collect();
    let first = *queries.first()?;
    first.filter(|_| queries.iter().all(|query| *query == first))
}
