//! Renders what turns out to be needed once everything else is read.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use super::{Loader, RenderedRoot};
use crate::model::budget::Budget;
use crate::model::keda::trigger::Detail;
use crate::model::loaded::Certainty;
use crate::model::object::Spec;
use crate::model::object::Typed;
use crate::repository::failures::FailureKind;
use crate::repository::helm::switch_on::switch_on;
use crate::repository::helm::values_files;
use crate::repository::judged::{Placed, definitions_in};
use crate::repository::paths::{real, shown};
use crate::repository::root::{Renderer, Root};
use crate::repository::scan::mentions::Mentions;
use crate::repository::scan::workloads::WrittenNames;
use crate::repository::standalone;
use crate::repository::targets;

/// How many of the changed values a root's name shows.
const CHANGES_IN_A_NAME: usize = 2;

/// How many of a chart's autoscalers are switched on in one render.
#[derive(Clone, Copy, PartialEq)]
enum Together {
    /// Charts often refuse an HPA beside a ScaledObject.
    AllOfAKind,
    /// For those that exclude each other, or one of which breaks the render.
    OneAtATime,
}

impl Loader<'_> {
    /// A chart for others to install often has no default for its image. The values of its own tests then show the rest.
    pub(super) fn try_test_values(&mut self) {
        for folder in std::mem::take(&mut self.charts_without_values) {
            for name in values_files::for_tests(&folder, &self.cache.boundary) {
                let mut root = standalone::with_values_file(&folder, &name, &self.cache);
                root.certainty = Certainty::Incomplete;
                let failures_before = self.failures.len();
                let rendered_before = self.rendered.len();
                self.render(vec![root]);
                self.failures.truncate(failures_before);
                if self.rendered.len() > rendered_before {
                    for failure in self
                        .failures
                        .iter_mut()
                        .filter(|each| each.error.file == shown(&folder))
                    {
                        failure.kind = FailureKind::Replaced;
                    }
                    break;
                }
            }
        }
    }

    pub(super) fn switch_autoscalers_on(&mut self) {
        for together in [Together::AllOfAKind, Together::OneAtATime] {
            let mut roots = self.switched_on_roots(together);
            roots.retain(|root| self.seen_roots.insert(root.identity()));
            self.render(roots);
        }
    }

    /// Each autoscaler that no root has rendered is tried in the first root of its chart.
    fn switched_on_roots(&self, together: Together) -> Vec<Root> {
        let key = |(file, definition): &Placed| (real(file), definition.line);
        let all_judged = self.rendered.iter().flat_map(|rendered| &rendered.judged);
        let mut settled: BTreeSet<(PathBuf, u32)> = all_judged.map(key).collect();
        let mut roots = Vec::new();
        for rendered in self
            .rendered
            .iter()
            .filter(|rendered| self.can_switch_on(rendered))
        {
            let mut groups = BTreeMap::<_, Vec<_>>::new();
            let candidates = definitions_in(&rendered.root.files(), &self.cache.scans);
            for (position, placed) in candidates.into_iter().enumerate() {
                let kind = placed.1.kind.clone();
                if settled.insert(key(&placed)) {
                    let apart = if together == Together::OneAtATime {
                        position
                    } else {
                        0
                    };
                    groups.entry((kind, apart)).or_default().push(placed);
                }
            }
            roots.extend(
                groups
                    .values()
                    .filter_map(|off| with_switched_on(&rendered.root, off)),
            );
        }
        roots
    }

    fn can_switch_on(&self, rendered: &RenderedRoot) -> bool {
        let is_context = self.loaded.loaded_sources[rendered.source].context;
        rendered.root.release().is_some()
            && rendered.root.certainty > Certainty::MayBeElsewhere
            && !is_context
    }

    /// A root with no autoscaler of its own may still define the target of one, a LimitRange that gives that its requests,
    /// the topic that it reads, or a workload that a budget's `match` finds.
    pub(super) fn render_what_is_needed(&mut self) {
        let mut missing = targets::wanted(&self.loaded.loaded_sources);
        missing.retain(|target| target.is_missing);
        if !missing.is_empty() {
            let may_define_one = |root: &mut Root| {
                let names = WrittenNames::in_files(&root.files());
                let release = root.release().map(|release| release.name.as_str());
                missing
                    .iter()
                    .any(|target| names.may_define(&target.id, release))
            };
            let needed = self.postponed.extract_if(.., may_define_one).collect();
            self.render(needed);
        }
        if self.lacks_a_request() {
            self.render_those_that_mention(|mentions| mentions.limit_range);
        }
        if self.has_a_budget_with_match() {
            self.render_those_that_mention(|mentions| mentions.workload);
        }
        if self.has_a_kafka_trigger() {
            self.render_those_that_mention(|mentions| mentions.kafka_topic);
        }
    }

    fn render_those_that_mention(&mut self, is_wanted: fn(Mentions) -> bool) {
        let scans = &self.cache.scans;
        let needed = self
            .postponed
            .extract_if(.., |root| is_wanted(scans.mentions(&root.files())))
            .collect();
        self.render(needed);
    }

    fn has_a_budget_with_match(&self) -> bool {
        let sources = self.loaded.loaded_sources.iter();
        let objects = sources.flat_map(|source| &source.objects);
        objects
            .filter_map(Typed::<Budget>::of)
            .any(|budget| budget.has_match())
    }

    fn has_a_kafka_trigger(&self) -> bool {
        let sources = self.loaded.loaded_sources.iter();
        let objects = sources.flat_map(|source| &source.objects);
        let mut triggers = objects
            .filter_map(|object| object.triggers())
            .flat_map(|triggers| &triggers.list);
        triggers.any(|trigger| matches!(trigger.detail, Detail::Kafka { .. }))
    }

    fn lacks_a_request(&self) -> bool {
        let mut objects = self
            .loaded
            .loaded_sources
            .iter()
            .flat_map(|source| &source.objects);
        let has_autoscaler = objects
            .clone()
            .any(|object| matches!(object.spec, Spec::Autoscaler(_)));
        has_autoscaler
            && objects.any(|object| {
                let Spec::Workload(workload) = &object.spec else {
                    return false;
                };
                let mut containers = workload.pod.iter().flat_map(|pod| pod.running_containers());
                containers.any(|container| {
                    ["cpu", "memory"]
                        .iter()
                        .any(|resource| container.resources.own_request(resource).is_none())
                })
            })
    }
}

fn with_switched_on(root: &Root, off: &[Placed]) -> Option<Root> {
    let switched = switch_on(root.release()?, off)?;
    let mut changes = switched.changes;
    if changes.len() > CHANGES_IN_A_NAME {
        changes.truncate(CHANGES_IN_A_NAME);
        changes.push("…".into());
    }
    Some(Root {
        name: format!("{}[{}]", shown(&root.folder), changes.join(",")),
        renderer: Renderer::Helm(Box::new(switched.release)),
        certainty: Certainty::SwitchedOn,
        ..root.clone()
    })
}
