//! Keeps passwords out of whatever quotes the input. Reports are posted where more people can read them than can read the manifests.

mod credentials;
mod excerpt;
mod fields;
mod tool_error;

pub use credentials::{HIDDEN, quoted, without_credentials, without_passwords};
pub use excerpt::Excerpt;
pub use fields::{is_private, names_a_secret};
pub use tool_error::tool_error;
