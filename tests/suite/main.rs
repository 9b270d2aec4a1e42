//! Every test that runs the built program. They share one binary, so that they link once and share a control plane.

mod admission;
mod controller;
mod diagnose;
mod gitops;
mod install;
mod lint;
mod model;
mod parity;
mod production;
mod serve;
mod simulate;
mod support;
mod usage;
