//! What many scale targets add up to: their demand on a budget, or their charge to a quota.

use crate::model::id::Id;

/// A sum from which one scale target's share can be taken out again.
pub trait Total: Clone + Default {
    type Share;

    fn add(&mut self, target: &Id, share: Self::Share);

    fn subtract(&mut self, target: &Id, share: Self::Share);

    /// Whether so much was subtracted that the total must be worked out anew.
    fn needs_recount(&self) -> bool {
        false
    }
}
