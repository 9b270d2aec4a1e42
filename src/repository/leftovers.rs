//! Renders what turns out to be needed once everything else is read.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use super::cache::RepositoryCache;
use super::find::scan::workloads::WrittenNames;
use super::find::{standalone, values_by_content};
use super::options::Purpose;
use super::paths::{real, shown, way_between};
use super::reading::Reading;
use super::render::helm::chart::is_partial;
use super::render::helm::switch_on::switch_on;
use super::render::helm::values_files;
use super::render::judged::{Placed, definitions_in};
use super::render::{can_matter, render};
use super::root::{Renderer, Root};
use super::skipped::{Reason, Skipped};
use super::targets::Targets;
use crate::model::keda::trigger::Detail;
use crate::model::loaded::Certainty;
use crate::model::object::{Object, Spec};
use crate::model::root_id::{RootId, ValuesFrom};

/// How many of the changed values a root's name shows.
const CHANGES_IN_A_NAME: usize = 2;

/// Each is a root of its own, unless something says how its chart is installed. It is only a guess, so its failure is no error.
pub fn with_values_found_by_content(reading: &Reading, cache: &RepositoryCache) -> Reading {
    let roots = || reading.rendered().chain(&reading.postponed);
    let failed = reading.skipped.iter().filter_map(|it| it.root_id());
    let ids = roots().map(|root| &root.id).chain(failed);
    let with_defaults = ids.filter(|id| id.values() == Some(&ValuesFrom::Defaults));
    let undeclared: BTreeSet<_> = with_defaults.map(RootId::short_name).collect();
    if undeclared.is_empty() || !cache.options.values.is_empty() {
        return Reading::default();
    }
    let releases = roots().flat_map(Root::releases);
    let releases = releases.chain(reading.skipped.iter().flat_map(|it| &it.releases));
    let used: BTreeSet<_> = releases
        .flat_map(|it| it.values.files())
        .map(|it| real(&it))
        .collect();
    let deployed = reading.deployed();

    let mut roots = Vec::new();
    for found in values_by_content::find(|file| used.contains(file), cache) {
        let chart = real(&found.chart);
        if undeclared.contains(shown(&found.chart).as_str()) && !deployed.contains(&chart) {
            let way = way_between(&chart, &real(&found.file));
            let name = way.trim_start_matches("./");
            roots.push(standalone::with_values_file(
                &found.chart,
                name,
                &found.below,
                cache,
            ));
        }
    }
    let (chosen, postponed) = roots.into_iter().partition(|root| can_matter(root, cache));
    let mut all = Reading {
        postponed,
        ..render(chosen, cache)
    };
    for each in &mut all.skipped {
        if [Reason::Broken, Reason::Named].contains(&each.why) {
            each.why = Reason::Replaced;
        }
    }
    all
}

/// A chart for others to install often has no default for its image. The values of its own tests then show the rest.
pub fn with_test_values(reading: &Reading, cache: &RepositoryCache) -> Reading {
    let mut all = Reading::default();
    if !cache.options.values.is_empty() {
        return all;
    }
    let is_broken = |it: &&Skipped| [Reason::Broken, Reason::Replaced].contains(&it.why);
    for broken in reading.skipped.iter().filter(is_broken) {
        let Some(RootId::Chart {
            folder,
            values: ValuesFrom::Defaults,
        }) = broken.root_id()
        else {
            continue;
        };
        if reading
            .rendered()
            .any(|root| root.id.short_name() == *folder)
        {
            continue;
        }
        let folder = PathBuf::from(folder);
        let names = values_files::for_tests(&folder, &cache.found.boundary).into_iter();
        let mut tries = names.map(|name| {
            let mut root = standalone::with_values_file(&folder, &name, &[], cache);
            root.certainty = Certainty::Incomplete;
            render(vec![root], cache).decoded
        });
        all.decoded.extend(tries.find_map(|mut found| found.pop()));
    }
    all
}

