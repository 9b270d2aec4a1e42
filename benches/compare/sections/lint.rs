//! The linter beside conftest.

use crate::fleet::Fleet;
use crate::{linters, programs, report, size};

pub fn run() {
    let fleet = Fleet::of(size::count(2500));
    let manifests = fleet.write();
    let scaleguard = linters::scaleguard(&fleet, &manifests);
    let conftest = linters::conftest(&manifests);
    let disputed: Vec<_> = scaleguard
        .flagged
        .symmetric_difference(&conftest.flagged)
        .collect();
    assert!(
        disputed.is_empty(),
        "only one linter flags these: {disputed:#?}"
    );

    let method = format!(
        "{} applications in files of {:.1} KB. scaleguard runs all its default rules (the median of three runs), and conftest \
         the five core checks (one run). On those, both flagged the same {} objects.",
        fleet.size,
        fleet.app(0).yaml().len() as f64 / 1e3,
        scaleguard.flagged.len(),
    );
    let [scaleguard, conftest] =
        [scaleguard, conftest].map(|run| [run.seconds, run.peak_megabytes]);
    report::section("Lint", &method);
    report::table(&["Linter", "Time (s)", "Peak memory (MB)"]);
    report::row("scaleguard", &scaleguard);
    report::row(
        &format!(
            "conftest, on OPA {}",
            programs::version("conftest", "--version", "OPA:")
        ),
        &conftest,
    );
    report::ratios("conftest / scaleguard", &conftest, &scaleguard);
}
