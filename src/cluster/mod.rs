//! Everything that talks to the Kubernetes API.

pub mod cache;
pub mod certificate;
pub mod connection;
pub mod crds;
pub mod events;
pub mod lease;
pub mod ledger;
pub mod list;
pub mod live;
pub mod secret;
pub mod watch;
