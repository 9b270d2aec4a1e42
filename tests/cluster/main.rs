//! Tests against a real kube-apiserver, HPA controller or Prometheus. They run one at a time: see
//! [`harness::serial`].

mod admission;
mod controller;
mod harness;
mod install;
mod model;
mod production;
mod released;
#[path = "../support/mod.rs"]
mod support;
mod usage;
