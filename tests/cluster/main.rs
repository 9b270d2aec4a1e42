//! Tests against a real kube-apiserver, HPA controller, Prometheus or PostgreSQL. They run one at a time: see
//! [`harness::serial`].

mod admission;
mod controller;
mod fixes;
mod harness;
mod install;
mod model;
mod postgres;
mod production;
mod released;
#[path = "../support/mod.rs"]
mod support;
mod usage;
