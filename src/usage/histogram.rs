//! A distribution whose size does not grow with the number of values.

use crate::model::quantity::Milli;
use crate::model::usage::Percentiles;

/// Each bucket is 2% wider than the last, which bounds a percentile's error.
const GROWTH: f64 = 1.02;

#[derive(Clone, Debug, Default)]
pub struct Histogram {
    /// Only those that hold a value, in ascending order.
    buckets: Vec<Bucket>,
}

#[derive(Clone, Copy, Debug)]
struct Bucket {
    /// Its values lie between this power of `GROWTH` and the next.
    exponent: i16,
    count: u32,
    sum: f64,
}

impl Histogram {
    pub fn add(&mut self, value: f64) {
        self.add_many(1, value);
    }

    pub fn merge(&mut self, other: &Histogram) {
        for bucket in &other.buckets {
            self.add_many(bucket.count, bucket.sum);
        }
    }

    /// Adds `count` values to the bucket of their mean.
    fn add_many(&mut self, count: u32, sum: f64) {
        let mean = sum / f64::from(count);
        let exponent = mean.max(1.0).log(GROWTH) as i16;
        match self
            .buckets
            .binary_search_by_key(&exponent, |bucket| bucket.exponent)
        {
            Ok(position) => {
                let bucket = &mut self.buckets[position];
                bucket.count += count;
                bucket.sum += sum;
            }
            Err(position) => self.buckets.insert(
                position,
                Bucket {
                    exponent,
                    count,
                    sum,
                },
            ),
        }
    }

    pub fn percentiles(&self) -> Percentiles {
        Percentiles {
            p5: self.percentile(5),
            p50: self.percentile(50),
            p95: self.percentile(95),
            p99: self.percentile(99),
        }
    }

    /// The mean of the bucket that holds the rank, so that steady usage comes out exact.
    fn percentile(&self, percent: u64) -> Milli {
        let values: u64 = self
            .buckets
            .iter()
            .map(|bucket| u64::from(bucket.count))
            .sum();
        let rank = (values * percent).div_ceil(100);
        let mut seen = 0;
        for bucket in &self.buckets {
            seen += u64::from(bucket.count);
            if seen >= rank {
                let mean = bucket.sum / f64::from(bucket.count);
                return Milli(mean.round() as i64);
            }
        }
        Milli(0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn size_stays_bounded_and_percentiles_within_two_percent() {
        let mut histogram = Histogram::default();
        for value in 1..=100_000 {
            histogram.add(f64::from(value));
        }
        let Percentiles { p5, p99, .. } = histogram.percentiles();
        assert!(histogram.buckets.len() < 600);
        assert!(
            (4_900..=5_100).contains(&p5.0) && (97_000..=101_000).contains(&p99.0),
            "{p5} {p99}"
        );
    }
}
