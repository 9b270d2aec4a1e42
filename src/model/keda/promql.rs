//! The shape of a PromQL query: what sort of number it gives, and which series it reads.

use std::cell::Cell;
use std::panic;
use std::sync::Once;

use promql_parser::label::{MatchOp, Matcher};
use promql_parser::parser::{
    self, AggregateExpr, BinaryExpr, Call, Expr, LabelModifier, VectorSelector, token,
};

use crate::model::reading::Reading;
use crate::redact;
use crate::text::Text;

/// The parser and this file recurse as deep as a query nests, and each regular expression in it is compiled.
const LONGEST_QUERY: usize = 4096;
const MOST_OPERATORS: usize = 200;

/// How the reason starts for a query that was refused by the parser, and not for its size.
pub const NOT_PROMQL: &str = "the query is not PromQL: ";

/// The functions whose result does not grow with a counter.
const RATES: [&str; 8] = [
    "rate", "irate", "increase", "delta", "idelta", "deriv", "changes", "resets",
];
/// The functions whose result is the same sort of number as their first argument.
#[rustfmt::skip]
const KEEPING: [&str; 15] = [
    "abs", "avg_over_time", "clamp", "clamp_max", "clamp_min", "label_join", "label_replace", "last_over_time", "max_over_time",
    "min_over_time", "round", "scalar", "sort", "sort_desc", "vector",
];
/// With one of these labels a series describes a queue, and not the pod that reports it.
const QUEUE_LABELS: [&str; 6] = [
    "queue",
    "queue_name",
    "topic",
    "consumergroup",
    "subscription",
    "stream",
];

