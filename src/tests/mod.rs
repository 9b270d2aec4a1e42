//! Tests that span several layers, and run in process.

mod rule_examples;
