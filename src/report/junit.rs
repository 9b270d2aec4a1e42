//! JUnit XML. What would fail the run is a failure, what is unchecked is skipped.

use std::io::{self, Write};

use quick_junit::{NonSuccessKind, TestCase, TestCaseStatus, TestSuite};

use super::terminal;
use super::types::{Entry, Report};
use crate::rules::finding::Severity;
use crate::text::one_line;

fn case(class: &str, name: &str, mut status: TestCaseStatus, message: &str) -> TestCase {
    status.set_message(one_line(message));
    let mut case = TestCase::new(one_line(name), status);
    case.set_classname(one_line(class))
        .set_system_out(one_line(message));
    case
}

fn finding(entry: &Entry, fail_on: Option<Severity>) -> TestCase {
    let status = if fail_on.is_some_and(|lowest| entry.severity >= lowest) {
        TestCaseStatus::non_success(NonSuccessKind::Failure)
    } else {
        TestCaseStatus::success()
    };
    let name = format!("{} {}", entry.at.object, entry.at.pointer);
    let message = format!("{}: {}", entry.at.file_or_object(), entry.in_a_line());
    case(&entry.rule, &name, status, &message)
}

pub fn write(report: &Report, fail_on: Option<Severity>, out: &mut dyn Write) -> io::Result<()> {
    let mut suite = TestSuite::new("scaleguard");
    for entry in &report.findings {
        suite.add_test_case(finding(entry, fail_on));
    }
    for entry in &report.unchecked {
        let name = entry.object.to_string();
        let status = TestCaseStatus::skipped();
        suite.add_test_case(case(&entry.rule, &name, status, &entry.reason));
    }
    for error in &report.errors {
        let status = TestCaseStatus::non_success(NonSuccessKind::Error);
        suite.add_test_case(case("unreadable", &error.file, status, &error.to_string()));
    }
    for (entry, why_not) in report.unjudged() {
        let status = if report.fails_on_unjudged {
            TestCaseStatus::non_success(NonSuccessKind::Failure)
        } else {
            TestCaseStatus::skipped()
        };
        let name = format!("{}:{}", entry.file, entry.line);
        suite.add_test_case(case("unjudged", &name, status, &entry.in_a_line(why_not)));
    }
    // Some CI systems fail a report that holds no test.
    let summary = terminal::summary_line(report);
    let status = TestCaseStatus::success();
    suite.add_test_case(case("scaleguard", "summary", status, &summary));

    let mut junit = quick_junit::Report::new("scaleguard");
    junit.add_test_suite(suite);
    out.write_all(junit.to_string().map_err(io::Error::other)?.as_bytes())
}
