//! Reads a repository as it would be deployed: plain files, and what Kustomize and Helm render.

pub mod argocd;
pub mod checkout;
pub mod discover;
pub mod files;
pub mod flux;
pub mod git_ops;
pub mod kustomize;
pub mod render;
pub mod repository;
