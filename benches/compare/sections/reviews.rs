//! The webhook under load, beside OPA and a handler that does nothing.

use crate::fleet::Fleet;
use crate::servers::Webhook;
use crate::{admission, load, programs, report, size};

const CONNECTIONS: usize = 16;
const ROUNDS: usize = 3;
const SECONDS: u64 = 4;

pub fn run() {
    let fleet = Fleet::of(size::count(5000));
    let manifests = fleet.write();
    let reviews = admission::mix(&fleet);
    let webhooks = [
        Webhook::scaleguard("--objects", &manifests.path),
        Webhook::opa(&fleet),
        Webhook::do_nothing(),
    ];
    webhooks[0].check_verdicts(&reviews);
    webhooks[1].check_verdicts(&reviews);
    let rounds = [(); ROUNDS].map(|()| {
        webhooks
            .each_ref()
            .map(|webhook| load::apply(webhook, &reviews, CONNECTIONS, SECONDS))
    });
    let [scaleguard, opa, idle] = [0, 1, 2].map(|which| {
        let median = |figure: fn(&load::Load) -> f64| {
            report::median(rounds.iter().map(|round| figure(&round[which])).collect())
        };
        [
            median(|load| load.per_second),
            median(|load| load.p99_ms),
            webhooks[which].peak_megabytes(),
        ]
    });

    let kilobytes = reviews
        .iter()
        .map(|review| review.body.len())
        .sum::<usize>() as f64
        / reviews.len() as f64
        / 1e3;
    let method = format!(
        "{} applications, {CONNECTIONS} connections, the median of {ROUNDS} interleaved runs of {} s. {} different reviews of \
         {kilobytes:.1} KB on average, every tenth faulty; scaleguard and OPA gave the expected verdict on each.",
        fleet.size,
        size::seconds(SECONDS),
        reviews.len(),
    );
    report::section("Reviews", &method);
    report::table(&[
        "Webhook",
        "Reviews a second",
        "p99 (ms)",
        "Peak memory (MB)",
    ]);
    report::row("scaleguard", &scaleguard);
    report::row(
        &format!("OPA {}", programs::version("opa", "version", "Version:")),
        &opa,
    );
    report::row("Do-nothing handler", &idle);
    report::ratios("scaleguard / OPA", &scaleguard, &opa);
    report::ratios("scaleguard / do-nothing", &scaleguard, &idle);
}
