//! What Prometheus showed of a budget's server.

use std::sync::Arc;

use crate::model::budget::Budget;
use crate::model::measure::Measured;
use crate::model::object::Object;
use crate::rules::prelude::*;

/// `None` for any other object, and for a budget that was not measured. One that asks to be is then unchecked.
pub fn budget<'a>(
    cx: &Context<'a>,
    object: &'a Arc<Object>,
    reporter: &mut Reporter,
) -> Option<(Typed<'a, Budget>, &'a Measured)> {
    let budget = Typed::<Budget>::of(object).filter(|budget| budget.measure.is_some())?;
    let environment = cx.environment;
    match environment
        .measurements
        .get(&budget.id().name)
        .map(|it| &it.server)
    {
        Some(Ok(measured)) => return Some((budget, measured)),
        Some(Err(why)) => reporter.unchecked(why.as_str()),
        None if environment.is_offline() || environment.has_statuses => {
            reporter.needs_cluster(Text::new_static("needs an audit with --prometheus-url"))
        }
        None => {}
    }
    None
}
