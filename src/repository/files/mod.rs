//! Reads files as kubectl does, and finds fields in them again.

mod lines;
pub mod locate;
pub mod location;
pub mod source;
pub mod trace_helm;
mod trace_kustomize;
