//! A part of a root that is not rendered.

use std::path::Path;

use super::boundary::LEADS_OUTSIDE;
use super::paths::shown;

#[derive(Clone, Debug, PartialEq)]
pub struct Gap {
    /// As a sentence about the root: "its dependency redis is absent".
    pub reason: String,
    pub effect: Effect,
    /// What leads outside the boundary is told whether or not the root is rendered, and may be why it fails.
    pub leads_outside: bool,
}

/// What a gap does to the objects that are rendered.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Effect {
    /// They are all there, as they would be.
    None,
    MissingObjects,
    /// Those that are there might differ.
    ChangedObjects,
}

impl Gap {
    pub fn new(reason: impl Into<String>, effect: Effect) -> Gap {
        Gap {
            reason: reason.into(),
            effect,
            leads_outside: false,
        }
    }

    pub fn in_objects(reason: impl Into<String>) -> Gap {
        Gap::new(reason, Effect::MissingObjects)
    }

    pub fn in_changes(reason: impl Into<String>) -> Gap {
        Gap::new(reason, Effect::ChangedObjects)
    }

    pub fn link(link: &Path, effect: Effect) -> Gap {
        Gap::outside(&format!("its link {}", shown(link)), effect)
    }

    /// `what` is the start of a sentence, such as "its dependency redis".
    pub fn outside(what: &str, effect: Effect) -> Gap {
        Gap {
            leads_outside: true,
            ..Gap::new(format!("{what} {LEADS_OUTSIDE}"), effect)
        }
    }
}
