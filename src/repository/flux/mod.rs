//! The roots that Flux's Kustomizations and HelmReleases deploy.

pub mod common_metadata;
pub mod helm_release;
pub mod kustomization;
mod lookup;
pub mod substitute;
