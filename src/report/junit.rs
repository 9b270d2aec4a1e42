//! JUnit XML. What would fail the run is a failure, what is unchecked is skipped.

use std::io::{self, Write};

use quick_junit::{NonSuccessKind, TestCase, TestCaseStatus, TestSuite};

use super::resolve::Report;
use super::terminal;
use crate::rules::finding::Severity;
use crate::text::one_line;

fn case(class: &str, name: &str, mut status: TestCaseStatus, message: &str) -> TestCase {
    status.set_message(one_line(message));
    let mut case = TestCase::new(one_line(name), status);
    case.set_classname(one_line(class))
        .set_system_out(one_line(message));
    case
}

pub fn write(report: &Report, fail_on: Option<Severity>, out: &mut dyn Write) -> io::Result<()> {
    let mut suite = TestSuite::new("scaleguard");
    suite.add_test_cases(report.findings.iter().map(|entry| {
        let fails = fail_on.is_some_and(|lowest| entry.severity >= lowest);
        let status = if fails {
            TestCaseStatus::non_success(NonSuccessKind::Failure)
        } else {
            TestCaseStatus::success()
        };
        case(
            entry.rule.as_str(),
            &format!("{} {}", entry.at.object, entry.at.pointer),
            status,
            &format!("{}: {}", entry.at.place(), entry.in_a_line()),
        )
    }));
    suite.add_test_cases(report.unchecked.iter().map(|entry| {
        case(
            entry.rule.as_str(),
            &entry.object.to_string(),
            TestCaseStatus::skipped(),
            &entry.reason,
        )
    }));
    suite.add_test_cases(report.errors.iter().map(|error| {
        case(
            "unreadable",
            &error.file,
            TestCaseStatus::non_success(NonSuccessKind::Error),
            &error.to_string(),
        )
    }));
    // Some CI systems fail a report that holds no test.
    suite.add_test_case(case(
        "scaleguard",
        "summary",
        TestCaseStatus::success(),
        &terminal::summary(&report.summary),
    ));
    let mut junit = quick_junit::Report::new("scaleguard");
    junit.add_test_suite(suite);
    out.write_all(junit.to_string().map_err(io::Error::other)?.as_bytes())
}
