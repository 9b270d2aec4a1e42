//! YAML and JSON text as trees of values that know where they were written.

pub mod error;
mod json;
mod openshift_template;
pub mod placeholders;
pub mod private;
pub mod scalar;
pub mod stream;
pub mod value;
pub mod yaml;
mod yaml_builder;
pub mod yaml_limits;

pub use error::ReadError;
pub use json::Keep;
pub use value::{ABSENT, Data, Read, Span, Value};
