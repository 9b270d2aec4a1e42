//! Reads the flags that take a length of time.

use crate::text;

pub fn duration(text: &str) -> Result<std::time::Duration, &'static str> {
    let seconds = text::parse_duration(text).filter(|seconds| (1..=366 * 86_400).contains(seconds));
    seconds
        .map(|seconds| std::time::Duration::from_secs(seconds as u64))
        .ok_or("write a duration from 1s to 366d, such as 90s, 24h or 7d")
}
