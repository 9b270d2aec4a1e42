//! `scaleguard lint`, run as a user runs it.

mod argocd;
mod base;
mod base_properties;
mod baseline;
mod boundary;
mod charts;
mod cli;
mod clusters;
mod coverage;
mod custom_rules;
mod deployed_together;
mod deployers;
mod fix_properties;
mod fixes;
mod flags;
mod fleet;
mod flux;
mod formats;
mod go_templates;
mod hiding;
mod input;
mod large;
mod limits;
mod offline;
mod passwords;
mod placeholders;
mod policy;
mod properties;
mod references;
mod remote_charts;
mod roots;
mod rules;
mod unreadable;
mod users_text;
mod values;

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

/// The text of the file in `tests/cases/` that has this name.
fn case(name: &str) -> String {
    let rules = fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/cases")).unwrap();
    let mut files = rules.map(|rule| rule.unwrap().path().join(format!("{name}.yaml")));
    fs::read_to_string(files.find(|file| file.is_file()).expect(name)).unwrap()
}
