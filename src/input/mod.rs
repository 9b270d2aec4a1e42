//! Reads a repository as it would be deployed: plain files, and what Kustomize and Helm render.

pub mod deployers;
pub mod discover;
pub mod files;
pub mod kustomize;
pub mod render;
pub mod repository;
