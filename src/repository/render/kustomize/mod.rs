//! Reads kustomizations, and renders them with the real `kustomize`.

pub mod build;
mod copy;
pub mod helm_charts;
pub mod inputs;
pub mod kustomization;
mod left_out;
mod plugins;
