//! Tests of the built program that need no cluster. They run in parallel, so each keeps to its own
//! folders and ports.

mod budgets;
mod diagnose;
mod docs;
mod init;
mod install;
mod lint;
mod parity;
mod released;
mod repository;
mod serve;
mod simulate;
mod snapshots;
#[path = "../support/mod.rs"]
mod support;
mod usage;
