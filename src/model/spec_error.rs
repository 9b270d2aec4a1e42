//! Something in a spec that the API server or KEDA would refuse.

use jsonptr::PointerBuf;

use super::edit::Edit;
use super::ignored_in_eq::IgnoredInEq;

#[derive(Clone, Debug, PartialEq)]
pub struct SpecError {
    pub at: PointerBuf,
    pub problem: String,
    pub help: String,
    pub fix: IgnoredInEq<Option<Edit>>,
}

/// The `problem` of a [`SpecError`] for a field that the API server would drop.
pub const UNKNOWN_FIELD: &str = "is not a known field";
/// The `problem` of a [`SpecError`] for a field that is absent or empty.
pub const MISSING_FIELD: &str = "is required";

/// The `problem` of a [`SpecError`] for a field of the spec that stands in a trigger's metadata.
pub const IGNORED_HERE: &str = "is not a setting of this scaler, so it has no effect here";

impl SpecError {
    /// A finding with this subject stays the same finding when a list is reordered.
    pub fn path_without_indexes(&self) -> String {
        let mut keys: Vec<_> = self.at.as_str().split('/').collect();
        keys.retain(|key| key.parse::<usize>().is_err());
        keys.join("/")
    }
}
