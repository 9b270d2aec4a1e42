//! `scaleguard lint`, run as a user runs it.

mod cli;
mod custom_rules;
mod large;
mod policy;
mod users_text;

use std::fs;

use serde_json::Value;

use crate::support::binary::{Run, lint_command};
use crate::support::json::items;

fn lint(args: &[&str]) -> Run {
    Run::of(&mut lint_command(args), "")
}

fn finding<'a>(report: &'a Value, rule: &str) -> Option<&'a Value> {
    items(&report["findings"])
        .iter()
        .find(|finding| finding["rule"] == rule)
}

fn case(name: &str) -> String {
    fs::read_to_string(format!(
        "{}/tests/cases/core/{name}.yaml",
        env!("CARGO_MANIFEST_DIR")
    ))
    .unwrap()
}
