//! Tells from a pod's name which workload made it. The pods of a week ago are gone, and so are their labels.

use foldhash::HashMap;

use crate::model::canary::PRIMARY;
use crate::model::id::Id;
use crate::model::kinds::{self, Kind};

/// The random characters that end a generated name.
const SUFFIX_LENGTH: usize = 5;
/// Kubernetes cuts a generated name's base to this length before it adds the suffix.
const LONGEST_BASE: usize = 58;
/// The kinds that make their pods through ReplicaSets.
const REPLICA_SET_OWNERS: [&Kind; 2] = [&kinds::DEPLOYMENT, &kinds::ROLLOUT];

/// The characters of generated names. With no vowels, they spell no words.
fn is_generated(text: &str) -> bool {
    text.chars()
        .all(|c| "bcdfghjklmnpqrstvwxz2456789".contains(c))
}

fn looks_like_template_hash(text: &str) -> bool {
    let mixes_digits_and_letters = text.contains(|c: char| c.is_ascii_digit())
        && text.contains(|c: char| c.is_ascii_alphabetic());
    match text.len() {
        5..=7 => is_generated(text),
        8..=10 => is_generated(text) || mixes_digits_and_letters,
        _ => false,
    }
}

/// `BASE` of `BASE-SUFFIX`.
fn without_suffix(pod: &str) -> Option<&str> {
    let (base, suffix) = pod.rsplit_once('-')?;
    if suffix.len() == SUFFIX_LENGTH {
        Some(base)
    } else {
        None
    }
}

/// The name of the Deployment or Rollout behind `NAME-HASH-SUFFIX`.
fn behind_replica_set(pod: &str) -> Option<&str> {
    let (name, hash) = without_suffix(pod)?.rsplit_once('-')?;
    if looks_like_template_hash(hash) {
        Some(name)
    } else {
        None
    }
}

/// The name of the StatefulSet behind `NAME-ORDINAL`.
fn behind_ordinal(pod: &str) -> Option<&str> {
    let (name, ordinal) = pod.rsplit_once('-')?;
    let is_ordinal = ordinal.len() < SUFFIX_LENGTH && ordinal.parse::<u16>().is_ok();
    if is_ordinal { Some(name) } else { None }
}

/// Whether `base` may be what is left of `WORKLOAD-HASH-` after it was cut.
fn may_be_cut_from(base: &str, workload: &str) -> bool {
    let prefix = format!("{workload}-");
    prefix.starts_with(base) || base.strip_prefix(&prefix).is_some_and(is_generated)
}

/// The workloads of one namespace. With none known, each pod's is inferred.
pub struct Owners<'a> {
    namespace: &'a str,
    by_name: HashMap<&'a str, Vec<&'a Id>>,
}

impl<'a> Owners<'a> {
    pub fn new(namespace: &'a str, workloads: &'a [Id]) -> Self {
        let mut by_name = HashMap::<_, Vec<_>>::default();
        for id in workloads {
            by_name.entry(id.name.as_str()).or_default().push(id);
        }
        Owners { namespace, by_name }
    }

    pub fn of(&self, pod: &str) -> Vec<Id> {
        // What is left of a long name can look like that of any other sort of pod, so it is tried first.
        if let Some(name) = self.behind_cut_name(pod) {
            return self.named(name, &REPLICA_SET_OWNERS);
        }
        // A DaemonSet or Job named `api-nfs4x` makes pods that look like those of the Deployment `api`.
        if without_suffix(pod).is_some_and(|base| self.by_name.contains_key(base)) {
            return Vec::new();
        }
        if let Some(name) = behind_ordinal(pod) {
            return self.named(name, &[&kinds::STATEFUL_SET]);
        }
        match behind_replica_set(pod) {
            Some(name) => self.named(name, &REPLICA_SET_OWNERS),
            None => Vec::new(),
        }
    }

    /// A long name loses part of its hash, or all of it. It counts only where one workload fits.
    fn behind_cut_name(&self, pod: &str) -> Option<&'a str> {
        let (base, suffix) = pod.split_at_checked(LONGEST_BASE)?;
        if suffix.len() != SUFFIX_LENGTH || !is_generated(suffix) {
            return None;
        }
        let names = self.by_name.keys().copied();
        let mut fitting: Vec<_> = names.filter(|name| may_be_cut_from(base, name)).collect();
        fitting.sort_unstable();
        match fitting[..] {
            [only] => Some(only),
            // Flagger's copy is the one that has pods between releases.
            [original, copy] if copy.strip_suffix(PRIMARY) == Some(original) => Some(copy),
            _ => None,
        }
    }

    /// The workloads with this name and one of these kinds. An inferred one gets the first kind.
    fn named(&self, name: &str, kinds: &[&Kind]) -> Vec<Id> {
        if self.by_name.is_empty() {
            return vec![kinds[0].id(self.namespace, name)];
        }
        let namesakes = self.by_name.get(name).into_iter().flatten().copied();
        namesakes
            .filter(|id| kinds.iter().any(|kind| kind.is(id)))
            .cloned()
            .collect()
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

    /// As the API server names a ReplicaSet's pod.
    fn pod_of(deployment: &str) -> String {
        let mut base = format!("{deployment}-7d9f8b6c5d-");
        base.truncate(LONGEST_BASE);
        base + "x2x4z"
    }

    #[test]
    fn a_name_of_any_length_finds_its_pods() {
        let words =
            "order-confirmation-mail-dispatcher-for-returning-bcdfgh-c-customers-in-the-north";
        for length in 1..=words.len() {
            let name = words[..length].trim_end_matches('-');
            let known = ["web", name].map(|name| kinds::DEPLOYMENT.id("shop", name));
            let owners = Owners::new("shop", &known).of(&pod_of(name));
            assert_eq!(owners, known[1..], "{name}");
        }
    }

    #[test]
    fn two_names_that_are_cut_alike_share_no_pods_unless_one_is_the_others_primary() {
        let long = "a".repeat(58);
        let owner_among = |ending: &str| {
            let other = format!("{long}{ending}");
            let known = [&long, &other].map(|name| kinds::DEPLOYMENT.id("shop", name));
            Owners::new("shop", &known).of(&pod_of(&other))
        };
        assert_eq!(owner_among("-worker"), []);
        assert_eq!(owner_among(PRIMARY)[0].name, format!("{long}{PRIMARY}"));
    }
}
