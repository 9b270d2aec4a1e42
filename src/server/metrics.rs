//! The webhook's Prometheus metrics. Every label has a bounded set of values.

use std::time::Duration;

use foldhash::HashSet;
use parking_lot::Mutex;
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use prometheus_client::registry::{Metric, Registry};

use crate::admission::decide::verdict::{Outcome, Verdict};
use crate::budgets::summary::Summary;
use crate::cluster::crds::BudgetStatus;
use crate::cluster::live::RequestCounts;
use crate::cluster::permissions::Permissions;
use crate::engine::results::Results;
use crate::model::budget::Budget;
use crate::model::measure::Measurements;
use crate::model::object::Typed;
use crate::rules::finding::Finding;
use crate::usage::refresh::Health;

/// Namespaces past this many share the label `(other)`.
const MOST_NAMESPACES: usize = 200;

pub type Labels<const N: usize> = [(&'static str, &'static str); N];

type OwnedLabels<const N: usize> = [(&'static str, String); N];

/// The most series of `budget_consumer_claimed`.
const MOST_CONSUMERS: usize = 1000;

pub struct Metrics {
    registry: Registry,
    /// Each name with its labels, and what it means.
    pub described: Vec<(String, String)>,
    reviews: Family<Labels<1>, Counter>,
    findings: Family<OwnedLabels<2>, Counter>,
    unchecked: Family<OwnedLabels<1>, Counter>,
    would_deny: Family<OwnedLabels<1>, Counter>,
    limited: Family<OwnedLabels<3>, Counter>,
    latency: Histogram,
    pub bad_requests: Counter,
    pub usage: Health,
    pub requests: RequestCounts,
    pub permissions: Permissions,
    pub enforcing: Gauge,
    pub cache_age: Gauge,
    pub certificate_expiry: Gauge,
    pub leader: Gauge,
    reload_failed: Family<Labels<1>, Gauge>,
    audit_findings: Family<OwnedLabels<3>, Gauge>,
    audit_unchecked: Family<OwnedLabels<1>, Gauge>,
    audited: Gauge,
    budget_capacity: Family<OwnedLabels<1>, Gauge>,
    budget_reserved: Family<OwnedLabels<1>, Gauge>,
    budget_claimed: Family<OwnedLabels<1>, Gauge>,
    budget_in_use: Family<OwnedLabels<1>, Gauge>,
    budget_limits_scaling: Family<OwnedLabels<1>, Gauge>,
    budget_consumer_claimed: Family<OwnedLabels<4>, Gauge>,
    budget_measured_limit: Family<OwnedLabels<1>, Gauge>,
    budget_peak_used: Family<OwnedLabels<1>, Gauge>,
    budget_peak_explained: Family<OwnedLabels<1>, Gauge>,
    namespaces: Mutex<HashSet<String>>,
    scraping: Mutex<()>,
}

/// The registry, with a description of each metric for the manual.
struct Catalogue {
    registry: Registry,
    described: Vec<(String, String)>,
}

impl Catalogue {
    /// `signature` is the name, with any labels in braces.
    fn add<M: Metric + Clone + Default>(&mut self, signature: &str, help: &str) -> M {
        self.register(signature, help, M::default())
    }

    fn register<M: Metric + Clone>(&mut self, signature: &str, help: &str, metric: M) -> M {
        // The encoder adds a counter's suffix.
        let name = signature.split('{').next().unwrap_or(signature);
        self.registry
            .register(name.trim_end_matches("_total"), help, metric.clone());
        self.described.push((signature.into(), help.into()));
        metric
    }
}

impl Metrics {
    pub fn new() -> Metrics {
        let mut all = Catalogue {
            registry: Registry::with_prefix("scaleguard"),
            described: Vec::new(),
        };
        let latency = all.register(
            "review_duration_seconds",
            "How long a review takes, with its requests to the API server",
            Histogram::new(exponential_buckets(0.0001, 3.0, 11)),
        );
        Metrics {
            reviews: all.add("reviews_total{verdict}", "Reviews: allowed, warned, denied, would_deny (the mode does not enforce) or not_judged (admitted without a full check)"),
            findings: all.add("review_findings_total{rule,verdict}", "Findings in reviews"),
            unchecked: all.add("review_unchecked_total{rule}", "How often a rule was unchecked in a review"),
            would_deny: all.add("would_deny_total{namespace}", "Writes that enforce mode would have denied"),
            limited: all.add("scale_ups_limited_total{budget,namespace,verdict}", "Scale-ups that a budget cut, or would_cut if the mode enforced"),
            bad_requests: all.add("bad_requests_total", "Requests refused as malformed, oversized or too many"),
            usage: Health {
                up: all.add("usage_source_up{source}", "Whether the last read of observed usage returned recent data"),
                failures: all.add("usage_failures_total{source,reason}", "Reads of observed usage that failed: unavailable, empty or stale"),
            },
            requests: RequestCounts {
                reads: all.add("live_reads_total", "Reads from the API server that reviews made"),
                journal_updates: all.add("journal_updates_total", "Attempts to update the journal of pending writes"),
            },
            permissions: Permissions(all.add("permission_missing{resource,verb}", "1 while the API server refuses this request")),
            enforcing: all.add("enforcing", "1 if errors are denied in any namespace"),
            cache_age: all.add("cache_age_seconds", "How long a watch has been broken or silent; 0 while all are healthy"),
            certificate_expiry: all.add("certificate_expiry_timestamp_seconds", "When the served certificate expires"),
            leader: all.add("leader", "1 if this replica audits"),
            reload_failed: all.add("reload_failed{file}", "1 while a new policy or certificate is invalid, and the previous one is in use"),
            audit_findings: all.add("audit_findings{rule,severity,namespace}", "Findings of the last audit. An error counts as one in every mode"),
            audit_unchecked: all.add("audit_unchecked{rule}", "How often a rule was unchecked in the last audit"),
            budget_capacity: all.add("budget_capacity{budget}", "A budget's capacity"),
            budget_reserved: all.add("budget_reserved{budget}", "The part of a budget that no workload may claim"),
            budget_claimed: all.add("budget_claimed{budget}", "What a budget's consumers can draw at their maximums"),
            budget_in_use: all.add("budget_in_use{budget}", "What a budget's consumers draw at their present replicas"),
            budget_limits_scaling: all.add("budget_limits_scaling{budget}", "1 if a budget has limitScaling"),
            budget_consumer_claimed: all.add("budget_consumer_claimed{budget,namespace,kind,name}", "What one consumer can draw at its maximum, for the largest of each budget and at most 1,000 in all"),
            budget_measured_limit: all.add("budget_measured_limit{budget}", "What a budget's server really allows"),
            budget_peak_used: all.add("budget_measured_peak_used{budget}", "The server's highest use in 7 days"),
            budget_peak_explained: all.add("budget_measured_peak_explained{budget}", "The most that the reserve and the claims of running pods came to in 7 days"),
            audited: all.add("audit_last_run_timestamp_seconds", "When this replica last audited"),
            latency,
            namespaces: Mutex::default(),
            scraping: Mutex::default(),
            registry: all.registry,
            described: all.described,
        }
    }

    pub fn record(&self, namespace: &str, verdict: &Verdict, took: Duration) {
        let outcome = verdict.outcome();
        self.reviews
            .get_or_create(&[("verdict", label(outcome))])
            .inc();
        self.latency.observe(took.as_secs_f64());
        if outcome == Outcome::WouldDeny {
            self.would_deny
                .get_or_create(&[("namespace", self.namespace_label(namespace))])
                .inc();
        }
        let count = |finding: &Finding, action: &str| {
            self.findings
                .get_or_create(&[
                    ("rule", finding.rule.to_string()),
                    ("verdict", action.into()),
                ])
                .inc();
        };
        for finding in verdict.errors() {
            count(finding, label(outcome));
        }
        for finding in verdict.warnings() {
            count(finding, label(Outcome::Warned));
        }
        for (finding, _) in &verdict.results.exempted {
            count(finding, "exempted");
        }
        for unchecked in &verdict.results.unchecked {
            self.unchecked
                .get_or_create(&[("rule", unchecked.rule.to_string())])
                .inc();
        }
    }

    pub fn record_cut(&self, verdict: &Verdict) {
        let Some(cut) = &verdict.cut else { return };
        let outcome = if verdict.enforced_cut().is_some() {
            "cut"
        } else {
            "would_cut"
        };
        let labels = [
            ("budget", cut.budget.to_string()),
            (
                "namespace",
                self.namespace_label(&cut.workload.meta.id.namespace),
            ),
            ("verdict", outcome.into()),
        ];
        self.limited.get_or_create(&labels).inc();
    }

    pub fn reload_failed(&self, file: &'static str) -> Gauge {
        self.reload_failed.get_or_create(&[("file", file)]).clone()
    }

    /// Shows the largest consumers and what was measured, and no others.
    pub fn record_consumers(&self, budgets: &[Summary], measurements: &Measurements) {
        let _no_scrape_meanwhile = self.scraping.lock();
        let gauges = [
            &self.budget_measured_limit,
            &self.budget_peak_used,
            &self.budget_peak_explained,
        ];
        gauges.iter().for_each(|gauge| gauge.clear());
        for (name, measurement) in measurements {
            let Ok(measured) = &measurement.server else {
                continue;
            };
            for (gauge, value) in
                gauges
                    .iter()
                    .zip([measured.limit, measured.peak_used, measured.peak_explained])
            {
                gauge
                    .get_or_create(&[("budget", name.to_string())])
                    .set(value);
            }
        }
        // Each budget lists its largest consumers first, and they take turns so that one budget cannot crowd out the rest.
        let mut ranked: Vec<_> = budgets
            .iter()
            .flat_map(|budget| {
                budget
                    .consumers
                    .iter()
                    .enumerate()
                    .map(move |(rank, it)| (rank, budget, it))
            })
            .collect();
        ranked.sort_by_key(|(rank, ..)| *rank);
        self.budget_consumer_claimed.clear();
        for (_, budget, consumer) in ranked.into_iter().take(MOST_CONSUMERS) {
            let (id, Some(demand)) = (&consumer.id, consumer.demand) else {
                continue;
            };
            let labels = [
                ("budget", &budget.name),
                ("namespace", &id.namespace),
                ("kind", &id.kind),
                ("name", &id.name),
            ];
            let labels = labels.map(|(key, value)| (key, value.to_string()));
            self.budget_consumer_claimed
                .get_or_create(&labels)
                .set(demand.try_into().unwrap_or(i64::MAX));
        }
    }

    /// Shows each budget with what is claimed of it, and no others.
    pub fn record_budgets<'a>(
        &self,
        budgets: impl Iterator<Item = (Typed<'a, Budget>, &'a BudgetStatus)>,
    ) {
        let _no_scrape_meanwhile = self.scraping.lock();
        let gauges = [
            &self.budget_capacity,
            &self.budget_reserved,
            &self.budget_claimed,
            &self.budget_in_use,
            &self.budget_limits_scaling,
        ];
        gauges.iter().for_each(|gauge| gauge.clear());
        for (budget, status) in budgets {
            let labels = [("budget", budget.id().name.to_string())];
            let values = [
                budget.capacity,
                budget.reserved,
                status.claimed.unwrap_or(0),
                status.in_use.unwrap_or(0),
                budget.limit_scaling.into(),
            ];
            for (gauge, value) in gauges.iter().zip(values) {
                gauge.get_or_create(&labels).set(value);
            }
        }
    }

    /// Shows an audit's counts, or none on a replica that does not audit.
    pub fn record_audit(&self, results: Option<&Results>) {
        let _no_scrape_meanwhile = self.scraping.lock();
        self.audit_findings.clear();
        self.audit_unchecked.clear();
        let Some(results) = results else { return };
        for finding in &results.findings {
            let labels = [
                ("rule", finding.rule.to_string()),
                ("severity", finding.severity_when_enforcing().word().into()),
                ("namespace", self.namespace_label(&finding.owner.namespace)),
            ];
            self.audit_findings.get_or_create(&labels).inc();
        }
        for unchecked in &results.unchecked {
            self.audit_unchecked
                .get_or_create(&[("rule", unchecked.rule.to_string())])
                .inc();
        }
        self.audited.set(jiff::Timestamp::now().as_second());
    }

    /// The number of series is bounded, however many namespaces there are.
    fn namespace_label(&self, namespace: &str) -> String {
        let mut known = self.namespaces.lock();
        if known.len() < MOST_NAMESPACES && namespace.len() <= 63 {
            known.insert(namespace.into());
        }
        known
            .get(namespace)
            .cloned()
            .unwrap_or_else(|| "(other)".into())
    }

    pub fn encode(&self) -> Result<String, std::fmt::Error> {
        let _scraping = self.scraping.lock();
        let mut text = String::new();
        prometheus_client::encoding::text::encode(&mut text, &self.registry).map(|()| text)
    }
}

fn label(outcome: Outcome) -> &'static str {
    match outcome {
        Outcome::Allowed => "allowed",
        Outcome::Warned => "warned",
        Outcome::WouldDeny => "would_deny",
        Outcome::Denied => "denied",
        Outcome::NotJudged => "not_judged",
    }
}
