//! Keeps a bug that one object sets off from reaching the others.

use std::panic::{AssertUnwindSafe, catch_unwind};

/// `None` if `work` panics. The panic's own message is logged as usual.
pub fn contained<T>(work: impl FnOnce() -> T) -> Option<T> {
    catch_unwind(AssertUnwindSafe(work)).ok()
}
