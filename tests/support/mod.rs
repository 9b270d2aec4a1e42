//! What the tests of the command line and of the cluster share: the program, sample objects and a running server.

pub mod binary;
pub mod certificates;
pub mod helm;
pub mod input;
pub mod json;
pub mod objects;
pub mod passwords;
pub mod process;
pub mod reload;
pub mod review;
pub mod server;
pub mod tools;
pub mod usage;
pub mod wait;
