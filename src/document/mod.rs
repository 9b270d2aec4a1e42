//! YAML and JSON text as trees of values that know where they were written.

pub mod error;
mod json;
mod openshift_template;
pub mod placeholders;
pub mod scalar;
pub mod stream;
pub mod value;
pub mod yaml;

pub use error::ReadError;
pub use json::Keep;
pub use value::{ABSENT, Data, Mismatch, Read, Span, Value};
