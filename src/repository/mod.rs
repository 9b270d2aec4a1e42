//! Reads a repository as it would be deployed: plain files, and what Kustomize, Helm, Argo CD and Flux make of the rest.

mod argocd;
pub mod boundary;
mod cache;
mod checkout;
pub mod coverage;
mod deployer;
mod deployers;
mod destination;
mod discover;
mod failures;
pub mod files;
mod flux;
mod git;
pub mod helm;
mod judged;
pub mod kustomize;
mod listing;
pub mod loaded;
mod loader;
mod missing_targets;
pub mod not_read;
pub mod options;
mod output;
pub mod paths;
mod plain_files;
mod policy_groups;
mod private_values;
mod program;
mod read;
mod root;
mod scan;
mod scratch;
mod standalone;
mod targets;
pub mod walk;

pub use read::{load, load_whole, plain_files_in};
