//! Puts a verdict into words.

mod denial;
mod emergency;
pub mod response;
