//! Renders roots with the real `kustomize` and `helm`, and with no plugins or exec functions.

pub mod copy;
pub mod helm;
pub mod judged;
pub mod kustomize;
mod output;
mod private_values;
mod program;
pub mod renders;
mod roots;
pub mod scratch;

pub use roots::{can_matter, render};
