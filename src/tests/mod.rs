//! Tests that span several layers, and run in process.

mod budgets;
mod failures;
mod fake_cluster;
mod interleavings;
mod layers;
#[path = "../../tests/support/objects.rs"]
mod objects;
mod releases;
mod reviews;
mod rule_examples;
mod verdicts;
