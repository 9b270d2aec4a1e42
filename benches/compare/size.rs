//! Sizes and durations, divided by `BENCH_SHRINK`.

use std::env;

pub fn shrink() -> usize {
    env::var("BENCH_SHRINK")
        .map_or(1, |text| {
            text.parse().expect("BENCH_SHRINK is a whole number")
        })
        .max(1)
}

pub fn count(full: usize) -> usize {
    (full / shrink()).max(10)
}

pub fn seconds(full: u64) -> u64 {
    (full / shrink() as u64).max(1)
}
