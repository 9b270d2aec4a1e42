//! Decides admission requests. It reaches the cluster and the clock only through the traits in [`cluster`].

pub mod answer;
pub mod cluster;
pub mod decide;
pub mod helm;
pub mod journal;
pub mod panics;
pub mod reply;
pub mod request;
pub mod state;
pub mod wanted;
