//! Decides admission requests. It reaches the cluster and the clock only through the traits in [`cluster`].

pub mod answer;
pub mod cluster;
pub mod config_maps;
pub mod decide;
pub mod helm;
pub mod journal;
pub mod reply;
pub mod request;
pub mod state;
