//! Chooses the record of observed usage that a usage rule relies on: one that is long enough and recent enough.

use std::cmp::Reverse;

use jiff::Timestamp;

use crate::index::ScaleTarget;
use crate::model::Seconds;
use crate::model::usage::{Observed, Source, Usage};
use crate::rules::prelude::*;

/// Fewer samples than this show no distribution, however far apart they lie.
const FEWEST_SAMPLES: i64 = 12;

pub const fn min_history(default: Seconds) -> Param<Option<Seconds>> {
    Param {
        name: "minHistory",
        default: Some(default),
        doc: "The rule is unchecked if the observed usage covers less time than this",
    }
}

pub const MAX_AGE: Param<Option<Seconds>> = Param {
    name: "maxAge",
    default: None,
    doc: "The rule is unchecked if the observed usage ended longer ago than this",
};

/// Why no record can be relied on.
#[derive(Debug, thiserror::Error)]
pub enum NoHistory {
    #[error("no observed usage")]
    NoRecord,
    #[error("the observed usage has no {0}")]
    ResourceMissing(Text),
    #[error("too little evidence ({record}); minHistory is {}", text::duration(*.min_history))]
    TooShort {
        record: String,
        min_history: Seconds,
    },
    #[error("the evidence ended {} ago, which is past maxAge", text::duration(*.age))]
    TooOld { age: Seconds },
}

/// One workload's records of observed usage, and what a rule asks of them.
pub struct History<'a> {
    /// The most trusted first.
    records: Vec<Typed<'a, Usage>>,
    min_history: Seconds,
    max_age: Option<Seconds>,
    now: Timestamp,
}

impl<'a> History<'a> {
    pub fn of(
        cx: &Context<'a>,
        target: &ScaleTarget<'a>,
        min_history: Seconds,
        max_age: Option<Seconds>,
    ) -> History<'a> {
        let mut records = cx.view.usage_of(target);
        // The newest comes first. Samples of the metrics API come last, because only this process has them.
        records.sort_by_key(|usage| (usage.source == Source::MetricsApi, Reverse(usage.to)));
        History {
            records,
            min_history,
            max_age,
            now: cx.environment.now,
        }
    }

    /// The first record that is good enough, and its figures for `resource`. If none is, the error is the first record's.
    pub fn best_for(&self, resource: &str) -> Result<(Typed<'a, Usage>, &'a Observed), NoHistory> {
        let mut first_error = None;
        for &usage in &self.records {
            match self.accept(usage.spec(), resource) {
                Ok(observed) => return Ok((usage, observed)),
                Err(error) => first_error = first_error.or(Some(error)),
            }
        }
        Err(first_error.unwrap_or(NoHistory::NoRecord))
    }

    fn accept(&self, usage: &'a Usage, resource: &str) -> Result<&'a Observed, NoHistory> {
        let Some(observed) = usage.of(resource) else {
            return Err(NoHistory::ResourceMissing(resource.into()));
        };
        // A `minHistory` of only a few seconds asks for fewer samples too.
        let fewest_samples = self.min_history.clamp(2, FEWEST_SAMPLES);
        if usage.window() < self.min_history || usage.samples < fewest_samples {
            return Err(NoHistory::TooShort {
                record: describe(usage),
                min_history: self.min_history,
            });
        }
        let age = self.now.as_second() - usage.to.as_second();
        if self.max_age.is_some_and(|max_age| age > max_age) {
            return Err(NoHistory::TooOld { age });
        }
        Ok(observed)
    }
}

/// `Prometheus, 7d, 2016 samples`.
pub fn describe(usage: &Usage) -> String {
    format!(
        "{}, {}, {}",
        usage.source.name(),
        text::duration(usage.window()),
        text::count(usage.samples, "sample")
    )
}
