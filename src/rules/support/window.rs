//! The scale-down stabilization window that an autoscaler needs, and the field that sets it.

use crate::model::Seconds;
use crate::model::autoscaler::LONGEST_WINDOW;
use crate::model::field::FieldPath;
use crate::rules::prelude::*;

pub const MIN_SECONDS: Param<i64> = Param {
    name: "minSeconds",
    default: 60,
    doc: "The shortest window that passes, in seconds",
};

/// The shortest window that passes.
pub struct RequiredWindow {
    pub seconds: Seconds,
    /// The warm-up annotation, if it asks for more than the policy does.
    pub warm_up_at: Option<FieldRef>,
}

pub fn required_window(cx: &Context, resolved: &ResolvedTarget) -> RequiredWindow {
    let settings = cx.settings.rule("scale-down-stabilization-short");
    let minimum = settings.param(&MIN_SECONDS);
    match resolved.warm_up() {
        Some((warm_up, at)) if warm_up > minimum => RequiredWindow {
            seconds: warm_up.min(LONGEST_WINDOW),
            warm_up_at: Some(at),
        },
        _ => RequiredWindow {
            seconds: minimum.min(LONGEST_WINDOW),
            warm_up_at: None,
        },
    }
}

pub fn window_at(autoscaler: Typed<Autoscaler>, label: impl Into<String>) -> FieldRef {
    // Old API versions keep `behavior` in an annotation. Without that annotation there is no field to point at.
    let pointer = if autoscaler.window_at.is_none() && autoscaler.behavior.is_none() {
        field::pointer("spec")
    } else {
        autoscaler.behavior_at("scaleDown/stabilizationWindowSeconds")
    };
    FieldRef::new(autoscaler.object, pointer, label)
}

pub fn window_fix(autoscaler: &Autoscaler, seconds: Seconds) -> Vec<Edit> {
    scale_down_fix(autoscaler, |window| window.set(seconds.min(LONGEST_WINDOW)))
}

/// `edit` is given the path of the window. An HPA whose version has no `behavior` is converted first.
/// No fix is offered for an invalid spec, where the field's parent may not be a map.
pub fn scale_down_fix(autoscaler: &Autoscaler, edit: impl Fn(&FieldPath) -> Edit) -> Vec<Edit> {
    match (&autoscaler.window_at, autoscaler.conversion()) {
        _ if !autoscaler.errors.is_empty() => Vec::new(),
        (Some(window), _) => vec![edit(window)],
        (None, Some(conversion)) => {
            [&conversion.edits[..], &[edit(&conversion.window_at)]].concat()
        }
        (None, None) => Vec::new(),
    }
}

/// With a maximum of 1, an autoscaler only switches its workload on and off, and has no spare pods for a window to keep.
pub fn needs_no_window(autoscaler: &Autoscaler) -> bool {
    autoscaler.max == 1 || autoscaler.never_scales_down()
}
