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

fn add<M: Metric + Clone + Default>(registry: &mut Registry, name: &str, help: &str) -> M {
    let metric = M::default();
    registry.register(name, help, metric.clone());
    metric
}

impl Metrics {
    pub fn new() -> Metrics {
        let mut registry = Registry::with_prefix("scaleguard");
        let latency = Histogram::new(exponential_buckets(0.0001, 3.0, 11));
        registry.register(
            "review_duration_seconds",
            "Time to judge a review, API requests included",
            latency.clone(),
        );
        Metrics {
            reviews: add(&mut registry, "reviews", "Admission reviews, by verdict"),
            findings: add(
                &mut registry,
                "review_findings",
                "Findings in admission reviews, by rule and what became of them",
            ),
            unchecked: add(
                &mut registry,
                "review_unchecked",
                "Rules that lacked their facts in a review",
            ),
            would_deny: add(
                &mut registry,
                "would_deny",
                "Writes admitted only because the mode does not enforce",
            ),
            limited: add(
                &mut registry,
                "scale_ups_limited",
                "Scale-ups that a budget cut, or would have cut if the mode enforced",
            ),
            bad_requests: add(
                &mut registry,
                "bad_requests",
                "Requests refused as malformed, oversized or too many",
            ),
            usage: Health {
                up: add(
                    &mut registry,
                    "usage_source_up",
                    "Whether the last refresh of observed usage gave evidence",
                ),
                failures: add(
                    &mut registry,
                    "usage_failures",
                    "Refreshes of observed usage that gave none, by reason",
                ),
            },
            requests: RequestCounts {
                reads: add(
                    &mut registry,
                    "live_reads",
                    "Reads from the API server on the admission path",
                ),
                journal_updates: add(
                    &mut registry,
                    "journal_updates",
                    "Attempts to update the journal of pending writes",
                ),
            },
            permissions: Permissions(add(
                &mut registry,
                "permission_missing",
                "A verb on a resource that the API server refuses",
            )),
            enforcing: add(
                &mut registry,
                "enforcing",
                "Whether an error denies in any namespace",
            ),
            cache_age: add(
                &mut registry,
                "cache_age_seconds",
                "How long a watch has been broken or silent; 0 while all are healthy",
            ),
            certificate_expiry: add(
                &mut registry,
                "certificate_expiry_timestamp_seconds",
                "When the served certificate expires",
            ),
            leader: add(&mut registry, "leader", "Whether this replica audits"),
            reload_failed: add(
                &mut registry,
                "reload_failed",
                "Whether the last reload failed, so that the previous content still serves",
            ),
            audit_findings: add(
                &mut registry,
                "audit_findings",
                "Findings of the last audit, with the severity that enforcing gives them",
            ),
            audit_unchecked: add(
                &mut registry,
                "audit_unchecked",
                "Checks that lacked their facts in the last audit",
            ),
            budget_capacity: add(&mut registry, "budget_capacity", "A budget's capacity"),
            budget_reserved: add(
                &mut registry,
                "budget_reserved",
                "The part of a budget that no workload may claim",
            ),
            budget_claimed: add(
                &mut registry,
                "budget_claimed",
                "What a budget's consumers can draw at their maximums",
            ),
            budget_in_use: add(
                &mut registry,
                "budget_in_use",
                "What a budget's consumers draw at their present replicas",
            ),
            budget_limits_scaling: add(
                &mut registry,
                "budget_limits_scaling",
                "Whether a budget has limitScaling",
            ),
            budget_consumer_claimed: add(
                &mut registry,
                "budget_consumer_claimed",
                "What one consumer can draw at its maximum",
            ),
            budget_measured_limit: add(
                &mut registry,
                "budget_measured_limit",
                "What a budget's server really allows",
            ),
            budget_peak_used: add(
                &mut registry,
                "budget_measured_peak_used",
                "The server's highest use in 7 days",
            ),
            budget_peak_explained: add(
                &mut registry,
                "budget_measured_peak_explained",
                "The most that the claims of running pods came to in 7 days",
            ),
            audited: add(
                &mut registry,
                "audit_last_run_timestamp_seconds",
                "When this replica last audited",
            ),
            latency,
            namespaces: Mutex::default(),
            scraping: Mutex::default(),
            registry,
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

    /// The encoder does not escape label values, so only a real namespace name becomes one.
    fn namespace_label(&self, namespace: &str) -> String {
        let mut known = self.namespaces.lock();
        if known.len() < MOST_NAMESPACES
            && namespace.len() <= 63
            && namespace
                .chars()
                .all(|c| c.is_ascii_alphanumeric() || c == '-')
        {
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
