//! Everything that talks to the Kubernetes API.

pub mod budget_status;
pub mod cache;
pub mod certificate;
pub mod connection;
pub mod crds;
pub mod cut_events;
pub mod events;
pub mod hedged;
pub mod installed_policy;
mod journal_lease;
pub mod lease;
pub mod list;
pub mod live;
pub mod permissions;
pub mod policy_reports;
pub mod secret;
pub mod tasks;
pub mod unread;
pub mod version;
pub mod watch;
pub mod webhook_configs;
