//! Each section measures one thing and prints its tables.

pub mod cluster;
pub mod fleet;
pub mod journal;
pub mod lint;
pub mod releases;
pub mod repositories;
pub mod reviews;
pub mod scale;
pub mod shapes;
pub mod simulate;
pub mod soak;
