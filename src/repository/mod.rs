//! Reads a repository as it would be deployed: plain files, and what Kustomize, Helm, Argo CD and Flux make of the rest.
//!
//! This is the one place that says what is deployed together, and what was not read.

pub mod boundary;
mod cache;
pub mod clusters;
pub mod coverage;
pub mod deployers;
pub mod find;
mod gap;
mod leftovers;
mod lines;
pub mod locate;
pub mod options;
pub mod paths;
mod reading;
pub mod render;
pub mod revision;
pub mod root;
pub mod skipped;
pub mod source;
mod stages;
mod targets;

pub use stages::Repository;
