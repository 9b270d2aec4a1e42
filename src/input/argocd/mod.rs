//! The roots that Argo CD's Applications and ApplicationSets deploy.

pub mod application;
pub mod application_set;
mod functions;
mod generators;
mod helm_options;
mod template;
