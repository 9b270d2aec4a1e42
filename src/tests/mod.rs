//! Tests that span several layers, and run in process.

mod advice;
mod budget_history;
mod budget_model;
mod budgets;
mod busy;
mod capacity;
mod commands;
mod failures;
mod fake_cluster;
mod interleavings;
mod journal_format;
mod keda_outcomes;
mod kept_values;
mod layers;
mod leaks;
mod ledger;
#[path = "../../tests/support/neighbours.rs"]
mod neighbours;
#[path = "../../tests/support/objects.rs"]
mod objects;
mod releases;
mod reviews;
mod rule_examples;
mod running;
mod scale_ups;
mod trees;
mod verdicts;
