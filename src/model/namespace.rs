//! What a namespace does to its pods.

use super::pod::Resources;

/// The defaults that a LimitRange gives containers, after it has defaulted itself.
#[derive(Clone, Debug, PartialEq)]
pub struct LimitRange {
    pub defaults: Resources,
}
