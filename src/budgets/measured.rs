//! Holds a server's real use against what a budget's claims explain.

use crate::model::Seconds;
use crate::model::measure::Measured;
use crate::usage::prometheus::{Series, ServerHistory};

/// Pods that are shutting down still hold connections that no count of replicas shows.
const LASTING: Seconds = 15 * 60;
/// The exporter and the server's own workers connect too. This many pass, or this share of what is explained.
const LEAST_SLACK: f64 = 3.0;
const SLACK: f64 = 0.05;

pub struct Claimed {
    pub per_replica: i64,
    /// The pods that ran. Where that is not known, it counts at its maximum.
    pub running: Series,
    pub most_pods: i64,
}

impl Claimed {
    fn at(&self, time: Seconds) -> f64 {
        let pods = self.running.get(&time).copied();
        // In a gap, or before its series began, it may well have run.
        self.per_replica as f64 * pods.unwrap_or(self.most_pods as f64)
    }
}

/// `claimed` is the total at the consumers' maximums.
pub fn compare(
    server: &ServerHistory,
    reserved: i64,
    claimed: i128,
    consumers: &[Claimed],
) -> Measured {
    let explained = |time| reserved as f64 + consumers.iter().map(|it| it.at(time)).sum::<f64>();
    let instants: Vec<_> = server
        .used
        .iter()
        .map(|(time, used)| (*time, *used, explained(*time)))
        .collect();
    let peak_used = server.used.values().copied().fold(0.0, f64::max);
    // An instant at which a consumer's pods are only guessed would put the peak at its maximum.
    let is_known = |time: &Seconds| {
        consumers
            .iter()
            .all(|it| it.running.is_empty() || it.running.contains_key(time))
    };
    let peak_of = |only_known: bool| {
        let counted = instants
            .iter()
            .filter(|(time, ..)| !only_known || is_known(time));
        counted.map(|(.., explained)| *explained).reduce(f64::max)
    };
    let peak_explained = peak_of(true).or(peak_of(false)).unwrap_or(0.0);
    // Pools that were not full could have filled.
    let highest_use = peak_used.max(peak_explained - reserved as f64);
    Measured {
        limit: (server.limit - server.reserve) as i64,
        limit_with_reserve: server.limit as i64,
        peak_used: peak_used as i64,
        peak_explained: peak_explained as i64,
        unexplained: lasting_excess(&instants) as i64,
        safe_overcommit: (claimed > 0 && highest_use > 0.0)
            .then(|| ((10.0 * claimed as f64 / highest_use).floor() / 10.0).max(1.0)),
    }
}

/// Each instant is a time, the use, and what was explained. A short history need only show the excess for half its length.
fn lasting_excess(instants: &[(Seconds, f64, f64)]) -> f64 {
    let Some(step) = instants.windows(2).map(|pair| pair[1].0 - pair[0].0).min() else {
        return 0.0;
    };
    let needed = ((LASTING / step) as usize + 1)
        .min(instants.len() / 2)
        .max(2);
    let excess = |(_, used, explained): &(Seconds, f64, f64)| {
        Some(used - explained)
            .filter(|excess| *excess > LEAST_SLACK.max(SLACK * explained))
            .unwrap_or(0.0)
    };
    let stretches = instants
        .windows(needed)
        .map(|stretch| stretch.iter().map(excess).fold(f64::INFINITY, f64::min));
    stretches.fold(0.0, f64::max)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn day(value: impl Fn(Seconds) -> f64) -> Series {
        (0..1440)
            .map(|minute| (60 * minute, value(minute)))
            .collect()
    }

    /// One consumer claims 10, and runs 2 pods at night and 8 from noon on. 5 are reserved.
    fn measured(used: impl Fn(Seconds, f64) -> f64) -> Measured {
        let pods = |minute| if minute < 720 { 2.0 } else { 8.0 };
        let server = ServerHistory {
            limit: 400.0,
            reserve: 3.0,
            used: day(|minute| used(minute, 10.0 * pods(minute))),
        };
        compare(
            &server,
            5,
            200,
            &[Claimed {
                per_replica: 10,
                running: day(pods),
                most_pods: 20,
            }],
        )
    }

    #[test]
    fn use_is_held_against_the_pods_of_the_same_instant_and_must_last() {
        let true_budget = measured(|_, pools| pools + 7.0);
        assert_eq!(
            (
                true_budget.limit,
                true_budget.peak_used,
                true_budget.peak_explained
            ),
            (397, 87, 85)
        );
        assert_eq!(
            (true_budget.unexplained, true_budget.safe_overcommit),
            (0, Some(2.2))
        );
        // It stays below the day's peak, and yet nothing explains it at night.
        let at_night =
            |minutes| measured(|minute, pools| pools + if minute < minutes { 45.0 } else { 0.0 });
        assert_eq!((at_night(60).unexplained, at_night(60).peak_used), (40, 80));
        assert_eq!(at_night(10).unexplained, 0);
    }
}
