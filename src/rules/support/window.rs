//! The scale-down stabilization window that the policy asks for, and where it is set.

use crate::model::Seconds;
use crate::model::autoscaler::LONGEST_WINDOW;
use crate::model::field::Edit;
use crate::rules::prelude::*;

pub const MIN_SECONDS: Param<i64> = Param {
    name: "minSeconds",
    default: 60,
    doc: "The shortest window",
};

/// The shortest window that passes, with the warm-up's place if that is what asks for it.
pub fn required(cx: &Context, resolved: &ResolvedTarget) -> (Seconds, Option<FieldRef>) {
    let minimum = cx
        .settings
        .rule("scale-down-stabilization-short")
        .param(&MIN_SECONDS);
    let (seconds, place) = resolved
        .warm_up()
        .filter(|(warm_up, _)| *warm_up > minimum)
        .unzip();
    (seconds.unwrap_or(minimum).min(LONGEST_WINDOW), place)
}

pub fn window_at(autoscaler: Typed<Autoscaler>, label: impl Into<String>) -> FieldRef {
    let in_annotation_only = autoscaler.window_at.is_none() && autoscaler.behavior.is_none();
    let pointer = if in_annotation_only {
        field::pointer("spec")
    } else {
        autoscaler.behavior_at("scaleDown/stabilizationWindowSeconds")
    };
    FieldRef::new(autoscaler.object, pointer, label)
}

/// No fix is offered on an invalid spec, where the parent may not be a map.
pub fn window_fix(autoscaler: &Autoscaler, seconds: Seconds) -> Option<Edit> {
    autoscaler
        .window_at
        .as_ref()
        .filter(|_| autoscaler.errors.is_empty())
        .map(|field| field.set(seconds.min(LONGEST_WINDOW)))
}
