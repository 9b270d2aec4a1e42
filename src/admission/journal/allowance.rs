//! Bounds the bytes of the journal that a replica writes.
//!
//! etcd keeps each version of the Lease for up to ten minutes, and takes no more writes from anyone once it is full. A namespace that
//! has used up its allowance therefore waits, and the others do not.

use std::collections::BTreeSet;

use foldhash::HashMap;
use jiff::{SignedDuration, Timestamp};

use crate::text::Text;

const FOR_A_NAMESPACE: Rate = Rate {
    bytes_a_second: 128 << 10,
    bytes_at_once: 64 << 20,
};
const FOR_ALL: Rate = Rate {
    bytes_a_second: 512 << 10,
    bytes_at_once: 128 << 20,
};

struct Rate {
    bytes_a_second: usize,
    bytes_at_once: usize,
}

impl Rate {
    fn time_for(&self, bytes: usize) -> SignedDuration {
        SignedDuration::from_secs_f64(bytes as f64 / self.bytes_a_second as f64)
    }

    /// An allowance that was ready by then is whole again.
    fn whole_if_ready_by(&self, now: Timestamp) -> Timestamp {
        now - self.time_for(self.bytes_at_once)
    }

    fn spend(&self, ready_at: &mut Timestamp, bytes: usize, now: Timestamp) {
        *ready_at = self.whole_if_ready_by(now).max(*ready_at) + self.time_for(bytes);
    }
}

/// Each time says from when there is something left to spend.
pub struct Allowance {
    of_namespaces: HashMap<Text, Timestamp>,
    of_all: Timestamp,
}

impl Default for Allowance {
    fn default() -> Allowance {
        Allowance {
            of_namespaces: HashMap::default(),
            of_all: Timestamp::MIN,
        }
    }
}

impl Allowance {
    /// The namespaces whose writes were in one update share its bytes.
    pub fn spend(&mut self, bytes: usize, namespaces: &BTreeSet<&Text>, now: Timestamp) {
        FOR_ALL.spend(&mut self.of_all, bytes, now);
        let whole_by = FOR_A_NAMESPACE.whole_if_ready_by(now);
        self.of_namespaces
            .retain(|_, ready_at| *ready_at > whole_by);
        for &namespace in namespaces {
            let ready_at = self
                .of_namespaces
                .entry(namespace.clone())
                .or_insert(whole_by);
            FOR_A_NAMESPACE.spend(ready_at, bytes / namespaces.len(), now);
        }
    }

    /// From when a write in `namespace` may cause an update.
    pub fn ready_at(&self, namespace: &str) -> Timestamp {
        let own = self.of_namespaces.get(namespace);
        own.map_or(self.of_all, |own| self.of_all.max(*own))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ten_minutes_of_noise_write_a_bounded_amount_and_one_namespace_delays_no_other() {
        for (noisy, most_mebibytes) in [(1, 140), (3, 420), (50, 429)] {
            let mut rng = fastrand::Rng::with_seed(noisy);
            let mut allowance = Allowance::default();
            let mut written = 0;
            for tick in 0..60_000 {
                let now = Timestamp::UNIX_EPOCH + SignedDuration::from_millis(10 * tick);
                let namespace = Text::from(rng.u64(..noisy).to_string());
                let wait = allowance.ready_at(&namespace).duration_since(now);
                assert!(wait < SignedDuration::from_secs(2));
                if !wait.is_positive() {
                    let bytes = rng.usize(20 << 10..200 << 10);
                    allowance.spend(bytes, &BTreeSet::from([&namespace]), now);
                    written += bytes;
                }
                assert!(noisy > 1 || allowance.ready_at("quiet") <= now);
            }
            assert!(
                (most_mebibytes - 15..=most_mebibytes).contains(&(written >> 20)),
                "{noisy}: {written}"
            );
        }
    }
}
