//! Tells from a pod's name which workload made it. The pods of a week ago are gone, and so are their labels.

use foldhash::HashMap;

use crate::model::id::Id;
use crate::model::kinds;

/// Kubernetes cuts a generated name's base to this length before it adds five random characters.
const LONGEST_BASE: usize = 58;

/// The characters of generated names. With no vowels, they spell no words.
fn is_generated(text: &str) -> bool {
    text.chars()
        .all(|c| "bcdfghjklmnpqrstvwxz2456789".contains(c))
}

/// The name of the Deployment or Rollout behind `NAME-HASH-SUFFIX`.
fn behind_replica_set(pod: &str) -> Option<&str> {
    let (rest, suffix) = pod.rsplit_once('-')?;
    let (name, hash) = rest.rsplit_once('-')?;
    let mixed = hash.contains(|c: char| c.is_ascii_digit())
        && hash.contains(|c: char| c.is_ascii_alphabetic())
        && hash.len() >= 8;
    (suffix.len() == 5 && (5..=10).contains(&hash.len()) && (is_generated(hash) || mixed))
        .then_some(name)
}

/// The name of the StatefulSet behind `NAME-ORDINAL`.
fn behind_ordinal(pod: &str) -> Option<&str> {
    let (name, ordinal) = pod.rsplit_once('-')?;
    (ordinal.len() < 5 && ordinal.parse::<u16>().is_ok()).then_some(name)
}

/// The workloads of one namespace. With none known, each pod's is inferred.
pub struct Owners<'a> {
    namespace: &'a str,
    by_name: HashMap<&'a str, Vec<&'a Id>>,
}

impl<'a> Owners<'a> {
    pub fn new(namespace: &'a str, workloads: &'a [Id]) -> Self {
        let mut by_name = HashMap::<_, Vec<_>>::default();
        workloads
            .iter()
            .for_each(|id| by_name.entry(id.name.as_str()).or_default().push(id));
        Owners { namespace, by_name }
    }

    pub fn of(&self, pod: &str) -> Vec<Id> {
        let named = |name: &str, candidates: &[&kinds::Kind]| -> Vec<Id> {
            if self.by_name.is_empty() {
                return vec![candidates[0].id(self.namespace, name)];
            }
            self.by_name
                .get(name)
                .into_iter()
                .flatten()
                .filter(|id| candidates.iter().any(|kind| kind.is(id)))
                .map(|id| (*id).clone())
                .collect()
        };
        let hashed = [&kinds::DEPLOYMENT, &kinds::ROLLOUT];
        // A DaemonSet or Job named `api-nfs4x` makes pods that look like those of the Deployment `api`.
        if pod
            .rsplit_once('-')
            .is_some_and(|(base, suffix)| suffix.len() == 5 && self.by_name.contains_key(base))
        {
            return Vec::new();
        }
        if let Some(name) = behind_ordinal(pod) {
            return named(name, &[&kinds::STATEFUL_SET]);
        }
        if let Some(name) = behind_replica_set(pod) {
            return named(name, &hashed);
        }
        // A long name loses part of its hash, or all of it. It counts only where one workload fits.
        let base = pod
            .get(..LONGEST_BASE)
            .filter(|_| pod.len() == LONGEST_BASE + 5)
            .unwrap_or_default();
        let fits = |name: &str| {
            format!("{name}-").starts_with(base)
                || base
                    .strip_prefix(name)
                    .and_then(|rest| rest.strip_prefix('-'))
                    .is_some_and(is_generated)
        };
        match self
            .by_name
            .keys()
            .filter(|name| !base.is_empty() && fits(name))
            .collect::<Vec<_>>()[..]
        {
            [name] => named(name, &hashed),
            _ => Vec::new(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pod_belongs_to_its_own_workload_and_to_no_look_alike() {
        let long = "a".repeat(52);
        let known = ["api", "api-worker", &long].map(|name| kinds::DEPLOYMENT.id("shop", name));
        let owners = Owners::new("shop", &known);
        let cut = format!("{long}-7d9f8x2x4z");
        let cases = [
            ("api-7d9f8b6c5-x2x4z", Some("api")),
            ("api-worker-7d9f8b6c5-x2x4z", Some("api-worker")),
            ("api-agents-x2x4z", None),
            ("api-29012345-x2x4z", None),
            ("api-0", None),
            (&cut, Some(&*long)),
        ];
        for (pod, owner) in cases {
            assert_eq!(
                owners.of(pod).first().map(|id| id.name.as_str()),
                owner,
                "{pod}"
            );
        }
    }
}
