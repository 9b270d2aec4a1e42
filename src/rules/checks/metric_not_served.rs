//! A custom or external metric can never arrive.

use crate::document::placeholders;
use crate::index::IndexKey;
use crate::model::autoscaler::{Metric, Source};
use crate::model::env::ConfigMap;
use crate::model::id::Id;
use crate::model::metric_source::{AdapterRule, datadog_reference, is_of_datadog};
use crate::model::object::MetricsApi;
use crate::rules::prelude::*;
use crate::rules::support::metric_source::{adapter_rules, datadog_metric};

pub static RULE: Rule = Rule {
    id: Text::new_static("metric-not-served"),
    severity: Severity::Warning,
    summary: "A custom or external metric can never arrive",
    page: r#"
An HPA is stored whatever its metrics are called. If nothing serves one, it never scales down. The
rule reports a metric only where the objects that were read prove it:

- A `datadogmetric@NAMESPACE:NAME` is malformed, or names none of the DatadogMetrics.
- No rule in the ConfigMap of prometheus-adapter gives that name in that API. Or the rule maps no
  label to a pod or an object, or its query drops that label.
- The APIService for external metrics leads to another server than the one that is needed. A
  cluster has only one, and KEDA's answers only for its own ScaledObjects.

It is unchecked without those objects. The webhook and its background audit do not keep the
adapter's ConfigMap. Silence does not mean that a metric arrives: `autoscaler-failing` reports
those that do not.

Bad:
```yaml
kind: HorizontalPodAutoscaler
spec:
  metrics:
    - type: External
      external: {metric: {name: "datadogmetric@shop:jobs.waiting"}, target: {type: AverageValue, averageValue: 20}}
```

Good:
```yaml
kind: HorizontalPodAutoscaler
spec:
  metrics:
    - type: External
      external: {metric: {name: "datadogmetric@shop:jobs-waiting"}, target: {type: AverageValue, averageValue: 20}}
```
"#,
    reads: &[&kinds::DATADOG_METRIC],
    about: About::MisleadingMetric,
    checks: &[Check::Autoscaler(check)],
    ..DEFAULTS
};

/// Who answers for external metrics, going by the name of the Service.
#[derive(Clone, Copy, PartialEq)]
enum Server {
    Keda,
    Datadog,
    Adapter,
}

/// Why a metric cannot arrive, with advice, and the object that shows it.
struct Fault {
    why: String,
    help: String,
    shown_by: Option<FieldRef>,
}

fn check(cx: &Context, _: &ResolvedTarget, autoscaler: Typed<Autoscaler>, reporter: &mut Reporter) {
    for metric in &autoscaler.metrics {
        let (source, name) = (&metric.source, metric.source.name());
        let fault = match source {
            Source::Resource { .. } => None,
            _ if placeholders::is_in(name) => None,
            Source::Trigger { .. } => in_api_service(cx, source),
            _ if is_of_datadog(source) => {
                in_api_service(cx, source).or_else(|| in_datadog(cx, name, reporter))
            }
            _ => in_api_service(cx, source).or_else(|| in_adapter(cx, source, reporter)),
        };
        if let Some(fault) = fault {
            report(autoscaler, metric, fault, reporter);
            // All triggers go through one server.
            if autoscaler.keda().is_some() {
                return;
            }
        }
    }
}

fn report(autoscaler: Typed<Autoscaler>, metric: &Metric, fault: Fault, reporter: &mut Reporter) {
    let name = metric.source.name();
    let at = FieldRef::new(autoscaler.object, metric.name_at(), "never arrives");
    let message = format!("{} can never read {name}: {}", autoscaler.id(), fault.why);
    reporter
        .report(at, message, fault.help)
        .subject(name.clone())
        .basis(Basis::MissingObject)
        .add_related(fault.shown_by);
}

fn external_server<'a>(cx: &Context<'a>) -> Option<(Server, Typed<'a, MetricsApi>)> {
    let api = cx
        .view
        .get::<MetricsApi>(&kinds::API_SERVICE.id("", "v1beta1.external.metrics.k8s.io"))?;
    let (_, name) = api.service.split_once('/')?;
    let signs = [
        ("keda", Server::Keda),
        ("datadog", Server::Datadog),
        ("adapter", Server::Adapter),
    ];
    let (_, server) = signs.into_iter().find(|(sign, _)| name.contains(sign))?;
    Some((server, api))
}

fn in_api_service(cx: &Context, source: &Source) -> Option<Fault> {
    let (server, api) = external_server(cx)?;
    // An HPA that KEDA generated may be at hand without its ScaledObject.
    let is_named_by_keda = |name: &str| {
        let index = name.strip_prefix('s').and_then(|rest| rest.split_once('-'));
        name == "composite-metric" || index.is_some_and(|(index, _)| index.parse::<usize>().is_ok())
    };
    let (why_not, help) = match source {
        Source::Trigger { .. } if server != Server::Keda => (
            "and not by KEDA",
            "let KEDA's APIService take its place, and read the other source through a trigger",
        ),
        Source::External { .. } if is_of_datadog(source) && server != Server::Datadog => (
            "and not by Datadog",
            "let Datadog's APIService take its place or, under KEDA, use a datadog trigger",
        ),
        Source::External { name } if server == Server::Keda && !is_named_by_keda(name) => (
            "which answers only for ScaledObjects",
            "replace the HPA with a ScaledObject that has a trigger for this metric",
        ),
        _ => return None,
    };
    Some(Fault {
        why: format!("external metrics are served by {}, {why_not}", api.service),
        help: help.into(),
        shown_by: Some(FieldRef::new(
            api.object,
            field::pointer("spec/service"),
            "the server",
        )),
    })
}

