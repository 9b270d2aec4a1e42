//! Reads a repository as it would be deployed: plain files, and what Kustomize and Helm render.

pub mod argocd;
pub mod checkout;
pub mod discover;
pub mod files;
pub mod flux;
pub mod git_ops;
pub mod helm;
pub mod kustomize;
mod kustomize_build;
mod paths;
mod program;
pub mod render;
pub mod repository;
mod walk;