/// Each autoscaler that no root has rendered is tried in the first root of its chart. A library's is tried in each chart that includes it.
pub fn switched_on(reading: &Reading, cache: &RepositoryCache) -> Reading {
    let key = |root: &Root, (file, definition): &Placed| {
        (
            real(file),
            definition.line,
            is_partial(file).then(|| real(&root.folder)),
        )
    };
    let mut all = Reading::default();
    let mut tried = BTreeSet::new();
    if cache.options.purpose == Purpose::Cluster {
        return all;
    }
    // Charts often refuse an HPA beside a ScaledObject, so each kind is tried alone. Those that are still off may exclude each other.
    for one_at_a_time in [false, true] {
        let mut settled = BTreeSet::new();
        for each in reading.decoded.iter().chain(&all.decoded) {
            if let Some(root) = &each.root {
                settled.extend(each.judged.iter().map(|placed| key(root, placed)));
            }
        }
        let mut roots = Vec::new();
        for root in reading.rendered().filter(|root| can_switch_on(root)) {
            let mut off = definitions_in(&root.files(), &cache.scans);
            off.retain(|placed| settled.insert(key(root, placed)));
            let mut groups = BTreeMap::<_, Vec<_>>::new();
            for (position, placed) in off.into_iter().enumerate() {
                let group = (placed.1.kind.clone(), one_at_a_time.then_some(position));
                groups.entry(group).or_default().push(placed);
            }
            roots.extend(
                groups
                    .values()
                    .filter_map(|off| with_switched_on(root, off)),
            );
        }
        roots.retain(|root| tried.insert(root.identity()));
        all.add(render(roots, cache));
    }
    all
}

fn can_switch_on(root: &Root) -> bool {
    root.release().is_some()
        && !root.has_a_remote_chart()
        && root.certainty > Certainty::MayBeElsewhere
        && !root.lineage.is_context
}

fn with_switched_on(root: &Root, off: &[Placed]) -> Option<Root> {
    let (release, mut changes) = switch_on(root.release()?, off)?;
    if changes.len() > CHANGES_IN_A_NAME {
        changes.truncate(CHANGES_IN_A_NAME);
        changes.push("…".into());
    }
    Some(Root {
        id: RootId::Chart {
            folder: shown(&root.folder).into(),
            values: ValuesFrom::SwitchedOn(changes),
        },
        renderer: Renderer::Helm(Box::new(release)),
        certainty: Certainty::SwitchedOn,
        destinations: BTreeSet::new(),
        // They are told of the root that is deployed.
        gaps: Vec::new(),
        ..root.clone()
    })
}

/// A root with no autoscaler of its own may still define the target of one, a workload that a budget's `match` finds,
/// a LimitRange that gives a workload its requests, or the topic that it reads.
pub fn with_what_is_needed(mut reading: Reading, cache: &RepositoryCache) -> Reading {
    if reading.postponed.is_empty() {
        return reading;
    }
    let missing = Targets::of(&reading.decoded).missing();
    let has_match = reading.objects().any(is_a_budget_with_match);
    let is_needed = |root: &mut Root| {
        let release = root.release().map(|release| release.name.as_str());
        let defines_a_target = || {
            let names = WrittenNames::in_files(&root.files());
            missing.iter().any(|id| names.may_define(id, release))
        };
        (has_match && cache.scans.mentions(&root.files()).workload)
            || (!missing.is_empty() && defines_a_target())
    };
    let needed = reading.postponed.extract_if(.., is_needed).collect();
    reading.add(render(needed, cache));

    let lacks_a_request =
        reading.objects().any(Object::defines_scaling) && reading.objects().any(lacks_a_request);
    let reads_a_topic = reading.objects().any(has_a_kafka_trigger);
    let is_needed = |root: &mut Root| {
        let mentions = cache.scans.mentions(&root.files());
        (lacks_a_request && mentions.limit_range) || (reads_a_topic && mentions.kafka_topic)
    };
    let needed = reading.postponed.extract_if(.., is_needed).collect();
    reading.and(render(needed, cache))
}

fn is_a_budget_with_match(object: &Object) -> bool {
    matches!(&object.spec, Spec::Budget(budget) if budget.has_match())
}

fn has_a_kafka_trigger(object: &Object) -> bool {
    let mut triggers = object.triggers().into_iter().flat_map(|all| &all.list);
    triggers.any(|trigger| matches!(trigger.detail, Detail::Kafka { .. }))
}

fn lacks_a_request(object: &Object) -> bool {
    let Spec::Workload(workload) = &object.spec else {
        return false;
    };
    let mut containers = workload.pod.iter().flat_map(|pod| pod.running_containers());
    containers.any(|container| {
        let lacks = |resource| container.resources.own_request(resource).is_none();
        lacks("cpu") || lacks("memory")
    })
}