#[derive(Clone, Debug, PartialEq)]
pub struct Query {
    pub reading: Reading,
    pub selectors: Vec<SeriesSelector>,
    /// The counter that it reads without taking its rate.
    pub bare_counter: Option<Text>,
    /// Whether it can be above zero when its series are gone, as with `absent` or `or vector(1)`.
    pub has_a_floor: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct SeriesSelector {
    pub metric: Text,
    /// Each label with its value or regular expression. Matchers that exclude are left out.
    pub labels: Vec<(Text, Text)>,
}

impl Query {
    /// The error is why the query cannot be read.
    pub fn parse(text: &str) -> Result<Query, Text> {
        if is_too_large(text) {
            return Err(format!(
                "the query has more than {LONGEST_QUERY} bytes or {MOST_OPERATORS} operators"
            )
            .into());
        }
        let root = parsed(text)
            .map_err(|error| format!("{NOT_PROMQL}{}", redact::tool_error(&error, &[], "")))?;
        let nodes = nodes_of(&root);
        let selectors: Vec<_> = nodes.iter().filter_map(|node| selector_in(node)).collect();
        Ok(Query {
            reading: reading(&root),
            bare_counter: bare_counter(&nodes, &selectors),
            has_a_floor: nodes.iter().any(|node| gives_a_floor(node)),
            selectors: selectors.into_iter().map(SeriesSelector::of).collect(),
        })
    }
}

/// The parser panics on a duration that is out of range, such as `[1e30]`. That becomes a finding, and is not printed.
fn parsed(query: &str) -> Result<Expr, String> {
    thread_local!(static IS_PARSING: Cell<bool> = const { Cell::new(false) });
    static SILENCED: Once = Once::new();
    SILENCED.call_once(|| {
        let usual = panic::take_hook();
        panic::set_hook(Box::new(move |info| {
            if !IS_PARSING.get() {
                usual(info);
            }
        }));
    });
    IS_PARSING.set(true);
    let attempt = panic::catch_unwind(|| parser::parse(query));
    IS_PARSING.set(false);
    attempt.unwrap_or_else(|_| Err("a duration is out of range".into()))
}

/// By convention a counter's name ends in `_total`. Some gauges do too, such as `consumer_lag_total`.
pub fn names_a_counter(name: &str) -> bool {
    let gauges = [
        "lag", "backlog", "depth", "length", "pending", "waiting", "active",
    ];
    let stem = name.strip_suffix("_total");
    stem.is_some_and(|stem| {
        !stem
            .rsplit(['_', '.', ':'])
            .next()
            .is_some_and(|word| gauges.contains(&word))
    })
}

/// Whether the results of a query can still have one of the wanted labels. Those of a query that cannot be read may.
pub fn may_keep_a_label(query: &str, is_wanted: &dyn Fn(&str) -> bool) -> bool {
    is_too_large(query) || parsed(query).map_or(true, |root| keeps_a_label(&root, is_wanted))
}

fn keeps_a_label(expr: &Expr, is_wanted: &dyn Fn(&str) -> bool) -> bool {
    let below = || {
        children_of(expr)
            .into_iter()
            .any(|child| keeps_a_label(child, is_wanted))
    };
    match expr {
        Expr::Aggregate(aggregate)
            if !matches!(aggregate.op.id(), token::T_TOPK | token::T_BOTTOMK) =>
        {
            match &aggregate.modifier {
                None => false,
                Some(LabelModifier::Include(by)) => by.labels.iter().any(|label| is_wanted(label)),
                Some(LabelModifier::Exclude(_)) => below(),
            }
        }
        Expr::Call(call) if call.func.name.starts_with("label_") => true,
        _ => selector_in(expr).is_some() || below(),
    }
}

fn is_too_large(query: &str) -> bool {
    query.len() > LONGEST_QUERY || operators_in(query) > MOST_OPERATORS
}

/// No query nests deeper than this.
fn operators_in(text: &str) -> usize {
    let symbols = text.matches(['(', '[', '+', '-', '*', '/', '%', '^', '<', '>']);
    let words = text
        .split(|c: char| !c.is_ascii_alphabetic())
        .filter(|word| {
            ["and", "or", "unless", "atan"]
                .iter()
                .any(|operator| word.eq_ignore_ascii_case(operator))
        });
    symbols.count() + text.matches("==").count() + text.matches("!=").count() + words.count()
}

impl SeriesSelector {
    fn of(selector: &VectorSelector) -> SeriesSelector {
        let includes = |matcher: &&Matcher| matches!(matcher.op, MatchOp::Equal | MatchOp::Re(_));
        let matchers = selector.matchers.matchers.iter().filter(includes);
        SeriesSelector {
            metric: metric_name(selector).into(),
            labels: matchers
                .map(|matcher| (matcher.name.as_str().into(), matcher.value.as_str().into()))
                .collect(),
        }
    }
}

fn metric_name(selector: &VectorSelector) -> &str {
    selector.name.as_deref().unwrap_or_default()
}

fn has_label(selector: &VectorSelector, labels: &[&str]) -> bool {
    let mut matchers = selector.matchers.matchers.iter();
    matchers.any(|matcher| labels.contains(&matcher.name.as_str()))
}

fn children_of(expr: &Expr) -> Vec<&Expr> {
    match expr {
        Expr::Aggregate(aggregate) => vec![&aggregate.expr],
        Expr::Unary(unary) => vec![&unary.expr],
        Expr::Binary(binary) => vec![&binary.lhs, &binary.rhs],
        Expr::Paren(paren) => vec![&paren.expr],
        Expr::Subquery(subquery) => vec![&subquery.expr],
        Expr::Call(call) => call.args.args.iter().map(Box::as_ref).collect(),
        _ => Vec::new(),
    }
}

/// `expr` and all that is below it.
fn nodes_of(expr: &Expr) -> Vec<&Expr> {
    let mut nodes = vec![expr];
    nodes.extend(children_of(expr).into_iter().flat_map(nodes_of));
    nodes
}

fn selector_in(node: &Expr) -> Option<&VectorSelector> {
    match node {
        Expr::VectorSelector(selector) => Some(selector),
        Expr::MatrixSelector(matrix) => Some(&matrix.vs),
        _ => None,
    }
}

fn is_constant(expr: &Expr) -> bool {
    nodes_of(expr)
        .into_iter()
        .all(|node| selector_in(node).is_none())
}

fn bare_counter(nodes: &[&Expr], selectors: &[&VectorSelector]) -> Option<Text> {
    let names = selectors.iter().map(|selector| metric_name(selector));
    let counters: Vec<_> = names.filter(|name| names_a_counter(name)).collect();
    let can_fall = |node: &&Expr| match node {
        Expr::Call(call) => RATES.contains(&call.func.name),
        Expr::Aggregate(aggregate) => aggregate.op.id() == token::T_COUNT,
        // The difference of two counters is a backlog.
        Expr::Binary(binary) => binary.op.id() == token::T_SUB && counters.len() > 1,
        _ => selector_in(node).is_some_and(|selector| selector.offset.is_some()),
    };
    if nodes.iter().any(can_fall) {
        return None;
    }
    counters.first().map(Text::new)
}

fn gives_a_floor(node: &Expr) -> bool {
    let is_above_zero = |expr: &Expr| {
        let mut nodes = nodes_of(expr).into_iter();
        is_constant(expr)
            && nodes.any(|node| matches!(node, Expr::NumberLiteral(number) if number.val > 0.0))
    };
    match node {
        Expr::Call(call) if call.func.name == "clamp_min" => {
            call.args.args.iter().any(|arg| is_above_zero(arg))
        }
        Expr::Call(call) => call.func.name.starts_with("absent"),
        Expr::Binary(binary) if matches!(binary.op.id(), token::T_LOR | token::T_ADD) => {
            is_above_zero(&binary.lhs) || is_above_zero(&binary.rhs)
        }
        _ => false,
    }
}

fn reading(expr: &Expr) -> Reading {
    match expr {
        Expr::Paren(paren) => reading(&paren.expr),
        Expr::Subquery(subquery) => reading(&subquery.expr),
        Expr::Aggregate(aggregate) => reading_of_aggregate(aggregate),
        Expr::Binary(binary) => reading_of_binary(binary),
        Expr::Call(call) => reading_of_call(call),
        _ => match selector_in(expr) {
            Some(selector) if has_label(selector, &["quantile"]) => Reading::Quantile,
            Some(selector) => Reading::of_name(metric_name(selector)),
            None => Reading::Unknown,
        },
    }
}

fn reading_of_aggregate(aggregate: &AggregateExpr) -> Reading {
    let inner = reading(&aggregate.expr);
    match aggregate.op.id() {
        token::T_MAX | token::T_MIN => inner,
        token::T_QUANTILE => Reading::Quantile,
        // Each replica of an exporter reports the same queue, and `avg` then only picks one of them.
        token::T_AVG if is_one_total(&aggregate.expr) => inner,
        token::T_AVG => Reading::Average,
        // The pods' ratios add up to a total.
        token::T_SUM if inner == Reading::Backlog => inner,
        _ => Reading::Unknown,
    }
}

fn is_one_total(expr: &Expr) -> bool {
    let is_of_a_broker = |selector: &VectorSelector| {
        let brokers = ["rabbitmq_", "kafka_", "redis_", "aws_", "nats_", "pulsar_"];
        let name = metric_name(selector);
        has_label(selector, &QUEUE_LABELS) || brokers.iter().any(|start| name.starts_with(start))
    };
    match expr {
        Expr::Aggregate(inner) if inner.modifier.is_none() => true,
        _ => nodes_of(expr)
            .into_iter()
            .filter_map(selector_in)
            .any(is_of_a_broker),
    }
}

fn reading_of_call(call: &Call) -> Reading {
    match call.func.name {
        "histogram_quantile" => Reading::Quantile,
        "histogram_avg" => Reading::Average,
        "histogram_fraction" => Reading::Ratio,
        name if KEEPING.contains(&name) => match call.args.args.first() {
            Some(first) => reading(first),
            None => Reading::Unknown,
        },
        _ => Reading::Unknown,
    }
}

fn reading_of_binary(binary: &BinaryExpr) -> Reading {
    let left = reading(&binary.lhs);
    let right = reading(&binary.rhs);
    let operator = binary.op.id();
    if binary.return_bool() {
        return Reading::Unknown;
    }
    let only_filters =
        binary.op.is_comparison_operator() || matches!(operator, token::T_LAND | token::T_LUNLESS);
    if only_filters || is_constant(&binary.rhs) {
        return left;
    }
    match operator {
        token::T_DIV if is_constant(&binary.lhs) => Reading::Unknown,
        token::T_DIV if right == Reading::Average || is_of_one_pod(&binary.rhs) => Reading::Unknown,
        token::T_DIV => Reading::Ratio,
        _ if is_constant(&binary.lhs) => right,
        token::T_ADD | token::T_LOR if left == right => left,
        _ => Reading::Unknown,
    }
}

/// A total that is divided by what one pod can take is a number of replicas, and no ratio.
fn is_of_one_pod(expr: &Expr) -> bool {
    match expr {
        Expr::Paren(paren) => is_of_one_pod(&paren.expr),
        Expr::Aggregate(aggregate) => matches!(
            aggregate.op.id(),
            token::T_AVG | token::T_MAX | token::T_MIN
        ),
        _ => false,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_query_gives_its_sort_of_number() {
        use Reading::{Average, Backlog, Quantile, Ratio, Unknown};
        #[rustfmt::skip]
        let cases = [
            ("sum(rate(http_requests_total[2m]))", Unknown),
            ("sum(increase(http_requests_total[1m])) / 60", Unknown),
            ("avg(rate(http_requests_total[2m]))", Average),
            ("100 * avg by (app) (gpu_busy) or vector(0)", Average),
            ("avg(gpu_busy) * count(gpu_busy)", Unknown),
            ("sum(avg by (pod) (gpu_busy))", Unknown),
            ("avg(sum(gpu_busy))", Unknown),
            ("avg_over_time(sum(in_flight)[5m:])", Unknown),
            ("avg(rabbitmq_queue_messages)", Backlog),
            ("avg(jobs{queue=\"mail\"})", Unknown),
            ("sum(kafka_consumergroup_lag{topic=\"orders\"})", Backlog),
            ("sum(sidekiq_queue_latency_seconds)", Unknown),
            ("1000 * histogram_quantile(0.9, sum by (le) (rate(s_bucket[5m]))) > 0", Quantile),
            ("max(rpc_seconds{quantile=\"0.99\"})", Quantile),
            ("max(job:latency:p95)", Quantile),
            ("(sum(busy) / sum(workers)) * 100", Ratio),
            ("1 - sum(idle) / sum(workers)", Ratio),
            ("sum(rate(s_sum[1m])) / clamp_min(sum(rate(s_count[1m])), 1)", Ratio),
            ("sum(busy / workers)", Unknown),
            ("sum(jobs) / max(jobs_for_each_pod)", Unknown),
            ("ceil(sum(jobs) / sum(slots))", Unknown),
            ("avg(gpu_busy) > bool 50", Unknown),
        ];
        for (query, expected) in cases {
            assert_eq!(Query::parse(query).unwrap().reading, expected, "{query}");
        }
    }

    #[test]
    fn a_counter_is_bare_unless_something_lets_it_fall() {
        let cases = [
            ("sum(jobs_total{queue=\"rate\"})", Some("jobs_total")),
            ("sum(jobs_total) - 5", Some("jobs_total")),
            ("sum(rate(jobs_total[1m]))", None),
            ("sum(added_total) - sum(done_total)", None),
            ("jobs_total - jobs_total offset 1m", None),
            ("count(jobs_total)", None),
            ("sum(consumer_lag_total)", None),
            ("sum(jobs{name=\"a_total\"})", None),
        ];
        for (query, expected) in cases {
            let counter = Query::parse(query).unwrap().bare_counter;
            assert_eq!(counter.as_deref(), expected, "{query}");
        }
    }

    #[test]
    fn the_deepest_query_that_is_read_fits_the_stack_and_a_deeper_one_is_refused() {
        let nestings = [
            ("(", ")"),
            ("-", ""),
            ("abs(", ")"),
            ("a+", ""),
            ("a^", ""),
            ("a or ", ""),
        ];
        for (open, close) in nestings {
            let nested = |depth| format!("{}a{}", open.repeat(depth), close.repeat(depth));
            assert!(Query::parse(&nested(MOST_OPERATORS)).is_ok(), "{open}");
            let refusal = Query::parse(&nested(MOST_OPERATORS + 1)).unwrap_err();
            assert!(refusal.contains("operators"), "{open}");
        }
    }
}