fn in_datadog(cx: &Context, metric: &str, reporter: &mut Reporter) -> Option<Fault> {
    let fault = |why, help| {
        Some(Fault {
            why,
            help,
            shown_by: None,
        })
    };
    let Some((namespace, name)) = datadog_reference(metric) else {
        let help =
            "write datadogmetric@NAMESPACE:NAME, with only letters, digits and dashes in each part";
        return fault("no DatadogMetric can have that name".into(), help.into());
    };
    if datadog_metric(cx, metric).is_some() {
        return None;
    }
    let known = cx.view.objects(&IndexKey::DatadogMetrics);
    // An audit of one namespace has not read the others.
    let is_read = |id: &Id| cx.environment.is_offline() || id.namespace == namespace;
    if !known.iter().any(|object| is_read(&object.meta.id))
        || known
            .iter()
            .any(|object| placeholders::is_in(&object.meta.id.path()))
    {
        reporter.needs_cluster(cx.why_not_found(&kinds::DATADOG_METRIC, &name));
        return None;
    }
    let names: Vec<_> = known
        .iter()
        .map(|it| format!("{}:{}", it.meta.id.namespace, it.meta.id.name))
        .collect();
    let help = match text::nearest(
        &format!("{namespace}:{name}"),
        names.iter().map(String::as_str),
    ) {
        Some(nearest) => format!("did you mean datadogmetric@{nearest}?"),
        None => "create it, or correct the name".into(),
    };
    fault(
        format!("there is no DatadogMetric {name} in {namespace}"),
        help,
    )
}

fn in_adapter(cx: &Context, source: &Source, reporter: &mut Reporter) -> Option<Fault> {
    let name = source.name();
    let is_external = matches!(source, Source::External { .. });
    let (own, of_other_api): (Vec<_>, Vec<_>) = adapter_rules(cx)
        .into_iter()
        .partition(|(_, rule)| rule.is_in_the_api_of(source));
    let fault = |(config_map, _): &(Typed<ConfigMap>, _), why: String, help: String| {
        let shown_by = FieldRef::new(
            config_map.object,
            field::pointer("data"),
            "the adapter's rules",
        );
        Some(Fault {
            why,
            help,
            shown_by: Some(shown_by),
        })
    };
    let giving: Vec<_> = own.iter().filter(|(_, rule)| rule.may_give(name)).collect();
    if let Some(first) = giving.first() {
        let can_map = |rule: &AdapterRule| match source {
            Source::Pods { .. } => rule.maps_to_pods,
            _ => is_external || rule.maps_to_objects,
        };
        if giving.iter().any(|(_, rule)| can_map(rule)) {
            return None;
        }
        let why = "the results of its rule in prometheus-adapter have no label that says which object each belongs to";
        return fault(
            first,
            why.into(),
            "map that label under resources, and end metricsQuery with by (<<.GroupBy>>)".into(),
        );
    }
    let is_served_elsewhere = is_external
        && external_server(cx).is_some_and(|(_, api)| !api.service.contains("prometheus"));
    let misplaced = of_other_api.iter().find(|(_, rule)| rule.name == *name);
    if let Some(misplaced) = misplaced.filter(|_| !is_served_elsewhere) {
        let (found, needed) = if is_external {
            ("rules", "externalRules")
        } else {
            ("externalRules", "rules")
        };
        let why = format!("prometheus-adapter has it only under {found}, which feed another API");
        return fault(
            misplaced,
            why,
            format!("move the rule to {needed}, or change the metric's type"),
        );
    }
    // An adapter with no rules for an API leaves that to another server.
    let Some(first) = own.first().filter(|_| !is_served_elsewhere) else {
        reporter.needs_cluster("no rules of prometheus-adapter for that API were found");
        return None;
    };
    let names = || {
        own.iter()
            .map(|(_, rule)| *rule)
            .filter(|rule| !rule.name.is_empty() && !rule.name.contains('*'))
    };
    let renamed = names().find(|rule| {
        rule.series
            .as_ref()
            .is_some_and(|series| series.starts_with(name.as_str()))
    });
    let nearest = renamed
        .map(|rule| rule.name.as_str())
        .or_else(|| text::nearest(name, names().map(|rule| rule.name.as_str())));
    let help = match nearest {
        Some(nearest) => format!("did you mean {nearest}?"),
        None => "add a rule that gives this name".into(),
    };
    fault(
        first,
        "no rule of prometheus-adapter gives that name".into(),
        help,
    )
}
