//! Reads kustomizations, and renders them with the real `kustomize`.

pub mod build;
pub mod kustomization;
mod left_out;
pub mod reach;
