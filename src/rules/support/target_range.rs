//! The CPU Utilization targets that the policy accepts.

use std::ops::RangeInclusive;

use crate::rules::prelude::*;

pub const MIN: Param<i64> = Param {
    name: "min",
    default: 20,
    doc: "The lowest target, in percent",
};

pub const MAX: Param<i64> = Param {
    name: "max",
    default: 90,
    doc: "The highest target, in percent",
};

/// In percent, as the parameters of `target-out-of-range` set it.
pub fn range(cx: &Context) -> RangeInclusive<i64> {
    let settings = cx.settings.rule("target-out-of-range");
    settings.param(&MIN)..=settings.param(&MAX)
}
