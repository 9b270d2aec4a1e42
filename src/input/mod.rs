//! Reads a repository as it would be deployed: plain files, and what Kustomize, Helm, Argo CD and Flux make of the rest.

mod argocd;
mod checkout;
pub mod coverage;
mod deployer;
mod deployers;
mod discover;
mod failures;
pub mod files;
mod flux;
pub mod helm;
mod judged;
mod kustomize;
pub mod loaded;
mod loader;
pub mod not_read;
pub mod options;
mod output;
pub mod paths;
mod plain_files;
mod program;
pub mod repository;
mod root;
mod scan;
mod standalone;
mod surroundings;
mod targets;
mod walk;
