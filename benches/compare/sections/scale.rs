//! Ten times the fleet, and the shapes that would turn a careless join quadratic.

use crate::fleet::Fleet;
use crate::servers::Webhook;
use crate::{admission, linters, load, report, size};

pub fn run() {
    report::section(
        "Scale",
        "Lint time is the median of three runs. Reviews come over one connection, so none waits in a queue.",
    );
    report::table(&[
        "Applications",
        "Lint (s)",
        "Lint peak (MB)",
        "Serve peak (MB)",
        "Review median (ms)",
        "Review p99 (ms)",
    ]);
    let few = size::count(500);
    let many = size::count(5000);
    let consumers = size::count(2000);
    let small = measure("", Fleet::of(few));
    let large = measure("", Fleet::of(many));
    report::ratios(&format!("{many} / {few}"), &large, &small);
    let crowded = measure(
        " in one namespace",
        Fleet {
            per_namespace: many,
            ..Fleet::of(many)
        },
    );
    report::ratios(&format!("One namespace / {many}"), &crowded, &large);
    measure(
        " on one budget",
        Fleet {
            shares_budget: true,
            ..Fleet::of(consumers)
        },
    );

    let bytes = size::count(50_000_000);
    let (fleet, stream) = Fleet::write_stream(bytes);
    let lint = linters::scaleguard(&fleet, &stream);
    report::table(&["Applications", "Lint (s)", "Lint peak (MB)"]);
    report::row(
        &format!("{} in one stream of {} MB", fleet.size, bytes as f64 / 1e6),
        &[lint.seconds, lint.peak_megabytes],
    );
}

/// Prints a row, and returns its figures.
fn measure(shape: &str, fleet: Fleet) -> [f64; 5] {
    let manifests = fleet.write();
    let reviews = admission::mix(&fleet);
    let lint = linters::scaleguard(&fleet, &manifests);
    let webhook = Webhook::scaleguard("--objects", &manifests.path);
    // The first fifty hold every kind of review.
    webhook.check_verdicts(&reviews[..50]);
    let load = load::apply(&webhook, &reviews, 1, 3);
    let figures = [
        lint.seconds,
        lint.peak_megabytes,
        webhook.peak_megabytes(),
        load.median_ms,
        load.p99_ms,
    ];
    report::row(&format!("{}{shape}", fleet.size), &figures);
    figures
}
